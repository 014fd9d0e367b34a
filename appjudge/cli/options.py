"""The options that several commands share."""

import re
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from appjudge.base import InputError

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Out = Annotated[Path, typer.Option(metavar="RUN", help="The run folder to write. The same one again resumes.")]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="PROVIDER/NAME",
        help="A judge: openai/NAME or anthropic/NAME. Repeat it for a panel. Options follow after commas: "
        "base_url=URL, key_env=VARIABLE, price=IN/OUT, images=no, max_tokens=N, temperature=T, timeout=S.",
    ),
]
Contestants = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="PROVIDER/NAME",
        help="A model under test: openai/NAME or anthropic/NAME. Repeat it for several. Options follow after commas: "
        "base_url=URL, key_env=VARIABLE, price=IN/OUT, max_tokens=N, temperature=T, timeout=S.",
    ),
]
Systems = Annotated[
    list[str] | None,
    typer.Option("--system", metavar="NAME", help="A name for each model under test, in order. By default, its own."),
]
Samples = Annotated[int, typer.Option(metavar="N", help="How many times each model answers each task.")]
AgentModel = Annotated[
    str | None,
    typer.Option(metavar="PROVIDER/NAME", help="The model that gathers evidence. By default, the first judge."),
]
BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="The server of each model that names none.")]
Threshold = Annotated[float, typer.Option(help="What each of the three scores must reach.")]
Calibration = Annotated[Path | None, typer.Option(metavar="FILE", help="Apply what `calibrate --out` saved.")]
Cdn = Annotated[
    Literal["npm", "live", "off"],
    typer.Option(help="Where apps' CDN libraries come from: npm packages, the CDNs themselves, or nowhere."),
]
CdnHosts = Annotated[
    list[str] | None, typer.Option("--cdn-host", metavar="HOST", help="Another host that --cdn live may fetch from.")
]
TimeLimit = Annotated[float, typer.Option(metavar="SECONDS", help="How long one app may take in the browser.")]
NoSandbox = Annotated[
    bool,
    typer.Option("--no-sandbox", help="Where there is no sandbox, run projects' code anyway, with your own rights."),
]
Concurrency = Annotated[int | None, typer.Option(metavar="N", help="How many apps to judge at once.")]
MaxPages = Annotated[int | None, typer.Option(metavar="N", help="How many pages one browser may have open.")]
MaxCalls = Annotated[
    int | None, typer.Option(metavar="N", help="The most calls in flight to one model. Rate limits lower it.")
]
Cache = Annotated[Path | None, typer.Option(metavar="FOLDER", help="Share models' replies between runs, here.")]
Ray = Annotated[
    str | None,
    typer.Option(metavar="[ADDRESS]", help="Judge on this Ray cluster (HOST:PORT or auto), or else on a local one."),
]
Workers = Annotated[int | None, typer.Option(metavar="N", help="How many Ray workers. By default, one for each CPU.")]
MaxCost = Annotated[
    float | None, typer.Option(metavar="USD", help="Stop when the run folder has cost this much in all.")
]


class WithRay(TyperCommand):
    """Lets `--ray` stand with no value, which Typer has no way to declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [
            "--ray=local"
            if word == "--ray" and not re.fullmatch(r"auto|local|ray://.+|[^-].*:\d+", following)
            else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, words)


def _is_a_rate(rate: float | None) -> float | None:
    if rate is not None and not 0 <= rate <= 1:
        raise typer.BadParameter("give a share from 0 to 1, such as 0.8")
    return rate


FailUnder = Annotated[
    float | None,
    typer.Option(
        metavar="RATE", callback=_is_a_rate, help="Exit with 1 if any system passes a smaller share of its apps."
    ),
]


class Part(StrEnum):
    code_review = auto()
    static_dom = auto()
    dynamic = auto()
    checkpoints = auto()


Without = Annotated[
    list[Part] | None,
    typer.Option(metavar="PART", help=f"Switch off a part of the judge: {', '.join(Part)}. Repeat it for several."),
]
Batch = Annotated[str | None, typer.Option(metavar="1-5,8", help="Only these tasks.")]
Repeat = Annotated[int, typer.Option(help="Which of the run's repeats, from 0.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def parts(without: list[Part] | None) -> list[Any]:
    """Typer takes a list of choices only as an enum."""
    return [part.value for part in without or ()]


def named(models: list[str] | None, systems: list[str] | None) -> list[str] | dict[str, str]:
    """The models under test, with the names that --system gave them."""
    if systems and not len(models or ()) == len(systems) == len(set(systems)):
        raise InputError("Give --system once for each model under test, with a different name each time.")
    return dict(zip(systems, models or (), strict=True)) if systems else models or []

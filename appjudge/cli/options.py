"""Turning the options that `appjudge.judges.options` declares into flags, and the flags that only commands have."""

import functools
import inspect
import re
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from typer.core import TyperCommand

from appjudge.base import FLAGS, InputError
from appjudge.judges.options import MODEL_HELP, ExecutionOptions, JudgeOptions, PluginOptions
from appjudge.options import CONDITIONS, Option, declared

Callback = Callable[..., None]

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Out = Annotated[Path, typer.Option(metavar="RUN", help="The run folder to write. The same one again resumes.")]
Contestants = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="PROVIDER/NAME",
        help=f"A model under test. {MODEL_HELP} The flag may be repeated.",
    ),
]
Systems = Annotated[
    list[str] | None,
    typer.Option("--system", metavar="NAME", help="A name for each model under test, in order. By default, its own."),
]
Samples = Annotated[int, typer.Option(metavar="N", help="How many times each model answers each task.")]
AskAgain = Annotated[
    bool, typer.Option("--ask-again", help="Replace the empty or unfinished replies that an earlier version stored.")
]
BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="The server of each model that names none.")]
NoSandbox = Annotated[
    bool,
    typer.Option("--no-sandbox", help="Where there is no sandbox, run projects' code anyway, with your own rights."),
]
Batch = Annotated[str | None, typer.Option(metavar="1-5,8", help="Only these tasks.")]
Repeat = Annotated[int, typer.Option(help="Which of the run's repeats, from 0.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def with_options(group: Any, *, but: tuple[str, ...] = ()) -> Callable[[Callback], Callback]:
    """Put a flag for each option of the group in the place of a command's `**options`.

    The command gets only the options that were given, so that a config file can supply the others.
    """
    options = {name: option for name, option in declared(group).items() if option.text and name not in but}
    conditions = CONDITIONS if "conditions" in declared(group) else {}

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def run(context: typer.Context, **arguments: Any) -> None:
            for name in (*options, *conditions):
                if (source := context.get_parameter_source(name)) and source.name == "DEFAULT":
                    del arguments[name]
            given = {name: arguments.pop(name) for name in conditions if name in arguments}
            command(**arguments, **({"conditions": given} if given else {}))

        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        parameters = [
            *own,
            inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context),
            *(_flag(name, option) for name, option in (options | conditions).items()),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


_PANELS = {
    **dict.fromkeys(declared(ExecutionOptions).keys() - {"config"}, "Resources"),
    **dict.fromkeys(declared(PluginOptions), "Plugins"),
    **dict.fromkeys(CONDITIONS, "Conditions (a task's own take precedence)"),
}


def _flag(name: str, option: Option) -> inspect.Parameter:
    kind, default, help = option.text, option.default, option.help
    if get_origin(kind) is list:
        default, help = None, f"{help} The flag may be repeated."
        if get_origin(item := get_args(kind)[0]) is Literal:  # Typer takes a list of choices only as an enum.
            kind = list[StrEnum(name, get_args(item))]  # type: ignore[misc]
    flag = typer.Option(option.flag_for(name), metavar=option.metavar, help=help, rich_help_panel=_PANELS.get(name))
    annotation: Any = Annotated[kind | None if default is None else kind, flag]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


class Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        """Have messages name this command's flags. Each parameter is named after the Python argument that it feeds."""
        shared = {name: option.flag_for(name) for name, option in declared(JudgeOptions).items()}
        FLAGS.set(shared | {str(each.name): each.opts[0] for each in self.params if each.opts[0].startswith("--")})
        return super().invoke(ctx)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Let `--ray` stand with no value, which Typer has no way to declare."""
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


def named(models: list[str] | None, systems: list[str] | None) -> list[str] | dict[str, str]:
    """The models under test, with the names that --system gave them."""
    if systems and not len(models or ()) == len(systems) == len(set(systems)):
        raise InputError("Give --system once for each model under test, with a different name each time.")
    return dict(zip(systems, models or (), strict=True)) if systems else models or []

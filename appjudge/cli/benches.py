"""The `bench` commands."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import appjudge
from appjudge.base import InputError
from appjudge.cli import options
from appjudge.cli.generating import Instructions, Kind, read_instructions
from appjudge.cli.meta_eval import webtest
from appjudge.cli.options import with_options
from appjudge.cli.terminal import working
from appjudge.judges.options import JudgeOptions, SandboxOptions
from appjudge.models.providers import PROVIDERS

if TYPE_CHECKING:
    from appjudge.bench import Scoreboard

KEY_VARIABLE = "APPJUDGE_API_KEY"

Apps = Annotated[
    Path | None, typer.Argument(metavar="[APPS]", help="Apps that are already written, of one system or several.")
]
Writers = Annotated[
    list[str] | None,
    typer.Option(
        "--model-name",
        metavar="[PROVIDER/]NAME",
        help="A model that is to write the apps; the provider is openai unless stated. Repeat it for several.",
    ),
]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Plot tokens against the score, as .svg or .png.")]


@with_options(JudgeOptions, but=("scorer",))
def miniapp(
    tasks: Annotated[Path | None, typer.Argument(metavar="[TASKS]", help="MiniAppBench's task file.")] = None,
    apps: Apps = None,
    query_file: Annotated[Path | None, typer.Option(metavar="TASKS", help="Another way to give TASKS.")] = None,
    out: options.Out = Path("appjudge-miniapp"),
    contestants: Writers = None,
    systems: options.Systems = None,
    api_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="The key for --model-name's server. A variable is safer.")
    ] = None,
    index: Annotated[int | None, typer.Option(metavar="N", help="Only this task.")] = None,
    batch: options.Batch = None,
    samples: options.Samples = 1,
    kind: Kind = "page",
    instructions: Instructions = None,
    scoring: Annotated[
        Literal["holistic", "checkpoints"], typer.Option(help="The paper's scores for whole dimensions, or ours.")
    ] = "holistic",
    parallel: Annotated[bool, typer.Option(help="Whether to work on several apps at once.")] = True,
    plot: Plot = None,
    as_json: options.Json = False,
    ask_again: options.AskAgain = False,
    **given: Any,
) -> None:
    """MiniAppBench: generate, judge and rank, with pass rates by domain and level."""
    if query_file and apps is None:
        tasks, apps = query_file, tasks
    elif query_file or not tasks:
        raise InputError("Give the task file once, either as TASKS or with --query-file.")
    if index is not None and batch is not None:
        raise InputError("Choose tasks with either --index or --batch.")
    _check_plot(plot)
    writers = _with_providers(contestants, given.get("base_url"))
    if api_key is not None:
        writers, judges = _keyed(api_key, writers, given.get("models", []), given.get("base_url"))
        given |= {"models": judges} if judges else {}
    if not parallel:
        given["concurrency"] = 1
    with working() as on_progress:
        board = appjudge.bench.miniapp(
            tasks,
            apps,
            out=out,
            scoring=scoring,
            kind=kind,
            contestants=options.named(writers, systems),
            batch=batch if index is None else str(index),
            samples=samples,
            instructions=read_instructions(instructions),
            ask_again=ask_again,
            on_progress=on_progress,
            **given,
        )
    _finish(board, plot, as_json=as_json)


@with_options(JudgeOptions, but=("scorer",))
def webgen(
    tasks: Annotated[Path, typer.Argument(metavar="TASKS", help="WebGen-Bench's data/test.jsonl.")],
    apps: Apps = None,
    out: options.Out = Path("appjudge-webgen"),
    contestants: Writers = None,
    systems: options.Systems = None,
    batch: options.Batch = None,
    samples: options.Samples = 1,
    kind: Kind = "project",
    instructions: Instructions = None,
    plot: Plot = None,
    as_json: options.Json = False,
    ask_again: options.AskAgain = False,
    **given: Any,
) -> None:
    """WebGen-Bench: accuracy on its test cases, by category, and the appearance grade."""
    _check_plot(plot)
    with working() as on_progress:
        board = appjudge.bench.webgen(
            tasks,
            apps,
            out=out,
            kind=kind,
            contestants=options.named(_with_providers(contestants, given.get("base_url")), systems),
            batch=batch,
            samples=samples,
            instructions=read_instructions(instructions),
            ask_again=ask_again,
            on_progress=on_progress,
            **given,
        )
    _finish(board, plot, as_json=as_json)


@with_options(SandboxOptions)
def web_bench(
    checkout: Annotated[Path, typer.Argument(metavar="CHECKOUT", help="A clone of bytedance/web-bench.")],
    projects: Annotated[
        list[str] | None,
        typer.Option("--project", metavar="NAME", help="Repeat it for several. By default, every stable project."),
    ] = None,
    models: options.Contestants = None,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="URL", help="An outside agent that speaks Web-Bench's HTTP protocol."),
    ] = None,
    reference: Annotated[
        bool, typer.Option("--reference", help="Run the projects' own solutions, as a check on the set-up.")
    ] = False,
    systems: Annotated[
        list[str] | None,
        typer.Option("--system", metavar="NAME", help="A name for each model, and then for each agent, in order."),
    ] = None,
    out: options.Out = Path("runs/web-bench"),
    base_url: options.BaseUrl = None,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long one build, or one run of the specs, may take.")
    ] = 600,
    as_json: options.Json = False,
    ask_again: options.AskAgain = False,
    **given: Any,
) -> None:
    """Run Web-Bench: each project's tasks in sequence, with its Playwright specs after each."""
    models, agents, systems = models or [], agents or [], systems or []
    options.named(models + agents, systems)
    with working() as on_progress:
        board = appjudge.bench.web_bench(
            checkout,
            projects=projects or (),
            models=options.named(models, systems[: len(models)]),
            agents=options.named(agents, systems[len(models) :]),
            reference=reference,
            out=out,
            base_url=base_url,
            time_limit=time_limit,
            ask_again=ask_again,
            on_progress=on_progress,
            **given,
        )
    _finish(board, as_json=as_json)


@with_options(SandboxOptions)
def webapp1k(
    checkout: Annotated[Path, typer.Argument(metavar="CHECKOUT", help="A clone of onekq/WebApp1k.")],
    models: options.Contestants = None,
    systems: options.Systems = None,
    solutions: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Solutions to test, as DIR/SYSTEM/SAMPLE/DOMAIN/NAME.js.")
    ] = None,
    suite: Annotated[
        Literal["single", "duo", "trio", "quartet"] | None,
        typer.Option(help="By default single, or the one that most of the solutions answer."),
    ] = None,
    domains: Annotated[
        list[str] | None, typer.Option("--domain", metavar="NAME", help="Only this domain. Repeat it for several.")
    ] = None,
    problems: Annotated[
        list[str] | None,
        typer.Option("--problem", metavar="[DOMAIN/]NAME", help="Only these. It takes wildcards, and may be repeated."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="At most this many problems, from each domain in turn.")
    ] = None,
    skip_flawed: Annotated[
        bool, typer.Option("--skip-flawed", help="Leave out the problems whose test file no solution can pass.")
    ] = False,
    samples: options.Samples = 1,
    k: Annotated[
        list[int] | None,
        typer.Option("--k", metavar="K", help="Give pass@K. Repeatable. By default 1, 2, 3, 5, 10 and --samples."),
    ] = None,
    out: options.Out = Path("runs/webapp1k"),
    base_url: options.BaseUrl = None,
    time_limit: Annotated[float, typer.Option(metavar="SECONDS", help="How long one test file may take.")] = 60,
    as_json: options.Json = False,
    ask_again: options.AskAgain = False,
    **given: Any,
) -> None:
    """Run WebApp1K: a Jest file is the prompt, and a solution passes when all its tests do."""
    with working() as on_progress:
        board = appjudge.bench.webapp1k(
            checkout,
            models=options.named(models, systems),
            solutions=solutions,
            suite=suite,
            domains=domains or (),
            problems=problems or (),
            limit=limit,
            skip_flawed=skip_flawed,
            samples=samples,
            k=k or (),
            out=out,
            base_url=base_url,
            time_limit=time_limit,
            ask_again=ask_again,
            on_progress=on_progress,
            **given,
        )
    _finish(board, as_json=as_json)


def _with_providers(names: list[str] | None, base_url: str | None) -> list[str]:
    """On a server that the user names, such as a gateway, deepseek/NAME is a model's whole name."""
    providers = ("openai", "anthropic") if base_url or os.environ.get("OPENAI_BASE_URL") else PROVIDERS
    return [
        name if name.startswith(tuple(f"{each}/" for each in providers)) else f"openai/{name}" for name in names or ()
    ]


def _keyed(key: str, writers: list[str], judges: list[str], base_url: str | None) -> tuple[list[str], list[str]]:
    """The key goes to one server only: the writers', and so to any judge that is on it too."""
    specs = {text: appjudge.ModelSpec.parse(text, base_url) for text in (*writers, *judges)}
    servers = {text: (spec.provider, spec.server) for text, spec in specs.items() if not spec.key_env}
    owners = {servers[text] for text in writers or judges if text in servers}
    if len(owners) != 1:
        raise InputError("--api-key is for one server. Name each model's variable instead: NAME,key_env=VARIABLE.")
    os.environ[KEY_VARIABLE] = key

    def keyed(texts: list[str]) -> list[str]:
        return [f"{text},key_env={KEY_VARIABLE}" if servers.get(text) in owners else text for text in texts]

    return keyed(writers), keyed(judges)


def _check_plot(plot: Path | None) -> None:
    if plot:
        from appjudge.report.plots import plot_path

        plot_path(plot)


def _finish(board: "Scoreboard", plot: Path | None = None, *, as_json: bool) -> None:
    from appjudge.cli.scoreboards import finish

    finish(board, as_json=as_json)
    if plot:
        tokens = {system: spent.tokens_per_app for system, spent in board.spending.items()}
        appjudge.tokens_plot(board.headline, tokens, plot)


app = typer.Typer(help="Run a public benchmark, from generation to a ranking.", no_args_is_help=True)
for command in (miniapp, webgen, webtest, web_bench, webapp1k):
    app.command()(command)

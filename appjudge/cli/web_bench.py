"""The `bench web-bench` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import appjudge
from appjudge.cli import options
from appjudge.cli.options import with_options
from appjudge.judges.options import SandboxOptions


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
    **given: Any,
) -> None:
    """Run Web-Bench: each project's tasks in sequence, with its Playwright specs after each."""
    from appjudge.cli.scoreboards import finish
    from appjudge.cli.terminal import working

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
            on_progress=on_progress,
            **given,
        )
    finish(board, as_json=as_json)

"""The `bench web-bench` command."""

from pathlib import Path
from typing import Annotated

import typer

from appjudge.cli import options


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
    concurrency: Annotated[int | None, typer.Option(metavar="N", help="How many projects to work on at once.")] = None,
    max_cost: options.MaxCost = None,
    no_sandbox: options.NoSandbox = False,
    as_json: options.Json = False,
) -> None:
    """Run Web-Bench: each project's tasks in sequence, with its Playwright specs after each."""
    from appjudge.benches.web_bench.running import web_bench_async
    from appjudge.blocking import wait_for
    from appjudge.cli.scoreboards import finish
    from appjudge.cli.terminal import working

    models, agents, systems = models or [], agents or [], systems or []
    options.named(models + agents, systems)
    with working() as on_progress:
        board = wait_for(
            web_bench_async(
                checkout,
                projects=projects or (),
                models=options.named(models, systems[: len(models)]),
                agents=options.named(agents, systems[len(models) :]),
                reference=reference,
                out=out,
                base_url=base_url,
                time_limit=time_limit,
                concurrency=concurrency,
                max_cost=max_cost,
                allow_unconfined=no_sandbox,
                on_progress=on_progress,
            )
        )
    finish(board, as_json=as_json)

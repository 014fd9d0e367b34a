"""The `bench webapp1k` command."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import appjudge
from appjudge.cli import options
from appjudge.cli.options import with_options
from appjudge.judges.options import SandboxOptions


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
    **given: Any,
) -> None:
    """Run WebApp1K: a Jest file is the prompt, and a solution passes when all its tests do."""
    from appjudge.cli.scoreboards import finish
    from appjudge.cli.terminal import working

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
            on_progress=on_progress,
            **given,
        )
    finish(board, as_json=as_json)

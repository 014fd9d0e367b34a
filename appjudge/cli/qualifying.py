"""The commands that measure the judge itself: mutate, ablate and `bench webtest`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import appjudge
from appjudge.cli import options
from appjudge.cli.conditions import with_conditions
from appjudge.cli.terminal import complain, working
from appjudge.tasks.conditions import Conditions

if TYPE_CHECKING:
    from appjudge.bench import WebTest
    from appjudge.report.sheets import Block

BaseUrls = Annotated[
    list[str] | None,
    typer.Option("--base-url", metavar="URL", help="A server of the run's that may be called, or where it has moved."),
]
MaxCost = Annotated[float | None, typer.Option(metavar="USD", help="Stop when --out has cost this much in all.")]


def mutate(
    run: options.RunFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where the edited apps go. By default, RUN-mutated.")
    ] = None,
    apps: Annotated[int, typer.Option(metavar="N", help="The most apps to edit. Beyond it, they are drawn.")] = 50,
    per_kind: Annotated[int, typer.Option(metavar="N", help="The most faults of one kind for one app.")] = 1,
    seed: Annotated[int, typer.Option(help="The seed that draws the apps and the faults.")] = 0,
    base_urls: BaseUrls = None,
    no_sandbox: options.NoSandbox = False,
    concurrency: options.Concurrency = None,
    max_pages: options.MaxPages = None,
    max_calls: options.MaxCalls = None,
    max_cost: MaxCost = None,
    as_json: options.Json = False,
) -> None:
    """Break a run's passing apps to see what the judge catches, and make harmless edits to see what sways it."""
    from appjudge.cli.judge_sheets import mutation_blocks

    with working() as on_progress:
        result = appjudge.mutate(
            run,
            out=out,
            apps=apps,
            per_kind=per_kind,
            seed=seed,
            base_urls=base_urls or (),
            allow_unconfined=no_sandbox,
            concurrency=concurrency,
            max_pages=max_pages,
            max_calls=max_calls,
            max_cost=max_cost,
            on_progress=on_progress,
        )
    _finish(result, mutation_blocks(result), as_json=as_json)


def ablate(
    run: options.RunFolder,
    labels: Annotated[
        Path | None, typer.Argument(metavar="[LABELS]", help="A table of labels. By default, the run's own.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where the new runs go. By default, RUN-ablated.")
    ] = None,
    without: Annotated[
        list[options.Part] | None,
        typer.Option(metavar="PART", help=f"Try only this one of {', '.join(options.Part)}. Repeat it for several."),
    ] = None,
    base_urls: BaseUrls = None,
    no_sandbox: options.NoSandbox = False,
    concurrency: options.Concurrency = None,
    max_pages: options.MaxPages = None,
    max_calls: options.MaxCalls = None,
    max_cost: MaxCost = None,
    as_json: options.Json = False,
) -> None:
    """Judge a run again without each part of the judge, and compare agreement and cost."""
    from appjudge.cli.judge_sheets import ablation_blocks

    with working() as on_progress:
        result = appjudge.ablate(
            run,
            labels,
            out=out,
            without=options.parts(without or list(options.Part)),
            base_urls=base_urls or (),
            allow_unconfined=no_sandbox,
            concurrency=concurrency,
            max_pages=max_pages,
            max_calls=max_calls,
            max_cost=max_cost,
            on_progress=on_progress,
        )
    _finish(result, ablation_blocks(result), as_json=as_json)


@with_conditions
def webtest(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="WebTestBench's folder, or its checklists' file.")],
    projects: Annotated[
        Path | None, typer.Argument(metavar="[PROJECTS]", help="By default, web_applications_zip beside that file.")
    ] = None,
    out: options.Out = Path("appjudge-webtest"),
    models: options.Models = None,
    agent_model: options.AgentModel = None,
    base_url: options.BaseUrl = None,
    batch: options.Batch = None,
    split: Annotated[
        Literal["all", "odd", "even"], typer.Option(help="Only half the projects, by their numbers.")
    ] = "all",
    without: options.Without = None,
    conditions: Conditions | None = None,
    cdn: options.Cdn = "npm",
    time_limit: options.TimeLimit = 1800,
    no_sandbox: options.NoSandbox = False,
    concurrency: options.Concurrency = None,
    max_pages: options.MaxPages = None,
    max_calls: options.MaxCalls = None,
    cache: options.Cache = None,
    ray: options.Ray = None,
    workers: options.Workers = None,
    max_cost: options.MaxCost = None,
    as_json: options.Json = False,
) -> None:
    """WebTestBench: how well the judge agrees with people's labels, and the tokens that it takes."""
    from appjudge.cli.judge_sheets import webtest_blocks

    with working() as on_progress:
        result = appjudge.bench.webtest(
            dataset,
            projects,
            out=out,
            models=models or (),
            agent_model=agent_model,
            base_url=base_url,
            batch=batch,
            split=split,
            without=options.parts(without),
            conditions=conditions,
            cdn=cdn,
            time_limit=time_limit,
            allow_unconfined=no_sandbox,
            concurrency=concurrency,
            max_pages=max_pages,
            max_calls=max_calls,
            cache=cache,
            ray=ray,
            workers=workers,
            max_cost=max_cost,
            on_progress=on_progress,
        )
    _finish(result, webtest_blocks(result), as_json=as_json)


def _finish(
    result: "appjudge.Mutation | appjudge.Ablation | WebTest", blocks: Iterable["Block"], *, as_json: bool
) -> None:
    from appjudge.cli.views import print_blocks

    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        print_blocks(blocks)
    if result.stopped:
        complain("stopped", "--max-cost leaves the work unfinished. Raise it and run again to go on.")
        raise typer.Exit(1)

"""The commands that measure the judge itself: mutate, ablate and `bench webtest`."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

import appjudge
from appjudge.cli import options
from appjudge.cli.options import with_options
from appjudge.cli.terminal import complain, refuse_broken, working
from appjudge.judges.ablations import PARTS
from appjudge.judges.options import JudgeOptions, StudyOptions

if TYPE_CHECKING:
    from appjudge.bench import WebTest
    from appjudge.report.sheets import Block

Part = StrEnum("Part", PARTS)  # type: ignore[misc]


@with_options(StudyOptions)
def mutate(
    run: options.RunFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where the edited apps go. By default, RUN-mutated.")
    ] = None,
    apps: Annotated[int, typer.Option(metavar="N", help="The most apps to edit. Beyond it, they are drawn.")] = 50,
    per_kind: Annotated[int, typer.Option(metavar="N", help="The most faults of one kind for one app.")] = 1,
    seed: Annotated[int, typer.Option(help="The seed that draws the apps and the faults.")] = 0,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Break a run's passing apps to see what the judge catches, and make harmless edits to see what sways it."""
    from appjudge.cli.judge_sheets import mutation_blocks

    with working() as on_progress:
        result = appjudge.mutate(
            run, out=out, apps=apps, per_kind=per_kind, seed=seed, on_progress=on_progress, **given
        )
    finish(result, mutation_blocks(result), as_json=as_json)


@with_options(StudyOptions)
def ablate(
    run: options.RunFolder,
    labels: Annotated[
        Path | None, typer.Argument(metavar="[LABELS]", help="A table of labels. By default, the run's own.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where the new runs go. By default, RUN-ablated.")
    ] = None,
    without: Annotated[
        list[Part] | None,
        typer.Option(metavar="PART", help=f"Try only this one of {', '.join(Part)}. Repeat it for several."),
    ] = None,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Judge a run again without each part of the judge, and compare agreement and cost."""
    from appjudge.cli.judge_sheets import ablation_blocks

    parts = [cast(Any, part.value) for part in without or Part]
    with working() as on_progress:
        result = appjudge.ablate(run, labels, out=out, without=parts, on_progress=on_progress, **given)
    finish(result, ablation_blocks(result), as_json=as_json)


@with_options(JudgeOptions, but=("scorer",))
def webtest(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="WebTestBench's folder, or its checklists' file.")],
    projects: Annotated[
        Path | None, typer.Argument(metavar="[PROJECTS]", help="By default, web_applications_zip beside that file.")
    ] = None,
    out: options.Out = Path("appjudge-webtest"),
    batch: options.Batch = None,
    split: Annotated[
        Literal["all", "odd", "even"], typer.Option(help="Only half the projects, by their numbers.")
    ] = "all",
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """WebTestBench: how well the judge agrees with people's labels, and the tokens that it takes."""
    from appjudge.cli.judge_sheets import webtest_blocks

    with working() as on_progress:
        result = appjudge.bench.webtest(
            dataset, projects, out=out, batch=batch, split=split, on_progress=on_progress, **given
        )
    finish(result, webtest_blocks(result), as_json=as_json)
    refuse_broken(result.broken)


def finish(
    result: "appjudge.Mutation | appjudge.Ablation | appjudge.Alignment | WebTest",
    blocks: Iterable["Block"],
    *,
    as_json: bool,
) -> None:
    from appjudge.cli.views import print_blocks

    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        print_blocks(blocks)
    if result.stopped:
        complain("stopped", "--max-cost leaves the work unfinished. Raise it and run again to go on.")
        raise typer.Exit(1)

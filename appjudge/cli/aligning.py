"""The `align` command."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import appjudge
from appjudge.cli import options, statistics
from appjudge.cli.meta_eval import finish
from appjudge.cli.options import with_options
from appjudge.cli.terminal import working
from appjudge.judges.options import AlignOptions

if TYPE_CHECKING:
    from appjudge.report.sheets import Block


@with_options(AlignOptions)
def align(
    run: options.RunFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.md", help="The guidance to write, for --guidance.")],
    labels: statistics.Labels = None,
    work: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where the work is kept. By default, RUN-aligned.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="The labels to learn from: checkpoints, pass or a dimension.")
    ] = None,
    folds: Annotated[int, typer.Option(metavar="N", help="How many folds the cross-validation has.")] = 5,
    seed: Annotated[int, typer.Option(help="The seed of the folds and the bootstrap.")] = 0,
    as_json: options.Json = False,
    human_columns: statistics.HumanColumns = None,
    human_scale: statistics.HumanScale = "0:1",
    **given: Any,
) -> None:
    """Learn guidance for the judge from people's labels, and say whether it helps."""
    table = labels and statistics.as_table(labels, human_columns, human_scale)
    with working() as on_progress:
        result = appjudge.align(
            run, table, out=out, work=work, metric=metric, folds=folds, seed=seed, on_progress=on_progress, **given
        )
    finish(result, _blocks(result, run), as_json=as_json)


def _blocks(result: "appjudge.Alignment", run: Path) -> Iterator["Block"]:
    from appjudge.report.phrases import usage_line
    from appjudge.report.sheets import comparison_blocks, counting_caveat, shown

    if gain := result.gain:
        yield f"These rules were learned from {result.labels:,} labels, and are in {result.file}:"
        yield from (f"- {rule}" for rule in result.rules)
        yield ""
        yield from comparison_blocks(gain, result.metric, "the guided judge", "the unguided judge")
        finding = (
            "helps" if result.helps else "is not shown to help" if (gain.kappa.value or 0) > 0 else "does not help"
        )
        yield (
            f"The guidance {finding}: its gain in kappa is {shown(gain.kappa)}, in {result.folds}-fold "
            "cross-validation by task. Each task was judged by rules that were learned without its labels."
        )
        if caveat := counting_caveat(gain):
            yield caveat
        command = shlex.join(["appjudge", "rejudge", str(run), "--guidance", str(result.file)])
        advice = "Read the rules, and apply them" if result.helps else "To try the rules all the same, apply them"
        yield f"{advice} with `{command} --model PROVIDER/NAME --out RUN2`, or in `judge`."
    elif not result.stopped:
        yield "No guidance was written."
    yield from result.notes
    yield f"In all: {usage_line(result.usage)}"

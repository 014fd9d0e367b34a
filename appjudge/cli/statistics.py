"""The commands that take scores from a run or a table: rank, agree, plan and calibrate."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import appjudge
from appjudge.base import InputError
from appjudge.cli import options
from appjudge.cli.terminal import complain, say

if TYPE_CHECKING:
    from appjudge import Table
    from appjudge.report.formats import Printable

_TABLES = "Other people's tables"

Scores = Annotated[
    Path, typer.Argument(metavar="SCORES", help="A run folder, or a CSV, TSV, XLSX or JSON Lines table.")
]
Labels = Annotated[
    Path | None, typer.Argument(metavar="[LABELS]", help="A table of people's labels. A run brings its own.")
]
Human = Annotated[
    Path | None, typer.Option(metavar="LABELS", help="People's labels, which you declare to be a random sample.")
]
Metric = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="What to measure in a run: pass, checkpoints, intention, static, dynamic, appearance, pass@K or "
        "preference. By default, pass, or a benchmark's own metric.",
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="OURS=THEIRS", rich_help_panel=_TABLES, help="A column's name, as score=verdict."),
]
HumanColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--human-column",
        metavar="OURS=THEIRS",
        rich_help_panel=_TABLES,
        help="The same for the labels. With no LABELS, they are in SCORES.",
    ),
]
AgainstColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--against-column",
        metavar="OURS=THEIRS",
        rich_help_panel=_TABLES,
        help="The same for the other judge, where it differs. With no --against, its scores are in SCORES.",
    ),
]
AgainstScale = Annotated[
    str | None,
    typer.Option(metavar="WORST:BEST", rich_help_panel=_TABLES, help="The other judge's scale, if it differs."),
]
Scale = Annotated[str, typer.Option(metavar="WORST:BEST", rich_help_panel=_TABLES, help="The scores' scale.")]
HumanScale = Annotated[str, typer.Option(metavar="WORST:BEST", rich_help_panel=_TABLES, help="The labels' scale.")]
Seed = Annotated[int, typer.Option(help="The bootstrap's seed.")]
Resamples = Annotated[int, typer.Option(help="How many times to resample the tasks.")]
Format = Annotated[Literal["table", "json", "csv", "markdown", "latex"], typer.Option(help="How to print it.")]


def rank(
    scores: Scores,
    human: Human = None,
    metric: Metric = None,
    by: Annotated[
        str | None, typer.Option(metavar="TAG", help="Also rank within each value of a tag or column.")
    ] = None,
    pairs: Annotated[bool, typer.Option("--pairs", help="List the difference of every pair.")] = False,
    thresholds: Annotated[bool, typer.Option("--thresholds", help="Also rank at thresholds from 0.6 to 0.9.")] = False,
    plot: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Draw a forest plot: .svg or .png.")] = None,
    format: Format = "table",
    as_json: options.Json = False,
    seed: Seed = 0,
    resamples: Resamples = 10_000,
    columns: Columns = None,
    scale: Scale = "0:1",
    human_columns: HumanColumns = None,
    human_scale: HumanScale = "0:1",
) -> None:
    """Rank systems, with 95% intervals, and say which are really apart."""
    tables = _tables(scores, columns, scale, human, human_columns, human_scale)
    ranking = appjudge.rank(*tables, metric=metric, by=by, thresholds=thresholds, resamples=resamples, seed=seed)
    for path in plot or ():
        appjudge.forest_plot(ranking, path)
    _print(ranking, "json" if as_json else format, pairs=pairs)


def agree(
    scores: Scores,
    labels: Labels = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="SCORES2", help="Another judge's run or table, to compare on the same labels."),
    ] = None,
    metric: Metric = None,
    threshold: Annotated[float | None, typer.Option(help="The score that counts as positive. By default 0.8.")] = None,
    alpha_level: Annotated[
        Literal["nominal", "ordinal", "interval"], typer.Option(help="The level of Krippendorff's alpha.")
    ] = "nominal",
    format: Format = "table",
    as_json: options.Json = False,
    seed: Seed = 0,
    resamples: Resamples = 10_000,
    columns: Columns = None,
    scale: Scale = "0:1",
    human_columns: HumanColumns = None,
    human_scale: HumanScale = "0:1",
    against_columns: AgainstColumns = None,
    against_scale: AgainstScale = None,
) -> None:
    """Measure how well the judge agrees with people, and people with each other."""
    tables, other = _tables(scores, columns, scale, labels, human_columns, human_scale), None
    if against or against_columns:
        other = as_table(against or scores, against_columns, against_scale or "0:1")
        if not (against and against.is_dir()):
            scaled = other.scale if against_scale else tables[0].scale
            other = appjudge.Table(other.source, {**tables[0].columns, **other.columns}, scaled)
    agreement = appjudge.agree(
        *tables,
        against=other,
        metric=metric,
        threshold=threshold,
        alpha_level=alpha_level,
        resamples=resamples,
        seed=seed,
    )
    _print(agreement, "json" if as_json else format)


def plan(
    scores: Scores,
    human: Human = None,
    separate: Annotated[
        tuple[str, str] | None, typer.Option(metavar="A B", help="The two systems. By default, the top two.")
    ] = None,
    width: Annotated[float | None, typer.Option(help="The width that intervals should have, as 0.1.")] = None,
    metric: Metric = None,
    as_json: options.Json = False,
    seed: Seed = 0,
    columns: Columns = None,
    scale: Scale = "0:1",
    human_columns: HumanColumns = None,
    human_scale: HumanScale = "0:1",
) -> None:
    """Say how many more tasks or labels would separate two systems, or narrow the intervals."""
    tables = _tables(scores, columns, scale, human, human_columns, human_scale)
    found = appjudge.plan(*tables, separate=separate, width=width, metric=metric, seed=seed)
    if as_json:
        print(found.model_dump_json(indent=1))
        return
    for need in found.needs:
        say(need.goal, "bold")
        say(f"  {need.advice}")
    for note in ("", *found.notes):
        say(note)


def calibrate(
    scores: Scores,
    labels: Labels = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save it as JSON, for --calibration.")] = None,
    defer: Annotated[float, typer.Option(help="About what share the combiner should leave to people.")] = 0.2,
    judges: Annotated[
        list[str] | None,
        typer.Option("--judge", metavar="COLUMN", rich_help_panel=_TABLES, help="A column of one judge's scores."),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(rich_help_panel=_TABLES, help="The score that counts as positive. By default 0.8.")
    ] = None,
    format: Format = "table",
    as_json: options.Json = False,
    seed: Annotated[int, typer.Option(help="The seed of the folds and the bootstrap.")] = 0,
    resamples: Resamples = 10_000,
    columns: Columns = None,
    scale: Scale = "0:1",
    human_columns: HumanColumns = None,
    human_scale: HumanScale = "0:1",
) -> None:
    """Fit the judges' thresholds and a combiner to people's labels, and say whether that helps."""
    if out and out.resolve() in (scores.resolve(), labels and labels.resolve()):
        raise InputError(f"{out}: --out would replace what is being read. Give another file.")
    tables = _tables(scores, columns, scale, labels, human_columns, human_scale)
    calibration = appjudge.calibrate(
        *tables, judges=judges or (), threshold=threshold, defer=defer, resamples=resamples, seed=seed
    )
    if out:
        calibration.save(out)
    _print(calibration, "json" if as_json else format)
    if out:
        complain("saved", f"Apply it with `appjudge rejudge RUN --calibration {out} --out RUN2`, or in `judge`.")


def as_table(path: Path, columns: list[str] | None, scale: str) -> "Table":
    try:
        worst, best = map(float, scale.split(":"))
    except ValueError:
        raise InputError(f"Write the scale {scale!r} as WORST:BEST, such as 1:5.") from None
    names: dict[str, str] = {}
    for given, _, theirs in (column.rpartition("=") for column in columns or ()):
        if (ours := given.strip().lower() or "score") in names:
            hint = " To compare two judges, use `agree` with --against-column." * (ours == "score")
            raise InputError(f"The column {ours!r} is mapped to both {names[ours]!r} and {theirs!r}. Keep one.{hint}")
        names[ours] = theirs
    return appjudge.Table(path, names, (worst, best))


def _tables(
    scores: Path, columns: Columns, scale: str, labels: Path | None, human_columns: HumanColumns, human_scale: str
) -> "tuple[Table, Table | None]":
    """The judge's table and the labels' table, which is the same file if only the labels' columns are named."""
    judged = as_table(scores, columns, scale)
    return judged, as_table(labels or scores, human_columns, human_scale) if labels or human_columns else None


def _print(result: "Printable", format: Format, *, pairs: bool = False) -> None:
    from appjudge.cli.views import print_blocks
    from appjudge.report.formats import blocks

    if format == "table":
        print_blocks(blocks(result, pairs=pairs))
        return
    sys.stdout.write(appjudge.render(result, format, pairs=pairs))
    for note in result.notes if format == "csv" else ():
        complain("note", note)

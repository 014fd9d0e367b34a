"""A ranking as a forest plot."""

import os

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from appjudge.calibration.ranking import Ranking
from appjudge.report.plots import CORRECTED, GRID, INK, JUDGE, label, save
from appjudge.report.sheets import in_points, metric_name, ranks, status


def forest_plot(ranking: Ranking, path: str | os.PathLike[str]) -> None:
    """Write the plot as SVG or PNG, according to the file's suffix."""
    save(lambda: _draw(ranking), path)


def _draw(ranking: Ranking) -> Figure:
    systems = ranking.systems
    figure = Figure(figsize=(6, 0.45 * len(systems) + 0.2))
    axes = figure.add_axes((0, 0, 1, 1))

    def mark(row: float, value: float, low: float, high: float, *, corrected: bool) -> None:
        colour = CORRECTED if corrected else JUDGE
        axes.plot([low, high], [row, row], color=colour, linewidth=2 if corrected else 1.3, clip_on=False)
        axes.plot([value], [row], "o", color=colour, markerfacecolor=colour if corrected else "white", clip_on=False)

    def beside(row: float, offset: float, text: str, colour: str = INK) -> None:
        place = ("axes fraction", "data")
        axes.annotate(
            text,
            (1, row),
            (offset, 0),
            xycoords=place,
            textcoords="offset points",
            va="center",
            color=colour,
            annotation_clip=False,
        )

    for row, each in enumerate(systems):
        mark(row + 0.2 * each.corrected, each.judge_estimate, each.judge_low, each.judge_high, corrected=False)
        if each.corrected:
            mark(row - 0.08, each.estimate, each.low, each.high, corrected=True)
        beside(row, 14, in_points(each.estimate, each.low, each.high))
        beside(row, 145, f"rank {ranks(each)}")
        unscored = f", {each.unscored:,} unscored" if each.unscored else ""
        beside(row, 210, f"{each.labels:,} labels" if each.corrected else f"{status(each)}{unscored}", JUDGE)

    names = [label(each.system) for each in systems]
    axes.set_yticks(range(len(systems)), names)
    right = min(max(max(each.high, each.judge_high) for each in systems) * 1.1, 1)
    axes.set(
        xlim=(0, right), ylim=(len(systems) - 0.4, -0.6), xlabel=f"{metric_name(ranking.metric)}, with 95% intervals"
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if right > 0.15 else 1))
    axes.grid(axis="x", color=GRID)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(length=0, pad=8)
    caveat = " (unscored as 0)" if any(each.unscored for each in systems) else ""
    source = "The benchmark's tests" if systems[0].tested else "Judge alone"
    legend = [Line2D([], [], color=JUDGE, marker="o", markerfacecolor="white", label=f"{source}{caveat}")]
    if any(each.corrected for each in systems):
        legend.insert(0, Line2D([], [], color=CORRECTED, marker="o", linewidth=2, label="Corrected by human labels"))
    axes.legend(handles=legend, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderpad=0)
    return figure

"""The tokens that each system took to write an app, plotted against its score."""

import os
from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from appjudge.base import InputError
from appjudge.calibration.ranking import Ranking
from appjudge.report.plots import CORRECTED, GRID, INK, JUDGE, label, save
from appjudge.report.sheets import metric_name, status


def tokens_plot(ranking: Ranking, tokens: Mapping[str, float], path: str | os.PathLike[str]) -> None:
    """Write the plot as SVG or PNG, according to the file's suffix. Systems that are not in `tokens` are left out."""
    if not tokens:
        raise InputError(f"{path}: there is nothing to plot. Tokens are known only for apps that appjudge generated.")
    save(lambda: _draw(ranking, tokens), path)


def _draw(ranking: Ranking, tokens: Mapping[str, float]) -> Figure:
    figure = Figure(figsize=(6, 4))
    axes = figure.add_axes((0, 0, 1, 1))
    marks = {}
    for each in (each for each in ranking.systems if each.system in tokens):
        colour, x = CORRECTED if each.corrected else JUDGE, tokens[each.system]
        axes.plot([x, x], [each.low, each.high], color=colour, linewidth=1.3, clip_on=False)
        (marks[status(each)],) = axes.plot([x], [each.estimate], "o", color=colour, clip_on=False)
        axes.annotate(label(each.system), (x, each.estimate), (7, 3), textcoords="offset points", color=INK)
    axes.set(xlim=(0, 1.2 * max(tokens.values())), ylim=(0, 1), xlabel="Tokens per app (input and output)")
    axes.set_ylabel(f"{metric_name(ranking.metric)}, with 95% intervals")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(color=GRID)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(marks.values(), marks, loc="lower left", bbox_to_anchor=(0, 1.04), ncols=2, frameon=False, borderpad=0)
    return figure

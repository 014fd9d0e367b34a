"""The plots of a ranking: a forest plot, and each system's score against the tokens that it used."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from appjudge.base import InputError, StrPath, clip
from appjudge.calibration.ranking import PreferenceRanking, Ranking
from appjudge.report.sheets import in_points, metric_name, ranks, status, unscored_caveat

CORRECTED, JUDGE, INK, GRID = "#1f5fa8", "#6b7280", "#111827", "#e5e7eb"

_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei")


def label(system: str) -> str:
    return clip(re.sub(r"[\x00-\x1f\x7f]", " ", system), 60)


def plot_path(path: StrPath) -> Path:
    if Path(path).suffix.lower() not in (".svg", ".png"):
        raise InputError(f"{path}: a plot's name must end in .svg or .png.")
    return Path(path)


def _save(draw: Callable[[], Figure], path: StrPath) -> None:
    path, installed = plot_path(path), set(font_manager.get_font_names())
    style: Any = {
        "font.family": [font for font in _FONTS if font in installed],
        "text.parse_math": False,  # A name may hold dollar signs.
        "svg.hashsalt": "appjudge",  # The same ranking gives the same file.
    }
    with matplotlib.rc_context(style):
        try:
            draw().savefig(path, dpi=200, bbox_inches="tight", pad_inches=0.2, metadata={"Date": None})
        except OSError as error:
            raise InputError(f"{path}: cannot write the plot ({error.strerror}).") from None


def forest_plot(ranking: Ranking, path: StrPath) -> None:
    """Write the plot as SVG or PNG, according to the file's suffix."""
    _save(lambda: _draw_forest(ranking), path)


def _draw_forest(ranking: Ranking) -> Figure:
    systems, is_votes = ranking.systems, isinstance(ranking, PreferenceRanking)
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
        unscored = f", {each.unscored:,} {'undecided' if is_votes else 'unscored'}" if each.unscored else ""
        basis = f"{each.labels:,} labels" if each.corrected else f"{status(each)}{unscored}"
        beside(row, 210, basis + f", {each.missing:,} missing" * bool(each.missing), JUDGE)

    names = [label(each.system) for each in systems]
    axes.set_yticks(range(len(systems)), names)
    right = min(max(max(each.high, each.judge_high) for each in systems) * 1.1, 1)
    axes.set(
        xlim=(0, right), ylim=(len(systems) - 0.4, -0.6), xlabel=f"{metric_name(ranking.metric)}, with 95% intervals"
    )
    if any(each.missing for each in systems):
        axes.set_xlabel(
            f"{axes.get_xlabel()}\nThe estimates rest on different items, so they cannot be compared directly."
        )
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if right > 0.15 else 1))
    axes.grid(axis="x", color=GRID)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(length=0, pad=8)
    caveat = f" ({unscored_caveat(ranking.metric)})" if any(each.unscored for each in systems) and not is_votes else ""
    source = "The benchmark's tests" if systems[0].tested else "Judge alone"
    legend = [Line2D([], [], color=JUDGE, marker="o", markerfacecolor="white", label=f"{source}{caveat}")]
    if any(each.corrected for each in systems):
        legend.insert(0, Line2D([], [], color=CORRECTED, marker="o", linewidth=2, label="Corrected by human labels"))
    axes.legend(handles=legend, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderpad=0)
    return figure


def tokens_plot(ranking: Ranking, tokens: Mapping[str, float], path: StrPath) -> None:
    """Write the plot as SVG or PNG, according to the file's suffix. Systems that are not in `tokens` are left out."""
    if not tokens:
        raise InputError(f"{path}: there is nothing to plot. Tokens are known only for apps that appjudge generated.")
    _save(lambda: _draw_tokens(ranking, tokens), path)


def _draw_tokens(ranking: Ranking, tokens: Mapping[str, float]) -> Figure:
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

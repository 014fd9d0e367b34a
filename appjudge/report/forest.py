"""A ranking as a forest plot."""

import os
import re
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from appjudge.base import InputError, clip
from appjudge.calibration.ranking import Ranking
from appjudge.report.sheets import metric_name, ranks

_CORRECTED, _JUDGE, _INK = "#1f5fa8", "#6b7280", "#111827"
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei")


def forest_plot(ranking: Ranking, path: str | os.PathLike[str]) -> None:
    """Write the plot as SVG or PNG, by the file's name."""
    path = Path(path)
    if path.suffix.lower() not in (".svg", ".png"):
        raise InputError(f"{path}: a plot's name must end in .svg or .png.")
    installed = set(font_manager.get_font_names())
    style: Any = {
        "font.family": [font for font in _FONTS if font in installed],
        "text.parse_math": False,  # A name may hold dollar signs.
        "svg.hashsalt": "appjudge",  # The same ranking gives the same file.
    }
    with matplotlib.rc_context(style):
        try:
            _draw(ranking).savefig(path, dpi=200, bbox_inches="tight", pad_inches=0.2, metadata={"Date": None})
        except OSError as error:
            raise InputError(f"{path}: cannot write the plot ({error.strerror}).") from None


def _draw(ranking: Ranking) -> Figure:
    systems = ranking.systems
    figure = Figure(figsize=(6, 0.45 * len(systems) + 0.2))
    axes = figure.add_axes((0, 0, 1, 1))

    def mark(row: float, value: float, low: float, high: float, *, corrected: bool) -> None:
        colour = _CORRECTED if corrected else _JUDGE
        axes.plot([low, high], [row, row], color=colour, linewidth=2 if corrected else 1.3, clip_on=False)
        axes.plot([value], [row], "o", color=colour, markerfacecolor=colour if corrected else "white", clip_on=False)

    def beside(row: float, offset: float, text: str, colour: str = _INK) -> None:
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
        beside(row, 14, f"{100 * each.estimate:.1f} ({100 * each.low:.1f} to {100 * each.high:.1f})")
        beside(row, 145, f"rank {ranks(each)}")
        unscored = f", {each.unscored:,} unscored" if each.unscored else ""
        beside(row, 210, f"{each.labels:,} labels" if each.corrected else f"not validated{unscored}", _JUDGE)

    names = [clip(re.sub(r"[\x00-\x1f\x7f]", " ", each.system), 60) for each in systems]
    axes.set_yticks(range(len(systems)), names)
    right = min(max(max(each.high, each.judge_high) for each in systems) * 1.1, 1)
    axes.set(
        xlim=(0, right), ylim=(len(systems) - 0.4, -0.6), xlabel=f"{metric_name(ranking.metric)}, with 95% intervals"
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if right > 0.15 else 1))
    axes.grid(axis="x", color="#e5e7eb")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(length=0, pad=8)
    confirmed = " (confirmed share)" if any(each.unscored for each in systems) else ""
    legend = [Line2D([], [], color=_JUDGE, marker="o", markerfacecolor="white", label=f"Judge alone{confirmed}")]
    if any(each.corrected for each in systems):
        legend.insert(0, Line2D([], [], color=_CORRECTED, marker="o", linewidth=2, label="Corrected by human labels"))
    axes.legend(handles=legend, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderpad=0)
    return figure

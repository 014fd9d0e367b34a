"""What the plots share: colours, fonts, and writing the file."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from appjudge.base import InputError, clip

CORRECTED, JUDGE, INK, GRID = "#1f5fa8", "#6b7280", "#111827", "#e5e7eb"

_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei")


def label(system: str) -> str:
    return clip(re.sub(r"[\x00-\x1f\x7f]", " ", system), 60)


def plot_path(path: str | os.PathLike[str]) -> Path:
    if Path(path).suffix.lower() not in (".svg", ".png"):
        raise InputError(f"{path}: a plot's name must end in .svg or .png.")
    return Path(path)


def save(draw: Callable[[], Figure], path: str | os.PathLike[str]) -> None:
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

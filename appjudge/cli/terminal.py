"""The terminal's plumbing: results on standard output, progress and complaints on standard error."""

import logging
import math
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer
from rich import progress
from rich.console import Console, RenderableType
from rich.text import Text

from appjudge.base import SetupError, listing

if TYPE_CHECKING:
    from appjudge.activity import Activity
    from appjudge.models.queue import OnProgress, Progress

_PIPE_WIDTH = 200
_MAX_SLOW = 16
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

out = Console(highlight=False, markup=False, emoji=False, width=None if os.isatty(1) else _PIPE_WIDTH)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)


def plain(text: object, style: str = "") -> Text:
    """Text from an app, a model or a file, which must not be read as markup or as terminal codes."""
    return Text(_CONTROL.sub("\ufffd", str(text)), style)


def say(text: object = "", style: str = "") -> None:
    out.print(plain(text, style), soft_wrap=True)


def complain(label: str, message: str) -> None:
    err.print(Text(f"{label}: ", "bold red" if label == "error" else "yellow") + plain(message), soft_wrap=True)


def refuse_broken(causes: Sequence[str]) -> None:
    """End a benchmark whose figures, which are already printed, say nothing about the systems."""
    if causes:
        raise SetupError(
            f"The set-up is broken, so these figures are not a result: {listing(causes, 3, '; ').rstrip('.')}. "
            "Fix that, and run the same command again."
        )


class WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.levelname.lower(), self.format(record))


class _Bar(progress.Progress):
    """Progress bars, with a line under them for each slow app."""

    slow: Sequence["Activity"] = ()

    def get_renderables(self) -> Iterator[RenderableType]:
        yield from super().get_renderables()
        for line in _slow_lines(self.slow):
            line.no_wrap, line.overflow = True, "ellipsis"
            yield line


def _slow_lines(slow: Sequence["Activity"]) -> Iterator[Text]:
    for each in slow[:_MAX_SLOW]:
        minutes, seconds = divmod(int(each.seconds), 60)
        yield plain(f"  {minutes}:{seconds:02} " + " ".join(f"{each.name}: {each.doing}".split()), "dim")
    if len(slow) > _MAX_SLOW:
        yield plain(f"  and {len(slow) - _MAX_SLOW} more", "dim")


@contextmanager
def working(*, resumable: bool = True) -> Iterator["OnProgress"]:
    """Show a bar on a terminal, or a line now and then in a log; and on a stop, say that nothing is lost."""
    bar = _Bar(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=err,
        transient=True,
    )
    rows: dict[str, progress.TaskID] = {}
    last_line, last_slow_lines, last_done = -math.inf, -math.inf, -1

    def update(now: "Progress") -> None:
        nonlocal last_line, last_slow_lines, last_done
        if now.stage not in rows:
            rows[now.stage] = bar.add_task(now.stage, total=now.total, completed=now.done)
        bar.update(rows[now.stage], completed=now.done)
        if err.is_terminal:
            bar.slow = now.slow
            bar.start()
            return
        lists_slow = bool(now.slow) and time.monotonic() - last_slow_lines > 60
        if lists_slow or now.done == now.total or (now.done != last_done and time.monotonic() - last_line > 10):
            last_line, last_done = time.monotonic(), now.done
            err.print(f"{now.stage} {now.done}/{now.total}")
        if lists_slow:
            last_slow_lines = time.monotonic()
            for line in _slow_lines(now.slow):
                err.print(line, soft_wrap=True)

    kept = "What was finished is kept, and the same command goes on from there." if resumable else ""
    try:
        yield update
    except SetupError as error:
        raise SetupError(f"{error} {kept}" if rows and kept else str(error)) from None
    except KeyboardInterrupt:
        complain("stopped", f"Interrupted. {kept}")
        raise typer.Exit(130) from None
    finally:
        if err.is_terminal:
            bar.stop()

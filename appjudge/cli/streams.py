"""Standard output and standard error, which may be full or closed, whoever writes to them."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from appjudge.base import AppjudgeError


class _Stream(io.TextIOWrapper):
    """Its error is no OSError, since Typer and Rich would turn a closed pipe into status 1, which is a missed gate."""

    holds_results = False

    def write(self, text: str) -> int:
        with self._guarded():
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with self._guarded():
            super().flush()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            _point_at_nothing(self.fileno(), os.O_WRONLY)  # What is still buffered would fail again at exit.
            if self.holds_results:
                raise AppjudgeError(
                    f"Cannot write to standard output ({error.strerror}), so the output is incomplete. "
                    "Send it to a file on a disk that has room."
                ) from None


def guard_streams() -> None:
    """Results that cannot be written raise an `AppjudgeError`. Progress that cannot be written is dropped."""
    sys.stdout, sys.stderr = (results := _guard(sys.stdout, 1)), _guard(sys.stderr, 2)
    results.holds_results = True


def _guard(stream: Any, descriptor: int) -> _Stream:
    if stream is None:
        # It was closed from the start. The next file that is opened must not get its number, and writes must fail.
        _point_at_nothing(descriptor, os.O_RDONLY)
    by_line = stream is None or stream.line_buffering or stream.write_through
    buffer = open(descriptor, "wb", closefd=False)  # noqa: SIM115 (it lasts as long as the process)
    return _Stream(buffer, encoding="utf-8", errors="replace", line_buffering=by_line)


def _point_at_nothing(descriptor: int, mode: int) -> None:
    if (nothing := os.open(os.devnull, mode)) != descriptor:
        os.dup2(nothing, descriptor)
        os.close(nothing)

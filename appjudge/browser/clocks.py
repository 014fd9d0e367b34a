"""Measures the real time that counts against an app's limit. Time spent waiting for appjudge does not count."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

DEFAULT_TIME_LIMIT = 1800.0


@dataclass
class TimeLimit:
    """The seconds that all of one app's pages may work for, together."""

    seconds: float = DEFAULT_TIME_LIMIT
    spent: float = 0

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    @property
    def reason(self) -> str:
        return f"the app used up its time limit of {self.seconds:g} s in the browser"


class Stopwatch:
    """Measures elapsed time, without the time inside any `pause`."""

    def __init__(self) -> None:
        self._pauses = 0
        self._paused_at = self._lost = 0.0

    def read(self) -> float:
        return (self._paused_at if self._pauses else time.monotonic()) - self._lost

    @contextmanager
    def pause(self) -> Iterator[None]:
        if not self._pauses:
            self._paused_at = time.monotonic()
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._lost += time.monotonic() - self._paused_at

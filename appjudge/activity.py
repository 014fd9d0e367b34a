"""What each piece of work is doing now, for the progress display. Code says so with `doing`, wherever it runs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_WITHIN: ContextVar[tuple["Tracker", tuple[str, ...]] | None] = ContextVar("within", default=None)


@dataclass(frozen=True)
class Activity:
    """What is being done for one app, and for how many seconds the app has been under way."""

    name: str
    doing: str
    seconds: float


class Tracker:
    """Follows the asyncio task that makes it, and the tasks which that one starts."""

    def __init__(self, name: str) -> None:
        self._name, self._began = name, time.monotonic()
        self.paths: list[tuple[str, ...]] = [("working",)]
        _WITHIN.set((self, ()))

    @property
    def activity(self) -> Activity:
        return Activity(self._name, ", ".join(self.paths[-1]), time.monotonic() - self._began)


@contextmanager
def doing(what: str) -> Iterator[None]:
    """Name a part of the work. It is shown after the parts that enclose it."""
    if (within := _WITHIN.get()) is None:
        yield
        return
    tracker, path = within[0], (*within[1], what)
    token = _WITHIN.set((tracker, path))
    tracker.paths.append(path)
    try:
        yield
    finally:
        tracker.paths.remove(path)
        _WITHIN.reset(token)

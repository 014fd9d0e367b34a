"""Limits how many pages work at once. Heavy pages take turns, and one that may be hanging gets the whole machine."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from weakref import WeakKeyDictionary

from appjudge.activity import doing

HEAVY_SECONDS = 3
"""An app is heavy while two of its recent operations took this long."""
SECONDS_PER_CORE = 10
"""A heavy app reserves a core for each such part of its slowest one. It is a quarter of what one step may take."""

_DECAY = 0.95
_LIGHT_SLOTS = 2


class _Slots:
    """A fair semaphore, of which several slots can be taken at once."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._free = asyncio.Semaphore(size)
        self._queue = asyncio.Lock()

    @asynccontextmanager
    async def take(self, count: int) -> AsyncIterator[None]:
        async with AsyncExitStack() as taken:
            if count:
                async with self._queue:
                    for _ in range(count):
                        await taken.enter_async_context(self._free)
            yield


class PageLimiter:
    """A page holds a slot only while it works, not while a model thinks.

    Heavy pages first wait for cores, so they cannot time each other out, and always leave slots for the light ones.
    """

    def __init__(self, cores: int) -> None:
        self._cores, self._slots = _Slots(cores), _Slots(cores + _LIGHT_SLOTS)
        self._slowest: WeakKeyDictionary[object, list[float]] = WeakKeyDictionary()

    def note(self, app: object, seconds: float) -> None:
        """Learn from how long one of the app's operations took."""
        self._slowest[app] = sorted([seconds, *(each * _DECAY for each in self._slowest.get(app, [0]))])[-2:]

    def _cores_for(self, app: object) -> int:
        """One slow operation may be another app's doing, so it counts only if it came close to timing out."""
        second, slowest = self._slowest.get(app, [0, 0])
        is_heavy = second >= HEAVY_SECONDS or slowest >= 2 * SECONDS_PER_CORE
        return min(math.ceil(slowest / SECONDS_PER_CORE), self._cores.size) if is_heavy else 0

    @asynccontextmanager
    async def enter(self, app: object = None, *, alone: bool = False) -> AsyncIterator[Callable[[float], None]]:
        """Wait for the right to work, and yield the function to tell how long that took. Work for no `app` is light."""
        cores = self._cores.size if alone else self._cores_for(app) if app else 0
        async with AsyncExitStack() as taken:
            with doing("waiting for other apps' pages"):
                # In this order, a page that is to be alone stops no light page until the heavy ones have paused.
                await taken.enter_async_context(self._cores.take(cores))
                await taken.enter_async_context(self._slots.take(self._slots.size if alone else 1))
            yield partial(self.note, app)

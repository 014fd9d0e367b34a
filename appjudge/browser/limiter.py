"""Limits how many pages work at once. Heavy pages take turns, and one that may be hanging gets the whole machine."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakKeyDictionary

from appjudge.activity import doing

HEAVY_SECONDS = 3
"""An app is heavy while its slowest recent operation took this long."""
SECONDS_PER_CORE = 10
"""A heavy app reserves a core for each such part of that time. It is a quarter of what one step may take."""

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
        self._slowest: WeakKeyDictionary[object, float] = WeakKeyDictionary()

    def note(self, app: object, seconds: float) -> None:
        """Learn from how long one of the app's operations took."""
        self._slowest[app] = max(seconds, self._slowest.get(app, 0) * _DECAY)

    @asynccontextmanager
    async def enter(self, app: object = None, *, alone: bool = False) -> AsyncIterator[None]:
        """Wait for the right to work. Work for no `app`, such as opening a tab, is light."""
        slowest = self._slowest.get(app, 0) if app else 0
        cores = min(math.ceil(slowest / SECONDS_PER_CORE), self._cores.size) if slowest >= HEAVY_SECONDS else 0
        async with AsyncExitStack() as taken:
            with doing("waiting for other apps' pages"):
                # In this order, a page that is to be alone stops no light page until the heavy ones have paused.
                await taken.enter_async_context(self._cores.take(self._cores.size if alone else cores))
                await taken.enter_async_context(self._slots.take(self._slots.size if alone else 1))
            began = time.monotonic()
            try:
                yield
            finally:
                if app:
                    self.note(app, time.monotonic() - began)

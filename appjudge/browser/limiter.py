"""Limits how many pages work at once, and gives the whole machine to a page that is suspected of hanging."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class PageLimiter:
    """A fair semaphore. A page holds a slot only while it works, not while a model thinks."""

    def __init__(self, slots: int) -> None:
        self._size = slots
        self._slots = asyncio.Semaphore(slots)
        self._queue = asyncio.Lock()

    @asynccontextmanager
    async def enter(self, *, alone: bool = False) -> AsyncIterator[None]:
        taken = 0
        try:
            async with self._queue:
                while taken < (self._size if alone else 1):
                    await self._slots.acquire()
                    taken += 1
            yield
        finally:
            for _ in range(taken):
                self._slots.release()

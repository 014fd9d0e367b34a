"""Limits how many pages work at once, and gives the whole machine to a page that is suspected of hanging."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager


class PageLimiter:
    """A fair semaphore. A page holds a slot only while it works, not while a model thinks."""

    def __init__(self, slots: int) -> None:
        self._size = slots
        self._slots = asyncio.Semaphore(slots)
        self._queue = asyncio.Lock()

    @asynccontextmanager
    async def enter(self, *, alone: bool = False) -> AsyncIterator[None]:
        async with AsyncExitStack() as taken:
            async with self._queue:
                for _ in range(self._size if alone else 1):
                    await taken.enter_async_context(self._slots)
            yield

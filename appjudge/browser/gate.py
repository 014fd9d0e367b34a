"""Shares the machine between pages, and clears it for one that is suspected of hanging."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Gate:
    """A fair lock with several seats. A page holds one only while it works, not while a model thinks."""

    def __init__(self, seats: int) -> None:
        self._size = seats
        self._seats = asyncio.Semaphore(seats)
        self._queue = asyncio.Lock()

    @asynccontextmanager
    async def enter(self, *, alone: bool = False) -> AsyncIterator[None]:
        taken = 0
        try:
            async with self._queue:
                while taken < (self._size if alone else 1):
                    await self._seats.acquire()
                    taken += 1
            yield
        finally:
            for _ in range(taken):
                self._seats.release()

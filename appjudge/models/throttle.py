"""How many calls one model is sent at once: as many as its server turns out to take."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from appjudge.models.client import CallFailed

MAX_PAUSE = 90


class Throttle:
    """The limit halves when the server pushes back, and grows by one for each limit's worth of answers, as in TCP."""

    def __init__(self, max_calls: int | None = None) -> None:
        self._max_calls = self.limit = float(max_calls or math.inf)
        self._in_flight = 0
        self._reductions = 0
        self._resume_at = 0.0
        self._call_ended = asyncio.Event()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """A failure inside it that sending fewer calls may cure is marked `from_concurrency`."""
        while (pause := self._resume_at - time.monotonic()) > 0 or self._in_flight + 1 > self.limit:
            self._call_ended.clear()
            await (asyncio.sleep(pause) if pause > 0 else self._call_ended.wait())
        self._in_flight += 1
        reductions, was_concurrent = self._reductions, self._in_flight > 1
        try:
            yield
        except CallFailed as failure:
            if failure.problem == "rate_limit" or (failure.problem == "busy" and was_concurrent):
                failure.from_concurrency = was_concurrent and failure.problem == "rate_limit"
                if reductions == self._reductions:  # The other calls that were in flight then bring no news.
                    self._reductions += 1
                    self.limit = max(min(self.limit, self._in_flight) / 2, 1)
                if failure.retry_after <= MAX_PAUSE:
                    self._resume_at = max(self._resume_at, time.monotonic() + failure.retry_after)
            raise
        else:
            self.limit = min(self.limit + 1 / self.limit, self._max_calls)
        finally:
            self._in_flight -= 1
            self._call_ended.set()

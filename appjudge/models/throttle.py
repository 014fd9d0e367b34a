"""How many calls one model is sent at once: as many as its server turns out to take."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from appjudge.models.client import CallFailed

LONGEST_PAUSE = 60


class Throttle:
    """The limit halves when the server pushes back, and grows by one for each limit's worth of answers, as in TCP."""

    def __init__(self, most: int | None = None) -> None:
        self._most = self.limit = float(most or math.inf)
        self._flying = 0
        self._cuts = 0
        self._resumes = 0.0
        self._landed = asyncio.Event()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """A failure inside it that sending fewer calls may cure is marked `crowded`."""
        while (pause := self._resumes - time.monotonic()) > 0 or self._flying + 1 > self.limit:
            self._landed.clear()
            await (asyncio.sleep(pause) if pause > 0 else self._landed.wait())
        self._flying += 1
        cuts, had_company = self._cuts, self._flying > 1
        try:
            yield
        except CallFailed as failure:
            if failure.problem == "rate_limit" or (failure.problem == "busy" and had_company):
                failure.crowded = had_company and failure.problem == "rate_limit"
                if cuts == self._cuts:  # The other calls that were in flight then bring no news.
                    self._cuts += 1
                    self.limit = max(min(self.limit, self._flying) / 2, 1)
                if failure.retry_after <= LONGEST_PAUSE:
                    self._resumes = max(self._resumes, time.monotonic() + failure.retry_after)
            raise
        else:
            self.limit = min(self.limit + 1 / self.limit, self._most)
        finally:
            self._flying -= 1
            self._landed.set()

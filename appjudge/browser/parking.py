"""Pages that stay open while a model chooses their next steps.

A parked page holds no slot, so nothing waits for one. It may be closed at any time, and its steps are then replayed.
"""

import asyncio
from typing import NamedTuple

import psutil

from appjudge.browser.page import Page
from appjudge.browser.tabs import Tab
from appjudge.browser.watchdog import cpu_time

MAX_PARKED = 24
BROWSER_MEGABYTES = 1800
"""Pages stay parked while the whole browser has less private memory than this."""
FREE_MEGABYTES = 1024
"""They also need the machine to have this much left."""

_INTERVAL = 2
_MAX_BUSY_SHARE = 0.1


class _Parked(NamedTuple):
    tab: Tab
    watcher: asyncio.Task[None]


class Parking:
    def __init__(self) -> None:
        self._parked: dict[Page, _Parked] = {}

    def __contains__(self, page: Page) -> bool:
        return page in self._parked

    async def park(self, page: Page, tab: Tab) -> None:
        self._parked[page] = _Parked(tab, asyncio.create_task(self._close_if_busy(page, tab)))
        await self.shrink_to(MAX_PARKED)

    def take(self, page: Page) -> Tab | None:
        """The page's tab, unless it has been closed."""
        if (parked := self._parked.pop(page, None)) is None:
            return None
        if parked.watcher is not asyncio.current_task():
            parked.watcher.cancel()
        return parked.tab

    async def close(self, page: Page) -> None:
        if tab := self.take(page):
            await tab.close()

    async def shrink_to(self, most: int) -> None:
        """Those that are quickest to replay go first."""
        while len(self._parked) > max(most, 0):
            await self.close(min(self._parked, key=lambda page: page.spent))

    async def fit_memory(self, browser_bytes: int) -> None:
        """Close one page if memory is short. The next reading shows whether that was enough."""
        if self._parked and (
            browser_bytes > BROWSER_MEGABYTES * 2**20 or psutil.virtual_memory().available < FREE_MEGABYTES * 2**20
        ):
            await self.shrink_to(len(self._parked) - 1)

    def forget(self) -> None:
        """The browser has gone, and its tabs with it."""
        for page in list(self._parked):
            self.take(page)

    async def _close_if_busy(self, page: Page, tab: Tab) -> None:
        """Page time stands still, but a video or a loop of messages runs on in real time."""
        before = None
        while True:
            await asyncio.sleep(_INTERVAL)
            worked = await cpu_time(tab.window, "ProcessTime")
            if worked is None or (before is not None and worked - before > _INTERVAL * _MAX_BUSY_SHARE):
                return await self.close(page)
            before = worked

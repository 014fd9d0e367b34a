"""The app's first tab and those that it opens, one of which steps act on."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from playwright.async_api import CDPSession, Error, Page

from appjudge.browser.event_log import EventLog

_MAX_OPEN = 10
_NEW_TAB_SECONDS = 10
_IS_BLANK = "location.href === 'about:blank' && !document.body?.hasChildNodes()"


class Window(NamedTuple):
    raw: Page
    devtools: CDPSession

    @classmethod
    async def of(cls, raw: Page) -> Self:
        devtools = await raw.context.new_cdp_session(raw)
        await asyncio.gather(
            # CSS animations stand still, and js/time.js moves them along with page time.
            devtools.send("Animation.setPlaybackRate", {"playbackRate": 0}),
            devtools.send("Performance.enable"),
            devtools.send("Page.enable"),
        )
        return cls(raw, devtools)

    async def shrink(self) -> None:
        """Make the window one pixel large, while its page keeps its size.

        Chromium composites each frame into the window, in software, though nobody sees it. A screenshot is drawn from
        the page itself, and is the same either way.
        """
        if size := self.raw.viewport_size:
            window = await self.devtools.send("Browser.getWindowForTarget")
            bounds = {"width": 1, "height": 1}
            await self.devtools.send("Browser.setWindowBounds", {"windowId": window["windowId"], "bounds": bounds})
            await self.devtools.send("Emulation.setVisibleSize", dict(size))


class Windows:
    """Tabs open and close in real time, but steps move between them only in `follow`, so never in mid-action."""

    def __init__(self, first: Window, log: EventLog, listen: Callable[[Window], None]) -> None:
        self.first = self.current = first
        self.open = [first]
        self.crashed = False
        self.has_opened_any = False
        self._log = log
        self._listen = listen
        self._pending = 0
        self._none_pending = asyncio.Event()
        self._new: list[Page] = []
        self._closing: set[Page] = set()

    def on_request(self, url: str) -> None:
        """The page has asked for a new tab. It ends as a tab, as a download, or as a blocked request."""
        self.has_opened_any = True
        if not url or url.startswith(("http:", "https:", "blob:", "about:", "data:text/csv", "data:application/")):
            self.expect()
        else:
            self._log.note("notice", f"tried to open {url}, which is outside the app")

    def expect(self) -> None:
        self._pending += 1
        self._none_pending.clear()

    def on_arrival(self) -> None:
        self._pending = max(self._pending - 1, 0)
        if not self._pending:
            self._none_pending.set()

    def on_page(self, raw: Page) -> None:
        self.has_opened_any = True
        if raw.url:  # One with no address only started a download, or was blocked, and has no document.
            self._new.append(raw)
            self.on_arrival()

    def close_soon(self, raw: Page) -> None:
        if raw is not self.first.raw:
            self._closing.add(raw)

    async def follow(self) -> None:
        """Move to the newest tab that shows anything."""
        if self._pending:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._none_pending.wait(), _NEW_TAB_SECONDS)
            self._pending = 0
        while self._new:
            with contextlib.suppress(Error):  # Its opener may have closed it already.
                self.open.append(window := await Window.of(self._new.pop(0)))
                self._listen(window)
        while self._closing:
            await self._closing.pop().close()
        for window in self.open[1:-_MAX_OPEN]:
            await window.raw.close()
        self.open = [window for window in self.open if window is self.first or not window.raw.is_closed()]
        earlier, self.current = self.current, await self._newest()
        if earlier not in self.open:
            self._log.note("notice", "the tab closed, and steps return to the one before it")
        elif self.current is not earlier:
            address = urlsplit(self.current.raw.url)
            place = f" at {address.path}" if address.scheme == "http" else ""
            self._log.note("notice", f"opened a new tab{place}, which steps now act on")

    async def _newest(self) -> Window:
        for window in reversed(self.open[1:]):
            with contextlib.suppress(Error):
                if window is self.current or not await _is_blank(window.raw):
                    return window
        return self.first


async def _is_blank(raw: Page) -> bool:
    return raw.url == "about:blank" and bool(await raw.evaluate(_IS_BLANK))

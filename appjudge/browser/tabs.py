"""Browser tabs, each in a context of its own, and the limit on how many are open.

Starting a renderer costs more than most checkpoints' steps. So a tab whose page did nothing unusual is wiped, and
shows the same app's next page. It never shows another app.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from playwright.async_api import Browser, BrowserContext, Error, Page, Route

from appjudge.browser import scripts
from appjudge.browser.hosting import ORIGIN
from appjudge.browser.site import WIPED
from appjudge.browser.windows import Window
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.running import RunningApp

_CONTEXT_EVENTS = ("console", "dialog", "weberror", "page")
_PAGE_EVENTS = ("crash", "worker", "websocket", "download", "filechooser", "framenavigated")
_MAX_PHONE_WIDTH = 600
_CLOSE_SECONDS = 10
_WIPE_SECONDS = 2
_RESERVED_SECONDS = 0.25

# Playwright's clock leaves an init script behind each time that it is moved, and they slow every load.
_MAX_ADVANCES = 400


def is_phone(conditions: Conditions) -> bool:
    return conditions.touch and min(conditions.viewport) <= _MAX_PHONE_WIDTH


@dataclass
class Tab:
    context: BrowserContext
    window: Window
    channel: str
    """The prefix that marks our own scripts' messages in the console."""
    advances: int = 0
    listeners: Mapping[str, Callable[[Any], object]] = field(default_factory=dict)
    """The event handlers of the page that it now shows."""
    answer: Callable[[Route], Awaitable[None]] | None = None

    @classmethod
    async def open(
        cls, browser: Browser, conditions: Conditions, channel: str, running: RunningApp | None = None
    ) -> Self:
        position, origins = conditions.location, running.origins if running else (ORIGIN,)
        context = await browser.new_context(
            viewport={"width": conditions.viewport[0], "height": conditions.viewport[1]},
            locale=conditions.locale,
            timezone_id=conditions.time_zone,
            service_workers="block",
            has_touch=conditions.touch,
            is_mobile=is_phone(conditions),
            geolocation={"latitude": position[0], "longitude": position[1]} if position else None,
            permissions=["geolocation"] if position else [],
            **(_access_to(running) if running else {}),
        )
        try:
            context.set_default_timeout(0)
            await context.add_init_script(scripts.read("js/natives.js"))
            await context.clock.pause_at(conditions.date)
            await context.add_init_script(scripts.harness(origins=origins, channel=channel, seed=conditions.seed))
            tab = cls(context, await Window.of(await context.new_page()), channel)
            await tab.window.shrink()
            await context.route("**/*", tab._route)
            for event in _CONTEXT_EVENTS:
                context.on(event, partial(tab._dispatch, event))  # type: ignore[call-overload]
            context.on("page", tab._listen_to)
            tab._listen_to(tab.window.raw)
            tab.listen_to_requests(tab.window)
        except BaseException:
            await _close(context)
            raise
        return tab

    def _listen_to(self, raw: Page) -> None:
        for event in _PAGE_EVENTS:
            raw.on(event, partial(self._dispatch, event))  # type: ignore[call-overload]

    def listen_to_requests(self, window: Window) -> None:
        """A request for a new tab is known at once, unlike the tab itself."""
        window.devtools.on("Page.windowOpen", partial(self._dispatch, "Page.windowOpen"))  # type: ignore[arg-type]

    def _dispatch(self, event: str, payload: object) -> object:
        return self.listeners[event](payload) if event in self.listeners else None

    async def _route(self, route: Route) -> None:
        with contextlib.suppress(Error):  # The page may close while its request waits.
            await (self.answer(route) if self.answer else route.abort())

    async def wipe(self) -> bool:
        """End the page, and forget all that it stored. Returns whether the tab is fit to show another."""
        self.listeners, self.answer = {}, None
        if self.advances > _MAX_ADVANCES:
            return False
        raw, devtools = self.window
        try:
            async with asyncio.timeout(_WIPE_SECONDS):
                ended = await devtools.send("Runtime.evaluate", {"expression": f"__appjudge.end({WIPED!r})"})
                await asyncio.gather(
                    devtools.send("Storage.clearDataForOrigin", {"origin": ORIGIN, "storageTypes": "all"}),
                    devtools.send("Page.resetNavigationHistory"),
                    raw.mouse.move(-1, -1),
                )
        except (Error, TimeoutError):
            return False
        return ended["result"].get("value") is True

    async def close(self) -> None:
        await _close(self.context)


def _access_to(app: RunningApp) -> dict[str, Any]:
    user = app.credentials and {
        "username": app.credentials[0],
        "password": app.credentials[1],
        "origin": app.origins[0],
    }
    return {"storage_state": app.login, "http_credentials": user, "ignore_https_errors": app.insecure}


async def _close(context: BrowserContext) -> None:
    with contextlib.suppress(Exception):
        async with asyncio.timeout(_CLOSE_SECONDS):
            await context.close()


@dataclass(eq=False)
class _Spare:
    owner: object
    tab: Tab
    reservation: asyncio.TimerHandle | None = None
    """While it lasts, the tab keeps its slot."""


class TabPool:
    """At most `max_tabs` tabs are open, those that wait for their app's next page included.

    An app's pages mostly follow each other at once. If its slot were released between them, the next app would
    close the tab to make room, and with more apps than slots, no tab would ever be used twice.
    """

    def __init__(self, max_tabs: int) -> None:
        self._max_tabs = max_tabs
        self._slots = asyncio.Semaphore(max_tabs)
        self._in_use = 0
        self._spares: list[_Spare] = []

    @contextlib.asynccontextmanager
    async def acquire(self, owner: object, *, reuse: bool) -> AsyncIterator[Tab | None]:
        """Take a slot for one tab. With `reuse`, this yields the tab that the owner last kept, if it is still open."""
        if not self._claim(owner):
            await self._slots.acquire()
        self._in_use += 1
        try:
            spare = self._take(owner) if reuse else None
            while self._in_use + len(self._spares) > self._max_tabs:
                unreserved = next(each for each in self._spares if each.reservation is None)
                self._spares.remove(unreserved)
                await unreserved.tab.close()
            yield spare
        finally:
            self._in_use -= 1
            if kept := next((each for each in self._own(owner) if each.reservation is None), None):
                kept.reservation = asyncio.get_running_loop().call_later(_RESERVED_SECONDS, self._end_reservation, kept)
            else:
                self._slots.release()

    def __len__(self) -> int:
        return self._in_use + len(self._spares)

    def keep(self, owner: object, tab: Tab) -> None:
        self._spares.append(_Spare(owner, tab))

    async def close_spares(self, owner: object) -> None:
        while tab := self._take(owner):
            await tab.close()

    def forget(self) -> None:
        """The browser has gone, and its tabs with it."""
        while self._spares:
            self._end_reservation(self._spares.pop())

    def _own(self, owner: object) -> list[_Spare]:
        return [each for each in self._spares if each.owner == owner]

    def _claim(self, owner: object) -> bool:
        """Take over the slot that is reserved for this owner, if one is."""
        for spare in self._own(owner):
            if spare.reservation:
                spare.reservation.cancel()
                spare.reservation = None
                return True
        return False

    def _end_reservation(self, spare: _Spare) -> None:
        if spare.reservation:
            spare.reservation.cancel()
            spare.reservation = None
            self._slots.release()

    def _take(self, owner: object) -> Tab | None:
        for spare in self._own(owner):
            self._spares.remove(spare)
            self._end_reservation(spare)
            return spare.tab
        return None

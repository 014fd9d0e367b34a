"""One shared browser, which hands out fresh pages with no network access. A running app gets another."""

import asyncio
import contextlib
import os
import re
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextvars import ContextVar
from functools import partial
from itertools import product
from typing import Self
from weakref import WeakSet

import psutil
from playwright.async_api import Browser, Error, Playwright, async_playwright

from appjudge.base import InputError
from appjudge.browser.clocks import TimeLimit
from appjudge.browser.hosting import Hosting
from appjudge.browser.limiter import PageLimiter
from appjudge.browser.listener import first_line
from appjudge.browser.locate import candidates, launch_error
from appjudge.browser.memory import watch_memory
from appjudge.browser.observations import Conditions, Interrupted
from appjudge.browser.page import Page
from appjudge.browser.parking import Parking
from appjudge.browser.tabs import Tab, TabPool
from appjudge.tasks.running import RunningApp

_FLAGS = (
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--no-proxy-server",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-smooth-scrolling",
    # A reload keeps its frame and compositor, which saves a fifth of its time. The first is Playwright's own choice.
    "--enable-features=CDPScreenshotNewSurface,RenderDocument:level/crashed-frame",
    "--js-flags=--max-old-space-size=512",
)
_ENVIRONMENT = (
    "PATH", "HOME", "LANG", "LC_", "TMP", "TEMP", "XDG_", "FONTCONFIG_", "LD_LIBRARY_PATH", "SNAP",
    "SYSTEMROOT", "LOCALAPPDATA", "USERPROFILE",
)  # fmt: skip
_TIMEOUT_SECONDS = 30
_HAS_TURN = ContextVar("has_turn", default=False)


class Chromium:
    """The browser is launched for the first page, and launched again if it has died."""

    def __init__(self, max_pages: int | None = None) -> None:
        cores = os.cpu_count() or 1
        self._tabs = TabPool(max_pages or 4 * cores)
        self._parking, self._max_pages = Parking(), max_pages
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._own: dict[object, tuple[Browser, asyncio.Task[None]]] = {}
        """The browser of each running app, with the watcher of its memory."""
        self._servers: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._starting = asyncio.Lock()
        self._limiter = PageLimiter(cores)
        self._overfilled: WeakSet[Browser] = WeakSet()
        self._let_down: WeakSet[object] = WeakSet()
        self.version: str | None = None
        self.program: str | None = None
        """The browser that started. None stands for Playwright's own."""
        self.sandboxed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stop_watching()
        for _browser, watcher in self._own.values():
            watcher.cancel()
        self._parking.forget()
        with contextlib.suppress(Exception):  # Ctrl-C reaches the browser too, so it may be gone.
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                if self._playwright:
                    await self._playwright.stop()

    async def start(self) -> Browser:
        async with self._starting:
            if self._browser is None or not self._browser.is_connected():
                self._tabs.forget()
                self._parking.forget()
                self._browser = await self._launch()
                self.version = self._browser.version
                self._stop_watching()
                self._watcher = self._watch(self._browser)
            return self._browser

    def _watch(self, browser: Browser) -> asyncio.Task[None]:
        return asyncio.create_task(watch_memory(browser, self._parking.fit_memory, self._overfilled.add))

    def _stop_watching(self) -> None:
        if self._watcher:
            self._watcher.cancel()

    async def _browser_for(self, hosting: Hosting) -> Browser:
        if hosting.remote is None:
            return await self.start()
        async with self._starting:
            if (own := self._own.get(hosting.assets)) is None or not own[0].is_connected():
                await self._close_own(hosting)
                browser = await self._launch(hosting.remote.app.endpoints)
                self.version, self._own[hosting.assets] = browser.version, (browser, self._watch(browser))
            return self._own[hosting.assets][0]

    async def _close_own(self, hosting: Hosting) -> None:
        if own := self._own.pop(hosting.assets, None):
            own[1].cancel()
            with contextlib.suppress(Error, TimeoutError):
                await asyncio.wait_for(own[0].close(), _TIMEOUT_SECONDS)

    @contextlib.asynccontextmanager
    async def turn_at(self, app: RunningApp) -> AsyncIterator[bool]:
        """Pages of one server take turns, also for different tasks, since each may change or reset its data.

        A page that an agent opens while it has another shares that one's turn. Yields whether the turn is a new one.
        """
        if _HAS_TURN.get():
            yield False
            return
        async with self._servers[app.origins[0]]:
            token = _HAS_TURN.set(True)
            try:
                yield True
            finally:
                _HAS_TURN.reset(token)

    async def _launch(self, reachable: Sequence[str] = ()) -> Browser:
        # Routing alone leaks through redirects, workers, beacons and WebRTC. With these rules, nothing else resolves.
        rules = ", ".join((*(f"MAP {each} {each}" for each in reachable), "MAP * ~NOTFOUND"))
        paths = [self.program] if self._browser else candidates()  # A run keeps to the browser that it began with.
        self._playwright = self._playwright or await async_playwright().start()
        # The browser runs untrusted code, so it is not told the API keys.
        environment = {name: value for name, value in os.environ.items() if name.upper().startswith(_ENVIRONMENT)}
        # Chromium's own sandbox does not start as root, nor in many containers.
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        logs = {}
        for path, sandboxed in product(paths, (False,) if is_root else (True, False)):
            try:
                browser = await self._playwright.chromium.launch(
                    executable_path=path,
                    args=(f"--host-resolver-rules={rules}", *_FLAGS),
                    env={**environment},
                    chromium_sandbox=sandboxed,
                    handle_sigint=False,
                )
            except Error as error:
                logs[path] = str(error)
            else:
                self.program, self.sandboxed = path, sandboxed
                return browser
        raise launch_error(logs)

    async def executable(self) -> str:
        """The file that the browser's process runs. What is on PATH is often a script that starts it."""
        session = await (await self.start()).new_browser_cdp_session()
        processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        try:
            return psutil.Process(next(each["id"] for each in processes if each["type"] == "browser")).exe()
        except psutil.Error:  # A browser in a container of its own has other ids.
            return self.program or "chromium"

    @contextlib.asynccontextmanager
    async def page(
        self,
        hosting: Hosting,
        conditions: Conditions,
        limit: TimeLimit,
        *,
        patient: bool = False,
        alone: bool = False,
        new_tab: bool = False,
    ) -> AsyncIterator[Page]:
        """A fresh page for the app, not yet loaded. On exit it is ended, even if it hangs, or else parked.

        A `patient` page gets longer time-outs. While one that is `alone` works, no other page does. One in a `new_tab`
        shares not even a process with the app's earlier pages.
        """
        browser, owner = await self._browser_for(hosting), (hosting.assets, conditions)
        running = hosting.remote.app if hosting.remote else None
        slot = partial(self._limiter.enter, hosting.assets, alone=alone)
        async with self._tabs.acquire(owner, reuse=not (new_tab or hosting.relay)) as tab:
            try:
                if self._max_pages:
                    await self._parking.shrink_to(self._max_pages - len(self._tabs))
                try:
                    async with self._limiter.enter(), asyncio.timeout(_TIMEOUT_SECONDS):
                        tab = tab or await Tab.open(browser, conditions, secrets.token_hex(8), running)
                        page = Page(tab, hosting, conditions, limit, slot, patient=patient)
                        await page.begin()
                        if hosting.relay:
                            await hosting.relay.attach(page.raw, hosting.origin, page.note)
                except (Error, TimeoutError) as error:
                    if running and running.login and re.search("cookie|storage", first_line(error), re.IGNORECASE):
                        why = running.redact(first_line(error))
                        raise InputError(f"The browser refuses the saved login ({why}). Save a new one.") from None
                    self._note_failure(browser, hosting)
                    raise Interrupted("fault", f"the browser gave no page ({first_line(error)})") from None
                yield page
                if await self._keep(page, tab, hosting):
                    tab = None
            finally:
                if not browser.is_connected():
                    self._note_failure(browser, hosting)
                if tab:
                    await tab.close()

    def _note_failure(self, browser: Browser, hosting: Hosting) -> None:
        if browser not in self._overfilled:  # Any app may have filled its memory, this one included.
            self._let_down.add(hosting.assets)

    def has_failed(self, hosting: Hosting) -> bool:
        """Whether the browser died under one of this app's pages, or gave it none."""
        return hosting.assets in self._let_down

    @contextlib.asynccontextmanager
    async def resume(self, page: Page, hosting: Hosting) -> AsyncIterator[bool]:
        """Use a page that `is_wanted_again`. Yields whether it is still open, and ends as `page` does."""
        if page not in self._parking:
            yield False
            return
        async with self._tabs.acquire((hosting.assets, page.conditions), reuse=False):
            tab, page.is_wanted_again = self._parking.take(page), False
            try:
                yield tab is not None
                if tab and await self._keep(page, tab, hosting):
                    tab = None
            finally:
                if tab:
                    await tab.close()

    async def discard(self, page: Page) -> None:
        """Close a page that is not wanted again after all."""
        await self._parking.close(page)

    async def _keep(self, page: Page, tab: Tab, hosting: Hosting) -> bool:
        """Park the page, or keep its tab for the app's next one. Returns False if the tab must be closed.

        A server or a worker runs on in real time, so its state would depend on how long the model took. But a
        server that is never reset would get the page's steps twice if they were replayed, so its page is parked.
        """
        is_never_reset = hosting.remote is not None and not hosting.remote.app.reset
        if hosting.relay and not is_never_reset:
            return False
        if page.is_wanted_again and (is_never_reset or not page.has_worker):
            await self._parking.park(page, tab)
        elif page.is_reusable and await tab.wipe():
            self._tabs.keep((hosting.assets, page.conditions), tab)
        else:
            return False
        return True

    async def release(self, hosting: Hosting, conditions: Conditions) -> None:
        """Close the tabs that wait for this app's next page, and any browser of its own."""
        await self._tabs.close_spares((hosting.assets, conditions))
        await self._close_own(hosting)

"""One shared browser, which hands out fresh pages with no network access."""

import asyncio
import contextlib
import os
import secrets
from collections.abc import AsyncIterator
from functools import partial
from itertools import product
from typing import Self

import psutil
from playwright.async_api import Browser, Error, Playwright, async_playwright

from appjudge.browser.clocks import TimeLimit
from appjudge.browser.hosting import Hosting
from appjudge.browser.limiter import PageLimiter
from appjudge.browser.listener import first_line
from appjudge.browser.locate import candidates, launch_error
from appjudge.browser.memory import watch_memory
from appjudge.browser.observations import Conditions, Interrupted
from appjudge.browser.page import Page
from appjudge.browser.site import ORIGIN
from appjudge.browser.tabs import Tab, TabPool

_FLAGS = (
    # Routing alone leaks through redirects, workers, beacons and WebRTC. With these, nothing resolves.
    "--host-resolver-rules=MAP * ~NOTFOUND",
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


class Chromium:
    """The browser is launched for the first page, and launched again if it has died."""

    def __init__(self, max_pages: int | None = None) -> None:
        cores = os.cpu_count() or 1
        self._tabs = TabPool(max_pages or 4 * cores)
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._starting = asyncio.Lock()
        self._limiter = PageLimiter(cores + 2)
        self.version: str | None = None
        self.program: str | None = None
        """The browser that started. None stands for Playwright's own."""
        self.sandboxed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stop_watching()
        with contextlib.suppress(Exception):  # Ctrl-C reaches the browser too, so it may be gone.
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                if self._playwright:
                    await self._playwright.stop()

    async def start(self) -> Browser:
        async with self._starting:
            if self._browser is None or not self._browser.is_connected():
                self._tabs.forget()
                self._browser = await self._launch()
                self.version = self._browser.version
                self._stop_watching()
                self._watcher = asyncio.create_task(watch_memory(self._browser))
            return self._browser

    def _stop_watching(self) -> None:
        if self._watcher:
            self._watcher.cancel()

    async def _launch(self) -> Browser:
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
                    args=_FLAGS,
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
        return psutil.Process(next(each["id"] for each in processes if each["type"] == "browser")).exe()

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
        """A fresh page for the app, not yet loaded. It is ended on exit, even if it hangs.

        A `patient` page gets longer time-outs. While one that is `alone` works, no other page does. One in a `new_tab`
        shares not even a process with the app's earlier pages.
        """
        browser, owner = await self.start(), (hosting.assets, conditions)
        slot = partial(self._limiter.enter, alone=alone)
        async with self._tabs.acquire(owner, reuse=not (new_tab or hosting.relay)) as tab:
            try:
                try:
                    async with self._limiter.enter(), asyncio.timeout(_TIMEOUT_SECONDS):
                        tab = tab or await Tab.open(browser, conditions, secrets.token_hex(8))
                        page = Page(tab, hosting, conditions, limit, slot, patient=patient)
                        await page.begin()
                        if hosting.relay:
                            await hosting.relay.attach(page.raw, ORIGIN, page.note)
                except (Error, TimeoutError) as error:
                    raise Interrupted("fault", f"the browser gave no page ({first_line(error)})") from None
                yield page
                if page.is_reusable and not hosting.relay and await tab.wipe():
                    self._tabs.keep(owner, tab)
                    tab = None
            finally:
                if tab:
                    await tab.close()

    async def release(self, hosting: Hosting, conditions: Conditions) -> None:
        """Close the tabs that wait for this app's next page."""
        await self._tabs.close_spares((hosting.assets, conditions))

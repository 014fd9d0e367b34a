"""Keeps pages from filling the machine's memory. V8's own limit covers neither typed arrays nor the DOM."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import psutil
from playwright.async_api import Browser, Error

PAGE_MEGABYTES = 1280
SHARED_MEGABYTES = 4096

_INTERVAL = 0.25


async def watch_memory(
    browser: Browser, on_reading: Callable[[int], Awaitable[None]], on_ending: Callable[[Browser], None]
) -> None:
    """Runs until the browser is gone. `on_reading` is told the private memory of all its processes, in bytes.

    Contexts never share a renderer, so ending one crashes one app's page. Textures and blobs live in
    processes that all pages share. There the whole browser is ended: each page then has a fault and
    is retried. Ending only the graphics process would leave pages blank, and their apps would be blamed.
    """
    with suppress(Error):
        session = await browser.new_browser_cdp_session()
        while True:
            processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
            main = next(process["id"] for process in processes if process["type"] == "browser")
            private = 0
            for process in processes:
                is_page = process["type"] == "renderer"
                with suppress(psutil.Error):
                    used = psutil.Process(process["id"]).memory_info()
                    private += used.rss - getattr(used, "shared", 0)
                    if used.rss > (PAGE_MEGABYTES if is_page else SHARED_MEGABYTES) * 2**20:
                        if not is_page:
                            on_ending(browser)
                        _end(psutil.Process(process["id"] if is_page else main))
            await on_reading(private)
            await asyncio.sleep(_INTERVAL)


def _end(process: psutil.Process) -> None:
    # A browser in a container of its own has other ids, which here may be any program's.
    if psutil.Process() in process.parents():
        process.kill()

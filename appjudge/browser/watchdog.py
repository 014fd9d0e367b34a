"""Tells a page that has stopped answering from one that is slow."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from playwright.async_api import Error

from appjudge.browser.observations import Interrupted
from appjudge.browser.windows import Window, Windows


async def any_done(seconds: float, *futures: asyncio.Future[Any]) -> bool:
    return bool((await asyncio.wait(futures, timeout=seconds, return_when=asyncio.FIRST_COMPLETED))[0])


async def watch(work: asyncio.Future[Any], windows: Windows, hang: float, is_late: Callable[[], bool]) -> bool:
    """Wait for the work, and return whether it was done in time. Raises `Interrupted` for a hang or a crash."""
    while not await any_done(0.25, work):
        if is_late():
            return False
        pings = {asyncio.ensure_future(_ping(window)): window for window in windows.open}
        all_answered, began = asyncio.gather(*pings, return_exceptions=True), dict[Window, float]()
        try:
            while not await any_done(0.25, work, all_answered) and not is_late() and not windows.crashed:
                for ping, window in pings.items():
                    if ping.done() or (worked := await cpu_time(window)) is None:
                        continue
                    if worked - began.setdefault(window, worked) > hang and not await any_done(0.5, work, ping):
                        raise Interrupted("hang", "the page stopped responding")
        finally:
            for ping in pings:
                ping.cancel()
        if windows.crashed:
            raise Interrupted("crash", "the page crashed")
    return True


async def cpu_time(window: Window, metric: str = "ThreadTime") -> float | None:
    """The seconds that the page's thread or process has worked. This request interrupts a script, but not a wait.

    A busy machine, or drawing WebGL with no graphics card, can stall a page for many seconds of real time,
    which is no fault of the app.
    """
    try:
        reply = await asyncio.wait_for(window.devtools.send("Performance.getMetrics"), 2)
    except (TimeoutError, Error):
        return None
    return next((each["value"] for each in reply["metrics"] if each["name"] == metric), None)


async def _ping(window: Window) -> None:
    with contextlib.suppress(Error):
        await window.raw.evaluate("0")

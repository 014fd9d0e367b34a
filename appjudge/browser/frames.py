"""Reaching the documents of a tab."""

import asyncio
import contextlib
import json
from typing import Any

from playwright import async_api as playwright
from playwright.async_api import Error

from appjudge.browser.site import Site
from appjudge.browser.watchdog import any_done
from appjudge.browser.windows import Window

MAX_FRAMES = 20
_IS_VISIBLE = "frame => frame.checkVisibility({opacityProperty: true, visibilityProperty: true})"


async def call_in(window: Window, frame: playwright.Frame, name: str, *arguments: Any) -> Any:
    if frame is window.raw.main_frame:
        # A direct DevTools call takes under half the time. On a failure, Playwright tries again below.
        call = f"globalThis.__appjudge?.call?.(...{json.dumps([name, *arguments])})"
        options = {"expression": call, "returnByValue": True, "awaitPromise": True, "userGesture": True}
        with contextlib.suppress(Error):
            if "exceptionDetails" not in (reply := await window.devtools.send("Runtime.evaluate", options)):
                return reply["result"].get("value")
    for retries_left in (2, 1, 0):
        try:
            return await frame.evaluate("call => globalThis.__appjudge?.call?.(...call)", [name, *arguments])
        except Error as error:
            if frame.is_detached() and frame is not window.raw.main_frame:
                break
            if not retries_left or "navigat" not in str(error):
                raise
            await frame.wait_for_load_state()
    return None


async def visible_frames(raw: playwright.Page) -> list[playwright.Frame]:
    frames = [raw.main_frame]
    for frame in raw.frames[1:MAX_FRAMES]:
        with contextlib.suppress(Error):
            if frame.url and frame.parent_frame in frames and await (await frame.frame_element()).evaluate(_IS_VISIBLE):
                frames.append(frame)
    return frames


async def loaded(raw: playwright.Page, site: Site) -> bool:
    """Wait for the load event, and return whether it came. It never does while a document is open for writing."""
    loading = asyncio.ensure_future(raw.wait_for_load_state())
    try:
        pause = 0.03
        while not await any_done(pause, loading):
            pause = min(2 * pause, 0.5)  # Asking slows a page that is busy loading.
            with contextlib.suppress(Error):
                if await raw.evaluate("__appjudge.isHeldOpen()"):
                    await site.quiet()
                    return False
        loading.result()
        return True
    finally:
        loading.cancel()

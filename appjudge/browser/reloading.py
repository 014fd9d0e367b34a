"""The steps that load the app again: `reload`, `goto` and `set_storage`."""

import json

from appjudge.base import clean, clip, listing, quote
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import Page


async def reload(page: Page) -> None:
    await _leave_field(page)
    await page.raw.reload(wait_until="commit")
    await page.wait_until_ready()


async def goto(page: Page, path: str) -> None:
    await _leave_field(page)
    await page.raw.goto(page.origin + path, wait_until="commit")
    await page.wait_until_ready()


async def set_storage(page: Page, key: str, value: str, text: str | None) -> str:
    await _leave_field(page)
    remark = ""
    if text is not None:
        if text not in (await _stored(page)).get(key, ""):
            await reload(page)  # Some apps save only on their way out.
        stored = await _stored(page)
        if key not in stored:
            keys = listing(map(quote, sorted(map(clean, stored))), 15)
            present = f"its keys are {keys}" if keys else "it is empty"
            raise Interrupted("missed", f"localStorage has no key {quote(key)}; {present}")
        if not (count := stored[key].count(text)):
            held = quote(clip(clean(stored[key]), 400))
            raise Interrupted("missed", f"{quote(text)} is not in {quote(key)}, which holds {held}")
        value, remark = stored[key].replace(text, value), f"replaced in {count} places" if count > 1 else ""
    # The value is written as the next document begins, when this one can no longer save its own state over it.
    source = f"if (top === globalThis) localStorage.setItem({json.dumps(key)}, {json.dumps(value)})"
    devtools = page.devtools
    await devtools.send("Page.enable")
    script = await devtools.send("Page.addScriptToEvaluateOnNewDocument", {"source": source})
    await page.raw.reload(wait_until="commit")
    await devtools.send("Page.removeScriptToEvaluateOnNewDocument", script)
    await page.wait_until_ready()
    return remark


async def _leave_field(page: Page) -> None:
    if any(await page.each("commitTyping")):
        await page.settle()


async def _stored(page: Page) -> dict[str, str]:
    return dict(await page.raw.evaluate("Object.keys(localStorage).map((key) => [key, localStorage.getItem(key)])"))

"""The steps that put something into a field."""

import asyncio
import mimetypes

from appjudge.base import listing, quote
from appjudge.browser.elements import Element
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import MOMENT, Page
from appjudge.browser.targets import aim, look_up, not_found
from appjudge.tasks.step import Target

_PICKERS = ("range", "color", "date", "datetime-local", "month", "week", "time")
_TICKED = ("true", "yes", "on", "checked", "1")


async def _field(page: Page, target: Target) -> tuple[Element, str]:
    """The target and how it takes input, once it does."""
    found = None
    async for _ in page.looking():
        if element := await look_up(page, target, "field"):
            found = element, await element.call("fieldKind")
            if found[1] not in ("disabled", "read-only", "covered"):
                return found
    if found is None:
        raise not_found(target)
    raise Interrupted("missed", f"the field {target} is {found[1]}")


async def fill(page: Page, target: Target, value: str) -> str:
    element, kind = await _field(page, target)
    if kind in ("none", "file"):
        raise Interrupted("missed", f"{target} is not a field that takes text")
    if kind == "select":
        return await _choose_option(element, value)
    if kind in ("checkbox", "radio"):
        if await element.call("isChecked") != (value.lower() in _TICKED):
            await page.raw.mouse.click(*(await aim(page, target))[0])
        return ""
    if kind in _PICKERS:
        taken = await element.call("setValue", value)
        if value and not taken:
            raise Interrupted("missed", f"the {kind} field {target} does not take {quote(value)}")
        return "" if taken == value else f"the field took {quote(taken)}"
    # Typed as a person would, so a number field drops letters and `maxlength` holds.
    value = await element.call("beforeTyping", value)
    await (page.raw.keyboard.insert_text(value) if value else page.raw.keyboard.press("Delete"))
    await element.call("afterTyping", value[-1:] or "Backspace")
    return ""


async def select(page: Page, target: Target, value: str) -> str:
    element, kind = await _field(page, target)
    if kind == "select":
        return await _choose_option(element, value)
    # A home-made drop-down, or a group of radio buttons under a heading.
    if kind != "radio":
        await page.raw.mouse.click(*(await aim(page, target))[0])
        await page.advance(MOMENT)
        await page.settle()
    option = await look_up(page, Target(value), "point", after=element)
    if not option or not await option.call("isChoice"):
        raise Interrupted("missed", f"{target} offers no option {quote(value)}")
    place, obstacle = await aim(page, Target(value), after=element)
    await page.raw.mouse.click(*place)
    return obstacle


async def _choose_option(element: Element, value: str) -> str:
    choice = await element.call("chooseOption", value)
    if not choice["chosen"]:
        options = listing(map(quote, choice["labels"]), 10) or "none"
        raise Interrupted("missed", f"there is no option {quote(value)}; the options are {options}")
    return ""


async def upload(page: Page, target: Target, name: str, text: str | None) -> str:
    kind = mimetypes.guess_type(name)[0] or "text/plain"
    if text is None and kind in ("image/png", "image/jpeg"):
        content = await page.raw.screenshot(type="png" if kind == "image/png" else "jpeg")
    else:
        content = (text or "").encode()
    place, _ = await aim(page, target)
    opening = asyncio.ensure_future(page.raw.wait_for_event("filechooser"))
    try:
        await page.raw.mouse.click(*place)
        await page.advance(MOMENT)
        chooser = await asyncio.wait_for(opening, 2)
    except TimeoutError:
        raise Interrupted("missed", f"clicking {target} opens no file chooser") from None
    finally:
        opening.cancel()
    await chooser.set_files({"name": name, "mimeType": kind, "buffer": content})
    await asyncio.sleep(0.1)  # Reading a file takes real time.
    return ""

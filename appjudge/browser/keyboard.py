"""The steps that are taken with the keyboard."""

import re

from playwright.async_api import Error

from appjudge.base import quote
from appjudge.browser import clipboard
from appjudge.browser.mouse import click_at
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import Page
from appjudge.browser.targets import aim, find
from appjudge.browser.widgets import widget_of
from appjudge.tasks.step import Step, parse_point

_KEY_PRESS = 150  # A game that polls the keyboard once a frame would miss a shorter one.
_KEY_NAMES = {
    "esc": "Escape", "return": "Enter", "ctrl": "Control", "cmd": "Meta", "del": "Delete", "spacebar": "Space",
    "up": "ArrowUp", "down": "ArrowDown", "left": "ArrowLeft", "right": "ArrowRight",
} | {
    name.lower(): name
    for name in ("Enter", "Space", "Tab", "Escape", "Backspace", "Delete", "Shift", "Control", "Alt", "Home",
                 "End", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "PageUp", "PageDown")
}  # fmt: skip
_INPUT_METHOD_KEY = {"key": "Process", "windowsVirtualKeyCode": 229}


def keys_of(combination: str) -> list[str]:
    return [_KEY_NAMES.get(key.lower(), key) for key in re.split(r"(?<=[^+])\+(?=.)", combination)]


async def focus(page: Page, step: Step) -> None:
    """Send the keys that follow to the step's target, if it has one."""
    if step.target is None:
        return
    if parse_point(step.target):
        await click_at(page, (await aim(page, step.subject))[0])
    elif step.do == "press":
        await (await find(page, step.subject, "read")).call("focus")
    else:
        named = await find(page, step.subject, "field")
        # A `paste` may be meant for an area of the page, and a `type` for a game, rather than for a field beside it.
        widget = await widget_of(named, beside=await named.call("isLabel"))
        await widget.call("focus")


async def press(page: Page, step: Step) -> None:
    """`press`, `hold` and `release`."""
    keyboard, keys = page.raw.keyboard, keys_of(step.value or "")
    if step.do == "press" and await clipboard.shortcut(page, keys):
        return
    try:
        if step.do != "release":
            for key in keys:
                await keyboard.down(key)
        if step.do == "press":
            await page.advance(_KEY_PRESS)
        if step.do != "hold":
            for key in reversed(keys):
                await keyboard.up(key)
    except Error as error:
        if "Unknown key" in str(error):
            raise Interrupted("fault", f"there is no key called {quote(step.value or '')}") from None
        raise


async def type_text(page: Page, text: str) -> None:
    for run in re.findall(r"[\x00-\x7f]+|[^\x00-\x7f]+", text):
        if run.isascii():
            await page.raw.keyboard.type(run)
        elif any(await page.each("isTypingInAField")):
            await compose(page, run)
        else:  # An input method works only in a field. Elsewhere, these are the keys of another layout.
            for letter in run:
                await _send_key(page, "keyDown", key=letter, text=letter)
                await _send_key(page, "keyUp", key=letter)
    await page.each("afterTyping")


async def insert(page: Page, text: str) -> None:
    """Replace the selection in the focused field."""
    await (page.raw.keyboard.insert_text(text) if text else page.raw.keyboard.press("Delete"))


async def compose(page: Page, text: str) -> None:
    """Enter text into the focused field as an input method does."""
    end = len(text.encode("utf-16-le")) // 2
    await _send_key(page, "rawKeyDown", **_INPUT_METHOD_KEY)
    await page.devtools.send("Input.imeSetComposition", {"text": text, "selectionStart": end, "selectionEnd": end})
    # An app that rewrites the value ends the composition, and to commit it then would enter the text twice.
    if not any(await page.each("rewroteComposition")):
        await page.raw.keyboard.insert_text(text)
    await _send_key(page, "keyUp", **_INPUT_METHOD_KEY)


async def _send_key(page: Page, kind: str, **fields: object) -> None:
    await page.devtools.send("Input.dispatchKeyEvent", {"type": kind, **fields})

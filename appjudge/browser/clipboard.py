"""Copying and pasting. The clipboard is the page's own, which js/clipboard.js keeps."""

from appjudge.browser.page import Page

_MODIFIERS = ("Control", "Meta", "ControlOrMeta")


async def paste(page: Page, text: str | None) -> None:
    """Paste into the focused element. With no `text`, what was last copied on this page is pasted."""
    if text is not None:
        await page.carry("clipboard", {"text/plain": text})
    for frame in reversed(await page.frames()):
        if await page.call(frame, "pasteIfFocused"):
            return


async def shortcut(page: Page, keys: list[str]) -> bool:
    """Press the keys if they copy, cut or paste on any system, and return whether they do."""
    if len(keys) != 2 or keys[0] not in _MODIFIERS or keys[1].lower() not in ("c", "x", "v"):
        return False
    await page.raw.keyboard.press(f"ControlOrMeta+{keys[1].lower()}")
    return True

"""The steps that put something into a field."""

from appjudge.base import clip, quote
from appjudge.browser import choices, dates, keyboard, popups
from appjudge.browser.elements import Element
from appjudge.browser.mouse import click_on
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import MOMENT, Page
from appjudge.browser.sliders import set_slider
from appjudge.browser.targets import look_up, not_found
from appjudge.browser.widgets import related, widget_of
from appjudge.tasks.step import Target

_PICKERS = ("range", "color", "date", "datetime-local", "month", "week", "time")
_TICKED = ("true", "yes", "on", "checked", "1")
_UNTICKED = ("false", "no", "off", "unchecked", "0", "")


async def _field(page: Page, target: Target, *, by_mouse: bool) -> tuple[Element, str, bool]:
    """The target's control, its kind and whether it is read-only, once it takes input.

    A read-only field will do `by_mouse`, since a click on it may open a list or a calendar.
    """
    obstacle = None
    async for _ in page.poll():
        if named := await look_up(page, target, "field"):
            element = await widget_of(named)
            field = await element.call("describeField")
            obstacle = field["obstacle"]
            if not obstacle or (obstacle == "read-only" and by_mouse and field["kind"] == "text"):
                return element, field["kind"], bool(obstacle)
    raise _unusable(target, obstacle) if obstacle else not_found(target)


def _unusable(target: Target, obstacle: str) -> Interrupted:
    return Interrupted("missed", f"the field {target} is {obstacle}")


async def select(page: Page, target: Target, value: str) -> str:
    element, kind, _ = await _field(page, target, by_mouse=True)
    if dates.parse(value) and kind in ("text", "opener", "date"):
        return await fill(page, target, value)
    return await choices.choose(element, kind, target, value)


async def fill(page: Page, target: Target, value: str) -> str:
    days = dates.parse(value)
    element, kind, is_read_only = await _field(page, target, by_mouse=bool(days))
    if days and kind in ("text", "opener", "none"):
        if await dates.pick(element, days):
            return ""
        if kind != "text" or is_read_only:
            return await _choose_date(element, target, value, is_read_only=is_read_only)
    if kind == "checkbox" or (kind == "radio" and value.lower() in _TICKED + _UNTICKED):
        return await _tick(element, value.lower() in _TICKED)
    if kind in ("select", "radio", "group") or (kind == "opener" and await element.call("saysItOpens")):
        return await choices.choose(element, kind, target, value)
    if kind in ("none", "file", "opener"):
        if await element.call("isEmbeddedEditor"):
            raise Interrupted("fault", f"{target} is an editor that we cannot operate")
        raise Interrupted("missed", f"{target} is not a field that takes text")
    if kind == "slider":
        return await set_slider(element, target, value)
    if kind in ("code", "rich text"):
        return await _replace_content(element, value, is_code=kind == "code")
    if kind == "boxes" and len(value) > 1 and await element.call("countParts") > 1:
        return await _fill_boxes(element, value)
    if kind in _PICKERS:
        value = dates.as_native(kind, value)
        if (taken := await element.call("setValue", value)) is None:
            raise Interrupted("missed", f"the {kind} field {target} does not take {quote(value)}")
    else:
        taken = await _type_over(element, value)
    return "" if taken in (value, None) else f"the field took {quote(clip(taken, 100))}"


async def _choose_date(element: Element, target: Target, value: str, *, is_read_only: bool) -> str:
    """The control has been clicked, and shows no calendar that we can read. It may list dates as options."""
    if await element.call("hasOpened") and not await element.call("listsOptions"):
        if not (await element.call("describeOptions", value))["found"]:
            await popups.close(element, "hasOpened")
            raise Interrupted("fault", f"{target} opens a date picker that we cannot operate")
    elif not await element.call("listsOptions"):
        raise _unusable(target, "read-only") if is_read_only else Interrupted("missed", f"{target} opens no calendar")
    return await choices.choose_shown(element, target, value, opened=True)


async def _tick(element: Element, wanted: bool) -> str:
    if await element.call("isChecked") == wanted:
        return ""
    return await click_on(await related(element, "handle") or element)


async def _type_over(element: Element, value: str) -> str | None:
    """Typed as a person would, so a number field drops letters and `maxlength` holds. Returns what the field took."""
    page = element.page
    accepted = await element.call("beforeTyping", value)
    is_composed = accepted is not None and not accepted.isascii() and "\n" not in accepted
    if is_composed:
        await keyboard.compose(page, accepted)
    elif accepted is not None:
        await keyboard.insert(page, accepted)
    taken: str | None = await element.call("afterTyping", None if is_composed else value[-1:] or "Backspace")
    return taken


async def _fill_boxes(first: Element, code: str) -> str:
    """A code with a box for each character."""
    for index, character in enumerate(code):
        box = await related(first, "part", index)
        if box is None:
            return f"the boxes took {quote(code[:index])}"
        await box.call("beforeTyping", "")
        await keyboard.type_text(first.page, character)
    return ""


async def _replace_content(editor: Element, value: str, *, is_code: bool) -> str:
    page = editor.page
    await editor.call("focus")
    await page.advance(MOMENT)  # An editor restores its own selection a little after it gets the focus.
    await page.raw.keyboard.press("ControlOrMeta+a")
    await page.each("realFrame")  # It learns of the new selection with the next frame.
    await page.advance(MOMENT)
    # An editor would close the brackets of typed code and indent its lines, and may misread typed line breaks.
    is_pasted = value and (is_code or "\n" in value) and await editor.call("pasteInto", value)
    if not is_pasted:
        await keyboard.insert(page, value)
    await page.advance(MOMENT)
    await editor.call("afterTyping", value[-1:] or "Backspace")
    return ""

"""Choosing an option in a drop-down, a menu, a combo box or a group of radio buttons."""

from typing import Any

from appjudge.base import clip, listing, quote
from appjudge.browser import keyboard, popups
from appjudge.browser.elements import Element
from appjudge.browser.mouse import click_on
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import MOMENT
from appjudge.browser.targets import look_up
from appjudge.browser.widgets import related
from appjudge.tasks.step import Target

_MAX_SCROLLS = 4


async def choose(control: Element, kind: str, target: Target, value: str) -> str:
    if kind == "select":
        offer = await control.call("chooseOption", value)
        if offer["disabled"] or not offer["found"]:
            raise _option_error(target, value, offer)
        return ""
    await popups.record_visible(control)
    if kind in ("radio", "group", "checkbox"):
        return await choose_shown(control, target, value, opened=False)
    if suggestions := await control.call("suggestions"):  # The browser draws a <datalist> outside the page.
        if value not in suggestions:
            raise _option_error(target, value, {"labels": suggestions, "disabled": False})
        await control.call("setValue", value)
        return ""
    await popups.open_from(control)
    return await choose_shown(control, target, value, opened=True)


async def choose_shown(control: Element, target: Target, value: str, *, opened: bool) -> str:
    """Choose among what `control` has shown since `popups.record_visible`. A failure leaves it closed."""
    page = control.page
    offer = await control.call("describeOptions", value)
    if opened and not offer["found"] and (search := await related(control, "searchField")):
        offer = await _search(control, search, value) or offer
    option = await related(control, "option", value) if offer["found"] else None
    if not offer["labels"]:
        # Nothing has opened, so the target may be the heading of choices that are always on show.
        option = await look_up(page, Target(value), "point", after=control)
        option = option if option and option.frame is control.frame and await option.call("isChoice") else None
    if option is None or offer["disabled"]:
        if opened:
            await popups.close(control, "showsOptions")
        raise _option_error(target, value, offer)
    await _bring_into_view(option)
    return await click_on(option)


async def _bring_into_view(option: Element) -> None:
    """A long list may show a scroll button once it has scrolled, which moves its options."""
    await option.call("highlight")
    for _ in range(_MAX_SCROLLS):
        await option.place()
        before = await option.call("whereIs")
        await option.page.each("realFrame")
        await option.page.advance(MOMENT)
        if await option.call("whereIs") == before:
            return


async def _search(control: Element, search: Element, value: str) -> dict[str, Any] | None:
    """A combo box may list an option only once its name is typed. If it still does not, the typing is undone."""
    page, before = control.page, await search.call("fieldValue")
    for text in (value, before):
        await search.call("beforeTyping", "")
        await keyboard.insert(page, text)
        await popups.wait_for_popup(page)
        offer: dict[str, Any] = await control.call("describeOptions", value)
        if offer["found"]:
            return offer
    return None


def _option_error(target: Target, value: str, offer: dict[str, Any]) -> Interrupted:
    if offer["disabled"]:
        return Interrupted("missed", f"the option {quote(value)} is disabled")
    if not offer["labels"]:
        return Interrupted("missed", f"{target} offers no option {quote(value)}, nor any other")
    options = listing((quote(clip(label, 60)) for label in offer["labels"]), 15)
    return Interrupted("missed", f"there is no option {quote(value)}; the options are {options}")

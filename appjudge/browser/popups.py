"""Opening and closing what a control shows when it is clicked: a list, a menu or a calendar."""

from appjudge.browser.elements import Element
from appjudge.browser.mouse import click_on
from appjudge.browser.page import Page
from appjudge.browser.widgets import load

_OPENING_ANIMATION = 450  # A script's own animation is a loop, which settling does not wait for. jQuery's takes 400 ms.


async def record_visible(control: Element) -> None:
    """Record what is visible now, so that whatever the control opens can be recognised as new."""
    await load(control.frame, "popups")


async def wait_for_popup(page: Page) -> None:
    await page.advance(_OPENING_ANIMATION)
    await page.settle()


async def open_from(control: Element) -> str:
    """Click the control, unless it is open already. Returns what was in the way of the click."""
    if await control.call("isExpanded"):
        return ""
    # Radix ignores the first release after its list has opened, which must be this click's and not the option's.
    obstacle = await click_on(control, slowly=True)
    await wait_for_popup(control.page)
    return obstacle


async def close(control: Element, is_open: str) -> None:
    """`is_open` names the function of our scripts that tells whether it still is."""
    page = control.page
    for by_key in (True, False) if await control.call("takesEscape") else (False, True):
        if not await control.call(is_open):
            return
        await (page.raw.keyboard.press("Escape") if by_key else click_on(control))
        await wait_for_popup(page)

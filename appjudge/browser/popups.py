"""Opening and closing what a control shows when it is clicked: a list, a menu or a calendar."""

from appjudge.browser.elements import Element
from appjudge.browser.mouse import click_on
from appjudge.browser.page import Page
from appjudge.browser.widgets import load

_UNFOLDING = 450  # A script's own animation is a loop, which settling does not wait for. jQuery's takes 400 ms.


async def notice(control: Element) -> None:
    """Note what is on show, so that what appears next can be told from it."""
    await load(control.frame, "popups")


async def let_react(page: Page) -> None:
    await page.advance(_UNFOLDING)
    await page.settle()


async def open_from(control: Element) -> str:
    """Returns what was in the way."""
    if await control.call("isExpanded"):
        return ""
    # Radix ignores the first release after its list has opened, which must be this click's and not the option's.
    obstacle = await click_on(control, slowly=True)
    await let_react(control.page)
    return obstacle


async def close(control: Element, is_open: str) -> None:
    """`is_open` names the function of our scripts that tells whether it still is."""
    page = control.page
    for by_key in (True, False) if await control.call("takesEscape") else (False, True):
        if not await control.call(is_open):
            return
        await (page.raw.keyboard.press("Escape") if by_key else click_on(control))
        await let_react(page)

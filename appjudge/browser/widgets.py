"""Getting from what a step names to the element that a person would operate."""

from typing import Any

from playwright.async_api import Frame

from appjudge.browser import scripts
from appjudge.browser.elements import Element


async def load(frame: Frame, part: str) -> None:
    """Run a script that only a few steps need, and that would slow every page if it were always loaded."""
    await frame.evaluate(scripts.late(part))


async def related(element: Element, name: str, *arguments: Any) -> Element | None:
    """The element that one of our scripts' functions returns for this one."""
    other = Element(element.page, element.frame, next(element.page.keys))
    return other if await element.call("keepRelated", other.key, name, *arguments) else None


async def widget_of(named: Element, *, beside: bool = True) -> Element:
    """The control that the element is, contains or is hidden behind. With `beside`, it may be the control's caption."""
    return await related(named, "widgetOf", beside) or named

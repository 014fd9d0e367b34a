"""Turning a step's target into an element, or into a place on the screen."""

import re
from typing import Any, Literal

from playwright.async_api import Error, Frame

from appjudge.base import quote
from appjudge.browser.elements import Element, Place
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import Page
from appjudge.tasks.step import Point, Target, parse_point

Purpose = Literal["point", "field", "file", "state", "read"]

MAX_HOVERS = 8

# Page time, in milliseconds.
_TOOLTIP_DELAY = 800
TOAST_LIFETIME = 6000

_NTH = re.compile(r"(.+?)\s*>>\s*nth=(-?\d+)\s*", re.DOTALL)


def query_for(target: Target) -> dict[str, Any]:
    """The target as js/find.js takes it."""
    name = target.name
    if name.startswith(("css=", "text=", "role=", "xpath=")):
        return {"target": name, "selector": name.removeprefix("css="), "near": target.near}
    nth = _NTH.fullmatch(name)
    return {"target": nth[1] if nth else name, "selector": None, "near": target.near, "nth": nth and int(nth[2])}


async def _ask(page: Page, frame: Frame, function: str, query: dict[str, Any]) -> dict[str, Any]:
    """Playwright's selector engine is slow to load, so it gets only the selectors that the browser does not know."""
    try:
        answer = await page.call(frame, function, query) or {}
        if answer.get("invalid"):
            await frame.locator(query["selector"]).evaluate_all("elements => __appjudge.preselect(elements)")
            answer = await page.call(frame, function, query) or {}
    except Error as error:
        if "navigat" in str(error):
            return {}
        if re.search("selector|xpath|engine", str(error), re.IGNORECASE):
            raise Interrupted("fault", f"{quote(query['target'])} is not a valid selector") from None
        raise
    return dict(answer)


async def look_up(
    page: Page, target: Target, purpose: Purpose, after: Element | None = None, *, twice: bool = False
) -> Element | None:
    """The best match in any frame, as the page is now. With `twice`, it is to be double-clicked."""
    matches: list[tuple[dict[str, Any], Element]] = []
    for frame in await page.frames():
        element = Element(page, frame, next(page.keys))
        query = query_for(target) | {
            "purpose": purpose,
            "twice": twice,
            "follows": after and after.key,
            "key": element.key,
        }
        if "rank" in (match := await _ask(page, frame, "find", query)):
            matches.append((match, element))
    if not matches:
        return None
    match, element = min(matches, key=lambda each: each[0]["rank"])
    page.touched[target] = match.get("described", "")
    return element


async def count_of(page: Page, target: Target) -> int:
    query = query_for(target) | {"purpose": "read"}
    return sum([(await _ask(page, frame, "count", query)).get("count", 0) for frame in await page.frames()])


async def exists(page: Page, target: Target) -> bool:
    """Whether a selector matches anything, visible or not."""
    selector = query_for(target)["selector"]
    return bool(selector) and any(await page.each("exists", selector))


async def find(page: Page, target: Target, purpose: Purpose) -> Element:
    async for _ in page.poll():
        if element := await look_up(page, target, purpose):
            return element
    raise not_found(target)


def not_found(target: Target) -> Interrupted:
    return Interrupted("missed", f"nothing visible matches {target}")


async def aim(
    page: Page, target: Target, *, after: Element | None = None, dropping: bool = False, twice: bool = False
) -> tuple[Place, str]:
    """Where to put the mouse, and what is in the way.

    A control that stays disabled or covered is clicked all the same, as a person might. That is no
    failure in itself: disabling a button is a fair way to refuse bad input.
    """
    if point := parse_point(target.name):
        return await _place_of(page, point, target), ""
    found: tuple[Place, str] | None = None
    may_clear = False

    async def look() -> bool:
        nonlocal found, may_clear
        if element := await look_up(page, target, "point", after, twice=twice):
            if dropping:
                await element.call("moveToDropZone", element.key)
            box, reach = await element.reach()
            if box:
                found = (box["x"] + reach["x"], box["y"] + reach["y"]), reach["obstacle"] or ""
                may_clear = reach["mayClear"]
                return dropping or not reach["obstacle"]
        return False

    async for _ in page.poll():
        if await look():
            assert found
            return found
    if may_clear:  # A person waits for a toast to go, and a toast under the mouse stays.
        await page.raw.mouse.move(0, 0)
        for _ in range(0, TOAST_LIFETIME, 1000):
            await page.advance(1000)
            if await look():
                break
    if found:
        return found
    if not (dropping or after) and (place := await _by_tooltip(page, target)):
        return place, ""
    raise not_found(target)


async def _by_tooltip(page: Page, target: Target) -> Place | None:
    """Find an icon button by the words of its tooltip. Many tooltips exist only while their button is hovered over."""
    if query_for(target)["selector"]:
        return None
    frame, keys = page.raw.main_frame, [next(page.keys) for _ in range(MAX_HOVERS)]
    for key in keys[: await page.call(frame, "keepIconButtons", keys[0], MAX_HOVERS, target.near)]:
        place, obstacle = await Element(page, frame, key).place()
        if place and not obstacle:
            await page.raw.mouse.move(*place, steps=2)
            await page.advance(_TOOLTIP_DELAY)
            if await look_up(page, Target(target.name), "read"):
                return place
    return None


async def _place_of(page: Page, point: Point, target: Target) -> Place:
    left = top = 0.0
    width, height = await page.call(page.raw.main_frame, "viewport")
    if point.within:
        within = Target(point.within, target.near)
        element = await find(page, within, "point")
        page.touched[target] = page.touched[within]
        box, _ = await element.reach(whole=True)
        if not box:
            raise not_found(within)
        left, top, width, height = box["x"], box["y"], box["width"], box["height"]
    return left + _pixels(point.x, width), top + _pixels(point.y, height)


def _pixels(length: str, whole: float) -> float:
    return float(length[:-1]) * whole / 100 if length.endswith("%") else float(length)

"""Turning a step's target into an element, or into a place on the screen."""

from typing import Literal

from playwright.async_api import Error

from appjudge.base import quote
from appjudge.browser.elements import Element
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import Page
from appjudge.tasks.step import Point, Target, parse_point

Purpose = Literal["point", "field", "read"]
Place = tuple[float, float]


async def look_up(page: Page, target: Target, purpose: Purpose, after: Element | None = None) -> Element | None:
    """The best match in any frame, as the page is now."""
    best: tuple[list[int], Element] | None = None
    for frame in await page.frames():
        element = Element(page, frame, next(page.keys))
        query = {
            "target": target.name,
            "near": target.near,
            "purpose": purpose,
            "follows": after and after.key,
            "key": element.key,
        }
        try:
            match = await page.call(frame, "find", query) or {}
        except Error as error:
            if "navigat" not in str(error):
                raise
            continue
        if match.get("invalid"):
            raise Interrupted("fault", f"{quote(target.name)} is not a valid CSS selector")
        if "rank" in match and (best is None or match["rank"] < best[0]):
            best = match["rank"], element
    return best[1] if best else None


async def find(page: Page, target: Target, purpose: Purpose) -> Element:
    async for _ in page.looking():
        if element := await look_up(page, target, purpose):
            return element
    raise not_found(target)


def not_found(target: Target) -> Interrupted:
    return Interrupted("missed", f"nothing visible matches {target}")


async def aim(page: Page, target: Target, *, after: Element | None = None, dropping: bool = False) -> tuple[Place, str]:
    """Where to put the mouse, and what is in the way.

    A control that stays disabled or covered is clicked all the same, as a person might. That is no
    failure in itself: disabling a button is a fair way to refuse bad input.
    """
    if point := parse_point(target.name):
        return await _place_of(page, point), ""
    found: tuple[Place, str] | None = None
    async for _ in page.looking():
        if element := await look_up(page, target, "point", after):
            if dropping:
                await element.call("moveToDropZone", element.key)
            box, reach = await element.reach()
            if box:
                found = (box["x"] + reach["x"], box["y"] + reach["y"]), reach["obstacle"] or ""
                if dropping or not reach["obstacle"]:
                    break
    if found is None:
        raise not_found(target)
    return found


async def _place_of(page: Page, point: Point) -> Place:
    left = top = 0.0
    width, height = await page.call(page.raw.main_frame, "viewport")
    if point.within:
        element = await find(page, Target(point.within), "point")
        box, _ = await element.reach(whole=True)
        if not box:
            raise not_found(Target(point.within))
        left, top, width, height = box["x"], box["y"], box["width"], box["height"]
    return left + _pixels(point.x, width), top + _pixels(point.y, height)


def _pixels(length: str, whole: float) -> float:
    return float(length[:-1]) * whole / 100 if length.endswith("%") else float(length)

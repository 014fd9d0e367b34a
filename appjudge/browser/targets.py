"""Turning a step's target into an element, or into a place on the screen."""

from typing import Literal

from playwright.async_api import ElementHandle, Error

from appjudge.base import quote
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import Page
from appjudge.tasks.step import Point, parse_point

Purpose = Literal["point", "field", "read"]
Place = tuple[float, float]


async def look_up(
    page: Page, target: str, purpose: Purpose, after: ElementHandle | None = None
) -> ElementHandle | None:
    """The best match in any frame, as the page is now."""
    best: tuple[list[int], ElementHandle | None] | None = None
    for frame in await page.frames():
        try:
            match = await frame.evaluate_handle(
                "query => globalThis.__appjudge?.find(query) ?? {}",
                {
                    "target": target,
                    "purpose": purpose,
                    "after": after if after and await after.owner_frame() == frame else None,
                },
            )
            rank, invalid = await match.evaluate("match => [match.rank, match.invalid]")
            if invalid:
                raise Interrupted("fault", f"{quote(target)} is not a valid CSS selector")
            if rank is not None and (best is None or rank < best[0]):
                best = rank, (await match.get_property("element")).as_element()
        except Error as error:
            if "navigat" not in str(error) and not frame.is_detached():
                raise
    return best[1] if best else None


async def find(page: Page, target: str, purpose: Purpose) -> ElementHandle:
    async for _ in page.looking():
        if element := await look_up(page, target, purpose):
            return element
    raise not_found(target)


def not_found(target: str) -> Interrupted:
    return Interrupted("missed", f"nothing visible matches {quote(target)}")


async def aim(
    page: Page, target: str, *, after: ElementHandle | None = None, dropping: bool = False
) -> tuple[Place, str]:
    """Where to put the mouse, and what is in the way.

    A control that stays disabled or covered is clicked all the same, as a person might. That is no
    failure in itself: disabling a button is a fair way to refuse bad input.
    """
    if point := parse_point(target):
        return await _place_of(page, point), ""
    found: tuple[Place, str] | None = None
    async for _ in page.looking():
        if element := await look_up(page, target, "point", after):
            if dropping:
                element = (
                    await element.evaluate_handle("element => __appjudge.dropZone(element)")
                ).as_element() or element
            reach = await element.evaluate("element => __appjudge.reach(element)")
            if box := await element.bounding_box():
                found = (box["x"] + reach["x"], box["y"] + reach["y"]), reach["obstacle"] or ""
                if dropping or not reach["obstacle"]:
                    break
    if found is None:
        raise not_found(target)
    return found


async def _place_of(page: Page, point: Point) -> Place:
    left = top = 0.0
    width, height = await page.raw.evaluate("[innerWidth, innerHeight]")
    if point.within:
        element = await find(page, point.within, "point")
        await element.evaluate("element => __appjudge.reach(element, true)")
        if not (box := await element.bounding_box()):
            raise not_found(point.within)
        left, top, width, height = box["x"], box["y"], box["width"], box["height"]
    return left + _pixels(point.x, width), top + _pixels(point.y, height)


def _pixels(length: str, whole: float) -> float:
    return float(length[:-1]) * whole / 100 if length.endswith("%") else float(length)

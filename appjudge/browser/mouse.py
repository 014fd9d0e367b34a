"""The steps that are taken with the mouse or a finger."""

import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from appjudge.browser.elements import Element, Place
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import MOMENT, Button, Page
from appjudge.browser.targets import aim, find
from appjudge.browser.widgets import load
from appjudge.tasks.step import Step, Target, parse_point

_BUTTONS: dict[str, Button] = {"left": "left", "right": "right", "middle": "middle"}

# Page time, in milliseconds.
_FRAME = 16
_DRAG_DELAY = 300  # Libraries wait for up to 250 ms before a drag begins, and a long press takes about 500 ms.
_HOVER_PAUSE = 100

_PIXELS_PER_FRAME = 10
_MIN_FRAMES = 6
_DRAG_FRAMES = 40
_STROKE_FRAMES = 160  # Towards a point, the path matters as much as its end: it draws a line, or cuts one.
_SWIPE_FRAMES = 10


@dataclass
class _Mouse:
    page: Page
    button: Button = "left"

    async def down(self, place: Place) -> None:
        await self.move(place)
        await self.page.raw.mouse.down(button=self.button)

    async def move(self, place: Place) -> None:
        self.page.pointer.place = place
        await self.page.raw.mouse.move(*place)

    async def up(self) -> None:
        await self.page.raw.mouse.up(button=self.button)


@dataclass
class _Finger:
    page: Page

    async def down(self, place: Place) -> None:
        for frame in await self.page.frames():
            await load(frame, "touch")
        await self._send("touchStart", place)

    async def move(self, place: Place) -> None:
        await self._send("touchMove", place)

    async def up(self) -> None:
        await self._send("touchEnd")
        await self.page.each("realFrame")  # The click that a tap makes comes after the touch has ended.

    async def _send(self, kind: str, *places: Place) -> None:
        # The browser is told that a second passes between events. Otherwise the machine's speed would decide how far
        # a page coasts, and whether two taps are a double tap. The page's scripts see only page time.
        self.page.pointer.touches += 1
        points = [{"x": x, "y": y} for x, y in places]
        event = {"type": kind, "touchPoints": points, "timestamp": time.time() + self.page.pointer.touches}
        await self.page.devtools.send("Input.dispatchTouchEvent", event)


_Pointer = _Mouse | _Finger


def _pointer(page: Page) -> _Pointer:
    return _Finger(page) if page.conditions.touch else _Mouse(page)


async def click_at(page: Page, place: Place, *, slowly: bool = False) -> None:
    """Click, or tap on a touch screen. With `slowly`, the page has a moment between each event and the next."""
    pointer = _pointer(page)
    if isinstance(pointer, _Mouse) and not slowly:
        page.pointer.place = place
        await page.raw.mouse.click(*place)
        return
    if isinstance(pointer, _Mouse):
        await pointer.move(place)
        await page.advance(MOMENT)
    await pointer.down(place)
    if slowly:
        await page.advance(MOMENT)
    await pointer.up()


async def click_on(element: Element, *, slowly: bool = False) -> str:
    """Click the element. Returns what was in the way of the click."""
    place, obstacle = await element.place()
    if place is None:
        return "it is no longer on the page"
    await click_at(element.page, place, slowly=slowly)
    return obstacle


async def point(page: Page, step: Step) -> str:
    """The steps that act on one place."""
    place, obstacle = await aim(page, step.subject, twice=step.do == "double_click")
    page.pointer.place = place
    if step.do == "hover":
        await page.raw.mouse.move(*place, steps=2)
    elif step.do == "double_click":
        await page.raw.mouse.dblclick(*place)
    elif step.do == "right_click":
        await page.raw.mouse.click(*place, button="right")
    else:
        # A sketch reads the mouse once a frame, so a frame must pass between each event and the next.
        await click_at(page, place, slowly=bool(parse_point(step.subject.name)))
    return obstacle


async def scroll(page: Page, step: Step) -> None:
    width, height = page.conditions.viewport
    await _Mouse(page).move((await aim(page, step.subject))[0] if step.target else (width / 4, height / 2))
    await page.raw.mouse.wheel(0, step.number)
    await page.each("realFrame")
    await page.each("realFrame")  # The first moves the page; the second tells its scripts.


async def button_down(page: Page, target: Target, button: str | None) -> str:
    place, obstacle = await aim(page, target)
    await button_up(page)
    mouse = _Mouse(page, _BUTTONS[(button or "left").strip().lower()])
    await mouse.move(place)
    await page.advance(_FRAME)
    await mouse.down(place)
    page.pointer.button = mouse.button
    return obstacle


async def move(page: Page, target: Target) -> None:
    state = page.pointer
    place, _ = await aim(page, target, dropping=True)
    held = _STROKE_FRAMES if parse_point(target.name) else _DRAG_FRAMES
    await _move_smoothly(_Mouse(page), state.place or place, place, held if state.button else _MIN_FRAMES)
    await _Mouse(page).move(place)  # A native drag asks whether it may drop only on the move after it enters.


async def button_up(page: Page) -> str:
    button, page.pointer.button = page.pointer.button, None
    if button is None:
        return "no button was down"
    await _Mouse(page, button).up()
    return ""


async def drag(page: Page, source: Target, destination: Target) -> str:
    from_point, to_point = parse_point(source.name), parse_point(destination.name)
    # It is found before anything is picked up, since a list hides or copies what is dragged, and that shifts `nth`.
    goal = None if to_point else await find(page, destination, "point")
    place, obstacle = await aim(page, source)
    pointer = _pointer(page)
    if page.conditions.touch and await page.call(page.raw.main_frame, "isDraggableAt", *place):
        pointer = _Mouse(page)  # A phone starts a native drag on a long press, which an emulated finger cannot do.
    async with _pressing(pointer, place):
        await page.advance(MOMENT if from_point else _DRAG_DELAY)
        if not to_point:
            # The drag must have begun before the page scrolls to its end.
            for _ in range(3):
                await pointer.move(place := (place[0] + 3, place[1] + 3))
                await page.advance(_FRAME)
        end = (goal and await _drop_place(goal)) or (await aim(page, destination, dropping=True))[0]
        await _move_smoothly(pointer, place, end, _STROKE_FRAMES if to_point else _DRAG_FRAMES)
        # A list makes room only once its last animation has ended, while a throw must not pause.
        for pause in (_FRAME,) if from_point and to_point else (_HOVER_PAUSE,) * 3:
            await pointer.move(end)
            await page.advance(pause)
    return obstacle


async def _drop_place(goal: Element) -> Place | None:
    """None if the page has drawn it anew since the drag began."""
    if not (await goal.place())[0]:
        return None
    await goal.call("moveToDropZone", goal.key)
    return (await goal.place())[0]


async def slide(page: Page, start: Place, end: Place) -> None:
    async with _pressing(_Mouse(page), start) as mouse:
        await page.advance(_FRAME)
        await _move_smoothly(mouse, start, end, _MIN_FRAMES)


async def swipe(page: Page, source: Target, destination: Target) -> str:
    if not parse_point(destination.name):
        await find(page, destination, "point")
    start, obstacle = await aim(page, source)
    async with _pressing(_Finger(page), start) as finger:
        await page.advance(_FRAME)
        end, _ = await aim(page, destination, dropping=True)
        await _move_smoothly(finger, start, end, _SWIPE_FRAMES)
    return obstacle


@asynccontextmanager
async def _pressing(pointer: _Pointer, place: Place) -> AsyncIterator[_Pointer]:
    await pointer.down(place)
    try:
        yield pointer
    except Interrupted:
        await pointer.up()  # The steps after a failed one must not find the button still down.
        raise
    await pointer.up()


async def _move_smoothly(pointer: _Pointer, start: Place, end: Place, max_frames: int) -> None:
    """Move once in every frame, so that an app which samples the pointer sees a line."""
    frames = min(max(math.ceil(math.dist(start, end) / _PIXELS_PER_FRAME), _MIN_FRAMES), max_frames)
    for frame in range(1, frames + 1):
        share = frame / frames
        await pointer.move((start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share))
        await pointer.page.advance(_FRAME)

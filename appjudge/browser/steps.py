"""Carrying out a step.

An action takes a moment of page time and no more, so that an `expect` after it sees even a brief
message. The page settles before the next action instead, as it would while a person moved the mouse.
"""

import re
from typing import assert_never

from playwright.async_api import Error

from appjudge.base import quote
from appjudge.browser import fields
from appjudge.browser.expectations import expect
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import MOMENT, Page
from appjudge.browser.targets import aim, find
from appjudge.tasks.step import Step, Target, parse_point

_KEY_PRESS = 150  # A game that polls the keyboard once a frame would miss a shorter one.
_KEY_NAMES = {
    "esc": "Escape", "return": "Enter", "ctrl": "Control", "cmd": "Meta", "del": "Delete", "spacebar": "Space",
    "up": "ArrowUp", "down": "ArrowDown", "left": "ArrowLeft", "right": "ArrowRight",
} | {
    name.lower(): name
    for name in ("Enter", "Space", "Tab", "Escape", "Backspace", "Delete", "Shift", "Control", "Alt", "Home",
                 "End", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "PageUp", "PageDown")
}  # fmt: skip


def is_timed(step: Step) -> bool:
    """Whether the step is a wait or a part of play, which must come at once rather than when the page has settled."""
    if step.do == "press":
        return step.target is None and _KEY_NAMES.get((step.value or "").lower()) not in ("Escape", "Enter", "Tab")
    return step.do in ("wait", "hold", "release", "mouse_move", "mouse_up")


async def perform(page: Page, step: Step) -> str:
    """Carry out the step inside `page.guard`. Returns a remark, or raises `Interrupted`."""
    await page.each("beginStep")
    if step.acts and not is_timed(step) and not page.timed:
        await page.settle()
    if step.acts and step.do != "wait":
        page.alerts.clear()
    left_traces, page.leaves_traces = page.leaves_traces, True
    remark = await _perform(page, step)
    page.leaves_traces = left_traces or step.do == "hold"
    if step.acts:
        page.timed = step.do == "wait"
        if step.do not in ("wait", "reload"):
            await page.advance(MOMENT)
    return remark


async def _perform(page: Page, step: Step) -> str:
    target, value = step.subject, step.value or ""
    match step.do:
        case "click" | "double_click" | "right_click" | "hover":
            return await _use_mouse(page, step)
        case "drag":
            return await _drag(page, target, Target(step.to or ""))
        case "fill":
            return await fields.fill(page, target, value)
        case "select":
            return await fields.select(page, target, value)
        case "upload":
            return await fields.upload(page, target, value, step.text)
        case "type" | "press" | "hold" | "release":
            await _use_keyboard(page, step)
        case "scroll":
            width, height = page.conditions.viewport
            await page.raw.mouse.move(*((await aim(page, target))[0] if step.target else (width / 4, height / 2)))
            await page.raw.mouse.wheel(0, step.number)
            await page.each("realFrame")
            await page.each("realFrame")  # The first moves the page; the second tells its scripts.
        case "answer" | "dismiss":
            await page.each("answerNextDialog", step.value)
        case "resize":
            await page.resize(*step.size)
        case "wait":
            await page.wait(step.number)
        case "reload":
            if any(await page.each("commitTyping")):
                await page.settle()
            await page.raw.reload(wait_until="commit")
            await page.arrive()
        case "back":
            if not await page.has_earlier():
                raise Interrupted("missed", "there is no earlier page to go back to")
            await page.raw.go_back(wait_until="commit")
        case "expect":
            await expect(page, step)
        case "screenshot":
            pass
        case _:
            assert_never(step.do)
    return ""


async def _use_mouse(page: Page, step: Step) -> str:
    target, mouse = step.subject, page.raw.mouse
    place, obstacle = await aim(page, target)
    if step.do == "hover":
        await mouse.move(*place, steps=2)
    elif step.do == "double_click":
        await mouse.dblclick(*place)
    elif step.do == "right_click":
        await mouse.click(*place, button="right")
    elif parse_point(target.name):
        # A sketch reads the mouse once a frame, so a frame must pass between each event and the next.
        await mouse.move(*place)
        await page.advance(MOMENT)
        await mouse.down()
        await page.advance(MOMENT)
        await mouse.up()
    else:
        await mouse.click(*place)
    return obstacle


async def _drag(page: Page, source: Target, destination: Target) -> str:
    mouse = page.raw.mouse
    if not parse_point(destination.name):
        await find(page, destination, "point")  # Fail before anything is picked up.
    (x, y), obstacle = await aim(page, source)
    await mouse.move(x, y)
    await mouse.down()
    await page.advance(MOMENT)
    if not parse_point(destination.name):
        await mouse.move(x + 6, y + 6, steps=2)  # The drag must have begun before the page scrolls to its end.
    (to_x, to_y), _ = await aim(page, destination, dropping=True)
    for share in (0.1, 0.5, 1, 1):
        await mouse.move(x + (to_x - x) * share, y + (to_y - y) * share, steps=2)
        await page.advance(MOMENT)
    await mouse.up()
    return obstacle


async def _use_keyboard(page: Page, step: Step) -> None:
    keyboard, value = page.raw.keyboard, step.value or ""
    if step.target and parse_point(step.target):
        await page.raw.mouse.click(*(await aim(page, step.subject))[0])
    elif step.target:
        await (await find(page, step.subject, "field" if step.do == "type" else "read")).call("focus")
    if step.do == "type":
        await keyboard.type(value)
        await page.each("afterTyping")
        return
    keys = [_KEY_NAMES.get(key.lower(), key) for key in re.split(r"(?<=[^+])\+(?=.)", value)]
    try:
        if step.do != "release":
            for key in keys:
                await keyboard.down(key)
        if step.do == "press":
            await page.advance(_KEY_PRESS)
        if step.do != "hold":
            for key in reversed(keys):
                await keyboard.up(key)
    except Error as error:
        if "Unknown key" in str(error):
            raise Interrupted("fault", f"there is no key called {quote(value)}") from None
        raise

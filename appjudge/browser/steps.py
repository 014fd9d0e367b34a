"""Carrying out a step.

An action takes a moment of page time and no more, so that an `expect` after it sees even a brief
message. The page settles before the next action instead, as it would while a person moved the mouse.
"""

from typing import assert_never

from appjudge.browser import clipboard, fields, keyboard, mouse
from appjudge.browser.expectations import expect
from appjudge.browser.page import MOMENT, Page
from appjudge.browser.reloading import goto, reload, set_storage
from appjudge.browser.uploads import upload
from appjudge.tasks.step import Step, Target


def is_timed(step: Step) -> bool:
    """Whether the step is a wait or a move in a game, which must come at once rather than when the page has settled."""
    if step.do == "press":
        return step.target is None and keyboard.keys_of(step.value or "")[-1] not in ("Escape", "Enter", "Tab")
    return step.waits or step.do in ("hold", "release", "mouse_move", "mouse_up")


async def perform(page: Page, step: Step) -> str:
    """Carry out the step inside `page.guard`. Returns a remark, or raises `Interrupted`."""
    await _begin(page, step)
    was_dirty, page.is_dirty = page.is_dirty, page.is_dirty or step.acts
    remark = await _perform(page, step)
    page.is_dirty = was_dirty or step.do in ("hold", "mouse_down")
    if step.acts:
        page.timed = step.waits
        if not step.waits and step.do not in ("reload", "goto", "set_storage"):
            await page.advance(MOMENT)
    return remark


async def _begin(page: Page, step: Step) -> None:
    """The last step has mostly left the page settled, and then this takes one round trip."""
    if not step.acts or step.waits:
        await page.each("beginStep")
        return
    if is_timed(step) or page.timed:
        await page.each_of(("beginStep",), ("beginAction",))
    elif await page.unsettled_for(timers=True, before=[("beginStep",)], after=[("beginAction",)]):
        await page.settle()
        await page.each("beginAction")
    page.alerts.clear()


async def _perform(page: Page, step: Step) -> str:
    target, value = step.subject, step.value or ""
    match step.do:
        case "click" | "double_click" | "right_click" | "hover":
            return await mouse.point(page, step)
        case "drag":
            return await mouse.drag(page, target, Target(step.to or ""))
        case "swipe":
            return await mouse.swipe(page, target, Target(step.to or ""))
        case "mouse_down":
            return await mouse.button_down(page, target, step.value)
        case "mouse_move":
            await mouse.move(page, target)
        case "mouse_up":
            return await mouse.button_up(page)
        case "scroll":
            await mouse.scroll(page, step)
        case "fill":
            return await fields.fill(page, target, value)
        case "select":
            return await fields.select(page, target, value)
        case "upload":
            return await upload(page, target, value, step.text)
        case "type":
            await keyboard.focus(page, step)
            await keyboard.type_text(page, value)
        case "paste":
            await keyboard.focus(page, step)
            await clipboard.paste(page, step.value)
        case "press" | "hold" | "release":
            await keyboard.focus(page, step)
            await keyboard.press(page, step)
        case "answer" | "dismiss":
            await page.answer_next_dialog(step.value)
        case "resize":
            await page.resize(*step.size)
        case "wait":
            await page.wait(step.number)
        case "reload":
            await reload(page)
        case "goto":
            await goto(page, value)
        case "set_storage":
            return await set_storage(page, target.name, value, step.text)
        case "back":
            await page.go_back()
        case "expect":
            await expect(page, step)
        case "screenshot" | "record":
            pass  # The caller takes the pictures, and lets a recording's time pass between them.
        case _:
            assert_never(step.do)
    return ""

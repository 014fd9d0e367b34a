"""The `expect` step."""

from appjudge.base import clean, clip, quote
from appjudge.browser.elements import Element
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import LOOKING, MOMENT, Page
from appjudge.browser.targets import find, look_up, not_found
from appjudge.tasks.step import Step, Target


async def expect(page: Page, step: Step) -> None:
    if step.text is not None or step.value is not None:
        await _expect_present(page, step)
    if step.absent is not None:
        await _expect_absent(page, step.absent, step.target)


async def _expect_present(page: Page, step: Step) -> None:
    problem = None
    async for spent in page.looking():
        if not (problem := await _problem(page, step)):
            return
        if spent == LOOKING // 2:
            await page.each("commitTyping")
            if step.text and any(await page.each("scrollToFaint", step.text)):
                await page.each("realFrame")
    raise problem or AssertionError("a page is looked at at least once")


async def _problem(page: Page, step: Step) -> Interrupted | None:
    scope = None
    if step.target:
        scope = await look_up(page, step.subject, "read" if step.value is None else "field")
        if scope is None:
            return not_found(step.subject)
    if scope and step.value is not None:
        values = await scope.call("valuesOf")
        if step.value.split() not in [value.split() for value in values]:
            held = quote(clip(clean(values[0]), 200))
            return Interrupted("unmet", f"the field holds {held}")
    if step.text is not None:
        found, shown = await _read(page, scope, step.text, step.target)
        if not found:
            return Interrupted("unmet", f"it shows {quote(shown)}" if scope else "not visible")
    return None


async def _expect_absent(page: Page, text: str, target: str | None) -> None:
    while True:
        await page.settle()
        if target and not await look_up(page, Target(target), "read") and any(await page.each("exists", target)):
            return  # An error box that is hidden shows no error.
        scope = await find(page, Target(target), "read") if target else None
        if not (await _read(page, scope, text, target))[0]:
            if any(await page.each("isTooLargeToRead")):  # That casts doubt, so this is no failure of the app's.
                raise Interrupted("unmet", "it may be in the part of the page that was not searched")
            return
        if not any(await page.each("commitTyping")):
            raise Interrupted("unmet", "it is visible")
        await page.advance(MOMENT)


async def _read(page: Page, scope: Element | None, text: str, target: str | None) -> tuple[bool, str]:
    """Whether the text is visible, and the start of what is."""
    if scope:
        if inner := await scope.content_frame():
            reading = await page.call(inner, "read", None, text)
        else:
            reading = await scope.call("read", text, target)
        return reading["found"], reading["text"]
    alerted = any(" ".join(text.split()) in alert for alert in page.alerts)
    return alerted or any(reading["found"] for reading in await page.each("read", None, text)), ""

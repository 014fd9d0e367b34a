"""The `expect` step."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from appjudge.base import clean, clip, comparable, quote
from appjudge.browser.elements import Element
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import MOMENT, POLL_TIMEOUT, Page
from appjudge.browser.sources import read_source
from appjudge.browser.targets import TOAST_LIFETIME, count_of, exists, find, look_up, not_found, query_for
from appjudge.tasks.step import Step

Assertion = Callable[[Page, Step], Awaitable[Interrupted | None]]
"""Checks the page once, and returns what is wrong, if anything is."""


async def expect(page: Page, step: Step) -> None:
    if step.source:
        await _expect_in_source(page, step)
        return
    if step.count is not None or step.order or (step.disabled is not None and not await _is_newly_disabled(page, step)):
        await _settle_first(page)  # The page may only be passing through such a state.
    for assertion in _assertions(step):
        await _poll_until_met(page, step, assertion)
    if step.absent is not None:
        held_together = step.text is None or await _hold_together(page, step, step.absent)
        await _expect_absent(page, step, step.absent)
        if not held_together:
            await _poll_until_met(page, step, _shows_text)
    if step.never is not None:
        await _expect_never(page, step, step.never)


def _assertions(step: Step) -> list[Assertion]:
    assertions: tuple[tuple[object, Assertion], ...] = (
        (step.value, _holds_value),
        (step.text, _shows_text),
        (step.order, _is_in_order),
        (step.disabled, _is_disabled),
        (step.count, _has_count),
    )
    return [assertion for given, assertion in assertions if given is not None]


async def is_unmet(page: Page, step: Step) -> bool:
    """Whether the page fails the expectation as it is now. This changes nothing, and takes no page time."""
    unwanted = list(filter(None, (step.absent, step.never)))
    try:
        if step.source == "download":  # Reading a file can raise a doubt.
            return page.downloads.last is None
        if step.source:
            content = comparable(await read_source(page, step.source))
            return bool(_missing_text(content, step)) or any(comparable(text) in content for text in unwanted)
        problems = [await assertion(page, step) for assertion in _assertions(step)]
        return any(problems) or any([await _is_visible(page, step, text) for text in unwanted])
    except Interrupted:
        return False  # The step itself will say what is wrong with it.


async def _settle_first(page: Page, *, even_after_wait: bool = False) -> None:
    """The step did not ask for this time to pass, so a message that goes meanwhile can still be expected."""
    if page.timed and not even_after_wait:
        await page.finish_work()
    else:
        await page.settle()
        await page.each("keepMessages")


async def _is_newly_disabled(page: Page, step: Step) -> bool:
    """Whether the last action disabled the control, as it may for only as long as the app is busy."""
    control = await look_up(page, step.subject, "state") if step.disabled else None
    return bool(control and await control.call("isNewlyDisabled"))


async def _hold_together(page: Page, step: Step, absent: str) -> bool:
    """Whether `text` is met at some moment, before the page has settled, when `absent` is not visible."""
    for _ in range(0, POLL_TIMEOUT, 2 * MOMENT):
        if not await _is_visible(page, step, absent):
            return not await _shows_text(page, step)
        if not await page.settle(within=2 * MOMENT):
            break
    return False


async def _is_visible(page: Page, step: Step, text: str) -> bool:
    scope = await look_up(page, step.subject, "read") if step.target else None
    return bool(scope or not step.target) and (await _read(page, step, scope, text))["found"]


async def _expect_never(page: Page, step: Step, text: str) -> None:
    await _expect_absent(page, step, text)
    if step.target:
        scope = await look_up(page, step.subject, "read")
        was_shown = bool(scope and await scope.call("wasSightedIn", text))
        if not was_shown and any(await page.each("wasSightedInLostElement", text)):
            page.add_doubt(f"{quote(text)} was in an element that has gone, and {step.subject} may have matched that")
            was_shown = True
    else:
        was_shown = any(await page.each("wasBrief", text))
    if was_shown or text in page.seen_texts:
        raise Interrupted("unmet", "it was on show for a while")


async def let_messages_go(page: Page, steps: Sequence[Step]) -> None:
    """Before an action, give what these steps expect never to see time to go, if an earlier action left it on show."""
    await page.settle()
    page.alerts.clear()
    for _ in range(0, TOAST_LIFETIME, 500):
        if not any([await _is_visible(page, step, step.never) for step in steps if step.never]):
            return
        await page.advance(500)


async def watch_for(page: Page, steps: Sequence[Step]) -> None:
    """From now on, look out for what these steps expect never to see."""
    texts = [{"text": step.never, "selector": step.target and query_for(step.subject)} for step in steps if step.never]
    page.seen_texts.clear()
    await page.carry("watched", {"id": next(page.keys), "texts": texts} if texts else None)
    await page.each("sampleText", True)


async def _poll_until_met(page: Page, step: Step, assertion: Assertion) -> None:
    problem = None
    async for spent in page.poll():
        if not (problem := await assertion(page, step)):
            return
        if spent == POLL_TIMEOUT // 2:
            await page.each("commitTyping")
            for text in filter(None, (step.text, *(step.order or ()))):
                await _scroll_to_faint(page, text)
    raise problem or AssertionError("a page is looked at at least once")


async def _scroll_to_faint(page: Page, text: str) -> bool:
    """Scroll to the text if it is transparent and off the screen, since the page may then fade it in."""
    if not any(await page.each("scrollToFaint", text)):
        return False
    await page.each("realFrame")
    await page.advance(2 * MOMENT)
    return True


async def _holds_value(page: Page, step: Step) -> Interrupted | None:
    if not (field := await look_up(page, step.subject, "field")):
        return not_found(step.subject)
    values = await field.call("valuesOf")
    if comparable(step.value or "") in map(comparable, values):
        return None
    return Interrupted("unmet", f"the field holds {quote(clip(clean(values[0]), 200))}")


async def _shows_text(page: Page, step: Step) -> Interrupted | None:
    scope = await look_up(page, step.subject, "read" if step.value is None else "field") if step.target else None
    if step.target and not scope:
        selector = None if step.near else query_for(step.subject)["selector"]
        was_brief = selector and any(await page.each("wasBriefInMatch", selector, step.text))
        return None if was_brief else not_found(step.subject)
    reading = await _read(page, step, scope, step.text or "")
    if reading["found"]:
        return None
    if await scope.call("wasBriefIn", step.text) if scope else any(await page.each("wasBrief", step.text)):
        return None
    return Interrupted("unmet", f"it shows {quote(reading['text'])}" if scope else "not visible")


async def _is_in_order(page: Page, step: Step) -> Interrupted | None:
    scope = await look_up(page, step.subject, "read") if step.target else None
    if step.target and not scope:
        return not_found(step.subject)
    reading = await _read(page, step, scope, step.order or ())
    return None if reading["found"] else _out_of_order(step.order or (), reading["places"])


def _out_of_order(texts: Sequence[str], places: Sequence[int]) -> Interrupted:
    found = dict(zip(texts, places, strict=False))
    if missing := [text for text in texts if found.get(text, -1) < 0]:
        return Interrupted("unmet", f"{quote(missing[0])} is not there")
    return Interrupted("unmet", f"the order is {', '.join(map(quote, sorted(found, key=found.__getitem__)))}")


async def _is_disabled(page: Page, step: Step) -> Interrupted | None:
    if not (control := await look_up(page, step.subject, "state")):
        return not_found(step.subject)
    if await control.call("isDisabled") == step.disabled:
        return None
    return Interrupted("unmet", "it is enabled" if step.disabled else "it is disabled")


async def _has_count(page: Page, step: Step) -> Interrupted | None:
    count = await count_of(page, step.subject)
    return None if count == step.count else Interrupted("unmet", f"the count is {count}")


async def _expect_absent(page: Page, step: Step, text: str) -> None:
    while True:
        await page.settle()
        if step.target and not await look_up(page, step.subject, "read") and await exists(page, step.subject):
            return  # An error box that is hidden shows no error.
        scope = await find(page, step.subject, "read") if step.target else None
        if not (await _read(page, step, scope, text))["found"] and not await _appears_on_scroll(page, step, text):
            if any(await page.each("isTooLargeToRead")):  # That adds a doubt, so the app is not failed for it.
                raise Interrupted("unmet", "it may be in the part of the page that was not searched")
            return
        if not any(await page.each("commitTyping")):
            raise Interrupted("unmet", "it is visible")
        await page.advance(MOMENT)


async def _appears_on_scroll(page: Page, step: Step, text: str) -> bool:
    if not await _scroll_to_faint(page, text):
        return False
    await page.settle()
    appears = await _is_visible(page, step, text)
    await page.each("scrollBack")
    return appears


async def _read(page: Page, step: Step, scope: Element | None, wanted: str | Sequence[str]) -> dict[str, Any]:
    """Whether it is visible (`found`), the start of what is (`text`), and where each text first appears (`places`)."""
    if scope:
        if inner := await scope.content_frame():
            return dict(await page.call(inner, "read", None, wanted))
        return dict(await scope.call("read", wanted, None if query_for(step.subject)["selector"] else step.target))
    if isinstance(wanted, str) and any(comparable(wanted) in comparable(alert) for alert in page.alerts):
        return {"found": True}
    readings = await page.each("read", None, wanted)
    return dict(max(readings, key=lambda each: each["found"], default={"found": False, "places": [], "text": ""}))


async def _expect_in_source(page: Page, step: Step) -> None:
    assert step.source
    await _settle_first(page, even_after_wait=step.absent is not None)
    content, problem = "", None
    async for _ in page.poll():
        try:
            content = await read_source(page, step.source)
        except Interrupted as interruption:
            problem = interruption
        else:
            problem = _missing_text(comparable(content), step)
        if not problem:
            break
    if problem:
        raise problem
    if step.absent is not None and comparable(step.absent) in comparable(content):
        raise Interrupted("unmet", f"it is in the {step.source}")


def _missing_text(content: str, step: Step) -> Interrupted | None:
    if step.text is not None and comparable(step.text) not in content:
        return Interrupted("unmet", f"it is not in the {step.source}")
    rest = content
    for text in map(comparable, step.order or ()):
        if text not in rest:
            return _out_of_order(step.order or (), [content.find(comparable(each)) for each in step.order or ()])
        rest = rest.partition(text)[2]
    return None

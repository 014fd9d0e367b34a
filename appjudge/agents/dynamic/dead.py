"""Telling a page that is dead on load, which needs no tester, from one that throws an error and still works."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Evidence, StepResult
from appjudge.agents.visit import Visit, visit
from appjudge.browser.observations import Event, Interrupted
from appjudge.browser.responsiveness import may_respond
from appjudge.tasks.step import Step

_LATE_START = Step(do="wait", value="10")
_CONTROL = re.compile(r'\[(\w+) (?:"(?:[^"\\]|\\.)*"|[^]"])*\]')


async def fatal_error(context: AppContext, evidence: Evidence, taken: Sequence[StepResult]) -> str | None:
    """The error on load that left the page dead, or None if anything may still work.

    Nothing may have moved, nor answered the steps `taken`. A fresh page must then throw the error again, have no timer
    left after a while, respond to no event, and still look the same.
    """
    errors, motion = _errors(evidence.opening.events), evidence.inspection.motion
    if not errors or evidence.opening.doubt or (motion and motion.moved) or any(map(_may_have_answered, taken)):
        return None
    if not any(result.status == "ok" and result.step.target for result in taken):
        return None  # It has nothing to operate, so it may not need its script.
    with suppress(Interrupted):
        async with visit(context, patient=True) as fresh:
            if fresh.page and not fresh.broken and errors[0] in _errors(fresh.page.take_events()):
                return errors[0] if await _is_inert(fresh) else None
    return None


def _errors(events: Sequence[Event]) -> list[str]:
    return [event.text for event in events if event.kind in ("syntax", "error")]


def _may_have_answered(result: StepResult) -> bool:
    """A field that holds what was typed, or a box that is ticked, is the browser's own doing. A reload undoes it."""
    came, went = (
        Counter(_CONTROL.sub(r"[\1]", line[1:]) for line in result.changes if line[0] == sign) for sign in "+-"
    )
    has_events = any(event.kind not in ("syntax", "error", "console", "missing") for event in result.events)
    return (
        (came != went and result.step.do != "reload")
        or has_events
        or bool(result.doubt)
        or result.froze
        or result.status == "fault"
    )


async def _is_inert(fresh: Visit) -> bool:
    page = fresh.page
    assert page
    if len(page.raw.frames) > 1 or page.has_worker:
        return False
    page.is_dirty = True
    before = await page.guard(page.screenshot)
    await fresh.run([_LATE_START])
    # A loop that is still running may read the controls without listening to them.
    if fresh.broken or any(await page.guard(lambda: page.each("hasTimers"))):
        return False
    if await page.guard(lambda: may_respond(page.devtools)):
        return False
    await fresh.run([_LATE_START])
    has_changed = any(waited.changes or _may_have_answered(waited) for waited in fresh.results)
    return not has_changed and await page.guard(page.screenshot) == before

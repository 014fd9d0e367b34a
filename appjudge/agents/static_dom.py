"""The static-DOM agent: inspects the page as it first appears."""

import re

from appjudge.agents.context import AppContext
from appjudge.agents.evidence import CheckName, CheckResult, Inspection, LoadResult
from appjudge.agents.templates import render
from appjudge.agents.visit import visit
from appjudge.base import clip, listing, quote
from appjudge.browser.measurements import Measurements, measure
from appjudge.browser.observations import Interrupted
from appjudge.models.model import ModelFault
from appjudge.models.prompt import Image, Prompt, Reply

# "Undefined" in a sentence is prose; after a colon, a sign or nothing at all, it is a value that went wrong.
BROKEN_VALUE = re.compile(r'\bNaN\b|\[object Object\]|Invalid Date|(?:^|[:=$#|"] ?)undefined\b')
_SCROLLBAR = 8


class _Description(Reply):
    description: str


async def inspect_page(context: AppContext, opening: LoadResult) -> Inspection:
    missing = [event.text for event in opening.events if event.kind == "missing"]
    values = [quote(clip(line, 80)) for line in opening.snapshot.lines if BROKEN_VALUE.search(line)]
    checks = [
        _check("resources", "files that do not exist", missing),
        _check("values", "broken values on show", [] if opening.doubt else values),
    ]
    faults = []
    try:
        measured = await _measure(context)
        overflows = [f"{by} px at {width} px" for width, by in measured.overflow.items() if by > _SCROLLBAR]
        checks.append(_check("overflow", "wider than the screen by", overflows))
        checks.append(_check("accessibility", "axe-core", measured.violations))
    except Interrupted as interruption:
        measured = Measurements()
        faults.append(f"the page could not be inspected: {interruption.detail}")
        checks += [CheckResult(name=name, passed=None, detail=faults[0]) for name in ("overflow", "accessibility")]
    try:
        description = await _describe(context, opening)
    except ModelFault as fault:
        description = ""
        faults.append(str(fault))
    return Inspection(
        checks=tuple(checks),
        colours=measured.colours,
        whole_screenshot=context.keep(measured.whole) if measured.whole else None,
        phone_screenshot=context.keep(measured.phone) if measured.phone else None,
        description=description,
        faults=tuple(faults),
    )


def _check(name: CheckName, heading: str, problems: list[str] | None) -> CheckResult:
    if problems is None:
        return CheckResult(name=name, passed=None, detail=f"{heading} could not run on this page")
    return CheckResult(
        name=name, passed=not problems, detail=f"{heading}: {listing(problems, 4, '; ')}" if problems else ""
    )


async def _measure(context: AppContext) -> Measurements:
    # Our own measuring can keep a large page busy for seconds, so the page gets the longer limits.
    async with visit(context, patient=True) as fresh:
        if fresh.broken or not fresh.page:
            raise fresh.broken or Interrupted("fault", "there is no page")
        return await measure(fresh.page)


async def _describe(context: AppContext, opening: LoadResult) -> str:
    """A model that has read the request tends to see what was asked for, so this one is not shown it."""
    model, screenshot = context.model, opening.screenshot
    if not (model and model.takes_images and screenshot and opening.snapshot.graphical and context.task.unscripted):
        return ""
    prompt = Prompt("describe", render("describe"), (Image("The screenshot:", context.screenshots[screenshot]),))
    answer = await model.ask(prompt, _Description, context.meter)
    return clip(answer.reply.description, 2000) if answer.saw_images else ""

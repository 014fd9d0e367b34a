"""The static-DOM agent: inspects the page as it first appears."""

from appjudge.agents.checks import page
from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Evidence, Inspection, LoadResult, Recording
from appjudge.agents.recordings import Subject, record
from appjudge.agents.visit import visit
from appjudge.base import clip
from appjudge.browser.filming import OPENING_SECONDS
from appjudge.browser.measurements import Measurements, measure
from appjudge.browser.observations import Interrupted
from appjudge.models.model import ModelFault
from appjudge.models.prompt import Image, Prompt, Reply
from appjudge.models.templates import render


class _Description(Reply):
    description: str


class StaticDomAgent:
    name = "static_dom"
    checks = page.CHECKS
    prompts = ("describe",)

    async def gather(self, context: AppContext, evidence: Evidence) -> Inspection:
        faults, measured, description, motion = [], Measurements(), "", None
        try:
            async with context.open() as fresh:
                assert fresh.page
                measured = await measure(fresh.page)
        except Interrupted as interruption:
            faults.append(f"the page could not be inspected: {interruption.detail}")
        if measured.has_canvas or measured.is_animated:
            try:
                motion = await _record_opening(context, "canvas" if measured.has_canvas else "elements")
            except Interrupted as interruption:
                if interruption.status == "fault":  # A hang or a crash is the app's, and for the sweep to confirm.
                    faults.append(f"the first seconds could not be recorded: {interruption.detail}")
        try:
            description = await _describe(context, evidence.opening)
        except ModelFault as fault:
            faults.append(str(fault))
        return Inspection(
            colours=measured.colours,
            overflow=measured.overflow or None,
            violations=None if measured.violations is None else tuple(map(context.hosting.redact, measured.violations)),
            whole_screenshot=context.keep(measured.whole) if measured.whole else None,
            phone_screenshot=context.keep(measured.phone) if measured.phone else None,
            description=description,
            motion=motion,
            faults=tuple(faults),
        )


async def _record_opening(context: AppContext, subject: Subject) -> Recording | None:
    """The first seconds, on a page that has not been left to settle. A canvas that stays still is evidence too."""
    async with visit(context, patient=True, filmed=True) as fresh:
        if fresh.broken:
            raise fresh.broken
        page = fresh.page
        assert page
        scrolled = await page.guard(lambda: page.call(page.raw.main_frame, "scrollToCanvas"))
        recording = await record(context, page, OPENING_SECONDS, subject)
    if scrolled:
        summary = f"The page was scrolled down by {scrolled} px to show its canvas. {recording.summary}"
        recording = recording.model_copy(update={"summary": summary})
    return recording if recording.moved or subject == "canvas" else None


async def _describe(context: AppContext, load_result: LoadResult) -> str:
    """A model that has read the request tends to see what was asked for, so this one is not shown it."""
    model, screenshot = context.model, load_result.screenshot
    if not (model and model.takes_images and screenshot and load_result.snapshot.graphical and context.task.unscripted):
        return ""
    prompt = Prompt("describe", render("describe"), (Image("The screenshot:", context.screenshots[screenshot]),))
    answer = await model.ask(prompt, _Description, context.meter)
    return clip(answer.reply.description, 2000) if answer.saw_images else ""

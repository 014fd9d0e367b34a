"""A finished run's plans, rewritten as steps that bare Playwright and every release of appjudge can all carry out.

Each plan is taken once, here, to learn which element each target means. The target then becomes a CSS selector.
"""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from appjudge import Record, Run
from appjudge.agents.context import AppContext
from appjudge.agents.visit import Visit, visit
from appjudge.browser.chromium import Chromium
from appjudge.browser.hosting import Hosting
from appjudge.browser.observations import Interrupted, Status
from appjudge.browser.page import Page
from appjudge.browser.targets import Purpose, find, look_up
from appjudge.browser.widgets import widget_of
from appjudge.tasks.step import Step, Target, parse_point
from appjudge.tasks.task import Dimension, Verdict

Kind = Literal["Project", "2D canvas", "WebGL", "Page"]

_POINTING = ("click", "double_click", "right_click", "hover", "drag", "scroll")
_SHARED = (
    *_POINTING, "fill", "select", "type", "press", "hold", "release", "answer", "dismiss", "resize", "wait", "reload",
    "back", "expect", "screenshot",
)  # fmt: skip
_PLAIN_FIELDS = ("text", "select", "checkbox", "range", "color", "date", "datetime-local", "month", "week", "time")
_SCREENSHOTS_PER_RECORDING = 2


class Taken(BaseModel):
    step: Step
    status: Status
    is_obstructed: bool = False
    """Whether its target was covered or disabled, and was clicked all the same."""


class Plan(BaseModel):
    """One stored trajectory, which becomes a checkpoint of its own."""

    id: str
    dimension: Dimension
    text: str
    verdict: Verdict
    written: list[Taken]
    shared: list[Taken]
    left_out: int
    """How many of the written steps have no counterpart among the shared ones."""


class _NotShared(Exception):
    pass


def kind_of(run: Run, record: Record) -> Kind:
    if run.build(record):
        return "Project"
    source = b"".join(run.app(record).files.values())
    if re.search(rb"""["'](experimental-)?webgl2?["']|WebGLRenderer|\bWEBGL\b|BABYLON\.""", source):
        return "WebGL"
    return "2D canvas" if re.search(rb"<canvas|getContext|createCanvas", source) else "Page"


async def plans_of(run: Run, record: Record, browser: Chromium, prefix: str, most: int | None) -> list[Plan]:
    """The app's plans, or `most` of them at even intervals. Their ids begin with `prefix`."""
    evidence, task = run.evidence(record), run.tasks[record.task]
    assert evidence
    context = AppContext(task, Hosting(run.app(record), run.shelf(record), run.build(record)), browser)
    checkpoints = {each.id: each for each in task.checkpoints}
    stored = [(checkpoints[each.checkpoint], each) for each in evidence.exploration.trials if each.checkpoint]
    count, plans = min(most or len(stored), len(stored)), []
    for number in range(count):
        checkpoint, trajectory = stored[number * len(stored) // count]
        steps = {id for id, _ in trajectory.numbered()}
        cited_by = {each.verdict for each in record.checkpoints if steps & set(each.evidence)}
        async with visit(context, patient=True) as page:
            shared, left_out = await _rewrite(page, [result.step for result in trajectory.steps])
        plans.append(
            Plan(
                id=f"{prefix}c{number}",
                dimension=checkpoint.dimension,
                text=checkpoint.text,
                verdict="no" if "no" in cited_by else "partial" if "partial" in cited_by else "yes",
                written=[Taken(step=result.step, status=result.status) for result in trajectory.steps],
                shared=shared,
                left_out=left_out,
            )
        )
    return plans


async def _rewrite(visited: Visit, steps: Sequence[Step]) -> tuple[list[Taken], int]:
    """An action that is not shared ends the plan, since the later steps depend on it."""
    shared: list[Taken] = []
    left_out = 0
    for at, step in enumerate(steps):
        if visited.broken or not (page := visited.page):
            return shared, left_out + len(steps) - at
        try:
            rewritten = await page.guard(lambda: _shared_steps(page, step))  # noqa: B023
        except Interrupted:  # Its target is not there, so it did nothing.
            rewritten = []
        except _NotShared:
            if step.acts:
                return shared, left_out + len(steps) - at
            rewritten = []
        left_out += not rewritten
        for number, each in enumerate(rewritten, 1):
            await visited.run([each], then=(*rewritten[number:], *steps[at + 1 :]))
            result = visited.results[-1]
            if result.status not in ("ok", "unmet"):
                return shared, left_out + len(steps) - at
            shared.append(Taken(step=each, status=result.status, is_obstructed=result.detail.startswith("it is")))
    return shared, left_out


async def _shared_steps(page: Page, step: Step) -> list[Step]:
    if step.do == "record":
        wait = Step(do="wait", value=f"{step.number / _SCREENSHOTS_PER_RECORDING:g}")
        return [wait, Step(do="screenshot")] * _SCREENSHOTS_PER_RECORDING
    if step.do not in _SHARED:
        raise _NotShared
    if step.do == "expect":
        if step.source or not (step.text or step.absent or step.value):
            raise _NotShared
        if not step.value:  # A heading as the target stands for its section, which a selector does not.
            return [Step(do="expect", text=step.text, absent=step.absent)]
    target = step.target and await _selector(page, step, step.subject)
    to = step.to and await _selector(page, step, Target(step.to))
    return [Step(do=step.do, target=target, to=to, value=step.value)]


async def _selector(page: Page, step: Step, target: Target) -> str:
    if point := parse_point(target.name):
        within = point.within and await _selector(page, step, Target(point.within, target.near))
        return f"point={point.x},{point.y}" + (f" in {within}" if within else "")
    purpose: Purpose = "point" if step.do in _POINTING else "read" if step.do == "press" else "field"
    element = await look_up(page, target, purpose) or await find(page, target, purpose)
    if purpose == "field":
        element = await widget_of(element)
        kind = (await element.call("describeField"))["kind"]
        if kind not in _PLAIN_FIELDS and (step.do, kind) != ("select", "opener"):
            raise _NotShared
    selector = await element.call("selectorOf")
    if element.frame is not page.raw.main_frame or ">>>" in selector:
        raise _NotShared
    return f"css={selector}"

"""Asking the panel for grades: one for each dimension as a whole, or one for an app's appearance."""

from collections.abc import Iterator, Mapping
from functools import partial

from appjudge.agents.evidence import Evidence
from appjudge.agents.screenshots import ShownScreenshots, other_screens
from appjudge.base import clip
from appjudge.blocking import together
from appjudge.judges.grades import BEST_APPEARANCE, Grade, JudgeScore
from appjudge.judges.panel import Panel
from appjudge.judges.prompting import holistic_prompt
from appjudge.models.model import ChatModel, ModelFault
from appjudge.models.prompt import Part, Prompt, Reply, Text
from appjudge.models.templates import render
from appjudge.models.usage import Meter
from appjudge.tasks.task import DIMENSIONS, Task

OTHER_SCREENS = 3


class _Scored(Reply):
    # In this order, so that the number is written after the reason for it.
    reason: str
    score: float | None


class _Holistic(Reply):
    intention: _Scored
    static: _Scored
    dynamic: _Scored


class _Appearance(Reply):
    reason: str
    grade: int


async def grade(task: Task, evidence: Evidence, screenshots: Mapping[str, bytes], panel: Panel) -> tuple[Grade, ...]:
    """The grades that the panel's rule calls for. An app that does not start needs none."""
    kinds = [_grade_dimensions] * panel.is_holistic + [_grade_appearance] * bool(panel.graded_screens)
    given = await together(kind(task, evidence, screenshots, panel) for kind in kinds if evidence.opening.started)
    return tuple(each for grades in given for each in grades)


async def _grade_dimensions(
    task: Task, evidence: Evidence, screenshots: Mapping[str, bytes], panel: Panel
) -> list[Grade]:
    replies = await panel.poll(partial(_dimension_scores, holistic_prompt(task, evidence, screenshots), panel.meter))
    limitation = next(_limitations(evidence), None)
    steps = (step for each in evidence.exploration.trials if each.author != "sweep" for step in each.steps)
    used = any(each.step.acts and each.status not in ("missed", "fault") for each in steps)
    is_unused = not (used or evidence.exploration.skipped or evidence.exploration.fatal_error)
    return [
        Grade(
            name=name,
            marks=tuple(scores),
            may_be_higher=evidence.opening.doubt if name == "static" else limitation,
            may_be_lower="the tester never used the app" if name == "dynamic" and is_unused else None,
        )
        for name, *scores in zip(DIMENSIONS, *replies, strict=True)
    ]


def _limitations(evidence: Evidence) -> Iterator[str]:
    """What may have kept the tester from seeing the app work, through no fault of the app's."""
    yield from evidence.exploration.faults
    if evidence.opening.doubt:
        yield evidence.opening.doubt
    for trajectory in evidence.exploration.trials:
        last = (trajectory.repeat or trajectory.steps)[-1]
        if trajectory.author != "sweep" and last.status != "ok" and (last.doubt or last.status == "fault"):
            yield last.doubt or last.detail


async def _dimension_scores(prompt: Prompt, meter: Meter, member: ChatModel) -> list[JudgeScore]:
    def validate(reply: _Holistic) -> str | None:
        return None if all(0 <= (each.score or 0) <= 1 for _, each in reply) else "each score must be from 0 to 1"

    try:
        reply = (await member.ask(prompt, _Holistic, meter, validate)).reply
    except ModelFault as fault:
        return [JudgeScore(model=str(member.spec), value=None, reason=str(fault), fault=True)] * len(DIMENSIONS)
    return [JudgeScore(model=str(member.spec), value=each.score, reason=clip(each.reason, 800)) for _, each in reply]


async def _grade_appearance(
    task: Task, evidence: Evidence, screenshots: Mapping[str, bytes], panel: Panel
) -> list[Grade]:
    several = panel.graded_screens == "several"
    screens = _screens(evidence, screenshots, several=several)
    request = Text(render("task", task=task, checkpoints=()))
    prompt = Prompt("appearance", render("appearance", "appjudge.judges", several=several), (request, *screens))

    def validate(reply: _Appearance) -> str | None:
        return None if 1 <= reply.grade <= BEST_APPEARANCE else f"the grade must be from 1 to {BEST_APPEARANCE}"

    async def score(member: ChatModel) -> JudgeScore:
        scored = partial(JudgeScore, model=str(member.spec))
        if not screens:
            return scored(value=None, reason="there is no screenshot")
        if member.takes_images:
            try:
                answer = await member.ask(prompt, _Appearance, panel.meter, validate)
            except ModelFault as fault:
                return scored(value=None, reason=str(fault), fault=True)
            if answer.saw_images:
                return scored(value=answer.reply.grade, reason=clip(answer.reply.reason, 800))
        return scored(value=None, reason=f"{member.spec} takes no images")

    return [Grade(name="appearance", marks=tuple(await panel.poll(score)), may_be_higher=evidence.opening.doubt)]


def _screens(evidence: Evidence, screenshots: Mapping[str, bytes], *, several: bool) -> list[Part]:
    images, inspection = ShownScreenshots(screenshots), evidence.inspection
    parts = images.show("page, as it opens", inspection.whole_screenshot or evidence.opening.screenshot)
    if parts and several:
        parts += images.show("phone, the page as it opens at 375 px", inspection.phone_screenshot)
        for shot in other_screens(evidence, screenshots, OTHER_SCREENS):
            parts += images.show(f"{shot.id}, in use", shot.name)
    if parts and (doubt := evidence.opening.doubt):
        parts.append(Text(render("appearance_limit", "appjudge.judges", doubt=doubt)))
    return parts

"""The evidence as a panel member is shown it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from appjudge.agents.evidence import Evidence
from appjudge.agents.repetition import ShownChanges
from appjudge.agents.request import task_text
from appjudge.agents.screenshots import Shot, ShownScreenshots
from appjudge.agents.transcript import (
    event_lines,
    finding_line,
    page_lines,
    prediction_line,
    search_lines,
    trajectory_lines,
    without_selectors,
)
from appjudge.judges.scorecard import ScoringRule
from appjudge.models.prompt import Part, Prompt, Text
from appjudge.models.templates import render
from appjudge.tasks.task import Checkpoint, Task

CHECKPOINTS_PER_CALL = 24
CANVAS_CHECKPOINTS_PER_CALL = 8
MAX_IMAGES = 20
FULL_SIZE_IMAGES = 4

_PACKAGE = "appjudge.judges"


@dataclass(frozen=True)
class JudgePrompt:
    prompt: Prompt
    ids: tuple[str, ...]
    """What may be cited."""


def checkpoints_per_call(evidence: Evidence) -> int:
    """One request repeats nothing, but a canvas app's evidence is its images, and one request can hold only so many."""
    return CANVAS_CHECKPOINTS_PER_CALL if evidence.has_canvas else CHECKPOINTS_PER_CALL


def checkpoints_prompt(
    task: Task,
    checkpoints: Sequence[Checkpoint],
    evidence: Evidence,
    screenshots: Mapping[str, bytes],
    objections: Mapping[str, str],
) -> JudgePrompt:
    parts, ids = _record(task, checkpoints, evidence, screenshots, objections)
    others = [each for each in task.checkpoints if each not in checkpoints]
    closing = Text(render("closing", _PACKAGE, checkpoints=checkpoints, others=others))
    return JudgePrompt(Prompt("judge", _instructions("judge", evidence), (*parts, closing)), tuple(ids))


def holistic_prompt(task: Task, evidence: Evidence, screenshots: Mapping[str, bytes]) -> Prompt:
    """All the checkpoints' evidence at once, for holistic scores."""
    parts, _ = _record(task, task.checkpoints, evidence, screenshots, {})
    return Prompt("judge", _instructions("holistic", evidence), (*parts, Text(render("closing_holistic", _PACKAGE))))


def judge_prompts(rule: ScoringRule, *, tested: bool) -> tuple[str, ...]:
    """The names of the templates that the panel's requests are made from."""
    instructions, closing = ("holistic", "closing_holistic") if rule.is_holistic else ("judge", "closing")
    return instructions if tested else "untested", "task", "overview", "checkpoint", closing


def _instructions(name: str, evidence: Evidence) -> str:
    return render("untested" if evidence.exploration.skipped else name, _PACKAGE, holistic=name == "holistic")


def _record(
    task: Task,
    checkpoints: Sequence[Checkpoint],
    evidence: Evidence,
    screenshots: Mapping[str, bytes],
    objections: Mapping[str, str],
) -> tuple[list[Part], list[str]]:
    load_result, inspection = evidence.opening, evidence.inspection
    findings = evidence.review.findings
    ids = ["page", *(check.id for check in evidence.checks), *(finding.id for finding in findings)]
    ids += ["description"] if inspection.description else []
    ids += ["review"] if evidence.exploration.skipped else []
    # An observation about another checkpoint is shown with that one.
    own = {checkpoint.id for checkpoint in task.checkpoints}
    general = [each for each in evidence.observations if each.checkpoint not in own]
    images, shown = ShownScreenshots(screenshots), ShownChanges(selectors=False)

    parts: list[Part] = [Text(task_text(task), cache=True)]
    if load_result.server_state:
        parts.append(Text(render("running", opening=load_result, is_tester=False)))
    parts += images.show("page, as it opens", inspection.whole_screenshot or load_result.screenshot)
    if inspection.motion:
        parts += images.show("motion, a sheet of frames", inspection.motion.screenshot)
        ids.append("motion")
    page = [*page_lines(load_result.snapshot.lines), *(f"! {line}" for line in event_lines(load_result.events))]
    page += [f"! LIMIT of the test: {load_result.doubt}"] if load_result.doubt else []
    page = list(map(without_selectors, page))
    shown.note("page", page)
    overview = render(
        "overview",
        _PACKAGE,
        page=page,
        fatal_error=evidence.exploration.fatal_error,
        conditions=load_result.conditions,
        inspection=inspection,
        motion=inspection.motion,
        passed=[check.id for check in evidence.checks if check.passed],
        failed=[without_selectors(f"{check.id}: {check.detail}") for check in evidence.checks if check.passed is False],
        findings=list(map(finding_line, findings)),
        observations=[f"{each.id}: {each.text}" for each in general],
        guide=evidence.review.guide if evidence.exploration.skipped else "",
    )
    # Up to here, all of an app's requests are alike. Writing a cache costs extra, so it is for those with several.
    parts.append(Text(overview, cuttable=True, cache=len(checkpoints) < len(task.unscripted)))
    if inspection.phone_screenshot and any(checkpoint.dimension == "static" for checkpoint in checkpoints):
        parts += images.show("phone, the page as it opens at 375 px", inspection.phone_screenshot)
        ids.append("phone")
    for observation in general:
        parts += images.show(observation.id, observation.screenshot)
        ids.append(observation.id)
    shots = [shot for checkpoint in checkpoints for shot in _key_screenshots(evidence, checkpoint.id)]
    room = max(MAX_IMAGES - images.images, len(shots[:1]))
    pictures = images.show_steps(shots, room, room if evidence.has_canvas else FULL_SIZE_IMAGES)

    for checkpoint in checkpoints:
        trajectories = evidence.trials_of(checkpoint.id)
        searches = evidence.searches_of(checkpoint.id)
        ids += [id for trajectory in trajectories for id, _ in trajectory.numbered()] + [
            search.id for search in searches
        ]
        record = [line for trajectory in trajectories for line in trajectory_lines(trajectory, shown)]
        record += [line for search in searches for line in search_lines(search)]
        observations = [each for each in evidence.observations if each.checkpoint == checkpoint.id]
        record += [f"{each.id}, observed by a custom agent: {each.text}" for each in observations]
        ids += [each.id for each in observations]
        if (why := evidence.exploration.untestable.get(checkpoint.id)) is not None:
            record.append(f"The tester says that it cannot be tested here: {why}")
        if prediction := evidence.review.prediction_for(checkpoint.id):
            record.append(prediction_line(prediction))
        objection = objections.get(checkpoint.id)
        text = render(
            "checkpoint", _PACKAGE, checkpoint=checkpoint, record=record, tested=trajectories, objection=objection
        )
        parts += [Text(text, cuttable=True), *pictures.get(checkpoint.id, ())]
        parts += [part for each in observations for part in images.show(each.id, each.screenshot)]
    return parts, ids


def _key_screenshots(evidence: Evidence, checkpoint: str) -> Iterator[Shot]:
    """Those that the tester asked for, and those of what leaves no text: a canvas, or a change of style."""
    for trajectory in evidence.trials_of(checkpoint):
        silent = not any(result.changes or result.events for result in trajectory.steps)
        for id, result in trajectory.numbered():
            shot, is_last = Shot(id, result, checkpoint), result is trajectory.steps[-1]
            was_asked_for = result.step.do in ("screenshot", "record")
            if result.screenshot and (was_asked_for or (is_last and (result.graphical or silent))):
                yield shot

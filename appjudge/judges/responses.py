"""What the reward reads from the evidence itself, whatever the verdicts say."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import cast

from appjudge.agents.checks.behaviour import errors, outputs, responds
from appjudge.agents.checks.page import values
from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Evidence, StepResult, Trajectory
from appjudge.browser.changes import ORDER_CHANGED
from appjudge.judges.citations import cited_steps
from appjudge.judges.deciding import deciding_steps
from appjudge.judges.verdicts import CheckpointResult

_VALUE = r' value="(?:[^"\\]|\\.)*"'
_BROWSERS_OWN = re.compile(rf"{_VALUE}| (?:un)?checked\b")
_FIELD_VALUE = re.compile(rf'\[(?!range)\w+(?: "(?:[^"\\]|\\.)*")?{_VALUE}')
_SECTION = re.compile(r"\[address .*#[\w-]+\]")
_ENTERING = ("fill", "type", "select", "paste", "press", "hold", "upload")
_MESSAGES = ("shown for a moment", "copied to", "downloaded", "the print dialog")


def responded_to(results: Sequence[CheckpointResult], evidence: Evidence) -> tuple[str, ...] | None:
    """The checkpoints in whose test the app did something that a page with no script would not have done."""
    if evidence.exploration.skipped:
        return None
    return tuple(result.id for result in results if _has_responded(result, evidence))


def _has_responded(result: CheckpointResult, evidence: Evidence) -> bool:
    own = evidence.trials_of(result.id)
    if any(each.author == "task" for each in own):
        steps = deciding_steps(own[-1])
        is_only_watched = not _expectations(steps) and _may_have_drawn(own[-1], evidence)
        return is_only_watched or _meets_expectations(steps, evidence)
    cited = {id for vote in result.votes for id in vote.evidence}
    tried = [*own, *(trajectory for trajectory, _ in cited_steps(cited, evidence))]
    motion = evidence.inspection.motion if "motion" in cited else None
    return (
        any(_answers_tester(each.steps, evidence) for each in tried)
        or bool(motion and motion.moved)
        or any(each.checkpoint == result.id for each in evidence.observations)
        or (result.dimension == "dynamic" and any(_may_have_drawn(each, evidence) for each in tried))
    )


def _answers_tester(steps: Sequence[StepResult], evidence: Evidence) -> bool:
    """A tester's expectations need not state all that it saw, if it also looked or if it guessed a wording wrongly."""
    saw_more = any(each.altered or each.status == "unmet" or each.step.do in ("screenshot", "record") for each in steps)
    return _does_something(steps, evidence) if saw_more else _meets_expectations(steps, evidence)


def _does_something(steps: Sequence[StepResult], evidence: Evidence) -> bool:
    opening = "\n".join(evidence.opening.snapshot.lines)
    is_reloaded = False
    for result in steps:
        step = result.step
        is_reloaded |= step.do == "reload"
        was_kept = is_reloaded and step.value and f'value="{step.value}"' not in opening
        if step.do == "expect" and result.status == "ok" and (was_kept or (step.source and step.text)):
            return True
        if _answers(result, opening):
            return True
    return False


def _answers(result: StepResult, opening: str) -> bool:
    """A field that holds what was typed, a ticked box and a new address are the browser's own doing."""
    came, went = ([line for line in _lines(result, sign) if not line.startswith("[address ")] for sign in "+-")
    now, was = (Counter(_BROWSERS_OWN.sub("", line) for line in lines) for lines in (came, went))
    fields = [field for line in came for field in _FIELD_VALUE.findall(line)]
    filled = sum(field not in "\n".join((opening, *went)) for field in fields)
    return (
        result.altered
        or now != was
        or ORDER_CHANGED in result.changes
        or filled > (result.step.do in _ENTERING)
        or any(event.kind == "dialog" or event.text.startswith(_MESSAGES) for event in result.events)
        or bool(result.recording and result.recording.moved)
    )


def _lines(result: StepResult, sign: str) -> list[str]:
    return [line[2:] for line in result.changes if line.startswith(sign)]


def _meets_expectations(steps: Sequence[StepResult], evidence: Evidence) -> bool:
    """Expectations state what matters, so a change that none of them rests on is no response."""
    expected = _expectations(steps)
    return _does_something(steps, evidence) and (
        not expected or any(_rests_on_a_change(steps[: at + 1], evidence) for at in expected)
    )


def _expectations(steps: Sequence[StepResult]) -> list[int]:
    """The places of those that follow an action."""
    first = next((at for at, result in enumerate(steps) if result.step.acts), len(steps))
    return [at for at, result in enumerate(steps) if at > first and result.step.do == "expect"]


def _rests_on_a_change(steps: Sequence[StepResult], evidence: Evidence) -> bool:
    """Whether the last step is an expectation that the page, had it stayed as it opened, would not have met."""
    last, step = steps[-1], steps[-1].step
    if _expects_what_was_typed(steps):
        return False
    if last.was_unmet is None:
        was_there = step.absent and evidence.opening.snapshot.holding(step.absent)
        if not last.vacuous or step.count == 0 or was_there:
            return True
    text = step.text or step.absent
    counts = ({"\n".join(_lines(each, sign)).count(text) for sign in "+-"} for each in steps if text)
    return bool(last.was_unmet) or any(len(each) > 1 for each in counts) or any(map(_leads_to_a_section, steps))


def _expects_what_was_typed(steps: Sequence[StepResult]) -> bool:
    expected, *earlier = (result.step for result in reversed(steps))
    since_load = takewhile(lambda step: step.do not in ("reload", "goto"), earlier)
    entry = next((step for step in since_load if step.do in _ENTERING and step.subject == expected.subject), None)
    return entry is not None and expected.value is not None and entry.value == expected.value


def _leads_to_a_section(result: StepResult) -> bool:
    """Text below the fold is visible already, so no expectation can rest on the scrolling."""
    return result.altered and any(_SECTION.fullmatch(line) for line in _lines(result, "+"))


def _may_have_drawn(trajectory: Trajectory, evidence: Evidence) -> bool:
    """A drawing changes no text, so there the judges' word is taken once the picture has changed."""
    shots = {result.screenshot for result in trajectory.steps if result.graphical}
    return bool(shots - {None, evidence.opening.screenshot})


def excused_by_doubt(results: Sequence[CheckpointResult], evidence: Evidence) -> tuple[str, ...]:
    """The ids of what would have failed but for a doubt, which a page can raise by asking for the network.

    They are checks that then overlook what they found, and scripts whose failure is then put to the judges.
    """
    scripts = {each.checkpoint: each for each in evidence.exploration.trials if each.author == "task"}
    failed = {id for id, each in scripts.items() if deciding_steps(each)[-1].status != "ok"}
    return (*(each.id for each in results if each.votes and each.id in failed), *_excused_checks(evidence))


def _excused_checks(evidence: Evidence) -> tuple[str, ...]:
    def undoubted(steps: Sequence[StepResult]) -> tuple[StepResult, ...]:
        return tuple(result.model_copy(update={"doubt": None}) for result in steps)

    trials = tuple(
        each.model_copy(update={"steps": undoubted(each.steps), "repeat": undoubted(each.repeat)})
        for each in evidence.exploration.trials
    )
    opening = evidence.opening.model_copy(update={"doubt": None})
    plain = evidence.with_exploration(trials=trials).model_copy(update={"opening": opening})
    passed = {check.name for check in evidence.checks if check.passed}
    unread = cast(AppContext, None)  # These four read only the evidence.
    return tuple(
        f"check.{check.name}"
        for check in (values, responds, errors, outputs)
        if check.name in passed and not check.function(unread, plain).passed
    )

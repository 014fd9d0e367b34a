"""The rule that decides whether the evidence which a verdict cites can bear it out.

Judges that only read code pass too much, and judges that only click blame the app for their own misses.
So a `yes` needs something seen in the browser, and a failure of behaviour must have happened twice.
"""

import re
from collections.abc import Collection, Sequence
from typing import Literal

from appjudge.agents.evidence import Evidence, StepResult, Trajectory
from appjudge.tasks.step import Step
from appjudge.tasks.task import Checkpoint, Verdict

Limit = Literal["none", "harmless", "matters"]
"""A judge's answer on whether a limit of ours could have changed what it cites."""

NO_EVIDENCE = "it cites no recorded evidence"
NOT_SHOWN = "it rests on a screenshot that the judge was not shown"
NOT_REPEATED = "the failure that it cites could not be tried again on a fresh page"

_VIEWS = (
    "page", "phone", "motion", "description", "check.overflow", "check.accessibility", "check.resources", "check.values"
)  # fmt: skip


def recorded(cited: Sequence[str], shown: Collection[str]) -> tuple[str, ...]:
    """The ids among the citations that name evidence which the judge was shown. `t3` means all its steps."""
    words = [word.rstrip(".") for citation in cited for word in re.findall(r"[\w.]+", citation.lower())]
    ids = (id for word in words for id in shown if id == word or (word != "check" and id.startswith(f"{word}.")))
    return tuple(dict.fromkeys(ids))


def unseen(evidence: Evidence, sent: Collection[str]) -> set[str]:
    """The ids of evidence that tells nothing without its screenshot, where that is not among those `sent`."""
    pictures = {"phone": evidence.inspection.phone_screenshot}
    for trajectory in evidence.exploration.trials:
        for id, result in trajectory.numbered():
            is_drawn = result.graphical and result.screenshot and result.step.acts and result is trajectory.steps[-1]
            has_text = result.failed or result.changes or result.events or result.recording
            if (result.step.do == "screenshot" or is_drawn) and not has_text:
                pictures[id] = result.screenshot
    return {id for id, name in pictures.items() if name not in sent}


def objection(
    checkpoint: Checkpoint, verdict: Verdict, cited: Sequence[str], evidence: Evidence, limit: Limit = "none"
) -> str | None:
    """Why the verdict cannot be accepted, or None if it can. `cited` holds recorded ids only."""
    if verdict == "unknown":
        return None
    if not cited:
        return NO_EVIDENCE
    if evidence.exploration.skipped:
        return None
    # Whoever wrote a custom agent answers for what it says that it saw.
    if any(each.id in cited and each.checkpoint == checkpoint.id for each in evidence.observations):
        return None
    if evidence.exploration.fatal_error and verdict != "yes":
        return None
    if evidence.exploration.fatal_error and checkpoint.dimension == "intention" and evidence.has_canvas:
        return "the page is dead on load, so nothing shows that its canvas does what was asked"
    steps = cited_steps(cited, evidence)
    seen = [(trajectory, index) for trajectory, index in steps if _shows_something(trajectory, index, checkpoint)]
    looked = _cites_a_view(cited, evidence)
    by_looks = looked and checkpoint.dimension != "dynamic"
    doubts = [trajectory.doubt_at(index) for trajectory, index in steps] or [evidence.opening.doubt]
    motion = evidence.inspection.motion if "motion" in cited else None
    doubts += [motion.doubt] if motion else []
    doubt = None if limit == "harmless" else next(filter(None, doubts), None)

    if verdict == "yes":
        # A failed expectation may be the tester's wrong guess at wording, with the right result on show.
        shown = (trajectory.steps[index] for trajectory, index in seen)
        results = [result for result in shown if not (result.froze or result.is_covered)]
        if not (by_looks or results or (motion and motion.moved and not _never_acted(checkpoint, evidence))):
            return "it cites nothing that was seen to work in the browser"
        if doubt and (limit == "matters" or not (by_looks or any(map(_needs_no_limit, results)))):
            return f"the pass may be our doing: {doubt}"
        return None

    if limit != "matters" and _shown_absent(checkpoint, cited, evidence, pages_cited=looked or bool(steps)):
        return None
    failures = [(trajectory, index) for trajectory, index in seen if trajectory.steps[index].failed]
    # Steps that went well show no failure if the tester then got lost, however unfinished they look. That is different
    # if it saw where it was and stopped there, or if the steps bear out what the source predicted.
    predicted = any(
        finding.id in cited and checkpoint.id in finding.checkpoints for finding in evidence.review.findings
    )
    wrong_results = [each for each in seen if each[0].steps[-1].status != "missed" or each[0].note or predicted]
    if seen and not (failures or wrong_results):
        return "the tester lost its way, and saw nothing fail"
    if doubt:
        return f"the failure may be our doing: {doubt}"
    lasting = [
        (trajectory, at) for trajectory, at in failures if trajectory.recurs(at) and trajectory.repeat[at].failed
    ]
    # Where no step failed, only the judge knows which of them shows the wrong result, so each must show it again.
    if lasting or (seen and not failures and all(trajectory.recurs(index) for trajectory, index in wrong_results)):
        return None
    # Citing the page as well does not make the result of an action a matter of looks.
    acted = any(result.step.acts for trajectory, index in seen for result in trajectory.steps[: index + 1])
    if failures or (seen and not by_looks) or (acted and checkpoint.dimension == "intention"):
        is_repeated = all(trajectory.repeat for trajectory, _ in failures or wrong_results)
        return "the failure that it cites did not happen again on a fresh page" if is_repeated else NOT_REPEATED
    # What the tester could not find on one screen may be on another.
    if by_looks and not any(trajectory.steps[index].status == "missed" for trajectory, index in steps):
        return None
    if motion and not steps:
        return (
            "`motion` was seen once and with nothing touched, so a failure of behaviour needs a step such as `record`"
        )
    return "it cites neither a failure seen in the browser nor a search that found nothing"


def to_confirm(
    checkpoint: Checkpoint, verdict: Verdict, cited: Sequence[str], evidence: Evidence, limit: Limit = "none"
) -> set[str]:
    """The trajectories to repeat for a verdict: those that it cites, if it would count once they went the same way."""
    ids = unrepeated(cited, evidence)
    if not ids or objection(checkpoint, verdict, cited, evidence, limit) is None:
        return set()

    def at_best(trajectory: Trajectory) -> Trajectory:
        again = tuple(result.model_copy(update={"doubt": None}) for result in trajectory.steps)
        return trajectory.model_copy(update={"repeat": again}) if trajectory.id in ids else trajectory

    hoped_for = evidence.with_exploration(trials=tuple(map(at_best, evidence.exploration.trials)))
    return set() if objection(checkpoint, verdict, cited, hoped_for, limit) else ids


def unrepeated(cited: Collection[str], evidence: Evidence) -> set[str]:
    """The ids of the cited trajectories that have been taken only once."""
    return {trajectory.id for trajectory, _ in cited_steps(cited, evidence) if not trajectory.repeat}


def cited_steps(cited: Collection[str], evidence: Evidence) -> list[tuple[Trajectory, int]]:
    trajectories = evidence.exploration.trials
    return [(each, index) for each in trajectories for index, (id, _) in enumerate(each.numbered()) if id in cited]


def steps_to_reproduce(cited: Sequence[str], evidence: Evidence) -> tuple[Step, ...] | None:
    """The steps that lead to a flaw: none if the page opens with it. None if what is cited does not show one twice."""
    if recurring := [
        (trajectory, index) for trajectory, index in cited_steps(cited, evidence) if trajectory.recurs(index)
    ]:
        trajectory = recurring[0][0]
        last = max(index for each, index in recurring if each is trajectory)
        taken = (result.step for result in trajectory.steps[: last + 1] if result.status != "missed")
        return tuple(step for step in taken if step.do not in ("expect", "screenshot"))
    return () if _cites_a_view(cited, evidence) else None


def _cites_a_view(cited: Collection[str], evidence: Evidence) -> bool:
    """Whether something is cited that shows how the app looks or what it holds."""
    custom = [each.id for each in evidence.observations] + [each.id for each in evidence.custom_checks]
    return any(id in cited for id in (*_VIEWS, *custom))


def _needs_no_limit(result: StepResult) -> bool:
    """Whether the step shows the app doing something, which a limit of ours could only have prevented."""
    is_met = result.step.do == "expect" and result.status == "ok"
    return not result.doubt or (not result.vacuous and (is_met or bool(result.changes)))


def _shows_something(trajectory: Trajectory, index: int, checkpoint: Checkpoint) -> bool:
    """A step that was not carried out tells of the tester, and one before any action tells only of looks."""
    if trajectory.author == "task":
        return trajectory.steps[index].status != "fault"
    if trajectory.steps[index].status in ("missed", "fault"):
        return False
    actions = [result for result in trajectory.steps[: index + 1] if result.step.acts]
    # Waiting is an action for a clock or a game, but makes up for no click that went astray.
    actions = [result for result in actions if not result.step.waits] or actions
    acted = any(result.status != "missed" for result in actions)
    return acted or checkpoint.dimension != "dynamic"


def _never_acted(checkpoint: Checkpoint, evidence: Evidence) -> bool:
    """Whether the tester thought that an action was needed and carried out none. Watching does not make up for that."""
    results = (result for trajectory in evidence.trials_of(checkpoint.id) for result in trajectory.steps)
    actions = [result for result in results if result.step.acts and not result.step.waits]
    return bool(actions) and all(result.status in ("missed", "fault") for result in actions)


def _shown_absent(checkpoint: Checkpoint, cited: Sequence[str], evidence: Evidence, *, pages_cited: bool) -> bool:
    """A feature is absent when both the source and the pages lack it."""
    if any(search.id in cited and not search.hits for search in evidence.exploration.searches):
        return True
    return pages_cited and any(
        finding.id in cited and finding.kind == "missing" and checkpoint.id in (finding.checkpoints or [checkpoint.id])
        for finding in evidence.review.findings
    )

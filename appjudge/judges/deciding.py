"""A verdict for each checkpoint: from its own steps, from the panel, or from the app's failure to start."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from appjudge.agents.evidence import Evidence, LoadResult, StepResult, Trajectory
from appjudge.base import plural
from appjudge.judges.panel import Confirm, Panel
from appjudge.judges.verdicts import CheckpointResult, standing_of
from appjudge.tasks.task import Checkpoint, Task

NEEDS_A_MODEL = "it has no steps, so it needs a model"
UNTESTED = "the dynamic agent is switched off, so it needs a model"
AS_A_WHOLE = "it guided the tester; the judges score each dimension as a whole"


async def decide(
    task: Task,
    evidence: Evidence,
    screenshots: Mapping[str, bytes],
    panel: Panel,
    confirm: Confirm,
    earlier: Sequence[CheckpointResult] = (),
    explored: Collection[str | None] = (),
) -> tuple[tuple[CheckpointResult, ...], Evidence]:
    """Decide every checkpoint that `earlier` has not decided. `explored` names those with new evidence since.

    Returns the results, and the evidence with the repeats that they rest on.
    """
    if not evidence.opening.started:
        return tuple(_by_load(checkpoint, evidence.opening) for checkpoint in task.checkpoints), evidence
    if panel.is_holistic:  # Its judges cite nothing, so they are told beforehand whether each failure happens again.
        tested = (each for each in evidence.exploration.trials if each.author == "model" and not each.repeat)
        if ids := {each.id for each in tested if any(result.failed for result in each.steps)}:
            evidence = await confirm(evidence, ids)
    results = {result.id: result for result in earlier}
    undecided = [each for each in task.checkpoints if each.id not in results or _reopens(results[each.id], explored)]
    scripts = {each.id: evidence.trials_of(each.id)[-1] for each in undecided if each.steps}
    fresh = [_by_steps(each, scripts[each.id]) for each in undecided if each.steps]
    unscripted = [checkpoint for checkpoint in undecided if not checkpoint.steps]
    if panel.members and not panel.is_holistic:
        # Whether a limit of ours could have changed a script's result is a matter of judgment.
        asked = [each for each in undecided if not each.steps or _doubted_step(scripts[each.id])]
        voted, evidence = await panel.decide(task, asked, evidence, screenshots, results, confirm)
        fresh += voted
    else:
        why = AS_A_WHOLE if panel.members else UNTESTED if evidence.exploration.skipped else NEEDS_A_MODEL
        fresh += [
            CheckpointResult(id=each.id, dimension=each.dimension, verdict="unknown", reason=why) for each in unscripted
        ]
    results |= {result.id: result for result in fresh}
    return tuple(results[checkpoint.id] for checkpoint in task.checkpoints), evidence


def _reopens(result: CheckpointResult, explored: Collection[str | None]) -> bool:
    """Asking the same judges the same question until they stop abstaining would only buy a guess."""
    can_be_fixed = any(vote.fault or vote.rejected for vote in result.votes)
    return result.id in explored or (result.verdict == "unknown" and can_be_fixed)


def to_try_again(results: Sequence[CheckpointResult], evidence: Evidence) -> dict[str, str]:
    """The checkpoints that more steps could decide or overturn, each with the reason.

    A pass is among them if the code reviewer predicted a failure that no step tried. Otherwise the browser would
    overrule the source without having looked.
    """
    reasons = {}
    for result in results:
        if not result.by or result.id in evidence.exploration.untestable:
            continue
        if evidence.exploration.fatal_error and not any(vote.fault for vote in result.votes):
            continue
        untried = [
            finding.id
            for finding in evidence.review.findings
            if result.id in finding.checkpoints and standing_of(finding.id, results) == "predicted"
        ]
        if result.verdict == "unknown":
            reasons[result.id] = result.reason
        elif result.verdict == "yes" and result.predicted in ("no", "partial") and untried:
            reasons[result.id] = f"It passed, but no step has tried what the source predicts in {', '.join(untried)}."
    return reasons


def _by_load(checkpoint: Checkpoint, load_result: LoadResult) -> CheckpointResult:
    check = load_result.cause
    return CheckpointResult(
        id=checkpoint.id,
        dimension=checkpoint.dimension,
        verdict="no" if load_result.failed else "unknown",
        reason=check.detail,
        by="load",
        evidence=(check.id,),
    )


def deciding_steps(trajectory: Trajectory) -> Sequence[StepResult]:
    """A script that passed is decided, even if it was repeated later because a judge cited it."""
    return trajectory.steps if trajectory.steps[-1].status == "ok" else trajectory.repeat or trajectory.steps


def _doubted_step(trajectory: Trajectory) -> tuple[int, StepResult] | None:
    """The step of a script, with its number, whose pass or failure a limit of ours could have produced."""
    steps = deciding_steps(trajectory)
    if steps[-1].status != "ok":
        return (len(steps), steps[-1]) if steps[-1].doubt else None
    return next(((number, each) for number, each in enumerate(steps, 1) if each.passed_in_doubt), None)


def _by_steps(checkpoint: Checkpoint, trajectory: Trajectory) -> CheckpointResult:
    """A task's steps are its specification, so a missing target or an unmet expectation is a `no`."""
    steps = deciding_steps(trajectory)
    first, last = trajectory.steps[-1], steps[-1]
    result = partial(
        CheckpointResult,
        id=checkpoint.id,
        dimension=checkpoint.dimension,
        by="steps",
        evidence=(f"{trajectory.id}.{min(len(steps), len(trajectory.steps))}",),
    )
    if doubted := _doubted_step(trajectory):
        number, step = doubted
        where = f"step {number}, {step.step}: {step.detail or 'met'}"
        return result(verdict="unknown", reason=f"{where}; but {step.doubt}")
    if last.status == "ok":
        aside = f", on a second page; on the first, {first.detail}" if first.status != "ok" else ""
        return result(verdict="yes", reason=f"{plural(len(steps), 'step')} went as specified{aside}")
    where = f"step {len(steps)}, {last.step}: {last.detail}"
    # Only a first page that froze has the machine cleared for the second.
    if "fault" in (first.status, last.status) or (last.froze and not first.froze):
        return result(verdict="unknown", reason=where if last.status == "fault" else f"{where}; seen only once")
    return result(verdict="no", reason=where)

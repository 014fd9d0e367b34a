"""A verdict for each checkpoint: from its own steps, from the panel, or from the app's failure to start."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from appjudge.agents.evidence import Evidence, LoadResult, StepResult, Trajectory
from appjudge.base import plural
from appjudge.judges.panel import Panel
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
    earlier: Sequence[CheckpointResult] = (),
    explored: Collection[str | None] = (),
) -> tuple[CheckpointResult, ...]:
    """Decide every checkpoint that `earlier` has not decided. `explored` names those with new evidence since."""
    if not evidence.opening.started:
        return tuple(_by_load(checkpoint, evidence.opening) for checkpoint in task.checkpoints)
    rulings = {ruling.id: ruling for ruling in earlier}
    undecided = [each for each in task.checkpoints if each.id not in rulings or _reopens(rulings[each.id], explored)]
    scripts = {each.id: evidence.trials_of(each.id)[-1] for each in undecided if each.steps}
    fresh = [_by_steps(each, scripts[each.id]) for each in undecided if each.steps]
    unscripted = [checkpoint for checkpoint in undecided if not checkpoint.steps]
    if panel.members and not panel.is_holistic:
        # Whether a limit of ours could have changed a script's result is a matter of judgment.
        asked = [each for each in undecided if not each.steps or _doubted_step(scripts[each.id])]
        fresh += await panel.decide(task, asked, evidence, screenshots, rulings)
    else:
        why = AS_A_WHOLE if panel.members else UNTESTED if evidence.exploration.skipped else NEEDS_A_MODEL
        fresh += [
            CheckpointResult(id=each.id, dimension=each.dimension, verdict="unknown", reason=why) for each in unscripted
        ]
    rulings |= {ruling.id: ruling for ruling in fresh}
    return tuple(rulings[checkpoint.id] for checkpoint in task.checkpoints)


def _reopens(ruling: CheckpointResult, explored: Collection[str | None]) -> bool:
    """Asking the same judges the same question until they stop abstaining would only buy a guess."""
    can_be_fixed = any(vote.fault or vote.rejected for vote in ruling.votes)
    return ruling.id in explored or (ruling.verdict == "unknown" and can_be_fixed)


def to_try_again(rulings: Sequence[CheckpointResult], evidence: Evidence) -> dict[str, str]:
    """The checkpoints that more steps could decide or overturn, each with the reason.

    A pass is among them if the code reviewer predicted a failure that no step tried. Otherwise the browser would
    overrule the source without having looked.
    """
    reasons = {}
    for ruling in rulings:
        if not ruling.by or ruling.id in evidence.exploration.untestable:
            continue
        untried = [
            finding.id
            for finding in evidence.review.findings
            if ruling.id in finding.checkpoints and standing_of(finding.id, rulings) == "predicted"
        ]
        if ruling.verdict == "unknown":
            reasons[ruling.id] = ruling.reason
        elif ruling.verdict == "yes" and ruling.predicted in ("no", "partial") and untried:
            reasons[ruling.id] = f"It passed, but no step has tried what the source predicts in {', '.join(untried)}."
    return reasons


def _by_load(checkpoint: Checkpoint, opening: LoadResult) -> CheckpointResult:
    check = opening.cause
    return CheckpointResult(
        id=checkpoint.id,
        dimension=checkpoint.dimension,
        verdict="no" if opening.failed else "unknown",
        reason=check.detail,
        by="load",
        evidence=(check.id,),
    )


def _doubted_step(trial: Trajectory) -> tuple[int, StepResult] | None:
    """The step of a script, with its number, whose pass or failure a limit of ours could have produced."""
    results = trial.repeat or trial.steps
    if results[-1].status != "ok":
        return (len(results), results[-1]) if results[-1].doubt else None
    return next(((number, each) for number, each in enumerate(results, 1) if each.passed_in_doubt), None)


def _by_steps(checkpoint: Checkpoint, trial: Trajectory) -> CheckpointResult:
    """A task's steps are its specification, so a missing target or an unmet expectation is a `no`."""
    results = trial.repeat or trial.steps
    first, last = trial.steps[-1], results[-1]
    ruling = partial(
        CheckpointResult,
        id=checkpoint.id,
        dimension=checkpoint.dimension,
        by="steps",
        evidence=(f"{trial.id}.{min(len(results), len(trial.steps))}",),
    )
    if doubted := _doubted_step(trial):
        number, result = doubted
        where = f"step {number}, {result.step}: {result.detail or 'met'}"
        return ruling(verdict="unknown", reason=f"{where}; but {result.doubt}")
    if last.status == "ok":
        aside = f", on a second page; on the first, {first.detail}" if trial.repeat else ""
        return ruling(verdict="yes", reason=f"{plural(len(results), 'step')} went as specified{aside}")
    where = f"step {len(results)}, {last.step}: {last.detail}"
    # Only a first page that froze has the machine cleared for the second.
    if "fault" in (first.status, last.status) or (last.froze and not first.froze):
        return ruling(verdict="unknown", reason=where if last.status == "fault" else f"{where}; seen only once")
    return ruling(verdict="no", reason=where)

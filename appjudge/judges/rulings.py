"""A verdict for each checkpoint: from its own steps, from the panel, or from the app's failure to start."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from appjudge.agents.evidence import Evidence, Opening, Trial
from appjudge.base import plural
from appjudge.judges.panel import Panel
from appjudge.judges.verdicts import Ruling
from appjudge.tasks.task import Checkpoint, Task

NEEDS_A_MODEL = "it has no steps, so it needs a model (--model)"
UNTESTED = "the dynamic agent is switched off, so it needs a model (--model)"
AS_A_WHOLE = "it guided the tester; the judges score each dimension as a whole"


async def rule(
    task: Task,
    evidence: Evidence,
    screenshots: Mapping[str, bytes],
    panel: Panel,
    earlier: Sequence[Ruling] = (),
    explored: Collection[str | None] = (),
) -> tuple[Ruling, ...]:
    """Rule on every checkpoint that `earlier` has not decided. `explored` names those with new evidence since."""
    if not evidence.opening.started:
        return tuple(_by_load(checkpoint, evidence.opening) for checkpoint in task.checkpoints)
    rulings = {ruling.id: ruling for ruling in earlier}
    undecided = [each for each in task.checkpoints if each.id not in rulings or _reopens(rulings[each.id], explored)]
    unscripted = [checkpoint for checkpoint in undecided if not checkpoint.steps]
    if panel.members and panel.scoring != "holistic":
        fresh = await panel.decide(task, unscripted, evidence, screenshots, rulings)
    else:
        why = AS_A_WHOLE if panel.members else UNTESTED if evidence.exploration.skipped else NEEDS_A_MODEL
        fresh = [Ruling(id=each.id, dimension=each.dimension, verdict="unknown", reason=why) for each in unscripted]
    fresh += [_by_steps(each, evidence.trials_of(each.id)[-1]) for each in undecided if each.steps]
    rulings |= {ruling.id: ruling for ruling in fresh}
    return tuple(rulings[checkpoint.id] for checkpoint in task.checkpoints)


def _reopens(ruling: Ruling, explored: Collection[str | None]) -> bool:
    """Asking the same judges the same question until they stop abstaining would only buy a guess."""
    mendable = any(vote.fault or vote.rejected for vote in ruling.votes)
    return ruling.verdict == "unknown" and (ruling.id in explored or mendable)


def _by_load(checkpoint: Checkpoint, opening: Opening) -> Ruling:
    check = opening.checks[0]
    return Ruling(
        id=checkpoint.id,
        dimension=checkpoint.dimension,
        verdict="no" if opening.failed else "unknown",
        reason=check.detail,
        by="load",
        evidence=(check.id,),
    )


def _by_steps(checkpoint: Checkpoint, trial: Trial) -> Ruling:
    """A task's steps are its specification, so a missing target or an unmet expectation is a `no`."""
    results = trial.repeat or trial.steps
    first, last = trial.steps[-1], results[-1]
    ruling = partial(
        Ruling,
        id=checkpoint.id,
        dimension=checkpoint.dimension,
        by="steps",
        evidence=(f"{trial.id}.{min(len(results), len(trial.steps))}",),
    )
    if last.status == "ok":
        aside = f", on a second page; on the first, {first.detail}" if trial.repeat else ""
        return ruling(verdict="yes", reason=f"{plural(len(results), 'step')} went as specified{aside}")
    where = f"step {len(results)}, {last.step}: {last.detail}"
    if last.doubt:
        return ruling(verdict="unknown", reason=f"{where}; but {last.doubt}")
    # Only a first page that froze has the machine cleared for the second.
    if "fault" in (first.status, last.status) or (last.froze and not first.froze):
        return ruling(verdict="unknown", reason=where if last.status == "fault" else f"{where}; seen only once")
    return ruling(verdict="no", reason=where)

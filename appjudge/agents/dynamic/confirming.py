"""Repeating a trajectory on a fresh page, to learn whether what it showed happens again."""

from collections.abc import Collection, Sequence

from appjudge.activity import doing
from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Evidence, StepResult
from appjudge.agents.turns import replay
from appjudge.agents.visit import Screenshots, visit
from appjudge.tasks.step import Step


async def repeat(
    context: AppContext, first: Sequence[StepResult], script: Sequence[Step] = (), *, alone: bool = False
) -> tuple[StepResult, ...]:
    """Take the steps on a second page, with longer limits, and with every other page paused if it is to be `alone`.

    A task's `script` is taken up to its first failure, which may come later than it did on the first page.
    """
    has_leftovers = context.hosting.remote is not None and context.hosting.remote.has_leftovers
    failed = any(result.status != "ok" for result in first)
    async with visit(context, patient=True, alone=alone, new_tab=failed, controls=False) as second:
        shots: Screenshots = "all" if failed else "last"
        await (second.run(script, shots, is_script=True) if script else replay(second, first, shots))
    *earlier, last = second.results
    if has_leftovers:
        last = _beside_leftovers(first, second.results)
    return (*earlier, last)


def _beside_leftovers(first: Sequence[StepResult], again: Sequence[StepResult]) -> StepResult:
    """The last step of a repeat on a server that still holds what earlier pages did.

    That can make it pass or fail by itself, as when a name is now taken. So it can only confirm the first page.
    """
    last, why = again[-1], "the server was not reset after earlier steps"
    if last.status == "fault":
        return last
    if (len(first), first[-1].status) != (len(again), last.status):
        doubt = f"it went differently on a second page, and {why}"
        return last.model_copy(update={"doubt": doubt, "vacuous": last.status == "ok"})
    detail = last.detail if last.status == "ok" else f"{last.detail} ({why})"
    return last.model_copy(update={"doubt": first[-1].doubt or last.doubt, "detail": detail})


def fault_in(first: Sequence[StepResult], again: Sequence[StepResult]) -> str | None:
    """What kept a trajectory from being settled, if that may go better another time."""
    last = (again or first)[-1]
    return f"{last.step}: {last.detail}" if last.status == "fault" or (last.froze and not first[-1].froze) else None


async def confirm(context: AppContext, evidence: Evidence, ids: Collection[str]) -> Evidence:
    """The evidence, with these trajectories repeated. A repeat that we could not finish is left for a later attempt."""
    trials, faults = [], list(evidence.exploration.faults)
    for trajectory in evidence.exploration.trials:
        again = trajectory.repeat
        if trajectory.id in ids and not again:
            with doing(f"confirming {trajectory.id}"):
                again = await repeat(context, trajectory.steps)
            faults += filter(None, [fault_in(trajectory.steps, again)])
            again = () if again[-1].status == "fault" else again
        trials.append(trajectory.model_copy(update={"repeat": again}))
    return evidence.with_exploration(trials=tuple(trials), faults=tuple(dict.fromkeys(faults)))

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
    failed = any(result.status != "ok" for result in first)
    async with visit(context, patient=True, alone=alone, new_tab=failed, controls=False) as second:
        shots: Screenshots = "all" if failed else "last"
        await (second.run(script, shots) if script else replay(second, first, shots))
        return tuple(second.results)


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

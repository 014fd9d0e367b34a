"""An episode: a model testing one checkpoint over several turns.

No page stays open during a model call. To continue, the steps so far are replayed on a fresh page.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.plans import CheckpointPlan, valid_steps
from appjudge.agents.dynamic.recorder import Recorder
from appjudge.agents.evidence import StepResult
from appjudge.agents.visit import Visit, visit
from appjudge.base import clip
from appjudge.browser.observations import Snapshot
from appjudge.tasks.step import Step
from appjudge.tasks.task import Checkpoint


@dataclass
class Episode:
    context: AppContext
    recorder: Recorder
    checkpoint: Checkpoint
    expects_failure: bool = False
    results: list[StepResult] = field(default_factory=list)
    """The steps of the current trajectory."""
    seen: int = 0
    """How many of those steps were taken before the last turn."""
    snapshot: Snapshot = field(default_factory=Snapshot)
    broken: bool = False
    note: str = ""
    invalid: str | None = None
    _concluded: bool = False

    async def follow(self, plan: CheckpointPlan, setups: Mapping[str, Sequence[str]]) -> bool:
        """Run a plan, and return whether the model should see the results and get another turn."""
        self.note, self._concluded = plan.note, not plan.steps
        if plan.steps and (plan.restart or self.broken):
            await self.close()
        steps, self.invalid = valid_steps(plan.steps, setups)
        self.seen = len(self.results)
        as_planned = await self._take(steps) if steps else True
        found = self.recorder.search(self.checkpoint.id, plan.search, self.results)
        if plan.untestable:
            self.recorder.untestable[self.checkpoint.id] = clip(plan.note, 500)
            return False
        latest = self.results[self.seen :]
        # If code review predicted a failure, an unmet expectation is not surprising, and is left to the judges.
        as_planned |= self.expects_failure and not self.broken and not any(map(_is_unexpected, latest))
        finished = as_planned and not self.invalid and not (plan.more if steps else found)
        return not finished and not self._is_stuck()

    async def close(self) -> None:
        """Record the trajectory. A note that came with further steps was written before they ran, so it is dropped."""
        results, self.results, self.broken = self.results, [], False
        if results:
            await self.recorder.add(self.checkpoint.id, "model", results, self.note if self._concluded else "")

    async def _take(self, steps: Sequence[Step]) -> bool:
        async with visit(self.context, patient=self.recorder.patient) as page:
            await page.run([result.step for result in self.results], "none", past_failures=True, then=steps)
            replayed = _replayed(self.results, page)
            self.seen = len(page.results)
            as_planned = False if page.broken and page.results else await page.run(steps, "last", stops=_ends_a_plan)
        if replayed is None:  # The replay diverged, so both trajectories are kept as evidence.
            await self.close()
        self.results = [*(replayed or page.results[: self.seen]), *page.results[self.seen :]]
        self.snapshot, self.broken = page.snapshot, page.broken is not None
        return as_planned

    def _is_stuck(self) -> bool:
        """Whether the model's whole turn was to repeat the step that had just failed, with the same result."""
        latest, earlier = self.results[self.seen :], self.results[: self.seen]
        return len(latest) == 1 and latest[0].status != "ok" and earlier[-1:] == latest


def _ends_a_plan(result: StepResult) -> bool:
    """Whether to stop a plan here. Later steps depend on an action succeeding, but not on an expectation being met."""
    return result.step.do != "expect" and (result.status != "ok" or result.is_covered)


def _is_unexpected(result: StepResult) -> bool:
    return result.status not in ("ok", "unmet") or result.is_covered


def _replayed(earlier: Sequence[StepResult], page: Visit) -> list[StepResult] | None:
    """The results of replaying `earlier` on this page, reusing its screenshots, or None if any status differs."""
    if [result.status for result in earlier] != [result.status for result in page.results]:
        return None
    return [
        again.model_copy(update={"screenshot": again.screenshot or first.screenshot})
        if again.changes == first.changes
        else again
        for first, again in zip(earlier, page.results, strict=True)
    ]

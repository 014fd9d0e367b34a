"""One checkpoint under test by a model, from turn to turn.

No page stays open while the model thinks. To go on, a fresh page is taken through the same steps again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.plans import Plan, valid_steps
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
    log: Recorder
    checkpoint: Checkpoint
    expects_failure: bool = False
    results: list[StepResult] = field(default_factory=list)
    """The steps of the trial that is under way."""
    seen: int = 0
    """How many of them were taken before the last turn."""
    snapshot: Snapshot = field(default_factory=Snapshot)
    broken: bool = False
    note: str = ""
    invalid: str | None = None
    _concluded: bool = False

    async def follow(self, plan: Plan, setups: Mapping[str, Sequence[str]]) -> bool:
        """Returns whether the model should be shown what came of it."""
        self.note, self._concluded = plan.note, not plan.steps
        if plan.steps and (plan.restart or self.broken):
            await self.close()
        steps, self.invalid = valid_steps(plan.steps, setups)
        self.seen = len(self.results)
        as_planned = await self._take(steps) if steps else True
        found = self.log.search(self.checkpoint.id, plan.search, self.results)
        if plan.untestable:
            self.log.untestable[self.checkpoint.id] = clip(plan.note, 500)
            return False
        latest = self.results[self.seen :]
        # Where a failure was predicted, an unmet expectation is no surprise, and the judges can take it from there.
        as_planned |= self.expects_failure and not self.broken and not any(map(_is_a_surprise, latest))
        finished = as_planned and not self.invalid and not (plan.more if steps else found)
        return not finished and not self._is_stuck()

    async def close(self) -> None:
        """Put the trial on record. A note that came with more steps was written before they ran, and is left out."""
        results, self.results, self.broken = self.results, [], False
        if results:
            await self.log.add(self.checkpoint.id, "model", results, self.note if self._concluded else "")

    async def _take(self, steps: Sequence[Step]) -> bool:
        async with visit(self.context, patient=self.log.patient) as page:
            await page.run([result.step for result in self.results], "none", past_failures=True, then=steps)
            retraced = _retraced(self.results, page)
            self.seen = len(page.results)
            as_planned = False if page.broken and page.results else await page.run(steps, "last", stops=_ends_a_plan)
        if retraced is None:  # The page went another way this time, and both ways are evidence.
            await self.close()
        self.results = [*(retraced or page.results[: self.seen]), *page.results[self.seen :]]
        self.snapshot, self.broken = page.snapshot, page.broken is not None
        return as_planned

    def _is_stuck(self) -> bool:
        """Whether the model's turn was nothing but the very step that had just failed, failing again."""
        latest, earlier = self.results[self.seen :], self.results[: self.seen]
        return len(latest) == 1 and latest[0].status != "ok" and earlier[-1:] == latest


def _ends_a_plan(result: StepResult) -> bool:
    """Later steps do not depend on an expectation, but they do on an action that had no effect."""
    return result.step.do != "expect" and (result.status != "ok" or result.is_covered)


def _is_a_surprise(result: StepResult) -> bool:
    return result.status not in ("ok", "unmet") or result.is_covered


def _retraced(earlier: Sequence[StepResult], page: Visit) -> list[StepResult] | None:
    """What the steps did on this page, with the screenshots from the last. None if any ended otherwise."""
    if [result.status for result in earlier] != [result.status for result in page.results]:
        return None
    return [
        again.model_copy(update={"screenshot": again.screenshot or first.screenshot})
        if again.changes == first.changes
        else again
        for first, again in zip(earlier, page.results, strict=True)
    ]

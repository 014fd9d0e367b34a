"""An episode: a model testing one checkpoint over several turns.

Its page is parked during a model call. If it has been closed since, the steps so far are replayed on a fresh one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.plans import CheckpointPlan, valid_steps
from appjudge.agents.dynamic.recorder import Recorder
from appjudge.agents.evidence import StepResult
from appjudge.agents.turns import end_turn, looks_back, rejoined, replay
from appjudge.agents.visit import Visit, resumed, visit
from appjudge.base import clip
from appjudge.browser.clocks import TimeLimit
from appjudge.browser.observations import Snapshot
from appjudge.tasks.step import Step
from appjudge.tasks.task import Checkpoint


@dataclass
class Episode:
    context: AppContext
    recorder: Recorder
    checkpoint: Checkpoint
    turns_left: int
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
    _parked: Visit | None = None

    async def follow(self, plan: CheckpointPlan, setups: Mapping[str, Sequence[str]]) -> bool:
        """Run a plan, and return whether the model should see the results and get another turn."""
        self.turns_left -= 1
        self.note, self._concluded = plan.note, not plan.steps
        if plan.steps and (plan.restart or self.broken):
            await self.close()
        steps, self.invalid = valid_steps(plan.steps, setups)
        self.seen = len(self.results)
        goes_on = await self._take(steps, plan) if steps else False
        found = self.recorder.search(self.checkpoint.id, plan.search, self.results)
        if plan.untestable:
            self.recorder.untestable[self.checkpoint.id] = clip(plan.note, 500)
        return goes_on if steps else self._may_go_on(plan) and bool(self.invalid or found)

    async def close(self) -> None:
        """Record the trajectory. A note that came with further steps was written before they ran, so it is dropped."""
        await self.discard_page()
        await self._record()

    async def discard_page(self) -> None:
        parked, self._parked = self._parked, None
        if parked and parked.page:
            await self.context.browser.discard(parked.page)

    async def _record(self) -> None:
        results, self.results, self.broken = self.results, [], False
        if results:
            await self.recorder.add(self.checkpoint.id, "model", results, self.note if self._concluded else "")

    async def _take(self, steps: Sequence[Step], plan: CheckpointPlan) -> bool:
        """A turn that the machine was too slow for is taken again with longer limits, since no model could mend it."""
        earlier = self.results
        if looks_back(steps):
            earlier = rejoined(earlier)
            await self.discard_page()
        turn = await self._on_parked_page(earlier, steps, plan) or await self._on_fresh_page(earlier, steps, plan)
        if turn.was_cut_short and self.context.time_limit.left > 0:
            self.recorder.patient = True
            turn = await self._on_fresh_page(earlier, steps, plan)
        if turn.diverged:  # Both trajectories are kept as evidence.
            await self._record()
        self.results, self.seen = turn.results, turn.seen
        self.snapshot, self.broken = turn.page.snapshot, turn.page.broken is not None
        return turn.goes_on

    async def _on_parked_page(
        self, earlier: Sequence[StepResult], steps: Sequence[Step], plan: CheckpointPlan
    ) -> "_Turn | None":
        if self._parked is None:
            return None
        async with resumed(self.context, self._parked) as page:
            self._parked = None
            return await self._play(_Turn(page, list(earlier)), steps, plan) if page else None

    async def _on_fresh_page(
        self, earlier: Sequence[StepResult], steps: Sequence[Step], plan: CheckpointPlan
    ) -> "_Turn":
        # Whether a page is kept depends on other apps, so its replay takes nothing from this app's time limit.
        limit = self.context.time_limit
        context = (
            replace(self.context, time_limit=TimeLimit(limit.seconds)) if earlier and limit.left > 0 else self.context
        )
        async with visit(context, patient=self.recorder.patient, controls=False) as page:
            loaded = page.broken is None
            await replay(page, earlier, then=steps)
            if page.page:
                page.page.charge_to(limit)
            replayed = _replayed(earlier, page.results)
            turn = _Turn(page, list(page.results if replayed is None else replayed), loaded, replayed is None)
            return await self._play(turn, steps, plan)

    async def _play(self, turn: "_Turn", steps: Sequence[Step], plan: CheckpointPlan) -> "_Turn":
        page, turn.seen = turn.page, len(turn.results)
        as_planned = False if page.broken and page.results else await page.run(steps, "last", stops=_ends_a_plan)
        end_turn(page)
        turn.results += (latest := page.results[turn.seen :])
        # If code review predicted a failure, an unmet expectation is not surprising, and is left to the judges.
        as_planned |= self.expects_failure and not page.broken and not any(map(_is_unexpected, latest))
        # The model's whole turn was to repeat the step that had just failed, with the same result.
        is_stuck = len(latest) == 1 and latest[0].status != "ok" and turn.results[-2:-1] == latest
        is_finished = as_planned and not (self.invalid or plan.more)
        turn.goes_on = turn.loaded and self._may_go_on(plan) and not (is_finished or is_stuck)
        # A page that began to watch for a step which was never taken is not as its replay would be.
        if turn.goes_on and page.page and not page.broken and not any(step.never for step in steps[len(latest) :]):
            page.page.is_wanted_again, self._parked = True, page
        return turn

    def _may_go_on(self, plan: CheckpointPlan) -> bool:
        return self.turns_left > 0 and not plan.untestable


@dataclass
class _Turn:
    page: Visit
    results: list[StepResult]
    """The whole trajectory, of which the first `seen` steps belong to earlier turns."""
    loaded: bool = True
    diverged: bool = False
    """Whether the earlier steps went differently when they were replayed."""
    seen: int = 0
    goes_on: bool = False

    @property
    def was_cut_short(self) -> bool:
        return not self.loaded or (self.page.broken is not None and self.page.broken.status == "fault")


def _ends_a_plan(result: StepResult) -> bool:
    """Whether to stop a plan here. Later steps depend on an action succeeding, but not on an expectation being met."""
    return result.step.do != "expect" and (result.status != "ok" or result.is_covered)


def _is_unexpected(result: StepResult) -> bool:
    return result.status not in ("ok", "unmet") or result.is_covered


def _replayed(earlier: Sequence[StepResult], again: Sequence[StepResult]) -> list[StepResult] | None:
    """The record after a replay, which is the first one wherever the two agree. None if any status differs."""
    if [result.status for result in earlier] != [result.status for result in again]:
        return None
    return [first if first.changes == second.changes else second for first, second in zip(earlier, again, strict=True)]

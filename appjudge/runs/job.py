"""One sitting of `judge`: draft what is lacking, then judge every app that has no settled record."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from appjudge.agents.drafting import draft_checkpoints
from appjudge.base import AppjudgeError, clean, clip, listing
from appjudge.judges.executor import Assignment, Executor, WorkerLost
from appjudge.judges.record import Entry, Manifest, Record
from appjudge.judges.settings import Settings
from appjudge.models.model import Model, ModelFault
from appjudge.models.queue import Queue
from appjudge.models.spec import ModelSpec, public_url
from appjudge.models.usage import BudgetSpent, Meter
from appjudge.runs.drafts import Drafts
from appjudge.runs.folder import Run
from appjudge.runs.plan import identical, plan_run, undrafted
from appjudge.runs.store import Store
from appjudge.tasks.readers.app_files import Submissions
from appjudge.tasks.task import Task

log = logging.getLogger("appjudge")

MAX_WORKERS_LOST = 3


@dataclass
class Job:
    given: Sequence[Task]
    submissions: Submissions
    settings: Settings
    store: Store
    examiner: Executor
    models: Mapping[ModelSpec, Model]
    queue: Queue

    def __post_init__(self) -> None:
        self._drafts = Drafts(self.store.layout.drafts)
        self._tasks = {task.id: self._drafts.applied_to(task) for task in self.given}
        self._agent = self.models[self.settings.agent_model] if self.settings.agent_model else None

    async def run(self) -> bool:
        """Returns False if the cost cap stopped it."""
        manifest, tasks = self._plan()
        for warning in (*manifest.warnings, *self._changes()):
            log.warning(warning)
        for entry in manifest.entries:
            if entry.app:
                self.store.write_app(entry, self.submissions.apps[entry.id])
        with self.store.planned(manifest, tasks):
            try:
                return await self._draft_all() and await self._judge_all()
            finally:
                if any(model.warnings for model in self.models.values()):
                    self.store.write_plan(*self._plan())

    def _plan(self) -> tuple[Manifest, list[Task]]:
        tasks = list(self._tasks.values())
        manifest = plan_run(tasks, self.submissions, self.settings)
        learnt = [warning for model in self.models.values() for warning in model.warnings.values()]
        return manifest.model_copy(update={"warnings": (*manifest.warnings, *learnt)}), tasks

    def _changes(self) -> list[str]:
        """What differs from the last sitting in a way that the user may not intend."""
        if not (earlier := self.store.earlier):
            return []
        gone = [entry.system for entry in earlier.entries if entry.system not in self.submissions.systems]
        changes = [f"No longer among the apps, and so left out of the run: {listing(gone)}."] if gone else []
        return changes + [
            f"{new} was at {old.base_url}, and its records are kept. If this is another model, use another --out."
            for old, new in zip(earlier.settings.models, self.settings.models, strict=False)
            if old.identity == new.identity and old.base_url and old.base_url != public_url(new.server or "")
        ]

    async def _draft_all(self) -> bool:
        attempted = {id.task for id in self.submissions.apps}
        tasks = [task for task in self._tasks.values() if task.id in attempted and undrafted(task, self.settings)]
        if not tasks:
            return True
        queue = await self._staffed()
        try:
            return await queue.work_through("drafting", tasks, self._draft)
        finally:
            self.store.write_plan(*self._plan())

    async def _draft(self, task: Task) -> Meter:
        assert self._agent
        meter = Meter(self.queue.account, cached=self.store.cache.read(task.prompt))
        try:
            drafted = await draft_checkpoints(task, self._agent, meter)
        except ModelFault as fault:
            log.warning(f"Task {task.id!r} got no checkpoints: {fault}")
        else:
            self.store.cache.add(meter.calls, task.prompt)
            self._drafts.add(task, drafted, str(self._agent.spec))
            self._tasks[task.id] = task.model_copy(update={"checkpoints": (*task.checkpoints, *drafted)})
        return meter

    async def _judge_all(self) -> bool:
        run = Run(self.store.path)
        costs = {each.key: each.usage.cost for each in run.each_record() if each.app and each.settled}
        left = []
        for group in identical(run.manifest.entries, self.submissions):
            unsettled = [entry for entry in group if entry.key not in costs]
            if settled := next((entry for entry in group if entry.key in costs), None):
                for entry in unsettled:
                    self.store.copy_record(settled, entry)
                    costs[entry.key] = 0
            else:
                left.append(unsettled)
        queue = await self._staffed() if left else self.queue
        return await queue.work_through("judging", left, self._judge, list(costs.values()), len)

    async def _staffed(self) -> Queue:
        return replace(self.queue, concurrency=await self.examiner.start())

    async def _judge(self, group: Sequence[Entry]) -> Meter:
        entry, *twins = group
        task, settings = self._tasks[entry.task], self.settings
        assignment = Assignment(task, self.submissions.apps[entry.id], entry.repeat)
        for workers_left in reversed(range(MAX_WORKERS_LOST)):
            meter = self.store.meter(entry, self.queue.account)
            try:
                examined = await self.examiner.examine(assignment, self.models, meter)
            except (AppjudgeError, BudgetSpent):
                raise
            except WorkerLost as loss:
                if workers_left:
                    log.warning(f"{entry}: its worker died, so it is judged again.")
                    continue
                self._give_up(entry, meter, f"{MAX_WORKERS_LOST} workers died while judging it ({loss})")
            except Exception as error:
                # One app that trips up our code must not end a run of thousands, nor count against its system.
                log.debug("while judging %s", entry, exc_info=True)
                self._give_up(entry, meter, f"appjudge itself failed ({clip(clean(repr(error)), 300)})")
            else:
                record = Record.judged(
                    entry,
                    examined.evidence,
                    examined.rulings,
                    examined.result,
                    settings=settings,
                    undrafted=undrafted(task, settings),
                    usage=meter.by_role,
                    reused=meter.reused,
                    browser=examined.browser,
                )
                self.store.write_libraries(examined.libraries)
                self.store.write_record(record, examined.evidence, examined.screenshots)
            break
        for twin in twins:
            self.store.copy_record(entry, twin)
        return meter

    def _give_up(self, entry: Entry, meter: Meter, why: str) -> None:
        log.warning(f"{entry}: {why}")
        record = Record.unjudged(entry, self._tasks[entry.task], self.settings, why)
        update = {"faults": (why,), "usage_by_role": meter.by_role, "judged_at": datetime.now(UTC)}
        self.store.write_record(record.model_copy(update=update))

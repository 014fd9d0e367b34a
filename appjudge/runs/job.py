"""One sitting of `judge`: draft what is lacking, then judge every app that has no settled record."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from appjudge.agents.drafting import draft_checkpoints
from appjudge.agents.workbench import Workbench
from appjudge.base import AppjudgeError, clean, clip, listing
from appjudge.browser.cdn.library import Cdn
from appjudge.browser.chromium import Chromium
from appjudge.browser.clocks import TimeLimit
from appjudge.browser.projects.builder import Builder
from appjudge.judges.graph import Context, judge_app
from appjudge.judges.panel import Panel
from appjudge.models.model import Model, ModelFault
from appjudge.models.spec import ModelSpec, public_url
from appjudge.models.usage import BudgetSpent, Meter
from appjudge.runs.drafts import Drafts
from appjudge.runs.folder import Run
from appjudge.runs.plan import plan_run, undrafted
from appjudge.runs.queue import Queue
from appjudge.runs.record import Entry, Manifest, Record
from appjudge.runs.settings import Settings
from appjudge.runs.store import Store
from appjudge.tasks.app import App, AppId
from appjudge.tasks.app_files import Submissions
from appjudge.tasks.task import Task

log = logging.getLogger("appjudge")


@dataclass
class Job:
    given: Sequence[Task]
    submissions: Submissions
    settings: Settings
    store: Store
    browser: Chromium
    cdn: Cdn
    builder: Builder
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
                self.store.write_app(entry, self._app(entry))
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

    def _app(self, entry: Entry) -> App:
        return self.submissions.apps[AppId(system=entry.system, task=entry.task, sample=entry.sample)]

    async def _draft_all(self) -> bool:
        attempted = {id.task for id in self.submissions.apps}
        tasks = [task for task in self._tasks.values() if task.id in attempted and undrafted(task, self.settings)]
        if not tasks:
            return True
        await self.browser.start()  # A missing browser should show before anything is paid for.
        try:
            return await self.queue.work_through("drafting", tasks, self._draft)
        finally:
            self.store.write_plan(*self._plan())

    async def _draft(self, task: Task) -> Meter:
        assert self._agent
        meter = Meter(self.queue.account)
        try:
            drafted = await draft_checkpoints(task, self._agent, meter)
        except ModelFault as fault:
            log.warning(f"Task {task.id!r} got no checkpoints: {fault}")
        else:
            self._drafts.add(task, drafted, str(self._agent.spec))
            self._tasks[task.id] = task.model_copy(update={"checkpoints": (*task.checkpoints, *drafted)})
        return meter

    async def _judge_all(self) -> bool:
        run = Run(self.store.path)
        entries = zip(run.manifest.entries, run.all_records, strict=True)
        costs = [record.usage.cost for record in run.all_records if record.app and record.settled]
        left = [entry for entry, record in entries if not record.settled]
        return await self.queue.work_through("judging", left, self._judge, costs)

    async def _judge(self, entry: Entry) -> Meter:
        task, settings, meter = self._tasks[entry.task], self.settings, self.store.meter(entry, self.queue.account)
        conditions, limit = settings.conditions_of(entry.repeat), TimeLimit(settings.time_limit)
        bench = Workbench(
            task, self._app(entry), self.browser, conditions, self._agent, meter, self.cdn, limit, self.builder
        )
        panel = Panel(
            [self.models[spec] for spec in settings.models], meter, settings.scoring, settings.grades_appearance
        )
        context = Context(bench, panel, settings.threshold, undrafted(task, settings))
        try:
            evidence, rulings, result = await judge_app(context)
        except (AppjudgeError, BudgetSpent):
            raise
        except Exception as error:
            # One app that trips up our code must not end a run of thousands, nor count against its system.
            log.debug("while judging %s", entry, exc_info=True)
            why = f"appjudge itself failed ({clip(clean(repr(error)), 300)})"
            log.warning(f"{entry}: {why}")
            update = {"faults": (why,), "usage_by_role": meter.by_role, "judged_at": datetime.now(UTC)}
            self.store.write_record(Record.unjudged(entry, task, settings, why).model_copy(update=update))
            return meter
        record = Record.judged(
            entry,
            evidence,
            rulings,
            result,
            settings=settings,
            undrafted=context.undrafted,
            usage=meter.by_role,
            browser=self.browser.version,
        )
        self.store.write_libraries(bench.hosting.shelf)
        self.store.write_record(record, evidence, bench.screenshots)
        return meter

"""Judging a folder of apps, or one app, into a run folder."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from appjudge.agents.drafting import draft_checkpoints
from appjudge.agents.workbench import Workbench
from appjudge.base import AppjudgeError, InputError, clean, clip, listing
from appjudge.browser.chromium import Chromium
from appjudge.browser.observations import Conditions
from appjudge.judges.graph import Context, judge_app
from appjudge.judges.panel import Panel
from appjudge.judges.scoring import DEFAULT_THRESHOLD
from appjudge.models.model import Model, ModelFault
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import BudgetSpent, Meter
from appjudge.runs.drafts import Drafts
from appjudge.runs.folder import Run, read_manifest
from appjudge.runs.plan import plan_run, undrafted
from appjudge.runs.queue import OnProgress, Progress, work_through
from appjudge.runs.record import Entry, Record
from appjudge.runs.resources import apps_at_once, open_models
from appjudge.runs.settings import Models, Settings
from appjudge.runs.store import Store, open_store
from appjudge.tasks.app import App, AppId
from appjudge.tasks.app_files import Submissions, read_app, read_apps
from appjudge.tasks.task import Task
from appjudge.tasks.task_files import read_tasks

log = logging.getLogger("appjudge")

StrPath = str | os.PathLike[str]


async def judge_async(
    tasks: StrPath | Sequence[Task],
    apps: StrPath,
    *,
    out: StrPath,
    models: Models = (),
    agent_model: str | ModelSpec | None = None,
    base_url: str | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    conditions: Conditions | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    on_progress: OnProgress | None = None,
) -> Run:
    """Judge every system's apps in the folder `apps`, and return the run.

    With the same `out` it resumes, and redoes only what changed or was left unscored by a fault.
    If `max_cost` stops it, the apps that it did not reach are in `Run.pending`.
    """
    settings = Settings.resolve(
        models, agent_model, base_url, threshold=threshold, conditions=conditions or Conditions()
    )
    tasks = read_tasks(tasks) if isinstance(tasks, str | os.PathLike) else list(tasks)
    if repeated := [id for id, count in Counter(task.id for task in tasks).items() if count > 1]:
        raise InputError(f"Several tasks have the id {listing(repeated)}. Give each task its own.")
    _refuse_nesting(out, apps)
    submissions = read_apps(apps, dict.fromkeys(task.id for task in tasks))
    return await _judge(tasks, submissions, Path(out), settings, concurrency, max_cost, on_progress)


async def check_async(
    app: StrPath | App,
    task: str | Task,
    *,
    out: StrPath,
    models: Models = (),
    agent_model: str | ModelSpec | None = None,
    base_url: str | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    conditions: Conditions | None = None,
    max_cost: float | None = None,
    on_progress: OnProgress | None = None,
) -> Run:
    """Judge one app against a prompt or a task, as a run with one record."""
    settings = Settings.resolve(
        models, agent_model, base_url, threshold=threshold, conditions=conditions or Conditions()
    )
    if isinstance(task, str):
        if not task.strip():
            raise InputError("The prompt is empty. Say what the app was meant to do.")
        task = Task(id="task", prompt=clean(task))
    if not isinstance(app, App):
        _refuse_nesting(out, app)
        app = read_app(app)
    submissions = Submissions(("app",), {AppId(system="app", task=task.id): app}, ())
    return await _judge([task], submissions, Path(out), settings, 1, max_cost, on_progress)


def _refuse_nesting(out: StrPath, apps: StrPath) -> None:
    if Path(out).resolve().is_relative_to(Path(apps).resolve()):
        raise InputError(f"{out}: a run folder inside {apps} would be taken for an app. Put --out elsewhere.")


async def _judge(
    tasks: Sequence[Task],
    submissions: Submissions,
    out: Path,
    settings: Settings,
    concurrency: int | None,
    max_cost: float | None,
    on_progress: OnProgress | None,
) -> Run:
    at_once = apps_at_once(concurrency, with_models=bool(settings.models))
    specs = [*settings.models, settings.agent_model] if settings.agent_model else []
    report = on_progress or (lambda _: None)
    async with open_models(specs, max_cost) as models, Chromium() as browser:
        with open_store(out) as store:
            job = _Job(tasks, submissions, settings, store, Drafts(store.layout.drafts), browser, models)
            account = store.account(max_cost if specs else None)
            job.begin()
            to_draft = job.to_draft()
            if to_draft:
                await browser.start()  # A missing browser should show before anything is paid for.
                try:
                    within_budget = await work_through(
                        to_draft,
                        job.draft,
                        account,
                        at_once,
                        lambda done: report(Progress("drafting", done, len(to_draft))),
                    )
                finally:
                    job.write_plan()
                if not within_budget:
                    return Run(out)

            run = Run(out)
            to_judge = [
                entry for entry, record in zip(run.manifest.entries, run.records, strict=True) if not record.settled
            ]
            everything = len(submissions.apps)
            before = everything - len(to_judge)
            await work_through(
                to_judge,
                job.judge,
                account,
                at_once,
                lambda done: report(Progress("judging", before + done, everything)),
                earlier_costs=[record.usage.cost for record in run.records if record.settled],
            )
            return Run(out)


@dataclass
class _Job:
    given: Sequence[Task]
    submissions: Submissions
    settings: Settings
    store: Store
    drafts: Drafts
    browser: Chromium
    models: dict[ModelSpec, Model]

    def __post_init__(self) -> None:
        self._tasks = {task.id: self.drafts.applied_to(task) for task in self.given}
        self._agent = self.models[self.settings.agent_model] if self.settings.agent_model else None

    def begin(self) -> None:
        earlier = read_manifest(self.store.path).entries if self.store.layout.manifest.exists() else ()
        if gone := [entry.system for entry in earlier if entry.system not in self.submissions.systems]:
            log.warning(f"No longer among the apps, and so left out of the run: {listing(gone)}.")
        for warning in self.write_plan():
            log.warning(warning)

    def write_plan(self) -> Sequence[str]:
        tasks = list(self._tasks.values())
        manifest = plan_run(tasks, self.submissions, self.settings)
        for entry in manifest.entries:
            if entry.app:
                self.store.write_app(entry, self._app(entry))
        self.store.write_plan(manifest, tasks)
        return manifest.warnings

    def _app(self, entry: Entry) -> App:
        return self.submissions.apps[AppId(system=entry.system, task=entry.task, sample=entry.sample)]

    def to_draft(self) -> list[Task]:
        attempted = {id.task for id in self.submissions.apps}
        return [task for task in self._tasks.values() if task.id in attempted and undrafted(task, self.settings)]

    async def draft(self, task: Task, meter: Meter) -> None:
        assert self._agent
        try:
            self.drafts.add(task, await draft_checkpoints(task, self._agent, meter), str(self._agent.spec))
        except ModelFault as fault:
            log.warning(f"Task {task.id!r} got no checkpoints: {fault}")
        self._tasks[task.id] = self.drafts.applied_to(task)

    async def judge(self, entry: Entry, meter: Meter) -> None:
        task, settings = self._tasks[entry.task], self.settings
        bench = Workbench(task, self._app(entry), self.browser, settings.conditions, self._agent, meter)
        panel = Panel([self.models[spec] for spec in settings.models], meter)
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
            self.store.write_record(Record.unjudged(entry, task, settings.threshold, why).model_copy(update=update))
            return
        record = Record.judged(
            entry,
            evidence,
            rulings,
            result,
            threshold=settings.threshold,
            undrafted=context.undrafted,
            usage=meter.by_role,
            browser=self.browser.version,
        )
        self.store.write_record(record, evidence, bench.screenshots)

"""Judging a folder of apps, or one app, into a run folder."""

import logging
import os
from collections import Counter
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Unpack

from appjudge.base import InputError, StrPath, argument, listing
from appjudge.blocking import blocking
from appjudge.judges.ablations import task_without
from appjudge.judges.inputs import as_app, as_task
from appjudge.judges.judge import SYSTEM, Judge
from appjudge.judges.options import ExecutionOptions, JudgeOptions, RunOptions, takes_options
from appjudge.judges.record import Entry, Judgment
from appjudge.judges.settings import Settings
from appjudge.models.queue import Queue
from appjudge.models.spec import public_url
from appjudge.models.usage import Meter
from appjudge.runs.drafts import Drafts
from appjudge.runs.folder import Layout, Run
from appjudge.runs.manifest import Manifest
from appjudge.runs.plan import identity_in, narrowed, plan_run
from appjudge.runs.runner import Runner
from appjudge.runs.store import StoredBuilds, open_store
from appjudge.tasks.app import App, AppId
from appjudge.tasks.readers.app_files import Apps, Submissions, read_apps
from appjudge.tasks.readers.rows import records_of
from appjudge.tasks.readers.task_files import Tasks, read_tasks
from appjudge.tasks.running import is_address
from appjudge.tasks.selection import Selection, selection_of
from appjudge.tasks.task import Task

log = logging.getLogger("appjudge")


@takes_options
async def judge_async(tasks: Tasks, apps: Apps, *, out: StrPath, **options: Unpack[RunOptions]) -> Run:
    """Judge every system's apps in the folder `apps`, and return the run.

    `tasks` and `apps` may also be rows in memory, such as Hugging Face datasets.
    With the same `out` it resumes, and redoes only what changed or was left unscored by a fault.
    If `max_cost` stops it, `Run.stopped` is true, and the apps that it did not reach are in `Run.pending`.
    """
    settings, tasks = Settings.from_options(options), as_tasks(tasks)
    refuse_nesting(out, apps)
    submissions = read_apps(apps, dict.fromkeys(task.id for task in tasks))
    selection = selection_of(tasks, submissions, options["only_tasks"], options["only_systems"], options["limit"])
    return await judge_submissions(tasks, submissions, Path(out), settings, options, selection)


@takes_options
async def check_async(app: StrPath | App, task: str | Task, *, out: StrPath, **options: Unpack[JudgeOptions]) -> Run:
    """Judge one app against a prompt or a task, as a run with one record.

    `app` is an `App`, a path, or the URL of a running app. `App.at` says what that means, and has its options.
    """
    settings, task = Settings.from_options(options), as_task(task)
    if isinstance(app, str) and is_address(app):
        app = App.at(app)
    if not isinstance(app, App):
        refuse_nesting(out, app)
    app = as_app(app if isinstance(app, App) else Path(app))
    if app.running:
        state = "reset before each fresh page" if app.running.reset else "not reset between checkpoints"
        remedy = (
            "" if app.running.reset else f" Use a test server, and give {argument('reset')} a command that resets it."
        )
        log.warning(f"The agent will really submit forms at {app.url}, and the server's state is {state}.{remedy}")
    if Layout(Path(out)).manifest.exists() and {entry.system for entry in Run(out).manifest.entries} != {SYSTEM}:
        raise InputError(
            f"{out}: this folder holds a run of `judge`, which would be replaced. Give another {argument('out')}."
        )
    submissions = Submissions((SYSTEM,), {AppId(system=SYSTEM, task=task.id): app}, ())
    return await judge_submissions([task], submissions, Path(out), settings, options)


judge = blocking(judge_async)
check = blocking(check_async)


def as_tasks(tasks: Tasks) -> list[Task]:
    if isinstance(tasks, str | os.PathLike):
        return read_tasks(tasks)
    given = list(records_of(tasks, "tasks"))
    if not all(isinstance(each, Task) for each in given):
        return read_tasks(each.as_row() if isinstance(each, Task) else each for each in given)
    if repeated := [id for id, count in Counter(task.id for task in given).items() if count > 1]:
        raise InputError(f"Several tasks have the id {listing(repeated)}. Give each task its own.")
    return given


def refuse_nesting(out: StrPath, apps: Apps) -> None:
    if isinstance(apps, str | os.PathLike) and Path(out).resolve().is_relative_to(Path(apps).resolve()):
        raise InputError(
            f"{out}: a run folder inside {apps} would be taken for an app. Put {argument('out')} elsewhere."
        )


async def judge_submissions(
    tasks: Sequence[Task],
    submissions: Submissions,
    out: Path,
    settings: Settings,
    options: ExecutionOptions,
    selection: Selection | None = None,
) -> Run:
    """Draft the checkpoints that tasks lack, and then judge every selected app that has no settled record."""
    selection = selection or selection_of(tasks, submissions)
    async with Judge.from_settings(settings, options, StoredBuilds(Layout(out))) as judge:
        with open_store(out, judge.cache) as store:
            account = store.account(options["max_cost"] if settings.models else None)
            runner = Runner(store, account, options["on_progress"])
            finished = await _Judging(judge, runner, tasks, submissions, selection).run()
    return Run(out, stopped=not finished)


class _Judging:
    def __init__(
        self, judge: Judge, runner: Runner, tasks: Sequence[Task], submissions: Submissions, selection: Selection
    ) -> None:
        self._judge, self._runner, self._submissions, self._selection = judge, runner, submissions, selection
        self._drafts = Drafts(runner.store.layout.drafts)
        self._tasks = {task.id: self._drafts.applied_to(task_without(task, judge.settings.without)) for task in tasks}

    async def run(self) -> bool:
        judge, runner, submissions = self._judge, self._runner, self._submissions
        manifest, tasks = self._plan()
        for warning in (*manifest.warnings, *_changes(runner.store.earlier, manifest, submissions)):
            log.warning(warning)
        with runner.planned(manifest, tasks, lambda entry: submissions.apps[entry.id]):
            try:
                selected = {entry.task for entry in manifest.entries if entry.app and entry in self._selection}
                return await self._draft_all(selected) and await runner.run(
                    self._work, judge.start, identity=identity_in(submissions), skip=self._is_left_unsettled
                )
            finally:
                if any(model.warnings for model in judge.models.values()):
                    runner.replan(*self._plan())

    def _plan(self) -> tuple[Manifest, list[Task]]:
        tasks = list(self._tasks.values())
        learnt = [warning for model in self._judge.models.values() for warning in model.warnings.values()]
        plan, store = plan_run(tasks, self._submissions, self._judge.settings, learnt), self._runner.store
        return narrowed(plan, self._selection, store.layout, store.earlier), tasks

    def _is_left_unsettled(self, entry: Entry) -> bool:
        """An app that is not selected is never judged, but a settled record of it serves an identical one that is."""
        if entry in self._selection:
            return False
        record = self._runner.store.layout.read_record(entry)
        return not (record and record.settled)

    async def _draft_all(self, attempted: Container[str]) -> bool:
        bare = [task for task in self._tasks.values() if task.id in attempted and self._judge.settings.undrafted(task)]
        if not bare:
            return True
        queue = Queue(self._runner.account, await self._judge.start(), self._runner.on_progress)
        try:
            return await queue.work_through("drafting", bare, self._draft)
        finally:
            self._runner.replan(*self._plan())

    async def _draft(self, task: Task) -> Meter:
        cache = self._runner.store.cache
        meter = Meter(self._runner.account, cached=cache.read(task.prompt))
        if drafted := await self._judge.draft(task, meter):
            cache.add(meter.calls, task.prompt)
            self._drafts.add(task, drafted, str(self._judge.settings.agent_model))
            self._tasks[task.id] = task.model_copy(update={"checkpoints": (*task.checkpoints, *drafted)})
        return meter

    async def _work(self, entry: Entry, meter: Meter) -> Judgment:
        return await self._judge.judge_entry(entry, self._tasks[entry.task], self._submissions.apps[entry.id], meter)


def _changes(earlier: Manifest | None, manifest: Manifest, submissions: Submissions) -> list[str]:
    """What differs from the last invocation in a way that the user may not intend."""
    if earlier is None:
        return []
    gone = [entry.system for entry in earlier.entries if entry.system not in submissions.systems]
    changes = (
        [f"These systems are no longer among the apps, so the run leaves them out: {listing(gone)}."] if gone else []
    )
    shown = {entry.id for entry in earlier.entries}
    if stale := [str(id) for id in manifest.subset.left_out if id in shown] if manifest.subset else []:
        changes.append(
            "These apps are not selected, and have not been judged with their present source, task and settings, so "
            f"the run now leaves them out: {listing(stale)}."
        )
    return changes + [
        f"{new} was at {old.base_url}, and its records are kept. If it is another model, change {argument('out')}."
        for old, new in zip(earlier.settings.models, manifest.settings.models, strict=False)
        if old.identity == new.identity and old.base_url and old.base_url != public_url(new.server or "")
    ]

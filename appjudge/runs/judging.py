"""Judging a folder of apps, or one app, into a run folder."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from appjudge.base import InputError, clean, listing
from appjudge.browser.cdn.modes import CdnMode, open_cdn
from appjudge.browser.chromium import Chromium
from appjudge.browser.clocks import DEFAULT_TIME_LIMIT
from appjudge.browser.observations import Conditions
from appjudge.judges.scoring import DEFAULT_THRESHOLD
from appjudge.models.spec import ModelSpec
from appjudge.runs.builds import StoringBuilder
from appjudge.runs.folder import Layout, Run
from appjudge.runs.job import Job
from appjudge.runs.queue import OnProgress, Queue
from appjudge.runs.resources import apps_at_once, open_models
from appjudge.runs.settings import CalibrationFile, Models, Settings
from appjudge.runs.store import open_store
from appjudge.tasks.app import App, AppId
from appjudge.tasks.app_files import Submissions, read_app, read_apps
from appjudge.tasks.task import Task
from appjudge.tasks.task_files import read_tasks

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
    calibration: CalibrationFile = None,
    conditions: Conditions | None = None,
    cdn: CdnMode = "npm",
    cdn_hosts: Sequence[str] = (),
    time_limit: float = DEFAULT_TIME_LIMIT,
    allow_unconfined: bool = False,
    repeats: int = 1,
    concurrency: int | None = None,
    max_cost: float | None = None,
    on_progress: OnProgress | None = None,
) -> Run:
    """Judge every system's apps in the folder `apps`, and return the run.

    With the same `out` it resumes, and redoes only what changed or was left unscored by a fault.
    If `max_cost` stops it, `Run.stopped` is true, and the apps that it did not reach are in `Run.pending`.
    Where there is no sandbox, `allow_unconfined` runs projects' code with your own rights.
    """
    settings = Settings.resolve(
        models,
        agent_model,
        base_url,
        threshold=threshold,
        conditions=conditions or Conditions(),
        cdn=cdn,
        cdn_hosts=cdn_hosts,
        time_limit=time_limit,
        repeats=repeats,
    ).calibrated(calibration)
    tasks = as_tasks(tasks)
    refuse_nesting(out, apps)
    submissions = read_apps(apps, dict.fromkeys(task.id for task in tasks))
    return await judge_submissions(
        tasks, submissions, Path(out), settings, concurrency, max_cost, on_progress, allow_unconfined
    )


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
    cdn: CdnMode = "npm",
    cdn_hosts: Sequence[str] = (),
    time_limit: float = DEFAULT_TIME_LIMIT,
    allow_unconfined: bool = False,
    max_cost: float | None = None,
    on_progress: OnProgress | None = None,
) -> Run:
    """Judge one app against a prompt or a task, as a run with one record."""
    settings = Settings.resolve(
        models,
        agent_model,
        base_url,
        threshold=threshold,
        conditions=conditions or Conditions(),
        cdn=cdn,
        cdn_hosts=cdn_hosts,
        time_limit=time_limit,
    )
    if isinstance(task, str):
        if not task.strip():
            raise InputError("The prompt is empty. Say what the app was meant to do.")
        task = Task(id="task", prompt=clean(task))
    if not isinstance(app, App):
        refuse_nesting(out, app)
        app = read_app(app)
    if Layout(Path(out)).manifest.exists() and {entry.system for entry in Run(out).manifest.entries} != {"app"}:
        raise InputError(f"{out}: this folder holds a run of `judge`, which would be replaced. Give another --out.")
    submissions = Submissions(("app",), {AppId(system="app", task=task.id): app}, ())
    return await judge_submissions([task], submissions, Path(out), settings, 1, max_cost, on_progress, allow_unconfined)


def as_tasks(tasks: StrPath | Sequence[Task]) -> list[Task]:
    tasks = read_tasks(tasks) if isinstance(tasks, str | os.PathLike) else list(tasks)
    if repeated := [id for id, count in Counter(task.id for task in tasks).items() if count > 1]:
        raise InputError(f"Several tasks have the id {listing(repeated)}. Give each task its own.")
    return tasks


def refuse_nesting(out: StrPath, apps: StrPath) -> None:
    if Path(out).resolve().is_relative_to(Path(apps).resolve()):
        raise InputError(f"{out}: a run folder inside {apps} would be taken for an app. Put --out elsewhere.")


async def judge_submissions(
    tasks: Sequence[Task],
    submissions: Submissions,
    out: Path,
    settings: Settings,
    concurrency: int | None,
    max_cost: float | None,
    on_progress: OnProgress | None,
    allow_unconfined: bool,
) -> Run:
    at_once = apps_at_once(concurrency, with_models=bool(settings.models))
    specs = [*settings.models, settings.agent_model] if settings.agent_model else []
    async with (
        open_models(specs, max_cost) as models,
        open_cdn(settings.cdn, settings.cdn_hosts) as cdn,
        Chromium() as browser,
    ):
        with open_store(out) as store:
            queue = Queue(store.account(max_cost if specs else None), at_once, on_progress)
            builder = StoringBuilder(store, allow_unconfined=allow_unconfined)
            finished = await Job(tasks, submissions, settings, store, browser, cdn, builder, models, queue).run()
    return Run(out, stopped=not finished)

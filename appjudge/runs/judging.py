"""Judging a folder of apps, or one app, into a run folder."""

import os
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from appjudge.base import InputError, StrPath, clean, listing
from appjudge.blocking import blocking
from appjudge.browser.chromium import Chromium
from appjudge.browser.clocks import DEFAULT_TIME_LIMIT
from appjudge.hosting.cdn.modes import CdnMode, open_cdn
from appjudge.judges.executor import Executor, LocalExecutor
from appjudge.judges.parts import Part, task_without
from appjudge.judges.scoring import DEFAULT_THRESHOLD
from appjudge.judges.settings import CalibrationFile, Models, Settings
from appjudge.models.cache import ReplyCache
from appjudge.models.queue import OnProgress, Queue
from appjudge.models.spec import ModelSpec
from appjudge.runs.builds import Builds, StoredBuilds, StoringBuilder
from appjudge.runs.folder import Layout, Run
from appjudge.runs.job import Job
from appjudge.runs.resources import Resources, apps_at_once, open_models
from appjudge.runs.store import open_store
from appjudge.tasks.app import App, AppId
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.readers.app_files import Submissions, read_app, read_apps
from appjudge.tasks.readers.task_files import read_tasks
from appjudge.tasks.task import Task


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
    without: Sequence[Part] = (),
    concurrency: int | None = None,
    max_pages: int | None = None,
    max_calls: int | None = None,
    max_cost: float | None = None,
    cache: StrPath | None = None,
    ray: str | None = None,
    workers: int | None = None,
    on_progress: OnProgress | None = None,
) -> Run:
    """Judge every system's apps in the folder `apps`, and return the run.

    With the same `out` it resumes, and redoes only what changed or was left unscored by a fault.
    If `max_cost` stops it, `Run.stopped` is true, and the apps that it did not reach are in `Run.pending`.
    Where there is no sandbox, `allow_unconfined` runs projects' code with your own rights.
    `without` switches parts of the judge off.
    `ray` is a cluster's address, or "local" for one on this machine.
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
        without=without,
    ).calibrated(calibration)
    resources = Resources(concurrency, max_pages, max_calls, max_cost, cache, ray, workers, allow_unconfined)
    tasks = as_tasks(tasks)
    refuse_nesting(out, apps)
    submissions = read_apps(apps, dict.fromkeys(task.id for task in tasks))
    return await judge_submissions(tasks, submissions, Path(out), settings, resources, on_progress)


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
    resources = Resources(max_cost=max_cost, allow_unconfined=allow_unconfined)
    return await judge_submissions([task], submissions, Path(out), settings, resources, on_progress)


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
    resources: Resources,
    on_progress: OnProgress | None,
) -> Run:
    specs, cap = settings.specs, resources.max_cost
    tasks = [task_without(task, settings.without) for task in tasks]
    cache = None if resources.cache is None else ReplyCache(Path(resources.cache), tuple(specs))
    async with open_models(specs, cap, resources.max_calls) as models:
        with open_store(out, cache) as store:
            queue = Queue(store.account(cap if specs else None), 1, on_progress)
            async with _examiner(settings, resources, StoredBuilds(store)) as examiner:
                finished = await Job(tasks, submissions, settings, store, examiner, models, queue).run()
    return Run(out, stopped=not finished)


@asynccontextmanager
async def _examiner(settings: Settings, resources: Resources, builds: Builds) -> AsyncIterator[Executor]:
    """It starts nothing until there is work."""
    if resources.ray is not None:
        from appjudge.judges.cluster.executor import RayExecutor

        cluster = RayExecutor(settings, resources, builds)
        try:
            yield cluster
        finally:
            await cluster.close()
        return
    async with open_cdn(settings.cdn, settings.cdn_hosts) as cdn, Chromium(resources.max_pages) as browser:
        builder = StoringBuilder(builds, allow_unconfined=resources.allow_unconfined)
        at_once = apps_at_once(resources.concurrency, with_models=bool(settings.models))
        yield LocalExecutor(settings, browser, cdn, builder, at_once)


judge = blocking(judge_async)
check = blocking(check_async)

"""What the benchmarks that need a judge share: generate the apps or take them as given, and then judge them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from appjudge.base import InputError, StrPath
from appjudge.browser.chromium import Chromium
from appjudge.browser.clocks import DEFAULT_TIME_LIMIT
from appjudge.datasets.contestants import Contestants
from appjudge.datasets.contestants import contestants as name_systems
from appjudge.datasets.generation import Kind, requests, write_replies
from appjudge.datasets.replies import refuse_clashes, systems_in
from appjudge.hosting.cdn.modes import CdnMode
from appjudge.judges.bench import Bench
from appjudge.judges.scoring import DEFAULT_THRESHOLD
from appjudge.judges.settings import CalibrationFile, Models, Settings
from appjudge.models.queue import OnProgress
from appjudge.models.spec import ModelSpec
from appjudge.runs.folder import Layout, Run
from appjudge.runs.judging import judge_submissions, refuse_nesting
from appjudge.runs.resources import Resources, open_models
from appjudge.runs.store import open_store
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.readers.app_files import Submissions, read_apps
from appjudge.tasks.selection import select
from appjudge.tasks.task import Task


class Options(TypedDict, total=False):
    """Beyond the first four, they are those of `judge`."""

    contestants: Contestants
    """The models that write the apps, where `models` are the judges."""
    batch: str | None
    """Only these tasks, as in `1-5,8`."""
    samples: int
    instructions: str | None
    models: Models
    agent_model: str | ModelSpec | None
    base_url: str | None
    threshold: float
    calibration: CalibrationFile
    conditions: Conditions | None
    cdn: CdnMode
    cdn_hosts: Sequence[str]
    time_limit: float
    allow_unconfined: bool
    concurrency: int | None
    max_pages: int | None
    max_calls: int | None
    max_cost: float | None
    cache: StrPath | None
    ray: str | None
    workers: int | None
    on_progress: OnProgress | None


async def generate_and_judge(
    bench: Bench,
    every_task: Sequence[Task],
    apps: StrPath | None,
    out: Path,
    kind: Kind,
    *,
    contestants: Contestants = (),
    batch: str | None = None,
    samples: int = 1,
    instructions: str | None = None,
    models: Models = (),
    agent_model: str | ModelSpec | None = None,
    base_url: str | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    calibration: CalibrationFile = None,
    conditions: Conditions | None = None,
    cdn: CdnMode = "npm",
    cdn_hosts: Sequence[str] = (),
    time_limit: float = DEFAULT_TIME_LIMIT,
    on_progress: OnProgress | None = None,
    **limits: Any,
) -> tuple[Run, list[str]]:
    """The run, and remarks on what it covers. Systems that were generated into it earlier stay in it."""
    resources = Resources(**limits)
    tasks, systems, generated = select(every_task, batch), name_systems(contestants, base_url), Layout(out).generated
    if not systems and apps is None and not systems_in(generated):
        raise InputError("Name a model to write the apps with --model-name, or give a folder of APPS.")
    if not models and len(systems) != 1:
        raise InputError("Name the judge: --model PROVIDER/NAME.")
    settings = Settings.resolve(
        models or list(map(_as_judge, systems.values())),
        agent_model,
        base_url,
        threshold=threshold,
        conditions=conditions or Conditions(),
        cdn=cdn,
        cdn_hosts=cdn_hosts,
        time_limit=time_limit,
        bench=bench,
    ).calibrated(calibration)
    given = []
    if apps is not None:
        refuse_nesting(out, apps)
        given.append(read_apps(apps, [task.id for task in every_task], may_be_one_system=True))
        refuse_clashes(given[0].systems, Path(apps), systems, generated)

    remarks, stopped = [], False
    if systems:
        await _check_set_up(settings, resources)
        with open_store(out) as store:
            store.check_holds(settings)
            asked, account = requests(tasks, kind, instructions), store.account(resources.max_cost)
            written = await write_replies(
                asked, systems, generated, account, samples, resources.concurrency, on_progress
            )
        remarks, stopped = written.warnings(), written.stopped
    if systems_in(generated):
        given.append(read_apps(generated, [task.id for task in every_task]))
    submissions = _joined(given, tasks)
    if not submissions.apps:
        raise InputError(
            "--max-cost was reached before any app was written. Raise it."
            if stopped
            else "There is no app for the chosen tasks. Choose others, or name a model with --model-name."
        )
    run = await judge_submissions(tasks, submissions, out, settings, resources, on_progress)
    if (covered := len({record.task for record in run.records})) < len(every_task):
        remarks.append(
            f"This covers {covered:,} of the file's {len(every_task):,} tasks, so it does not compare with figures "
            "for all of them."
        )
    return Run(out, stopped=stopped or run.stopped), [*remarks, *run.manifest.warnings]


def _as_judge(spec: ModelSpec) -> ModelSpec:
    """Without the temperature and limits that it writes under."""
    return ModelSpec(
        **{name: getattr(spec, name) for name in ("provider", "name", "base_url", "key_env", "images", "price")}
    )


async def _check_set_up(settings: Settings, resources: Resources) -> None:
    """A missing key, price or browser should show before any app is paid for."""
    async with open_models(settings.specs, resources.max_cost), Chromium() as browser:
        if resources.ray is None:
            await browser.start()


def _joined(parts: Sequence[Submissions], tasks: Sequence[Task]) -> Submissions:
    chosen = {task.id for task in tasks}
    return Submissions(
        tuple(system for part in parts for system in part.systems),
        {id: app for part in parts for id, app in part.apps.items() if id.task in chosen},
        tuple(stray for part in parts for stray in part.unmatched),
    )

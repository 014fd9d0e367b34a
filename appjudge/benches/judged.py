"""What the benchmarks that need a judge share: generate the apps or take them as given, and then judge them."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated

from appjudge.base import InputError, argument
from appjudge.datasets.contestants import Contestants
from appjudge.datasets.contestants import contestants as name_systems
from appjudge.datasets.generation import Kind, requests, write_replies
from appjudge.datasets.replies import refuse_clashes, systems_in
from appjudge.judges.bench import Bench
from appjudge.judges.judge import Judge
from appjudge.judges.options import JudgeOptions
from appjudge.judges.settings import Settings
from appjudge.models.spec import ModelSpec
from appjudge.options import Option
from appjudge.runs.folder import Layout, Run
from appjudge.runs.judging import judge_submissions, refuse_nesting
from appjudge.runs.store import open_store
from appjudge.tasks.readers.app_files import Apps, Submissions, read_apps
from appjudge.tasks.selection import select
from appjudge.tasks.task import Task


class BenchOptions(JudgeOptions, total=False):
    """Those of `Judge`, where `models` are the judges, and those of writing the apps."""

    contestants: Annotated[Contestants, Option((), "The models that write the apps.")]
    batch: Annotated[str | None, Option(None, "Only these tasks, as in `1-5,8`.")]
    samples: Annotated[int, Option(1, "How many times each model answers each task.")]
    instructions: Annotated[str | None, Option(None, "A system prompt to use in place of ours.")]
    ask_again: Annotated[bool, Option(False, "Replace the empty or unfinished replies that an earlier version stored.")]


async def generate_and_judge(
    bench: Bench, every_task: Sequence[Task], apps: Apps | None, out: Path, kind: Kind, options: BenchOptions
) -> tuple[Run, list[str]]:
    """The run, and remarks on what it covers. Systems that were generated into it earlier stay in it."""
    tasks, generated = select(every_task, options["batch"]), Layout(out).generated
    systems = name_systems(options["contestants"], options["base_url"])
    if not systems and apps is None and not systems_in(generated):
        raise InputError(f"Name a model to write the apps with {argument('contestants')}, or give a folder of apps.")
    if not options["models"] and len(systems) != 1:
        raise InputError(f"Name the judge: {argument('models', 'PROVIDER/NAME')}.")
    options["models"] = options["models"] or list(map(_as_judge, systems.values()))
    settings = Settings.from_options(options, bench)
    given = []
    if apps is not None:
        refuse_nesting(out, apps)
        given.append(read_apps(apps, [task.id for task in every_task], may_be_one_system=True))
        refuse_clashes(given[0].systems, apps if isinstance(apps, str | PathLike) else "apps", systems, generated)

    remarks, stopped = [], False
    if systems:
        # A missing key, price or browser should show before any app is paid for.
        async with Judge.from_settings(settings, options) as judge:
            if options["ray"] is None:
                await judge.start()
        with open_store(out) as store:
            store.check_holds(settings)
            asked, account = requests(tasks, kind, options["instructions"]), store.account(options["max_cost"])
            written = await write_replies(
                asked, systems, generated, account, options["samples"], options, ask_again=options["ask_again"]
            )
        remarks, stopped = written.warnings(), written.stopped
    if systems_in(generated):
        given.append(read_apps(generated, [task.id for task in every_task]))
    submissions = _joined(given, tasks)
    if not submissions.apps:
        raise InputError(
            f"{argument('max_cost')} was reached before any app was written. Raise it."
            if stopped
            else f"There is no app for the chosen tasks. Choose others, or name a model with {argument('contestants')}."
        )
    run = await judge_submissions(tasks, submissions, out, settings, options)
    if (covered := len({record.task for record in run.records})) < len(every_task):
        remarks.append(
            f"This covers {covered:,} of the file's {len(every_task):,} tasks, so it does not compare with figures "
            "for all of them."
        )
    return Run(out, stopped=stopped or run.stopped), [*remarks, *run.manifest.warnings]


def _as_judge(spec: ModelSpec) -> ModelSpec:
    """Without the temperature and limits that it writes under."""
    if spec.client:
        return spec
    own = {"max_tokens", "temperature", "timeout"}
    return ModelSpec(**{name: value for name, value in spec if name not in own})


def _joined(parts: Sequence[Submissions], tasks: Sequence[Task]) -> Submissions:
    chosen = {task.id for task in tasks}
    return Submissions(
        tuple(system for part in parts for system in part.systems),
        {id: app for part in parts for id, app in part.apps.items() if id.task in chosen},
        tuple(stray for part in parts for stray in part.unmatched),
    )

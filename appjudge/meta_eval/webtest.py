"""WebTestBench (arXiv 2603.25226), as a test of the judge: people have labelled its projects' checklists.

The tasks that the judge gets are read without the labels. These are read apart, and are stored as the run's
labels once the judge is done.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

from appjudge.base import InputError, StrPath, argument, listing, plural
from appjudge.calibration.defects import Detection, DetectionItem, detection
from appjudge.calibration.labelling.intake import import_labels
from appjudge.calibration.results import TabularResult
from appjudge.calibration.tables import text_of
from appjudge.judges.bench import Bench
from appjudge.judges.options import JudgeOptions, takes_options
from appjudge.judges.scorers.checklist import Checklist
from appjudge.judges.settings import Settings
from appjudge.meta_eval.costs import Cost, cost_per_app
from appjudge.models.usage import Usage
from appjudge.runs.folder import Layout, Run
from appjudge.runs.judging import judge_submissions, refuse_nesting
from appjudge.tasks.app import AppId
from appjudge.tasks.readers.app_files import Submissions, read_apps
from appjudge.tasks.readers.documents import read_rows
from appjudge.tasks.readers.task_files import parse_tasks
from appjudge.tasks.selection import number_of, select
from appjudge.tasks.task import Task
from appjudge.writing import write_atomically

SYSTEM = "webtestbench"

_BENCH = Bench(name="webtest", title="WebTestBench", scoring=Checklist.name, metric="checkpoints")
_CHECKLISTS, _PROJECTS = "WebTestBench_original.jsonl", "web_applications_zip"

Split = Literal["all", "odd", "even"]
Answers = Mapping[tuple[str, str], bool]
"""Whether each task's each checkpoint holds."""


class WebTest(TabularResult):
    run: str
    judges: tuple[str, ...]
    projects: int
    overall: Detection
    classes: dict[str, Detection]
    cost: Cost
    usage: Usage
    stopped: bool
    notes: tuple[str, ...]
    broken: tuple[str, ...] = ()
    """What is wrong with the set-up. Until that is fixed, the figures do not measure the judge."""

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each statistic of each class of item."""
        return [
            {"class": name, "n": part.decided, "statistic": each, **dict(getattr(part, each))}
            for name, part in {"all": self.overall, **self.classes}.items()
            for each in ("accuracy", "kappa", "precision", "recall", "f1")
        ]


@takes_options
async def webtest_async(
    dataset: StrPath,
    projects: StrPath | None = None,
    *,
    out: StrPath,
    batch: str | None = None,
    split: Split = "all",
    **options: Unpack[JudgeOptions],
) -> WebTest:
    """Judge the projects against their checklists, and compare the verdicts with people's labels.

    `dataset` is the benchmark's folder, or its file of checklists. `projects` is by default the folder beside that.
    The labels are stored in the run, with the descriptions of the bugs as their notes.
    """
    if not options["models"]:
        raise InputError(f"The checklists have no steps, so they need a judge: {argument('models', 'PROVIDER/NAME')}.")
    if "checkpoints" in options["without"]:
        raise InputError("The labels are for the checklist's items. To judge without them, use `ablate` on the run.")
    settings = Settings.from_options(options, _BENCH)
    file = Path(dataset, _CHECKLISTS) if Path(dataset).is_dir() else Path(dataset)
    every_task, answers, bugs = _read(file)
    parity = {"all": (0, 1, None), "odd": (1,), "even": (0,)}[split]
    tasks = [task for task in select(every_task, batch) if ((n := number_of(task.id)) and n % 2) in parity]
    if not tasks:
        raise InputError(
            f"None of the chosen projects has an {split} number. Change {argument('batch')} or {argument('split')}."
        )
    folder = file.with_name(_PROJECTS) if projects is None else Path(projects)
    refuse_nesting(out, folder)
    run = await judge_submissions(tasks, _projects(folder, tasks), Path(out), settings, options)
    rows = [
        {"system": SYSTEM, "task": record.task, "item": result.id, "score": int(answers[record.task, result.id])}
        for record in run.records
        for result in record.checkpoints
    ]
    write_atomically(Layout(run.path).answers, "".join(f"{json.dumps(row)}\n" for row in rows))
    if any(record.app for record in run.records):
        # Every item of the run is labelled, and a census is a random sample.
        noted = [row | {"note": bugs[str(row["task"]), str(row["item"])]} for row in rows]
        import_labels(run, noted, rater=SYSTEM, random=True)
    return _compare(run, answers, len(every_task))


def _read(file: Path) -> tuple[list[Task], Answers, dict[tuple[str, str], str]]:
    """The tasks, their labels, and the annotators' descriptions of the bugs."""
    rows = list(read_rows(file))
    tasks, answers, bugs = parse_tasks(rows), {}, {}
    if not tasks:
        raise InputError(f"{file}: there is no checklist in it. Give WebTestBench's {_CHECKLISTS}.")
    for row, task in zip(rows, tasks, strict=True):
        if not (checklist := row.fields.get("checklist")) or "checkpoints" in row.fields:
            raise InputError(f"{row.place}: there is no `checklist`. Give WebTestBench's {_CHECKLISTS}.")
        for item, checkpoint in zip(checklist, task.checkpoints, strict=True):
            if not isinstance(item.get("pass"), bool):
                raise InputError(f"{row.place}: item {checkpoint.id} needs its label: `pass`, true or false.")
            answers[task.id, checkpoint.id] = item["pass"]
            bugs[task.id, checkpoint.id] = text_of(item.get("bug"))
    return tasks, answers, bugs


def _projects(folder: Path, tasks: Sequence[Task]) -> Submissions:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give the one with a zip or a folder for each project.")
    found = read_apps(folder, [task.id for task in tasks], may_be_one_system=True)
    if len(found.systems) > 1 or any(id.sample for id in found.apps):
        raise InputError(f"{folder}: the labels are for one project a task, and this holds several sets of them.")
    return Submissions((SYSTEM,), {AppId(system=SYSTEM, task=id.task): app for id, app in found.apps.items()}, ())


def _compare(run: Run, answers: Answers, listed: int) -> WebTest:
    judged = [record for record in run.records if record.judged_at]
    classes: dict[str, list[DetectionItem]] = {}
    for record in judged:
        for checkpoint, result in zip(run.tasks[record.task].checkpoints, record.checkpoints, strict=True):
            case = DetectionItem(record.task, result.verdict, is_defect=not answers[record.task, result.id])
            classes.setdefault(checkpoint.kind or "other", []).append(case)
    notes = []
    if len(judged) < listed:
        notes.append(f"This covers {len(judged):,} of the file's {plural(listed, 'project')}.")
    if run.manifest.skipped:
        notes.append(f"There is no project for {listing(run.manifest.skipped)}.")
    for record in judged:
        if not record.started:
            effect = "its items are undecided" if record.started is None else "the judge takes every item for a defect"
            notes.append(f"{record.task} did not start, so {effect}: {record.reason}")
    if faulted := sum(not record.settled for record in judged):
        notes.append(f"Cut short by a fault, and tried again by the same command: {plural(faulted, 'project')}.")
    return WebTest(
        run=str(run.path),
        judges=tuple(run.settings.panel),
        projects=len(judged),
        overall=detection([case for cases in classes.values() for case in cases]),
        classes={name: detection(cases) for name, cases in sorted(classes.items())},
        cost=cost_per_app(run),
        usage=run.spent,
        stopped=run.stopped,
        broken=run.stalled,
        notes=(*notes, *run.manifest.warnings),
    )

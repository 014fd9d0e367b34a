"""Stored runs of any size, and scripted labels in the shapes that Label Studio gives."""

import json

from appjudge import App, Run, Task, label
from appjudge.agents.evidence import CheckResult, Evidence, LoadResult
from appjudge.calibration.labelling.exports import read_results
from appjudge.calibration.labelling.folder import LabelFolder, editing
from appjudge.calibration.labelling.intake import take_forms
from appjudge.judges.record import Record
from appjudge.judges.scorecard import Scorecard
from appjudge.judges.settings import Settings
from appjudge.judges.verdicts import Vote, by_median
from appjudge.runs.plan import plan_run
from appjudge.runs.store import open_store
from appjudge.tasks.app import AppId
from appjudge.tasks.readers.app_files import Submissions
from appjudge.tasks.readers.documents import Row

CHECKPOINTS = [
    {"id": "starts", "dimension": "intention", "text": "It starts at zero."},
    {"id": "counts", "dimension": "dynamic", "text": "It counts by one."},
]
OPENED = Evidence(opening=LoadResult(started=True, failed=False, checks=(CheckResult(name="renders", passed=True),)))
CLICKED = Evidence.model_validate(
    {
        "opening": OPENED.opening,
        "review": {"findings": [{"id": "f1", "kind": "bug", "checkpoint": "counts", "text": "It shows <b>$next</b>."}]},
        "exploration": {
            "trials": [
                {
                    "id": f"t{number}",
                    "checkpoint": "counts",
                    "author": "model",
                    "steps": [
                        {
                            "step": {"do": "click", "target": "Add"},
                            "status": "ok",
                            "changes": ["- Count: 0", "+ Count: 1"],
                        },
                        {"step": {"do": "expect", "text": "Count: 1"}, "status": "ok"},
                    ],
                }
                for number in (1, 2)
            ]
        },
    }
)


def stored_run(
    path,
    tasks=30,
    systems=("alder", "beech"),
    *,
    votes=None,
    app=None,
    checkpoints=CHECKPOINTS,
    models=("openai/a",),
    evidence=None,
    cited=(),
):
    """`votes(entry, checkpoint)` gives the panel's verdicts, and `app(system, task)` an app, or None if it is
    missing. With `evidence`, that is stored for every app, and each vote cites the ids in `cited`."""
    votes = votes or (lambda entry, checkpoint: ["yes"] * len(models))
    app = app or (lambda system, task: App({"index.html": f"<p>App {task}".encode()}))
    tasks = {
        f"t{number}": Task(id=f"t{number}", prompt=f"Request {number}.", checkpoints=checkpoints, draft=False)
        for number in range(tasks)
    }
    apps = {AppId(system=system, task=id): each for id in tasks for system in systems if (each := app(system, id))}
    settings = Settings.resolve(models, None, None)
    manifest = plan_run(list(tasks.values()), Submissions(tuple(systems), apps, ()), settings)
    stored, evidence = evidence, evidence or OPENED
    with open_store(path) as store:
        store.write_plan(manifest, list(tasks.values()))
        for entry in filter(lambda entry: entry.app, manifest.entries):
            task = tasks[entry.task]
            store.write_app(entry, apps[AppId(system=entry.system, task=entry.task)])
            rulings = [
                by_median(
                    each.id,
                    each.dimension,
                    [
                        Vote(model=model, verdict=verdict, reason="JUDGE'S REASON", evidence=cited)
                        for model, verdict in zip(models, votes(entry, each.id), strict=True)
                    ],
                )
                for each in task.checkpoints
            ]
            result = Scorecard(settings.rule, task, rulings, evidence.checks).result(0.8)
            store.write_record(
                Record.judged(
                    entry, evidence, rulings, result, settings=Settings(), undrafted=(), usage={}, browser=None
                ),
                stored,
            )
    return Run(path)


def cases(run, **wanted):
    rows = json.loads((run.path / "labels/sample.json").read_text())["cases"]
    return [row for row in rows if all(row.get(name) == value for name, value in wanted.items())]


def exported(run, queue="sample"):
    """Each of Label Studio's tasks, with the case that it stands for."""
    file = run.path.with_name(f"{queue}.json")
    label.export(run, file, queue=queue)
    by_id = {f"case-{case['id']}": case for case in cases(run)}
    return [(task, by_id[task["data"]["case"]]) for task in json.loads(file.read_text())]


def annotation(rater, answers, looks="Yes", at="2030-01-01T10:00:00.000001Z", **fields):
    named = {**{f"answer_{number}": answer for number, answer in enumerate(answers)}, "looks": looks}
    result = [
        {
            "from_name": name,
            "to_name": name.replace("answer", "question").replace("looks", "prompt"),
            "type": "choices",
            "value": {"choices": [answer]},
        }
        for name, answer in named.items()
        if answer
    ]
    return {"completed_by": rater, "result": result, "created_at": at, "updated_at": at, **fields}


def answer(run, annotations, queue="sample", **options):
    """Import a JSON export in which each case has `annotations(case)`."""
    file = run.path.with_name("export.json")
    file.write_text(json.dumps([task | {"annotations": annotations(case)} for task, case in exported(run, queue)]))
    return label.import_labels(run, file, **options)


def number(case_or_entry):
    return int((case_or_entry["task"] if isinstance(case_or_entry, dict) else case_or_entry.task)[1:])


def vote(rater, choice, note="", **fields):
    """With no choice, it is a skip."""
    given = second_look(rater, choice, note, **fields)
    given["result"][0]["from_name"] = "vote"
    return given if choice else given | {"result": [], "was_cancelled": True}


def second_look(rater, verdict, note="", at="2030-01-02T10:00:00Z", **fields):
    result = [
        {"from_name": "verdict", "to_name": "prompt", "type": "choices", "value": {"choices": [verdict]}},
        {"from_name": "note", "to_name": "prompt", "type": "textarea", "value": {"text": [note]}},
    ]
    return {"completed_by": rater, "result": result, "created_at": at, "updated_at": at, **fields}


def drawn(run):
    return list(LabelFolder(run.path).pairs.values())


def tasks_with(run, annotations):
    label.export(run, file := run.path.with_name("pairs.json"), queue="pairs")
    tasks = zip(json.loads(file.read_text()), drawn(run), strict=True)
    return [task | {"id": case.id, "annotations": annotations(case)} for task, case in tasks]


def pull(run, annotations):
    rows = [Row("a task", task) for task in tasks_with(run, annotations)]
    with editing(run.path) as folder:
        return take_forms(folder, read_results(rows, folder, pulled=True))

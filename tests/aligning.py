"""A run of stored evidence that needs no browser, and a scripted judge and writer of guidance for it."""

import random
import re

from appjudge import Checkpoint, Run, Task
from appjudge.judges.record import Entry
from appjudge.judges.settings import Settings
from appjudge.runs.manifest import Manifest
from appjudge.runs.store import open_store
from tests.fake_model import records, verdict
from tests.helpers import FIXTURES

KINDS = ("works", "works", "works", "crashes", "has a typo")
SYSTEM = "secret-system"


def stored_run(path, tasks=20, **task_fields):
    """Each task has one app, which has a fixture's evidence, and a checkpoint of each of the `KINDS`."""
    fixture = Run(FIXTURES / "run-format-2")
    old = fixture.record("good", "counter")
    evidence, app = fixture.evidence(old), fixture.app(old)
    screenshots = {name: file.read_bytes() for name, file in fixture.screenshots(old).items()}
    listed = [
        Task(
            id=f"t{task}",
            prompt=f"App number {task}.",
            draft=False,
            checkpoints=[
                Checkpoint(id=f"c{at}", dimension="static", text=f"Part {task}.{at} {kind}.")
                for at, kind in enumerate(KINDS)
            ],
            **{name: value(task) for name, value in task_fields.items()},
        )
        for task in range(tasks)
    ]
    settings = Settings(models=fixture.settings.models, scorer="checklist")
    entries = [Entry(system=SYSTEM, task=task.id, app=old.app, key=task.id) for task in listed]
    with open_store(path) as store:
        store.write_plan(Manifest(settings=settings, entries=entries), listed)
        store.write_app(entries[0], app)
        for entry, task in zip(entries, listed, strict=True):
            results = [old.checkpoints[-1].model_copy(update={"id": each.id}) for each in task.checkpoints]
            update = {**dict(entry), "checkpoints": tuple(results), "scoring": "checklist"}
            store.write_record(old.model_copy(update=update), evidence, screenshots)
    return Run(path)


def labels(run, shuffled_by=None):
    """The raters fail a typo, which the judge excuses."""
    rows = [
        {"task": task.id, "item": each.id, "score": int("works" in each.text)}
        for task in run.tasks.values()
        for each in task.checkpoints
    ]
    if shuffled_by is None:
        return rows
    scores = random.Random(shuffled_by).sample([row["score"] for row in rows], len(rows))
    return [row | {"score": score} for row, score in zip(rows, scores, strict=True)]


def guidance_in(request):
    return "".join(re.findall(r"<guidance>\n(.*?)\n</guidance>", request.text, re.DOTALL))


def disagreements(request):
    """The number, checkpoint and raters' score of each one that the writer is shown."""
    pattern = r"Example (\d+): DISAGREEMENT.*?\): (.*?)\n.*?from 0 to 1: (\d)"
    return [(int(number), text, score) for number, text, score in re.findall(pattern, request.text, re.DOTALL)]


def rules(request, *texts):
    fixes = [number for number, _, _ in disagreements(request)]
    return {"analysis": "", "rules": [{"text": text, "fixes": fixes, "breaks": []} for text in texts]}


def generalise(request):
    return rules(request, "Fail: has a typo")


def memorise(request):
    """Rules that name every disputed item, and so would be perfect on the labels that taught them."""
    said = [f"{'Pass' if score == '1' else 'Fail'}: {text};" for _, text, score in disagreements(request)]
    return rules(request, *(" ".join(said[at : at + 12]) for at in range(0, len(said), 12)))


def scripted(write=generalise, noise=0):
    """A judge that fails what crashes and obeys its guidance. Any change of request redraws its `noise` of errors."""

    def judge(request):
        orders, verdicts = re.findall(r"(Pass|Fail): ([^;\n]+)", guidance_in(request)), []
        for id, record in records(request).items():
            text = record.strip().splitlines()[0]
            passes = ("crashes" not in text) != (random.Random(request.text + id).random() < noise)
            passes = next((order == "Pass" for order, words in orders if words in text), passes)
            verdicts.append(verdict(id, "yes" if passes else "no", "page"))
        return {"verdicts": verdicts}

    return lambda request: write(request) if request.role == "align" else judge(request)

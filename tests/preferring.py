"""Runs with preferences, made with no browser and no model."""

from datetime import UTC, datetime

from appjudge import Run, Task
from appjudge.judges.preferences import SIDES, Choice, Preference
from appjudge.judges.record import Record
from appjudge.judges.settings import Settings
from appjudge.models.spec import ModelSpec
from appjudge.runs.folder import Layout
from appjudge.runs.pairs import PreferenceSettings, choose_pairs
from appjudge.runs.plan import plan_run
from appjudge.runs.store import open_store
from appjudge.tasks.app import AppId
from appjudge.tasks.readers.app_files import Submissions
from tests.helpers import COUNTER, COUNTER_TASK, page, write

JUDGE = "openai/gpt-5"


def run_of(path, systems=("aster", "birch", "cedar"), tasks=4, samples=(None,)):
    """A run of different counters, each of which started and is unscored. It has no evidence."""
    tasks = [Task.model_validate(COUNTER_TASK | {"id": f"t{n}", "prompt": f"Counter {n}."}) for n in range(tasks)]
    ids = [AppId(system=name, task=task.id, sample=each) for task in tasks for name in systems for each in samples]
    apps = {id: page(f"{COUNTER}<!-- {number} -->") for number, id in enumerate(ids)}
    manifest = plan_run(tasks, Submissions(tuple(systems), apps, ()), Settings())
    by_id = {task.id: task for task in tasks}
    with open_store(path) as store:
        store.write_plan(manifest, tasks)
        for entry in manifest.entries:
            store.write_app(entry, apps[entry.id])
            record = _started(entry, by_id[entry.task], manifest.settings)
            write(path, {store.layout.record(entry): record.model_dump_json()})
    return Run(path)


def _started(entry, task, settings):
    record = Record.unjudged(entry, task, settings, "it was not tested")
    return record.model_copy(update={"started": True, "judged_at": datetime.now(UTC)})


def with_preferences(path, winner=lambda a, b: "model_a" if a.system < b.system else "model_b", opponents=2):
    """Give any run preferences. `winner` gets two records, and returns a `Winner`, None for a failed call, or a
    tuple of the answers in the two orders."""
    run, layout = Run(path), Layout(path)
    settings = PreferenceSettings(models=(ModelSpec.of(JUDGE, None),), opponents=opponents)
    files = {layout.preference_settings: settings.model_dump_json()}
    for a, b in choose_pairs(run.records, opponents):
        if Preference.by_rule(a, b, identical=a.app == b.app) is None:
            answers = said if isinstance(said := winner(a, b), tuple) else (said, said)
            cited = {"evidence_a": ("page",), "evidence_b": ("page",)}
            choices = [
                Choice(model=JUDGE, first=first, winner=each, reason=f"It is {each}.", fault=not each, **cited)
                for first, each in zip(SIDES, answers, strict=True)
            ]
            preference = Preference.by_panel(a.id, b.id, choices)
            files[layout.preference(settings.key(run.tasks[a.task], a, b))] = preference.model_dump_json()
    write(path, files)
    return Run(path)

"""Which apps a run is to judge."""

from collections.abc import Callable, Hashable, Sequence

from pydantic import ValidationError

from appjudge.base import listing, plural
from appjudge.judges.keys import METHOD, record_key, task_key
from appjudge.judges.record import Entry
from appjudge.judges.settings import Settings
from appjudge.models.usage import Usage
from appjudge.runs.folder import Layout
from appjudge.runs.manifest import Manifest
from appjudge.tasks.app import App
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.app_files import Submissions
from appjudge.tasks.selection import Selection, Subset
from appjudge.tasks.task import Task


def identity_in(submissions: Submissions) -> Callable[[Entry], Hashable]:
    """Entries that this function gives the same value for need judging only once."""
    return lambda entry: (entry.task, submissions.apps[entry.id].likeness, entry.repeat)


def usage_of(app: App) -> Usage | None:
    """Other tools' rows have a `usage` too, in shapes of their own."""
    try:
        return Usage.model_validate(app.usage) if app.usage else None
    except ValidationError:
        return None


def plan_run(
    tasks: Sequence[Task], submissions: Submissions, settings: Settings, notes: Sequence[str] = ()
) -> Manifest:
    """Entries go task by task, so that an unfinished run has judged every system on the same tasks."""
    attempts = grouped(((id.task, id.system), id) for id in submissions.apps)
    attempted = {task for task, _ in attempts}

    entries = []
    for task in filter(lambda task: task.id in attempted, tasks):
        asked = task_key(task, settings)
        for system in submissions.systems:
            for id in attempts.get((task.id, system), []):
                app, usage = submissions.apps[id].digest, usage_of(submissions.apps[id])
                for repeat in range(settings.repeats):
                    key = record_key(id, app, asked, repeat)
                    entries.append(Entry(**id.model_dump(), app=app, key=key, repeat=repeat, generation=usage))
            if (task.id, system) not in attempts:
                entries.append(Entry(system=system, task=task.id, app=None, key=None))

    warnings = settings.warnings(submissions.systems)
    if submissions.unmatched:
        warnings.append(
            f"Left out {plural(len(submissions.unmatched), 'item')} matching no task: {listing(submissions.unmatched)}."
        )
    skipped = tuple(task.id for task in tasks if task.id not in attempted)
    return Manifest(
        method=METHOD, settings=settings, skipped=skipped, warnings=(*warnings, *notes), entries=tuple(entries)
    )


def narrowed(plan: Manifest, selection: Selection, layout: Layout, earlier: Manifest | None) -> Manifest:
    """The plan with the selected apps, and those others that have a current record for every repeat."""
    shown = {(entry.system, entry.task) for entry in earlier.entries} if earlier else set()

    def is_known(entry: Entry) -> bool:
        # A missing app has no record, but it counts against its system, so it must not drop out of the run.
        return layout.record(entry).exists() if entry.app else (entry.system, entry.task) in shown

    left_out = dict.fromkeys(entry.id for entry in plan.entries if entry not in selection and not is_known(entry))
    entries = tuple(entry for entry in plan.entries if entry.id not in left_out)
    subset = Subset(size=len({entry.id for entry in entries}), left_out=tuple(left_out)) if left_out else None
    return plan.model_copy(update={"entries": entries, "subset": subset})

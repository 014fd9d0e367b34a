"""Which apps a run is to judge, and the keys that say when a stored record still holds."""

from collections.abc import Iterable, Sequence

from pydantic import ValidationError

from appjudge.agents.templates import fingerprint
from appjudge.base import digest, listing, plural
from appjudge.judges.record import Entry, Manifest
from appjudge.judges.settings import Settings
from appjudge.models.usage import Usage
from appjudge.tasks.app import App, AppId
from appjudge.tasks.readers.app_files import Submissions
from appjudge.tasks.task import Dimension, Task

METHOD = 6
"""Raise this with any change to the code that could change a verdict, so that runs judge again."""


def undrafted(task: Task, settings: Settings) -> tuple[Dimension, ...]:
    """The dimensions that are still to get drafted checkpoints."""
    return task.bare_dimensions if task.draft and settings.agent_model else ()


def panel_identity(settings: Settings) -> list[object]:
    if not settings.models:
        return [METHOD]
    return [METHOD, fingerprint("appjudge.judges"), [model.identity for model in settings.models]]


def identical(entries: Iterable[Entry], submissions: Submissions) -> list[list[Entry]]:
    """The entries that have an app, in groups that need judging only once."""
    groups: dict[tuple[str, str, int], list[Entry]] = {}
    for entry in filter(lambda entry: entry.app, entries):
        groups.setdefault((entry.task, submissions.apps[entry.id].likeness, entry.repeat), []).append(entry)
    return list(groups.values())


def usage_of(app: App) -> Usage | None:
    """Other tools' rows have a `usage` too, in shapes of their own."""
    try:
        return Usage.model_validate(app.usage) if app.usage else None
    except ValidationError:
        return None


def plan_run(tasks: Sequence[Task], submissions: Submissions, settings: Settings) -> Manifest:
    """Entries go task by task, so that an unfinished run has judged every system on the same tasks."""
    # The threshold is left out: it changes no verdict, and an outcome is cheap to work out again.
    # So is the time limit, since an app that it left unscored is tried again anyway.
    judging = digest(
        panel_identity(settings),
        settings.agent_model and settings.agent_model.identity,
        settings.conditions.model_dump(mode="json"),
        settings.cdn,
        sorted(settings.cdn_hosts),
        *settings.without,
        *([settings.scoring, settings.grades_appearance] if settings.scoring != "checkpoints" else []),
    )
    attempts: dict[tuple[str, str], list[AppId]] = {}
    for id in submissions.apps:
        attempts.setdefault((id.task, id.system), []).append(id)
    attempted = {task for task, _ in attempts}

    entries = []
    for task in filter(lambda task: task.id in attempted, tasks):
        checkpoints = [
            each.model_dump(mode="json", exclude={"kind"}, exclude_defaults=True) for each in task.checkpoints
        ]
        asked = digest(task.prompt, checkpoints, undrafted(task, settings), *task.conditions.stated.items())
        for system in submissions.systems:
            for id in attempts.get((task.id, system), []):
                app = submissions.apps[id].digest
                entries += [
                    Entry(
                        **id.model_dump(),
                        app=app,
                        key=digest(id.model_dump(), app, asked, judging, repeat),
                        repeat=repeat,
                        generation=usage_of(submissions.apps[id]),
                    )
                    for repeat in range(settings.repeats)
                ]
            if (task.id, system) not in attempts:
                entries.append(Entry(system=system, task=task.id, app=None, key=None))

    warnings = settings.warnings(submissions.systems)
    if submissions.unmatched:
        warnings.append(
            f"Left out {plural(len(submissions.unmatched), 'item')} matching no task: {listing(submissions.unmatched)}."
        )
    skipped = tuple(task.id for task in tasks if task.id not in attempted)
    return Manifest(settings=settings, skipped=skipped, warnings=tuple(warnings), entries=tuple(entries))

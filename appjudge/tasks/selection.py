"""Choosing some of a benchmark's tasks by their numbers, and some of a run's tasks and systems by name."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from appjudge.base import Frozen, InputError, argument, listing, plural
from appjudge.tasks.app import AppId
from appjudge.tasks.ids import composed
from appjudge.tasks.readers.app_files import Submissions
from appjudge.tasks.task import Task


def number_of(id: str) -> int | None:
    return int(match[1]) if (match := re.fullmatch(r"(?:[A-Za-z]+_)?([0-9]{1,18})", id)) else None


def select(tasks: Sequence[Task], batch: str | None) -> list[Task]:
    """`batch` lists ids and ranges, such as `1-5,8`. The number 7 also finds the ids 000007 and Name_0007."""
    if batch is None:
        return list(tasks)
    numbers = {task.id: number for task in tasks if (number := number_of(task.id)) is not None}
    chosen: set[str] = set()
    for part in (part.strip() for part in batch.split(",")):
        found = {task.id for task in tasks if task.id == part}
        if not found and (ends := re.fullmatch(r"([0-9]{1,18})(?:\s*-\s*([0-9]{1,18}))?", part)):
            found = {id for id, number in numbers.items() if int(ends[1]) <= number <= int(ends[2] or ends[1])}
        if not found:
            raise InputError(
                f"No task matches {part!r}. Give ids or ranges, such as 1-5,8; the tasks go from {tasks[0].id} to "
                f"{tasks[-1].id}."
            )
        chosen |= found
    return [task for task in tasks if task.id in chosen]


class Subset(Frozen):
    """What a run lacks, since it was not selected and has no current record."""

    size: int
    """How many apps the run has."""
    left_out: tuple[AppId, ...]

    def __str__(self) -> str:
        return f"{self.size:,} of {plural(self.size + len(self.left_out), 'app')}"

    @property
    def caveat(self) -> str:
        return f"This run is a subset, with {self}. Its figures do not stand for the whole."


@dataclass(frozen=True)
class Selection:
    """The apps that are to be judged now."""

    tasks: frozenset[str]
    systems: frozenset[str]

    def __contains__(self, app: AppId) -> bool:
        return app.task in self.tasks and app.system in self.systems


def selection_of(
    tasks: Sequence[Task],
    submissions: Submissions,
    only_tasks: str | Sequence[str] = (),
    only_systems: str | Sequence[str] = (),
    limit: int | None = None,
) -> Selection:
    """`limit` counts the tasks that any system attempted, in the order of `tasks`."""
    ids, attempted = [task.id for task in tasks], {id.task for id in submissions.apps}
    systems = _named("only_systems", "system", only_systems, submissions.systems)
    named = _named("only_tasks", "task", only_tasks, ids)
    if only_tasks and (bare := [id for id in named if id not in attempted]):
        raise InputError(f"{argument('only_tasks')}: no system has an app for {listing(bare)}. Select another task.")
    selection = Selection(frozenset([id for id in named if id in attempted][:limit]), frozenset(systems))
    if submissions.apps and not any(id in selection for id in submissions.apps):
        raise InputError(f"{listing(systems)} wrote no app for the selected tasks. Select others.")
    return selection


def _named(option: str, noun: str, given: str | Sequence[str], known: Sequence[str]) -> list[str]:
    """Those that are given, in their own order, or all if none is."""
    wanted = [composed(str(name)) for name in ([given] if isinstance(given, str) else given)]
    spellings = set(map(composed, known))
    for name in (name for name in wanted if name not in spellings):
        close = difflib.get_close_matches(name, known, 3) or [each for each in known if name and name in each][:3]
        advice = f"Did you mean {' or '.join(close)}?" if close else f"The {noun}s are {listing(known, 10)}."
        raise InputError(f"{argument(option)}: there is no {noun} {name!r}. {advice}")
    return [name for name in known if not wanted or composed(name) in wanted]

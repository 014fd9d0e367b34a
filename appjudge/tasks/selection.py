"""Choosing some of a benchmark's tasks by their numbers."""

import re
from collections.abc import Sequence

from appjudge.base import InputError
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

"""What the trainers' reward functions share: scoring a batch, and reading a dataset's task."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from appjudge.base import InputError, argument, clip, parse_json, plural
from appjudge.integrations.shared import shared_judge
from appjudge.judges.inputs import as_task
from appjudge.judges.record import Record
from appjudge.tasks.task import Task


def score(pairs: Sequence[tuple[Task, str]], options: Mapping[str, Any]) -> list[Record]:
    judge = shared_judge(options)
    for task, _ in pairs:
        if not judge.settings.models and len(task.unscripted) == len(task.checkpoints):
            raise InputError(
                f"Every reward would be 0, since the task {clip(task.prompt, 60)!r} has no checkpoint with steps. "
                f"Give it some, or name a judge with {argument('models')}."
            )
    records = judge.score(pairs)
    if lost := [record for record in records if record.infrastructure_fault]:
        cause = next(iter(lost[0].faults), lost[0].reason)
        logging.getLogger("appjudge").warning(f"An infrastructure fault hit {plural(len(lost), 'sample')}: {cause}")
    return records


def passes(record: Record) -> bool:
    """By the reward's rules, since the outcome is never `pass` for a task that leaves out a dimension."""
    return record.reward > 0.5


def task_row(cell: Any) -> Mapping[str, Any] | None:
    """The task that a dataset's cell holds, as a `Task`, a dictionary or JSON. None if it holds anything else."""
    if isinstance(cell, str):
        with suppress(ValueError):
            cell = parse_json(cell)
    return cell.as_row() if isinstance(cell, Task) else cell if isinstance(cell, Mapping) else None


def task_from(row: Mapping[str, Any]) -> Task:
    return as_task({**row, "id": "task"})

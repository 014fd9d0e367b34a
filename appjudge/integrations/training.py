"""What the trainers' reward functions share: one `Judge` in each process, and reading a dataset's task."""

import atexit
import logging
import os
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from appjudge.base import InputError, argument, clip, parse_json, plural
from appjudge.cache_folder import cache_folder
from appjudge.judges.inputs import as_task
from appjudge.judges.judge import Judge
from appjudge.judges.record import Record
from appjudge.models.cache import ReplyCache
from appjudge.tasks.task import Task

_judges: defaultdict[int, list[tuple[Mapping[str, Any], Judge]]] = defaultdict(list)
"""By process id. A forked process must neither use nor close the judges that it inherits."""
_making = threading.Lock()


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


def shared_judge(options: Mapping[str, Any]) -> Judge:
    """This process's judge for these options. A trainer has no moment at which to close it, so it lasts until exit."""
    with _making:
        if judge := next((judge for given, judge in _judges[os.getpid()] if given == options), None):
            return judge
        judge = Judge(**options)
        if judge.settings.models and judge.cache is None:  # A trainer's processes must agree on the checkpoints.
            judge.draft_cache = ReplyCache(cache_folder() / "drafts", tuple(judge.settings.specs))
        _judges[os.getpid()].append((options, judge))
        return judge


@atexit.register
def close_judges() -> None:
    for _, judge in _judges.pop(os.getpid(), ()):
        judge.close()


def task_row(cell: Any) -> Mapping[str, Any] | None:
    """The task that a dataset's cell holds, as a `Task`, a dictionary or JSON. None if it holds anything else."""
    if isinstance(cell, str):
        with suppress(ValueError):
            cell = parse_json(cell)
    return cell.as_row() if isinstance(cell, Task) else cell if isinstance(cell, Mapping) else None


def task_from(row: Mapping[str, Any]) -> Task:
    return as_task({**row, "id": "task"})

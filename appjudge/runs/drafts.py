"""The run's drafted checkpoints, in a file that the user may edit and that is only ever added to."""

import logging
from collections.abc import Sequence
from pathlib import Path

import yaml

from appjudge.base import listing
from appjudge.tasks.readers.documents import read_rows, read_text
from appjudge.tasks.readers.task_files import parse_tasks
from appjudge.tasks.task import Checkpoint, Task
from appjudge.writing import write_atomically

_HEADER = """\
# Checkpoints that a model drafted from the prompts. Every system is judged on these.
# Edit them freely and run the same command again: only the tasks that changed are judged anew.
# A dimension that you empty is drafted again, unless you add `draft: false` to its task.
"""


def _folded(prompt: str) -> str:
    return " ".join(prompt.split())


class Drafts:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._drafts: dict[tuple[str, str], list[Task]] = {}
        for row in read_rows(path) if path.exists() else []:
            self._remember(*parse_tasks([row]))

    def _remember(self, draft: Task) -> None:
        self._drafts.setdefault((draft.id, _folded(draft.prompt)), []).append(draft)

    def applied_to(self, task: Task) -> Task:
        """The task, with the drafts that were made for this very prompt in the dimensions that it leaves bare."""
        for draft in self._drafts.get((task.id, _folded(task.prompt)), []) if task.draft else []:
            taken = {checkpoint.id for checkpoint in task.checkpoints}
            added = [
                each.model_copy(update={"id": f"drafted-{each.id}"}) if each.id in taken else each
                for each in draft.checkpoints
                if each.dimension in task.bare_dimensions
            ]
            if unused := [each.id for each in draft.checkpoints if each.dimension not in task.bare_dimensions]:
                logging.getLogger("appjudge").warning(
                    f"{self._path}: not used for task {task.id!r}, which has checkpoints of its own in that "
                    f"dimension: {listing(unused)}. Add to those in the task file."
                )
            task = task.model_copy(
                update={"checkpoints": (*task.checkpoints, *added), "draft": task.draft and draft.draft}
            )
        return task

    def add(self, task: Task, checkpoints: Sequence[Checkpoint], model: str) -> None:
        draft = Task(id=task.id, prompt=task.prompt, tags={"drafted_by": model}, checkpoints=tuple(checkpoints))
        before = read_text(self._path) if self._path.exists() else _HEADER
        entry = yaml.safe_dump([draft.as_row()], allow_unicode=True, sort_keys=False, width=110)
        write_atomically(self._path, f"{before.rstrip()}\n\n{entry}")
        self._remember(draft)

"""The parts of the judge that can be switched off, to learn what each adds."""

from collections.abc import Collection
from typing import Literal, get_args

from appjudge.tasks.task import Task

Part = Literal["code_review", "static_dom", "dynamic", "checkpoints"]
PARTS: tuple[Part, ...] = get_args(Part)


def task_without(task: Task, without: Collection[Part]) -> Task:
    """Without its checkpoints, a model drafts others. Without the dynamic agent, none has steps to be decided by."""
    if "checkpoints" in without:
        return task.model_copy(update={"checkpoints": (), "draft": True})
    if "dynamic" in without:
        unscripted = tuple(checkpoint.model_copy(update={"steps": ()}) for checkpoint in task.checkpoints)
        return task.model_copy(update={"checkpoints": unscripted})
    return task

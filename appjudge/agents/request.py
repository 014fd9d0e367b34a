"""What every model is told about the task."""

from collections.abc import Sequence

from appjudge.models.templates import render
from appjudge.tasks.task import Checkpoint, Task


def task_text(task: Task, checkpoints: Sequence[Checkpoint] = ()) -> str:
    """The request, these checkpoints and the task's guidance."""
    text = render("task", task=task, checkpoints=checkpoints)
    return f"{text}\n\n{render('guidance', guidance=task.guidance)}" if task.guidance else text

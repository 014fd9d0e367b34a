"""Drafting checkpoints for a task from its prompt alone, so that no app can shape its own test."""

import itertools

from appjudge.agents.request import task_text
from appjudge.models.model import Model
from appjudge.models.prompt import Prompt, Reply, Text
from appjudge.models.templates import render
from appjudge.models.usage import Meter
from appjudge.tasks.task import Checkpoint, Dimension, Task

MAX_PER_DIMENSION = 7


class _Drafted(Reply):
    dimension: Dimension
    text: str
    critical: bool = False


class _Draft(Reply):
    checkpoints: list[_Drafted]


async def draft_checkpoints(task: Task, model: Model, meter: Meter) -> tuple[Checkpoint, ...]:
    """Checkpoints for the dimensions in which the task has none. Raises `ModelFault`."""
    wanted = task.bare_dimensions

    def of(draft: _Draft, dimension: Dimension) -> list[_Drafted]:
        return [item for item in draft.checkpoints if item.dimension == dimension and item.text.strip()]

    def validate(draft: _Draft) -> str | None:
        lacking = [dimension for dimension in wanted if not of(draft, dimension)]
        return f"it has no checkpoint for {', '.join(lacking)}" if lacking else None

    request = Text(task_text(task, task.checkpoints))
    prompt = Prompt("draft", render("draft", dimensions=wanted), (request,))
    draft = (await model.ask(prompt, _Draft, meter, validate)).reply

    taken = {checkpoint.id for checkpoint in task.checkpoints}
    checkpoints = []
    for dimension in wanted:
        ids = (id for number in itertools.count(1) if (id := f"{dimension}-{number}") not in taken)
        checkpoints += [
            Checkpoint(id=id, dimension=dimension, text=item.text.strip(), critical=item.critical)
            for id, item in zip(ids, of(draft, dimension)[:MAX_PER_DIMENSION], strict=False)
        ]
    return tuple(checkpoints)

"""Expanding a task set with variants, which keep a task's intent and change its setting."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from appjudge.base import InputError, StrPath, argument, listing
from appjudge.datasets.task_sets.builder import PACKAGE, Built, LeftOut, TaskOutput, open_builder, prompt_for
from appjudge.datasets.task_sets.drafting import with_checkpoints
from appjudge.datasets.task_sets.similarity import Limits, Texts
from appjudge.datasets.task_sets.sources import read_source
from appjudge.judges.options import WorkOptions, takes_options
from appjudge.models.model import Model
from appjudge.models.prompt import Reply
from appjudge.models.spec import ModelSpec
from appjudge.models.templates import render
from appjudge.models.usage import Meter
from appjudge.tasks.families import originals
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.task_files import Tasks
from appjudge.tasks.task import VARIANT_OF, Task

ATTEMPTS = 2
MAX_VARIANTS = 20


class _Variant(Reply):
    request: str


class _Comparison(Reply):
    reason: str
    same_intent: bool
    same_difficulty: bool
    stands_alone: bool
    differs: bool

    @property
    def objections(self) -> list[str]:
        tests = {
            "changes the intent": self.same_intent,
            "changes the difficulty": self.same_difficulty,
            "does not stand alone": self.stands_alone,
            "only rewords another": self.differs,
        }
        return [objection for objection, passed in tests.items() if not passed]


@takes_options
async def expand_tasks_async(
    tasks: Tasks,
    *,
    model: str | ModelSpec,
    out: StrPath,
    variants: int = 2,
    base_url: str | None = None,
    **options: Unpack[WorkOptions],
) -> Built:
    """Write each task to `out`, with up to `variants` variants of it, tagged `variant_of`.

    Variants among the `tasks` count towards that number, and are not varied again.
    """
    if not 1 <= variants <= MAX_VARIANTS:
        raise InputError(f"{argument('variants')} must be from 1 to {MAX_VARIANTS}, not {variants}.")
    source = read_source(tasks)
    taken = {task.id for task in source.tasks}
    families = grouped((next(originals(task.tags), task.id), task) for task in source.tasks)
    if orphans := [members[0].id for family, members in families.items() if family not in taken]:
        logging.getLogger("appjudge").warning(f"Skipped variants whose parent task is missing: {listing(orphans)}.")

    async with open_builder(source, Path(out), "expand", model, base_url, options) as builder:

        async def work(parent: Task, meter: Meter, produced: TaskOutput) -> None:
            produced.tasks.append(parent)
            if next(originals(parent.tags), parent.id) != parent.id:
                return
            siblings = [task.prompt for task in families[parent.id] if task is not parent]
            free = (id for number in itertools.count(1) if (id := f"{parent.id}-v{number}") not in taken)
            for id in itertools.islice(free, max(variants - len(siblings), 0)):
                if id in builder.written:
                    siblings.append(builder.written[id])
                elif prompt := await _vary(parent, id, siblings, builder.model, meter, produced):
                    siblings.append(prompt)
                    produced.tasks.append(await _as_task(parent, id, prompt, builder.model, meter))

        return await builder.build("expanding", source.tasks, work)


async def _vary(
    parent: Task, id: str, siblings: Sequence[str], model: Model, meter: Meter, produced: TaskOutput
) -> str | None:
    """Ask for a variant that passes the checks. Rejected ones are recorded, and shown to the next attempt."""
    for _ in range(ATTEMPTS):
        family = render("family", PACKAGE, parent=parent, siblings=siblings, rejected=produced.dropped, candidate=None)
        reply = (await model.ask(prompt_for("vary", family), _Variant, meter, _reject_empty)).reply
        request = reply.request.strip()
        if not (reason := await _rejection_reason(request, parent, siblings, model, meter)):
            return request
        produced.dropped.append(LeftOut(id, request, reason))
    return None


def _reject_empty(variant: _Variant) -> str | None:
    return None if variant.request.strip() else "the request is empty"


async def _rejection_reason(
    request: str, parent: Task, siblings: Sequence[str], model: Model, meter: Meter
) -> str | None:
    if copy := Texts([parent.prompt, *siblings, request]).last_as_copy(Limits()):
        original = "another variant" if copy.other else "the original"
        return f"It is a near copy of {original} ({copy.measure} {copy.score:.2f})."
    family = render("family", PACKAGE, parent=parent, siblings=siblings, rejected=(), candidate=request)
    comparison = (await model.ask(prompt_for("compare", family), _Comparison, meter)).reply
    return f"It {' and '.join(comparison.objections)}. {comparison.reason.strip()}" if comparison.objections else None


async def _as_task(parent: Task, id: str, prompt: str, model: Model, meter: Meter) -> Task:
    """Make a variant's task. It inherits no checkpoints or steps, since those name the parent's values and labels."""
    tags = {name: value for name, value in parent.tags.items() if name != "drafted_by"}
    tags |= {VARIANT_OF: parent.id, "varied_by": str(model.spec)}
    variant = Task(id=id, prompt=prompt, tags=tags, conditions=parent.conditions)
    if parent.checkpoints:
        return await with_checkpoints(variant, model, meter)
    return variant.model_copy(update={"draft": parent.draft})

"""Turning raw requests into tasks. A request is kept if it needs both interaction and a real-world principle."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from pydantic import JsonValue

from appjudge.agents.drafting import draft_checkpoints
from appjudge.base import InputError, StrPath, argument
from appjudge.datasets.task_sets.builder import PACKAGE, Built, LeftOut, TaskOutput, open_builder, prompt_for
from appjudge.datasets.task_sets.sources import read_source
from appjudge.judges.options import WorkOptions, takes_options
from appjudge.models.model import Model
from appjudge.models.prompt import Reply
from appjudge.models.spec import ModelSpec
from appjudge.models.templates import render
from appjudge.models.usage import Meter
from appjudge.tasks.readers.task_files import Tasks
from appjudge.tasks.task import Task

DOMAINS = ("Science", "Games", "Tools", "Visualization", "Humanities", "Lifestyle")
LEVELS = ("Easy", "Mid", "Hard")


class _Assessment(Reply):
    reason: str
    needs_interaction: bool
    needs_principle: bool
    principle: str
    domain: str
    level: str

    @property
    def unmet_needs(self) -> list[str]:
        needs = {"interaction": self.needs_interaction, "real-world principle": self.needs_principle}
        return [f"no {name}" for name, is_needed in needs.items() if not is_needed]


@takes_options
async def draft_tasks_async(
    requests: Tasks,
    *,
    model: str | ModelSpec,
    out: StrPath,
    domains: Sequence[str] = DOMAINS,
    levels: Sequence[str] = LEVELS,
    base_url: str | None = None,
    **options: Unpack[WorkOptions],
) -> Built:
    """Tag the requests that are kept, write their checkpoints, and add them to the task file `out`.

    `levels` run from the easiest to the hardest. The tags and checkpoints that a request already has are kept.
    """
    source, domains, levels = read_source(requests), _choices(domains, "domain"), _choices(levels, "level")
    purpose: JsonValue = {"command": "draft", "domains": [*domains], "levels": [*levels]}
    async with open_builder(source, Path(out), purpose, model, base_url, options) as builder:

        async def work(task: Task, meter: Meter, produced: TaskOutput) -> None:
            assessment = await _assess(task, domains, levels, builder.model, meter)
            if assessment.unmet_needs:
                reason = f"It needs {' and '.join(assessment.unmet_needs)}. {assessment.reason.strip()}"
                produced.dropped.append(LeftOut(task.id, task.prompt, reason))
                return
            tags = {
                "domain": _match_choice(domains, assessment.domain),
                "level": _match_choice(levels, assessment.level),
                "principle": assessment.principle.strip(),
            }
            given = {name: value for name, value in task.tags.items() if value is not None or name not in tags}
            tagged = task.model_copy(update={"tags": tags | given})
            produced.tasks.append(await with_checkpoints(tagged, builder.model, meter))

        return await builder.build("drafting", [task for task in source.tasks if task.id not in builder.written], work)


async def with_checkpoints(task: Task, model: Model, meter: Meter) -> Task:
    """Draft the task's missing checkpoints. If it has a `principle` tag, they are asked to test that principle."""
    if not (task.draft and task.bare_dimensions):
        return task
    prompt = render("with_principle", PACKAGE, request=task.prompt, principle=task.tags.get("principle"))
    drafted = await draft_checkpoints(task.model_copy(update={"prompt": prompt}), model, meter)
    return task.model_copy(
        update={"checkpoints": (*task.checkpoints, *drafted), "tags": task.tags | {"drafted_by": str(model.spec)}}
    )


async def _assess(task: Task, domains: Sequence[str], levels: Sequence[str], model: Model, meter: Meter) -> _Assessment:
    def validate(assessment: _Assessment) -> str | None:
        if assessment.unmet_needs:
            return None if assessment.reason.strip() else "it gives no reason"
        for name, choices, given in (("domain", domains, assessment.domain), ("level", levels, assessment.level)):
            if not _match_choice(choices, given):
                return f"the {name} must be one of: {', '.join(choices)}"
        return None if assessment.principle.strip() else "it does not state the principle"

    prompt = prompt_for("sift", render("task", task=task, checkpoints=()), domains=domains, levels=levels)
    return (await model.ask(prompt, _Assessment, meter, validate)).reply


def _choices(names: Sequence[str], what: str) -> list[str]:
    choices = [name.strip() for name in names]
    if isinstance(names, str) or not all(choices) or not 0 < len(choices) == len(set(map(str.casefold, choices))):
        raise InputError(f"List each {what} once, with a name that is not empty, in {argument(what + 's')}.")
    return choices


def _match_choice(choices: Sequence[str], given: str) -> str | None:
    return next((choice for choice in choices if choice.casefold() == given.strip().casefold()), None)

"""Having models write apps, a reply for each task and sample, so that a stop loses nothing that was paid for."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from appjudge.agents.templates import render
from appjudge.base import InputError, StrPath, clean, listing, plural
from appjudge.blocking import blocking
from appjudge.datasets.contestants import Contestants, contestants
from appjudge.datasets.replies import Generation, ReplyFile, Slot
from appjudge.models.model import ModelFault, Written
from appjudge.models.prompt import Prompt, Text
from appjudge.models.queue import OnProgress, Queue
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Account, Meter, Usage, total
from appjudge.runs.folder import Layout
from appjudge.runs.judging import as_tasks
from appjudge.runs.resources import apps_at_once, open_models
from appjudge.runs.store import account_in
from appjudge.tasks.app import GenerationPrompt
from appjudge.tasks.task import Task
from appjudge.writing import locked

Kind = Literal["page", "project"]

log = logging.getLogger("appjudge")


@dataclass(frozen=True)
class Generated:
    folder: Path
    replies: dict[str, list[Generation]]
    """Each system's rows for the tasks that were asked, from this sitting and earlier ones."""
    wanted: int
    """How many each system should have."""
    stopped: bool
    """Whether the cost cap stopped it."""

    def usage(self, system: str) -> Usage:
        return total(row.usage for row in self.replies[system])

    def warnings(self) -> list[str]:
        warnings = []
        for system, rows in self.replies.items():
            if cut := [row for row in rows if row.stop == "cut_off"]:
                warnings.append(
                    f"{system} was cut off by the length limit (max_tokens={cut[0].max_tokens}) in {len(cut):,} of "
                    f"{len(rows):,} replies, which count as they are."
                )
            if errors := [row.error for row in rows if row.error]:
                warnings.append(
                    f"{system} gave no reply to {plural(len(errors), 'request')}, which the same command sends again: "
                    f"{listing(errors, 1)}"
                )
        return warnings


async def generate_async(
    tasks: StrPath | Sequence[Task],
    *,
    models: Contestants,
    out: StrPath,
    kind: Kind = "page",
    instructions: str | None = None,
    samples: int = 1,
    base_url: str | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    on_progress: OnProgress | None = None,
) -> Generated:
    """Write each model's replies to `out/<system>.jsonl`. The same call again asks only for what is lacking.

    `instructions` replaces our system prompt for the `kind`. A model sees a task's prompt, and never its checkpoints.
    """
    out, systems, asked = Path(out), contestants(models, base_url), requests(as_tasks(tasks), kind, instructions)
    if not systems:
        raise InputError("Name the model that is to write the apps: --model PROVIDER/NAME.")
    if out.is_file() or Layout(out).manifest.exists():
        raise InputError(f"{out}: this is a file or a run. --out names a folder for the apps.")
    with locked(out / ".generate.lock", "folder"):
        account = account_in(out / ".calls.jsonl", max_cost)
        generated = await write_replies(asked, systems, out, account, samples, concurrency, on_progress)
    for warning in generated.warnings():
        log.warning(warning)
    return generated


generate = blocking(generate_async)


def requests(tasks: Sequence[Task], kind: Kind, instructions: str | None) -> dict[str, GenerationPrompt]:
    if kind not in ("page", "project"):
        raise InputError(f"There is no kind {kind!r}. Choose page or project.")
    instructions = render(kind, "appjudge.benches") if instructions is None else clean(instructions)
    return {task.id: GenerationPrompt(instructions=instructions, request=task.prompt) for task in tasks}


async def write_replies(
    asked: dict[str, GenerationPrompt],
    systems: Mapping[str, ModelSpec],
    folder: Path,
    account: Account,
    samples: int = 1,
    concurrency: int | None = None,
    on_progress: OnProgress | None = None,
) -> Generated:
    """`asked` has the messages for each task's id. The caller holds the folder's lock."""
    if not 1 <= samples <= 1000:
        raise InputError(f"--samples must be from 1 to 1,000, not {samples}.")
    queue = Queue(account, apps_at_once(concurrency, with_models=True), on_progress)
    files = {system: ReplyFile(folder, system) for system in systems}
    for system, file in files.items():
        file.check(systems[system], asked)
    slots = [(id, str(sample)) for id in asked for sample in range(1, samples + 1)]
    # Task by task, so that a stop leaves every system with the same tasks.
    jobs = [(system, slot) for slot in slots for system in systems]
    left = [(system, slot) for system, slot in jobs if not files[system].has(slot, asked[slot[0]])]
    costs = [files[system].rows[slot].usage.cost for system, slot in set(jobs) - set(left)]

    async with open_models([systems[system] for system, _ in left], account.cap) as models:

        async def write(job: tuple[str, Slot]) -> Meter:
            system, (id, sample) = job
            spec, meter = systems[system], Meter(account)
            prompt = Prompt("generate", asked[id].instructions, (Text(asked[id].request),))
            try:
                reply: Written | ModelFault = await models[spec].write(prompt, meter)
            except ModelFault as fault:
                reply = fault
            row = Generation(
                id=id,
                sample=sample if samples > 1 or (id, "2") in files[system].rows else None,
                response=reply.text if isinstance(reply, Written) else None,
                stop=reply.stop if isinstance(reply, Written) else None,
                error=None if isinstance(reply, Written) else str(reply),
                **asked[id].model_dump(),
                model=str(spec),
                temperature=spec.temperature,
                max_tokens=spec.max_tokens,
                usage=total(call.usage for call in meter.calls),
            )
            files[system].add(row)
            return meter

        finished = await queue.work_through("generating", left, write, costs)
    replies = {
        system: [row for slot in slots if (row := file.rows.get(slot)) and row.request == asked[row.id].request]
        for system, file in files.items()
    }
    return Generated(folder, replies, len(slots), stopped=not finished)

"""Generating apps with models. Each reply is stored as it arrives, so an interruption loses nothing paid for."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Unpack

from appjudge.base import InputError, StrPath, argument, clean, listing, plural
from appjudge.blocking import blocking
from appjudge.datasets.contestants import Contestants, contestants
from appjudge.datasets.replies import Generation, ReplyFile, Slot
from appjudge.judges.options import WorkOptions, takes_options
from appjudge.models.model import ModelFault
from appjudge.models.pool import open_models
from appjudge.models.prompt import Prompt, Text
from appjudge.models.queue import Queue, apps_at_once
from appjudge.models.spec import ModelSpec
from appjudge.models.templates import render
from appjudge.models.usage import Account, Meter, Usage, total
from appjudge.runs.folder import Layout
from appjudge.runs.judging import as_tasks
from appjudge.runs.store import account_in
from appjudge.tasks.app import GenerationPrompt
from appjudge.tasks.readers.replies import doubt_warning
from appjudge.tasks.readers.task_files import Tasks
from appjudge.tasks.task import Task
from appjudge.writing import locked

Kind = Literal["page", "project"]

log = logging.getLogger("appjudge")


@dataclass(frozen=True)
class Generated:
    folder: Path
    replies: dict[str, list[Generation]]
    """Each system's replies to the requested tasks, from this invocation and earlier ones."""
    wanted: int
    """How many replies each system should have."""
    stopped: bool
    """Whether the cost cap stopped generation early."""

    def usage(self, system: str) -> Usage:
        return total(row.usage for row in self.replies[system])

    def warnings(self) -> list[str]:
        warnings = []
        for system, rows in self.replies.items():
            if cut := [row for row in rows if row.stop == "cut_off"]:
                warnings.append(
                    f"{system} was cut off by the length limit (max_tokens={cut[0].max_tokens}) in {len(cut):,} of "
                    f"{len(rows):,} replies, which are judged as they are."
                )
            if doubtful := sum(row.is_in_doubt for row in rows):
                warnings.append(doubt_warning(system, doubtful, f"To replace them, add {argument('ask_again', True)}."))
            if len(versions := sorted({row.version for row in rows if row.version})) > 1:
                warnings.append(f"{system}'s server says that several models wrote its replies: {listing(versions)}.")
            if errors := [row.error for row in rows if row.error]:
                warnings.append(
                    f"{system} gave no reply to {plural(len(errors), 'request')}, which a rerun will send again: "
                    f"{listing(errors, 1)}"
                )
        return warnings


@takes_options
async def generate_async(
    tasks: Tasks,
    *,
    models: Contestants,
    out: StrPath,
    kind: Kind = "page",
    instructions: str | None = None,
    samples: int = 1,
    base_url: str | None = None,
    ask_again: bool = False,
    **options: Unpack[WorkOptions],
) -> Generated:
    """Write each model's replies to `out/<system>.jsonl`. The same call again requests only the missing ones.

    `instructions` replaces our system prompt for the `kind`. A model sees a task's prompt, and never its checkpoints.
    `ask_again` replaces the empty or unfinished replies that an earlier version of appjudge stored.
    """
    out, systems, asked = Path(out), contestants(models, base_url), requests(as_tasks(tasks), kind, instructions)
    if not systems:
        raise InputError(f"Name the model that is to write the apps, as PROVIDER/NAME in {argument('models')}.")
    if out.is_file() or Layout(out).manifest.exists():
        raise InputError(f"{out}: this is a file or a run. {argument('out')} must name a folder for the apps.")
    with locked(out / ".generate.lock", "folder"):
        account = account_in(out / ".calls.jsonl", options["max_cost"])
        generated = await write_replies(asked, systems, out, account, samples, options, ask_again=ask_again)
    for warning in generated.warnings():
        log.warning(warning)
    return generated


generate = blocking(generate_async)


def requests(tasks: Sequence[Task], kind: Kind, instructions: str | None) -> dict[str, GenerationPrompt]:
    if kind not in ("page", "project"):
        raise InputError(f"There is no kind {kind!r}. Choose page or project.")
    instructions = render(kind, "appjudge.datasets") if instructions is None else clean(instructions)
    return {task.id: GenerationPrompt(instructions=instructions, request=task.prompt) for task in tasks}


async def write_replies(
    asked: dict[str, GenerationPrompt],
    systems: Mapping[str, ModelSpec],
    folder: Path,
    account: Account,
    samples: int,
    options: WorkOptions,
    *,
    ask_again: bool,
) -> Generated:
    """Request the replies that `folder` does not have yet.

    `asked` maps each task's id to its messages. The caller must hold the folder's lock.
    """
    if not 1 <= samples <= 1000:
        raise InputError(f"{argument('samples')} must be from 1 to 1,000, not {samples}.")
    queue = Queue(account, apps_at_once(options["concurrency"], with_models=True), options["on_progress"])
    files = {system: ReplyFile(folder, system) for system in systems}
    for system, file in files.items():
        file.check(systems[system], asked)
    slots = [(id, str(sample)) for id in asked for sample in range(1, samples + 1)]
    # Go task by task, so that an interruption leaves every system with the same tasks.
    jobs = [(system, slot) for slot in slots for system in systems]
    left = [(system, slot) for system, slot in jobs if not files[system].has(slot, asked[slot[0]], ask_again=ask_again)]
    costs = [files[system].rows[slot].usage.cost for system, slot in set(jobs) - set(left)]

    async with open_models([systems[system] for system, _ in left], account.cap) as models:

        async def write(job: tuple[str, Slot]) -> Meter:
            system, (id, sample) = job
            spec, meter = systems[system], Meter(account)
            prompt = Prompt("generate", asked[id].instructions, (Text(asked[id].request),))
            try:
                reply, error = await models[spec].write(prompt, meter), None
            except ModelFault as fault:
                reply, error = None, str(fault)
            row = Generation(
                id=id,
                sample=sample if samples > 1 or (id, "2") in files[system].rows else None,
                response=reply.text if reply else None,
                stop=reply.stop if reply else None,
                error=error,
                **asked[id].model_dump(),
                model=str(spec),
                temperature=spec.temperature,
                max_tokens=spec.max_tokens,
                effort=spec.effort,
                extra_body=spec.extra_body,
                version=reply.version if reply else None,
                checked=True,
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

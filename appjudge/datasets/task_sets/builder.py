"""What `draft` and `expand` share: a model, a journal of its replies, and an append-only task file."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import JsonValue, ValidationError

from appjudge.base import Frozen, InputError, argument, digest, listing
from appjudge.datasets.task_sets.outputs import TaskFileWriter
from appjudge.datasets.task_sets.sources import TaskSource
from appjudge.judges.options import WorkOptions
from appjudge.models.cache import read_calls
from appjudge.models.model import Model, ModelFault
from appjudge.models.pool import open_models
from appjudge.models.prompt import Prompt, Text
from appjudge.models.queue import Queue, Stage, apps_at_once
from appjudge.models.spec import ModelSpec
from appjudge.models.templates import render
from appjudge.models.usage import Account, BudgetSpent, Meter, Usage, total
from appjudge.runs.folder import read_ledger
from appjudge.runs.store import account_in
from appjudge.tasks.readers.documents import read_bytes, read_rows
from appjudge.tasks.task import Task
from appjudge.writing import append_line, locked, write_atomically

PACKAGE = "appjudge.datasets.task_sets"

_HEADER = """\
# Tasks that a model helped to write. Read them before you judge with them.
# Edit or delete them freely: running the same command again only adds the tasks that it has yet to write.

"""


@dataclass(frozen=True)
class LeftOut:
    id: str
    prompt: str
    reason: str


@dataclass
class TaskOutput:
    """What one source task produced. It is filled in step by step, so a failed call keeps the earlier results."""

    tasks: list[Task] = field(default_factory=list)
    dropped: list[LeftOut] = field(default_factory=list)
    faults: list[LeftOut] = field(default_factory=list)


@dataclass(frozen=True)
class Built:
    out: Path
    added: list[Task]
    earlier: int
    """How many tasks earlier invocations wrote. They are not changed, and not restored if they were deleted."""
    dropped: list[LeftOut]
    faults: list[LeftOut]
    """The tasks on which the model gave no usable reply. The same call tries them again."""
    waiting: int
    """How many of the source's tasks the cost cap left unfinished."""
    usage: Usage
    """The total usage of this invocation and all earlier ones."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "out": str(self.out),
            "added": len(self.added),
            "earlier": self.earlier,
            "dropped": list(map(asdict, self.dropped)),
            "faults": list(map(asdict, self.faults)),
            "waiting": self.waiting,
            "usage": self.usage.model_dump(),
        }


class _BuildState(Frozen):
    purpose: JsonValue
    written: dict[str, str] = {}  # noqa: RUF012 - pydantic copies it.
    """The prompt of every task that has ever been written to the file, by id."""


Work = Callable[[Task, Meter, TaskOutput], Awaitable[None]]


def prompt_for(name: str, request: str, /, **values: Any) -> Prompt:
    return Prompt(name, render(name, PACKAGE, **values), (Text(request),))


class TaskSetBuilder:
    def __init__(
        self, source: TaskSource, output: TaskFileWriter, purpose: JsonValue, model: Model, queue: Queue
    ) -> None:
        self.model = model
        self._output, self._purpose, self._queue = output, purpose, queue
        self._folder = _folder_for(output.path)
        self.written = self._read_state()
        self._write_state()
        if changed := [task.id for task in source.tasks if self.written.get(task.id, task.prompt) != task.prompt]:
            logging.getLogger("appjudge").warning(
                f"{output.path} keeps the earlier prompt of {listing(changed)}. Edit it there, or give it a new id."
            )

    async def build(self, stage: Stage, jobs: Sequence[Task], work: Work) -> Built:
        outputs: dict[str, TaskOutput] = {}
        finished: dict[str, Meter] = {}

        async def attempt(task: Task, account: Account) -> Meter:
            journal = self._folder / "replies" / f"{digest(task.id)}.jsonl"
            meter = Meter(account, read_calls(journal), lambda call: append_line(journal, call.model_dump_json()))
            produced = outputs[task.id] = TaskOutput()
            try:
                await work(task, meter, produced)
            except ModelFault as fault:
                produced.faults.append(LeftOut(task.id, task.prompt, str(fault)))
            finished[task.id] = meter
            return meter

        # Run first with a cap of zero, so that tasks which the journal already answers finish whatever budget is left.
        for task in jobs:
            with suppress(BudgetSpent):
                await attempt(task, Account(cap=0))
        left = [task for task in jobs if task.id not in finished]
        costs = [total(call.usage for call in meter.calls).cost for meter in finished.values()]
        await self._queue.work_through(stage, left, lambda task: attempt(task, self._queue.account), costs)

        earlier = len(self.written)
        return Built(
            out=self._output.path,
            added=self._add([task for produced in outputs.values() for task in produced.tasks]),
            earlier=earlier,
            dropped=[each for produced in outputs.values() for each in produced.dropped],
            faults=[each for produced in outputs.values() for each in produced.faults],
            waiting=len(jobs) - len(finished),
            usage=total(call.usage for call in read_ledger(self._folder / "calls.jsonl")),
        )

    def _add(self, tasks: Sequence[Task]) -> list[Task]:
        present = self._ids_in_file()
        new = [task for task in tasks if task.id not in self.written and task.id not in present]
        if new and self._output.path.exists():
            self._output.append(new)
        elif new:
            self._output.write(new, header=_HEADER)
        self.written = {task.id: task.prompt for task in tasks} | self.written
        self._write_state()
        return new

    def _ids_in_file(self) -> set[str]:
        path = self._output.path
        return {str(row.fields.get("id")) for row in read_rows(path)} if path.exists() else set()

    def _read_state(self) -> dict[str, str]:
        out, file = self._output.path, self._folder / "ledger.json"
        if not out.exists():
            return {}
        try:
            state = _BuildState.model_validate_json(read_bytes(file)) if file.exists() else None
        except ValidationError:
            state = None
        if state is None or state.purpose != self._purpose:
            raise InputError(
                f"{out}: this file was not made by this command with these options. Choose another {argument('out')}."
            )
        self._ids_in_file()  # Find any syntax error in the edited file before anything is paid for.
        return state.written

    def _write_state(self) -> None:
        state = _BuildState(purpose=self._purpose, written=self.written)
        write_atomically(self._folder / "ledger.json", state.model_dump_json())


def _folder_for(out: Path) -> Path:
    return out.with_name(f".{out.name}.work")


@asynccontextmanager
async def open_builder(
    source: TaskSource,
    out: Path,
    purpose: JsonValue,
    model: str | ModelSpec,
    base_url: str | None,
    options: WorkOptions,
) -> AsyncIterator[TaskSetBuilder]:
    """Open a builder for `out`. `purpose` identifies the command and the options that must stay the same for a file."""
    output, at_once = TaskFileWriter(out, source), apps_at_once(options["concurrency"], with_models=True)
    spec = ModelSpec.of(model, base_url)
    async with open_models([spec], options["max_cost"]) as models:
        with locked(_folder_for(out) / "lock", "task file"):
            account = account_in(_folder_for(out) / "calls.jsonl", options["max_cost"])
            yield TaskSetBuilder(source, output, purpose, models[spec], Queue(account, at_once, options["on_progress"]))

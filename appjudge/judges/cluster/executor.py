"""Handing apps to Ray workers, answering their requests, and replacing those that die.

Every model call is made from here. So one cap and one throttle cover all workers, keys stay on this machine, and the
replies for a dead worker's apps are not bought again.
"""

import asyncio
import itertools
import logging
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError

from appjudge.base import InputError, SetupError, argument, clip
from appjudge.hosting.projects.stored import Builds
from appjudge.judges.cluster.connection import connected
from appjudge.judges.cluster.worker import Failed, Worker, WorkerRequest, code_version
from appjudge.judges.executor import ChatModels, Job, JobFailed, JobResult
from appjudge.judges.options import ExecutionOptions
from appjudge.judges.settings import Settings
from appjudge.models.model import ChatModel
from appjudge.models.usage import Meter

PAGES_PER_WORKER = 3
APPS_PER_WORKER, APPS_PER_WORKER_WITH_MODELS = 2, 8

MAX_WORKERS_LOST = 3

log = logging.getLogger("appjudge")

_WAIT_SECONDS = 600  # A cluster may need this long to bring up a machine.
_START_ATTEMPTS = 3
_STOP_SECONDS = 10


class _WorkerLost(Exception):
    """The process that had the app has gone, and another may be given it."""


@dataclass(eq=False)
class _Slot:
    actor: Any
    load: int = 0


@dataclass
class _Running:
    models: list[ChatModel]
    meter: Meter
    calls: set[asyncio.Task[None]] = field(default_factory=set)


class RayExecutor:
    def __init__(self, settings: Settings, options: ExecutionOptions, builds: Builds | None) -> None:
        self._settings, self._options, self._builds = settings, options, builds
        self._connection = ExitStack()
        self._workers = 0
        self._actors: list[Any] = []
        self._ready: list[_Slot] = []
        self._changed = asyncio.Event()
        self._problem: Exception | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._jobs: dict[int, _Running] = {}
        self._numbers = itertools.count()

    async def start(self) -> int:
        workers = self._options["workers"]
        if not self._workers:
            cpus = self._connection.enter_context(connected(self._options["ray"] or "", workers))
            self._workers = workers or max(cpus, 1)
            for _ in range(self._workers):
                self._spawn(self._keep_a_worker())
            # Or the first to be ready would get all of the first apps.
            await self._least_loaded()
            with suppress(TimeoutError):
                await self._until(lambda: len(self._ready) == self._workers, 30)
        each = APPS_PER_WORKER_WITH_MODELS if self._settings.models else APPS_PER_WORKER
        return self._options["concurrency"] or each * self._workers

    async def run(self, job: Job, models: ChatModels, meter: Meter) -> JobResult:
        if job.app.running:
            raise InputError(f"A running app is judged from this machine. Leave out {argument('ray')}.")
        for _ in range(MAX_WORKERS_LOST):
            try:
                return await self._attempt(job, models, meter)
            except _WorkerLost as loss:
                why = str(loss)
                log.warning(f"A worker died while it judged an app for the task {job.task.id!r}.")
                meter.rewind()
        raise JobFailed(f"{MAX_WORKERS_LOST} workers died while judging it ({why})")

    async def _attempt(self, job: Job, models: ChatModels, meter: Meter) -> JobResult:
        slot, number = await self._least_loaded(), next(self._numbers)
        running = self._jobs[number] = _Running([models[spec] for spec in self._settings.specs], meter)
        slot.load += 1
        try:
            result = await slot.actor.run.remote(number, job, [each.takes_images for each in running.models])
        except RayError as error:
            if isinstance(error, RayActorError) and slot in self._ready:
                self._ready.remove(slot)
            result = Failed(_WorkerLost(_last_line(error)))
        finally:
            slot.load -= 1
            del self._jobs[number]
        if running.calls:  # They are being paid for, so let them reach the journal.
            await asyncio.wait(running.calls)
        if isinstance(result, Failed):
            raise result.error
        done: JobResult = result
        return done

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        with self._connection:
            with suppress(TimeoutError):
                async with asyncio.timeout(_STOP_SECONDS):
                    await asyncio.gather(*(slot.actor.stop.remote() for slot in self._ready), return_exceptions=True)
            for actor in self._actors:
                ray.kill(actor)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _until(self, holds: Callable[[], bool], seconds: float) -> None:
        async with asyncio.timeout(seconds):
            while not (self._problem or holds()):
                self._changed.clear()
                await self._changed.wait()
        if self._problem:
            raise self._problem

    async def _least_loaded(self) -> _Slot:
        try:
            await self._until(lambda: bool(self._ready), _WAIT_SECONDS)
        except TimeoutError:
            raise SetupError(
                f"The cluster has had no CPU for a worker for {_WAIT_SECONDS} s. See `ray status`."
            ) from None
        return min(self._ready, key=lambda slot: slot.load)

    async def _keep_a_worker(self) -> None:
        """Keep one worker going, for as long as the run lasts."""
        try:
            while True:
                self._ready.append(slot := _Slot(await self._started()))
                self._changed.set()
                with suppress(RayError):
                    while True:
                        self._answer(slot, await slot.actor.next_request.remote())
                if slot in self._ready:
                    self._ready.remove(slot)
                ray.kill(slot.actor)
        except Exception as error:
            self._problem = error
            self._changed.set()

    async def _started(self) -> Any:
        # Stored settings hold no password from a base URL, and no model client.
        settings = Settings.model_validate_json(self._settings.model_dump_json())
        settings = settings.model_copy(update={"plugins": self._settings.plugins})
        options = ExecutionOptions(
            allow_unconfined=self._options["allow_unconfined"],
            trace=self._options["trace"],
            max_pages=self._options["max_pages"] or PAGES_PER_WORKER,
            concurrency=None,
        )
        for _ in range(_START_ATTEMPTS):
            self._actors.append(actor := ray.remote(num_cpus=1)(Worker).remote())
            try:
                theirs = await actor.start.remote(settings, options, self._builds is not None)
            except RayError as error:
                why = _last_line(error)
                continue
            if isinstance(theirs, Failed):
                raise SetupError(f"A Ray worker is not ready: {theirs.error}")
            if theirs != code_version(settings):
                raise SetupError(
                    f"A Ray worker has appjudge {theirs}, and this is {code_version(settings)}. Install the same."
                )
            return actor
        raise SetupError(f"A Ray worker does not start ({why}). Install this appjudge on every machine.")

    def _answer(self, slot: _Slot, request: WorkerRequest) -> None:
        async def run() -> None:
            try:
                result = await self._fetch(request)
            except Exception as error:
                result = Failed(error)
            slot.actor.deliver.remote(request.number, result)

        task = self._spawn(run())
        if request.kind == "ask" and (job := self._jobs.get(request.arguments[0])):
            job.calls.add(task)
            task.add_done_callback(job.calls.discard)

    async def _fetch(self, request: WorkerRequest) -> object:
        if request.kind != "ask":
            return await getattr(self._builds, request.kind)(*request.arguments)
        number, position, prompt, shape, check = request.arguments
        job = self._jobs[number]
        return await job.models[position].ask(prompt, shape, job.meter, check)


def _last_line(error: RayError) -> str:
    return clip(str(error).strip().rpartition("\n")[2], 200)

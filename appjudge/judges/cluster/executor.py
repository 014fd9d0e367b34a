"""Handing apps to Ray workers, running their errands, and replacing those that die.

Every model call is made from here. So one cap and one throttle cover all workers, keys stay on this machine, and the
replies for a dead worker's apps are not bought again.
"""

import asyncio
import itertools
from collections.abc import Callable, Coroutine, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError

from appjudge.base import SetupError, clip
from appjudge.judges.cluster.connection import connected
from appjudge.judges.cluster.worker import Failed, Worker, WorkerRequest, edition
from appjudge.judges.executor import Assignment, Examined, WorkerLost
from appjudge.judges.settings import Settings
from appjudge.models.model import ChatModel
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Meter
from appjudge.runs.builds import Builds
from appjudge.runs.resources import Resources

PAGES_PER_WORKER = 3
APPS_PER_WORKER, APPS_PER_WORKER_WITH_MODELS = 2, 8

_PATIENCE = 600  # Seconds, which a cluster may need to bring up a machine.
_STARTS = 3
_STOPPING = 10


@dataclass(eq=False)
class _Post:
    actor: Any
    load: int = 0


@dataclass
class _Job:
    models: list[ChatModel]
    meter: Meter
    calls: set[asyncio.Task[None]] = field(default_factory=set)


class RayExecutor:
    def __init__(self, settings: Settings, resources: Resources, builds: Builds) -> None:
        self._settings, self._resources, self._builds = settings, resources, builds
        self._connection = ExitStack()
        self._workers = 0
        self._actors: list[Any] = []
        self._ready: list[_Post] = []
        self._changed = asyncio.Event()
        self._problem: Exception | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._jobs: dict[int, _Job] = {}
        self._numbers = itertools.count()

    async def start(self) -> int:
        resources = self._resources
        if not self._workers:
            cpus = self._connection.enter_context(connected(resources.ray or "", resources.workers))
            self._workers = resources.workers or max(cpus, 1)
            for _ in range(self._workers):
                self._spawn(self._staff_a_post())
            # Or the first to be ready would get all of the first apps.
            await self._free_post()
            with suppress(TimeoutError):
                await self._until(lambda: len(self._ready) == self._workers, 30)
        each = APPS_PER_WORKER_WITH_MODELS if self._settings.models else APPS_PER_WORKER
        return resources.concurrency or each * self._workers

    async def examine(self, assignment: Assignment, models: Mapping[ModelSpec, ChatModel], meter: Meter) -> Examined:
        post, number = await self._free_post(), next(self._numbers)
        job = self._jobs[number] = _Job([models[spec] for spec in self._settings.specs], meter)
        post.load += 1
        try:
            result = await post.actor.examine.remote(number, assignment, [each.takes_images for each in job.models])
        except RayError as error:
            if isinstance(error, RayActorError) and post in self._ready:
                self._ready.remove(post)
            result = Failed(WorkerLost(_gist(error)))
        finally:
            post.load -= 1
            del self._jobs[number]
        if job.calls:  # They are being paid for, so let them reach the journal.
            await asyncio.wait(job.calls)
        if isinstance(result, Failed):
            raise result.error
        examined: Examined = result
        return examined

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        with self._connection:
            with suppress(TimeoutError):
                async with asyncio.timeout(_STOPPING):
                    await asyncio.gather(*(post.actor.stop.remote() for post in self._ready), return_exceptions=True)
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

    async def _free_post(self) -> _Post:
        try:
            await self._until(lambda: bool(self._ready), _PATIENCE)
        except TimeoutError:
            raise SetupError(f"The cluster has had no CPU for a worker for {_PATIENCE} s. See `ray status`.") from None
        return min(self._ready, key=lambda post: post.load)

    async def _staff_a_post(self) -> None:
        """Keep one worker going, for as long as the run lasts."""
        try:
            while True:
                self._ready.append(post := _Post(await self._started()))
                self._changed.set()
                with suppress(RayError):
                    while True:
                        self._run(post, await post.actor.next_errand.remote())
                if post in self._ready:
                    self._ready.remove(post)
                ray.kill(post.actor)
        except Exception as error:
            self._problem = error
            self._changed.set()

    async def _started(self) -> Any:
        # Stored settings hold no password from a base URL.
        settings = Settings.model_validate_json(self._settings.model_dump_json())
        pages = self._resources.max_pages or PAGES_PER_WORKER
        for _ in range(_STARTS):
            self._actors.append(actor := ray.remote(num_cpus=1)(Worker).remote())
            try:
                theirs = await actor.start.remote(settings, pages, self._resources.allow_unconfined)
            except RayError as error:
                why = _gist(error)
                continue
            if isinstance(theirs, Failed):
                raise SetupError(f"A Ray worker is not ready: {theirs.error}")
            if theirs != edition():
                raise SetupError(f"A Ray worker has appjudge {theirs}, and this is {edition()}. Install the same.")
            return actor
        raise SetupError(f"A Ray worker does not start ({why}). Install this appjudge on every machine.")

    def _run(self, post: _Post, errand: WorkerRequest) -> None:
        async def run() -> None:
            try:
                result = await self._fetch(errand)
            except Exception as error:
                result = Failed(error)
            post.actor.deliver.remote(errand.number, result)

        task = self._spawn(run())
        if errand.kind == "ask" and (job := self._jobs.get(errand.arguments[0])):
            job.calls.add(task)
            task.add_done_callback(job.calls.discard)

    async def _fetch(self, errand: WorkerRequest) -> object:
        if errand.kind == "find":
            return await self._builds.find(*errand.arguments)
        if errand.kind == "keep":
            return await self._builds.keep(*errand.arguments)
        number, position, prompt, shape, check = errand.arguments
        job = self._jobs[number]
        return await job.models[position].ask(prompt, shape, job.meter, check)


def _gist(error: RayError) -> str:
    return clip(str(error).strip().rpartition("\n")[2], 200)

"""A worker: a browser and the graph. It has no key and no run folder, so it asks the driver for replies and builds."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Literal

from appjudge.hosting.projects.build import Build
from appjudge.judges.executor import Job, JobResult, LocalExecutor
from appjudge.judges.keys import task_key
from appjudge.judges.options import ExecutionOptions
from appjudge.judges.settings import Settings
from appjudge.models.model import Answer, R
from appjudge.models.prompt import Prompt
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Meter
from appjudge.tasks.task import Task


def code_version(settings: Settings) -> str:
    """Processes that differ in this could give different verdicts."""
    return f"{version('appjudge')} ({task_key(Task(id='any', prompt='any'), settings)[:8]})"


@dataclass(frozen=True)
class WorkerRequest:
    """Something that a worker needs from the driver, which is the process that the user started."""

    number: int
    kind: Literal["ask", "find", "keep"]
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Failed:
    """An exception on its way between processes. Raised, it would arrive in a wrapper of Ray's."""

    error: Exception


class Driver:
    """The driver, as a worker sees it. The driver polls for requests, so that nothing has to connect to it."""

    def __init__(self) -> None:
        self.requests: asyncio.Queue[WorkerRequest] = asyncio.Queue()
        self.awaited: dict[int, asyncio.Future[Any]] = {}
        self._numbers = itertools.count()

    async def request(self, kind: Literal["ask", "find", "keep"], *arguments: Any) -> Any:
        number = next(self._numbers)
        self.awaited[number] = asyncio.get_running_loop().create_future()
        self.requests.put_nowait(WorkerRequest(number, kind, arguments))
        try:
            result = await self.awaited[number]
        finally:
            del self.awaited[number]
        if isinstance(result, Failed):
            raise result.error
        return result

    async def find(self, app: str) -> Build | None:
        found: Build | None = await self.request("find", app)
        return found

    async def keep(self, app: str, build: Build) -> Build:
        kept: Build = await self.request("keep", app, build)
        return kept


@dataclass
class RelayedModel:
    driver: Driver
    job: int
    position: int
    spec: ModelSpec
    takes_images: bool

    async def ask(
        self, prompt: Prompt, shape: type[R], meter: Meter, check: Callable[[R], str | None] | None = None
    ) -> Answer[R]:
        """The meter that counts is the driver's. `check` travels there, so it must close over plain data only."""
        answer: Answer[R] = await self.driver.request("ask", self.job, self.position, prompt, shape, check)
        return answer


class Worker:
    async def start(self, settings: Settings, options: ExecutionOptions, stores_builds: bool) -> str | Failed:
        self._driver = Driver()
        self._executor = LocalExecutor(settings, options, self._driver if stores_builds else None)
        try:
            await self._executor.start()
        except Exception as error:
            return Failed(error)
        return code_version(settings)

    async def run(self, number: int, job: Job, take_images: Sequence[bool]) -> JobResult | Failed:
        models = {
            spec: RelayedModel(self._driver, number, position, spec, take_images[position])
            for position, spec in enumerate(self._executor.settings.specs)
        }
        try:
            return await self._executor.run(job, models, Meter())
        except Exception as error:
            return Failed(error)

    async def next_request(self) -> WorkerRequest:
        return await self._driver.requests.get()

    async def deliver(self, number: int, result: object) -> None:
        if (future := self._driver.awaited.get(number)) and not future.done():
            future.set_result(result)

    async def stop(self) -> None:
        await self._executor.close()

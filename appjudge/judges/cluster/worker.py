"""A worker: a browser and the graph. It has no key and no run folder, and asks home for replies and stored builds."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Literal

from appjudge.agents.templates import fingerprint
from appjudge.base import digest
from appjudge.browser.chromium import Chromium
from appjudge.hosting.cdn.modes import open_cdn
from appjudge.hosting.projects.build import Build
from appjudge.judges.executor import Assignment, Examined, LocalExecutor
from appjudge.judges.settings import Settings
from appjudge.models.model import Answer, R
from appjudge.models.prompt import Prompt
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Meter
from appjudge.runs.builds import StoringBuilder
from appjudge.runs.plan import METHOD


def edition() -> str:
    """Processes that differ in this could give different verdicts."""
    return f"{version('appjudge')} ({digest(METHOD, fingerprint('appjudge.judges'))[:8]})"


@dataclass(frozen=True)
class WorkerRequest:
    """Something that a worker needs from home."""

    number: int
    kind: Literal["ask", "find", "keep"]
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Failed:
    """An exception on its way between processes. Raised, it would arrive in a wrapper of Ray's."""

    error: Exception


class Driver:
    """The worker's end of the line. Home polls it, so nothing has to connect to the machine that runs the command."""

    def __init__(self) -> None:
        self.errands: asyncio.Queue[WorkerRequest] = asyncio.Queue()
        self.awaited: dict[int, asyncio.Future[Any]] = {}
        self._numbers = itertools.count()

    async def request(self, kind: Literal["ask", "find", "keep"], *arguments: Any) -> Any:
        number = next(self._numbers)
        self.awaited[number] = asyncio.get_running_loop().create_future()
        self.errands.put_nowait(WorkerRequest(number, kind, arguments))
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
    home: Driver
    job: int
    position: int
    spec: ModelSpec
    takes_images: bool

    async def ask(
        self, prompt: Prompt, shape: type[R], meter: Meter, check: Callable[[R], str | None] | None = None
    ) -> Answer[R]:
        """The meter that counts is at home. `check` travels there, so it must close over plain data only."""
        answer: Answer[R] = await self.home.request("ask", self.job, self.position, prompt, shape, check)
        return answer


class Worker:
    async def start(self, settings: Settings, most_pages: int, allow_unconfined: bool) -> str | Failed:
        self._home, self._open = Driver(), AsyncExitStack()
        try:
            cdn = await self._open.enter_async_context(open_cdn(settings.cdn, settings.cdn_hosts))
            browser = await self._open.enter_async_context(Chromium(most_pages))
            builder = StoringBuilder(self._home, allow_unconfined=allow_unconfined)
            self._examiner = LocalExecutor(settings, browser, cdn, builder)
            await self._examiner.start()
        except Exception as error:
            return Failed(error)
        return edition()

    async def examine(self, job: int, assignment: Assignment, take_images: Sequence[bool]) -> Examined | Failed:
        models = {
            spec: RelayedModel(self._home, job, position, spec, take_images[position])
            for position, spec in enumerate(self._examiner.settings.specs)
        }
        try:
            return await self._examiner.examine(assignment, models, Meter())
        except Exception as error:
            return Failed(error)

    async def next_errand(self) -> WorkerRequest:
        return await self._home.errands.get()

    async def deliver(self, number: int, result: object) -> None:
        if (future := self._home.awaited.get(number)) and not future.done():
            future.set_result(result)

    async def stop(self) -> None:
        await self._open.aclose()

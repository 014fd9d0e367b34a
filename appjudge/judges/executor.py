"""Taking one app through the graph, in this process. It knows nothing of run folders, nor of who wrote the app."""

import asyncio
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, cast

from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Evidence
from appjudge.base import SetupError
from appjudge.browser.chromium import Chromium
from appjudge.browser.clocks import TimeLimit
from appjudge.hosting.cdn.library import Cdn
from appjudge.hosting.cdn.modes import open_cdn
from appjudge.hosting.projects.builder import Builder
from appjudge.hosting.projects.stored import Builds, StoringBuilder
from appjudge.judges.options import ExecutionOptions
from appjudge.judges.panel import Panel
from appjudge.judges.scorecard import AppResult
from appjudge.judges.settings import Settings
from appjudge.judges.verdicts import CheckpointResult
from appjudge.models.model import ChatModel
from appjudge.models.queue import apps_at_once
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Meter
from appjudge.tasks.app import App
from appjudge.tasks.task import Task

if TYPE_CHECKING:
    from appjudge.judges.graph import State

_MIN_SCRATCH = 32 * 2**20

ChatModels = Mapping[ModelSpec, ChatModel]


@dataclass(frozen=True)
class Job:
    task: Task
    app: App
    repeat: int = 0


@dataclass(frozen=True)
class JobResult:
    evidence: Evidence
    checkpoints: tuple[CheckpointResult, ...]
    result: AppResult
    screenshots: Mapping[str, bytes]
    libraries: Mapping[str, bytes]
    browser: str | None


class JobFailed(Exception):
    """The app could not be taken through the graph, for a reason that the message gives in full."""


class Executor(Protocol):
    async def start(self) -> int:
        """Get ready, so that what is missing shows before anything is paid for. Returns how many apps it suits."""
        ...

    async def run(self, job: Job, models: ChatModels, meter: Meter) -> JobResult: ...

    async def close(self) -> None: ...


class LocalExecutor:
    """It starts nothing until there is work."""

    def __init__(self, settings: Settings, options: ExecutionOptions, builds: Builds | None) -> None:
        self.settings, self._options = settings, options
        self._browser = Chromium(options["max_pages"])
        unconfined = options["allow_unconfined"]
        self._builder = (
            StoringBuilder(builds, allow_unconfined=unconfined) if builds else Builder(allow_unconfined=unconfined)
        )
        self._cdn: Cdn | None = None
        self._starting, self._open = asyncio.Lock(), AsyncExitStack()

    async def start(self) -> int:
        async with self._starting:
            if self._cdn is None:
                self._cdn = await self._open.enter_async_context(open_cdn(self.settings.cdn, self.settings.cdn_hosts))
                await self._open.enter_async_context(self._browser)
        await self._browser.start()
        return apps_at_once(self._options["concurrency"], with_models=bool(self.settings.models))

    async def close(self) -> None:
        await self._open.aclose()

    def first_state(self, job: Job, models: ChatModels, meter: Meter) -> "State":
        settings = self.settings
        _check_scratch_space()
        context = AppContext.of(
            settings.guided(job.task),
            job.app,
            self._browser,
            self._cdn,
            conditions=settings.conditions_of(job.repeat, job.task),
            model=settings.agent_model and models[settings.agent_model],
            meter=meter,
            time_limit=TimeLimit(settings.time_limit),
            builder=self._builder,
        )
        members = [models[spec] for spec in settings.models]
        panel = Panel(members, meter, settings.rule.is_holistic, settings.graded_screens)
        return {"task": job.task, "app": job.app, "context": context, "judges": panel}

    @cached_property
    def _graph(self) -> Any:
        # LangGraph is slow to import, and a finished run has no use for it.
        from langgraph.runtime import get_runtime

        from appjudge.judges.graph import state_graph

        async def prepare(_: "State") -> "State":
            return cast("State", get_runtime().context)

        return state_graph(self.settings, prepare).compile(name="appjudge")

    async def run(self, job: Job, models: ChatModels, meter: Meter) -> JobResult:
        from langsmith import tracing_context

        state = self.first_state(job, models, meter)
        # LANGSMITH_TRACING may be set for another program, and must not send apps and their evidence away.
        context = state["context"]
        try:
            with tracing_context(enabled=self._options["trace"] and not job.app.running):
                final = await self._graph.ainvoke({"task": job.task, "app": job.app}, context=state)
        finally:
            await self._browser.release(context.hosting, context.conditions)
        _check_scratch_space()
        libraries = context.hosting.assets.contents
        return JobResult(**final, screenshots=context.screenshots, libraries=libraries, browser=self._browser.version)


def _check_scratch_space() -> None:
    """The browser keeps its shared memory there. Without room, pages crash each time, which would fail their apps."""
    folder = tempfile.gettempdir()
    if shutil.disk_usage(folder).free < _MIN_SCRATCH:
        raise SetupError(f"{folder}: the disk is full, and the browser needs it. Make room, or set TMPDIR.")

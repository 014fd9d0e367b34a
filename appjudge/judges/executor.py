"""Taking one app through the graph, in this process. It knows nothing of run folders, nor of who wrote the app."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Evidence
from appjudge.base import SetupError
from appjudge.browser.chromium import Chromium
from appjudge.browser.clocks import TimeLimit
from appjudge.hosting.cdn.library import Cdn
from appjudge.hosting.projects.builder import Builder
from appjudge.judges.panel import Panel
from appjudge.judges.scoring import Result
from appjudge.judges.settings import Settings
from appjudge.judges.verdicts import CheckpointResult
from appjudge.models.model import ChatModel
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Meter
from appjudge.runs.plan import undrafted
from appjudge.tasks.app import App
from appjudge.tasks.task import Task

_LEAST_SCRATCH = 32 * 2**20


@dataclass(frozen=True)
class Assignment:
    task: Task
    app: App
    repeat: int


@dataclass(frozen=True)
class Examined:
    evidence: Evidence
    rulings: tuple[CheckpointResult, ...]
    result: Result
    screenshots: Mapping[str, bytes]
    libraries: Mapping[str, bytes]
    browser: str | None


class WorkerLost(Exception):
    """The process that had the app has gone, and another may be given it."""


class Executor(Protocol):
    async def start(self) -> int:
        """Get ready, so that what is missing shows before anything is paid for. Returns how many apps it suits."""
        ...

    async def examine(
        self, assignment: Assignment, models: Mapping[ModelSpec, ChatModel], meter: Meter
    ) -> Examined: ...


@dataclass
class LocalExecutor:
    settings: Settings
    browser: Chromium
    cdn: Cdn
    builder: Builder
    at_once: int = 1

    async def start(self) -> int:
        await self.browser.start()
        return self.at_once

    async def examine(self, assignment: Assignment, models: Mapping[ModelSpec, ChatModel], meter: Meter) -> Examined:
        # LangGraph is slow to import, and a finished run has no use for it.
        from appjudge.judges.graph import Context, judge_app

        task, settings = assignment.task, self.settings
        bench = AppContext(
            task,
            assignment.app,
            self.browser,
            settings.conditions_of(assignment.repeat, task),
            models[settings.agent_model] if settings.agent_model else None,
            meter,
            self.cdn,
            TimeLimit(settings.time_limit),
            self.builder,
        )
        panel = Panel([models[spec] for spec in settings.models], meter, settings.scoring, settings.grades_appearance)
        _check_scratch_space()
        judged = await judge_app(Context(bench, panel, settings.threshold, undrafted(task, settings), settings.without))
        _check_scratch_space()
        return Examined(*judged, bench.screenshots, bench.hosting.assets.contents, self.browser.version)


def _check_scratch_space() -> None:
    """The browser keeps its shared memory there. Without room, pages crash each time, which would fail their apps."""
    folder = tempfile.gettempdir()
    if shutil.disk_usage(folder).free < _LEAST_SCRATCH:
        raise SetupError(f"{folder}: the disk is full, and the browser needs it. Make room, or set TMPDIR.")

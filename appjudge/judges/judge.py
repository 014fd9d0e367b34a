"""`Judge`: made once from its options, it keeps a browser open and scores apps that are held in memory."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack
from weakref import WeakValueDictionary

from appjudge.agents.built_in import AGENTS
from appjudge.agents.drafting import draft_checkpoints
from appjudge.base import AppjudgeError, InputError, argument, clean, clip, digest
from appjudge.blocking import HomeLoop
from appjudge.hosting.projects.stored import Builds
from appjudge.judges.ablations import task_without
from appjudge.judges.cluster.connection import require_ray
from appjudge.judges.executor import Executor, Job, JobFailed, LocalExecutor
from appjudge.judges.inputs import AnyApp, AnyTask, as_app, as_task
from appjudge.judges.keys import record_key, task_key
from appjudge.judges.options import ExecutionOptions, JudgeOptions, takes_options
from appjudge.judges.plugins import Kind
from appjudge.judges.record import Entry, Judgment, Record
from appjudge.judges.settings import Settings
from appjudge.models.cache import ReplyCache
from appjudge.models.model import ModelFault
from appjudge.models.pool import make_models
from appjudge.models.queue import Queue
from appjudge.models.usage import Account, BudgetSpent, Call, Meter, Usage
from appjudge.tasks.app import App, AppId
from appjudge.tasks.task import Checkpoint, Task

if TYPE_CHECKING:
    from langgraph.graph.state import CompiledStateGraph

    from appjudge.judges.graph import Graph, GraphInput, GraphOutput, Node, State

log = logging.getLogger("appjudge")

SYSTEM = "app"
"""The system that an app is put down to when it is judged on its own."""


class Judge:
    """Scores apps, with no run folder. The browser starts with the first app, and stays open until `close`.

        with appjudge.Judge(models="openai/gpt-6.2-sol") as judge:
            (record,) = judge.score([("A tip calculator.", html)])

    It may be used from several threads, and with `async with` and `score_async`.
    """

    @takes_options
    def __init__(self, **options: Unpack[JudgeOptions]) -> None:
        self._set_up(Settings.from_options(options), options, None)
        for warning in self.settings.warnings(()):
            log.warning(warning)

    @classmethod
    def from_settings(cls, settings: Settings, options: ExecutionOptions, builds: Builds | None = None) -> Self:
        """A judge for a run. `options` supplies only the limits, and `builds` keeps projects' builds."""
        judge = cls.__new__(cls)
        judge._set_up(settings, options, builds)
        return judge

    def _set_up(self, settings: Settings, options: ExecutionOptions, builds: Builds | None) -> None:
        _check(settings, options)
        self.settings, self._options = settings, options
        self.models = make_models(settings.specs, options["max_cost"], options["max_calls"])
        self.cache = None if options["cache"] is None else ReplyCache(Path(options["cache"]), tuple(settings.specs))
        self.draft_cache = self.cache
        self.spent = Usage()
        """What `score` and the graph have spent so far, drafting included."""
        self._account = Account(options["max_cost"] if settings.models else None, on_call=self._count)
        self._drafts: dict[str, tuple[Checkpoint, ...]] = {}
        self._drafting: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._loop = HomeLoop()
        self._local = LocalExecutor(settings, options, builds)
        self._executor: Executor = self._local
        if options["ray"] is not None:
            from appjudge.judges.cluster.executor import RayExecutor

            self._executor = RayExecutor(settings, options, builds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        self._loop.adopt()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close_async()

    def close(self) -> None:
        """End the browser and the connections to models."""
        if self._loop.is_open:
            self._loop.wait(self._close())
        self._loop.close()

    async def close_async(self) -> None:
        if self._loop.is_open:
            await self._loop.run(self._close())
        self._loop.close()

    def score(self, pairs: Iterable[tuple[AnyTask, AnyApp]]) -> list[Record]:
        """A record for each pair of a task and an app, in their order.

        A task is a `Task` or a prompt. An app is an `App`, a `Path`, a page of HTML or a model's raw reply.
        Checkpoints are drafted once for each task, so all its apps are held to the same ones.
        """
        return [each.record for each in self.evaluate(pairs)]

    async def score_async(self, pairs: Iterable[tuple[AnyTask, AnyApp]]) -> list[Record]:
        return [each.record for each in await self.evaluate_async(pairs)]

    def evaluate(self, pairs: Iterable[tuple[AnyTask, AnyApp]]) -> list[Judgment]:
        """As `score`, but each record comes with its task, its evidence and its screenshots."""
        return self._loop.wait(self._evaluate(pairs))

    async def evaluate_async(self, pairs: Iterable[tuple[AnyTask, AnyApp]]) -> list[Judgment]:
        return await self._loop.run(self._evaluate(pairs))

    @cached_property
    def graph(self) -> "CompiledStateGraph[State, Any, GraphInput, GraphOutput]":
        """The compiled LangGraph graph. It takes `{"task": ..., "app": ...}`, and can be invoked or streamed."""
        return build_graph(self).compile(name="appjudge")

    async def start(self) -> int:
        """Start the browser or the workers now. Returns how many apps they suit at once."""
        return await self._loop.run(self._executor.start())

    async def draft(self, task: Task, meter: Meter) -> tuple[Checkpoint, ...]:
        """Checkpoints for the dimensions in which the task has none, or none if the model fails."""
        assert self.settings.agent_model
        try:
            return await draft_checkpoints(self.settings.guided(task), self.models[self.settings.agent_model], meter)
        except ModelFault as fault:
            log.warning(f"Task {task.id!r} got no checkpoints: {fault}")
            return ()

    async def judge_entry(self, entry: Entry, task: Task, app: App, meter: Meter) -> Judgment:
        """Take one app through the graph, once `start` has been called. This is the step that a run repeats."""
        try:
            done = await self._executor.run(Job(task, app, entry.repeat), self.models, meter)
        except (AppjudgeError, BudgetSpent):
            raise
        except Exception as error:
            # One app that trips up our code must not end a run of thousands, nor count against its system.
            log.debug("while judging %s", entry, exc_info=True)
            why = (
                str(error)
                if isinstance(error, JobFailed)
                else f"appjudge itself failed ({clip(clean(repr(error)), 300)})"
            )
            log.warning(f"{entry}: {why}")
            update = {"faults": (why,), "usage_by_role": meter.by_role, "judged_at": datetime.now(UTC)}
            update["infrastructure_fault"] = False  # An app that trips up our code would do so every time.
            return Judgment(Record.unjudged(entry, task, self.settings, why).model_copy(update=update), task)
        record = Record.judged(
            entry,
            done.evidence,
            done.checkpoints,
            done.result,
            settings=self.settings,
            undrafted=self.settings.undrafted(task),
            usage=meter.by_role,
            reused=meter.reused,
            versions=meter.versions,
            browser=done.browser,
            server_failed=meter.server_failed,
        ).rewarded(task)
        return Judgment(record, task, done.evidence, done.screenshots, done.libraries)

    def _count(self, call: Call) -> None:
        self.spent += call.usage

    def _meter(self, cache: ReplyCache | None, *subject: object) -> Meter:
        return Meter(self._account, cached=cache.read(*subject) if cache else ())

    def _keep_replies(self, record: Record, meter: Meter) -> None:
        if self.cache and record.settled:
            self.cache.add(meter.calls, record.app, 0)

    async def _close(self) -> None:
        for executor in {self._executor, self._local}:
            await executor.close()
        for model in self.models.values():
            await model.close()

    async def _drafted(self, task: Task, failed: set[str]) -> Task:
        """`failed` has the tasks whose drafting has failed in this batch, where all their apps are to fare alike."""
        if not self.settings.undrafted(task):
            return task
        key = task_key(task, self.settings)
        async with self._drafting.setdefault(key, asyncio.Lock()):
            if key not in self._drafts and key not in failed:
                if drafted := await self._agreed_draft(task):
                    self._drafts[key] = drafted
                else:
                    failed.add(key)
        return task.model_copy(update={"checkpoints": (*task.checkpoints, *self._drafts.get(key, ()))})

    async def _agreed_draft(self, task: Task) -> tuple[Checkpoint, ...]:
        """Processes that share a cache may draft at once. All then take the draft that reached the cache first."""
        cache = self.draft_cache
        drafted = await self.draft(task, meter := self._meter(cache, task.prompt))
        if not (cache and drafted and any(call.reply for call in meter.calls)):
            return drafted
        await asyncio.to_thread(cache.add_in_turn, meter.calls, task.prompt)
        return await self.draft(task, self._meter(cache, task.prompt))

    async def _evaluate(self, pairs: Iterable[tuple[AnyTask, AnyApp]]) -> list[Judgment]:
        jobs = [Job(task_without(as_task(task), self.settings.without), as_app(app)) for task, app in pairs]
        groups: dict[str, list[int]] = {}
        for at, job in enumerate(jobs):
            groups.setdefault(digest(task_key(job.task, self.settings), job.app.likeness), []).append(at)
        judgments: dict[int, Judgment] = {}
        undraftable: set[str] = set()

        def entry(at: int, task: Task) -> Entry:
            id, app = AppId(system=SYSTEM, task=jobs[at].task.id, sample=str(at)), jobs[at].app.digest
            return Entry(**id.model_dump(), app=app, key=record_key(id, app, task_key(task, self.settings)))

        async def work(group: list[int]) -> Meter:
            first, *duplicates = group
            task, app = await self._drafted(jobs[first].task, undraftable), jobs[first].app
            done = await self.judge_entry(
                entry(first, task), task, app, meter := self._meter(self.cache, app.digest, 0)
            )
            self._keep_replies(done.record, meter)
            judgments[first] = done = replace(done, record=done.record.under(self.settings, task))
            for at in duplicates:
                own = jobs[at].task.model_copy(update={"checkpoints": task.checkpoints})
                judgments[at] = replace(done, record=done.record.copied_to(entry(at, task)), task=own)
            return meter

        if jobs:
            queue = Queue(self._account, await self.start(), self._options["on_progress"])
            await queue.work_through("judging", list(groups.values()), work, size=len)
        why = f"it was not judged, because {argument('max_cost')} was reached"
        return [
            judgments.get(at) or Judgment(Record.unjudged(entry(at, job.task), job.task, self.settings, why), job.task)
            for at, job in enumerate(jobs)
        ]

    async def _prepare(self, state: "State") -> "State":
        await self._local.start()
        task, app = task_without(as_task(state["task"]), self.settings.without), as_app(state["app"])
        job = Job(await self._drafted(task, set()), app)
        return self._local.first_state(job, self.models, self._meter(self.cache, app.digest, 0))

    def _finish(self, state: "State") -> None:
        """Cache the replies of an app that the graph has judged, as `score` does."""
        task, context = state["task"], state["context"]
        entry = Entry(system=SYSTEM, task=task.id, app=context.app.digest, key=None)
        decided = state["evidence"], state["checkpoints"], state["result"]
        record = Record.judged(entry, *decided, settings=self.settings, undrafted=(), usage={}, browser=None)
        self._keep_replies(record, context.meter)


def build_graph(judge: Judge) -> "Graph":
    """The judge's LangGraph `StateGraph`, not yet compiled, so that you can add nodes or a checkpointer.

    Its nodes use the judge's browser and models, from whichever thread or event loop runs the graph.
    """
    from langchain_core.runnables import RunnableLambda

    from appjudge.judges.graph import state_graph

    def on_judge_loop(node: "Node") -> "RunnableLambda[State, State]":
        async def checked(state: "State") -> "State":
            if node != judge._prepare and "context" not in state:
                raise InputError(
                    "The graph cannot resume in the middle of an app, because a checkpointer does not store the "
                    "browser's state. Invoke it again with the task and the app."
                )
            update = await node(state)
            if judge.cache and "result" in update:
                judge._finish(state | update)
            return update

        async def run(state: "State") -> "State":
            return await judge._loop.run(checked(state))

        return RunnableLambda(lambda state: judge._loop.wait(checked(state)), run)

    return state_graph(judge.settings, judge._prepare, on_judge_loop)


def _check(settings: Settings, options: ExecutionOptions) -> None:
    if options["workers"] and options["ray"] is None:
        raise InputError(f"{argument('workers')} needs {argument('ray')}.")
    if options["ray"] is not None:
        require_ray()
    nodes = ["prepare", "load", "checks", "panel", "aggregate", *(agent.name for agent in AGENTS)]
    taken: Mapping[Kind, list[str]] = {
        "agent": [*nodes, "page", "phone", "description", "review", "check"],
        "check": ["renders", *(check.name for agent in AGENTS for check in agent.checks)],
        "scorer": [],
    }
    for kind, names in taken.items():
        for plugin in settings.custom(kind):
            if plugin.name in names:
                raise InputError(f"The name {plugin.name!r} is taken. Give your {kind} another.")
            names.append(plugin.name)

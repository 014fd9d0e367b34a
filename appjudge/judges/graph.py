"""The state machine that takes one app from its files to an outcome. Nodes are plain functions of the state."""

import operator
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, TypedDict, cast

from langgraph.channels import UntrackedValue
from langgraph.graph import END, START, StateGraph

from appjudge.activity import doing
from appjudge.agents import loading
from appjudge.agents.built_in import CODE_REVIEW, DYNAMIC, STATIC_DOM
from appjudge.agents.checks.running import run_checks
from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.confirming import confirm
from appjudge.agents.evidence import CheckResult, Evidence, Exploration, Inspection, LoadResult, Observation, Review
from appjudge.agents.protocols import Check, EvidenceAgent
from appjudge.base import AppjudgeError, clean, clip
from appjudge.hosting.npm import registry_is_down
from appjudge.judges.deciding import decide, to_try_again
from appjudge.judges.executor import JobFailed
from appjudge.judges.grading import grade
from appjudge.judges.panel import Panel
from appjudge.judges.scorecard import AppResult, Scorecard
from appjudge.judges.settings import Settings
from appjudge.judges.verdicts import CheckpointResult
from appjudge.models.usage import BudgetSpent
from appjudge.tasks.app import App
from appjudge.tasks.task import Task

TRIES = 2

_SECTIONS = {Review: "review", Inspection: "inspection", Exploration: "exploration"}
_ACTIVITIES = {"code_review": "reviewing the source", "static_dom": "inspecting the page", "dynamic": "testing"}


class GraphInput(TypedDict):
    task: Task | str
    """A task, or a prompt."""
    app: App | str
    """An app, a page of HTML, or a model's raw reply."""


class GraphOutput(TypedDict, total=False):
    result: AppResult
    checkpoints: tuple[CheckpointResult, ...]
    evidence: Evidence


class State(GraphOutput, total=False):
    task: Task
    app: App
    context: Annotated[AppContext, UntrackedValue]
    judges: Annotated[Panel, UntrackedValue]
    """These two hold the browser and the models, so no checkpointer stores them."""
    opening: LoadResult
    review: Review
    inspection: Inspection
    exploration: Exploration
    observations: Annotated[tuple[Observation, ...], operator.add]
    custom_checks: tuple[CheckResult, ...]
    explored: set[str | None]
    """The checkpoints that got new evidence in the last try."""
    tries: int


Node = Callable[[State], Coroutine[Any, Any, State]]
Graph = StateGraph[State, Any, GraphInput, GraphOutput]


@contextmanager
def _failing_as(plugin: str) -> Iterator[None]:
    """If a user's own code raises, the app is left unscored, since a part of its judging is missing."""
    try:
        yield
    except (AppjudgeError, BudgetSpent):
        raise
    except Exception as error:
        raise JobFailed(f"{plugin} failed ({clip(clean(repr(error)), 300)})") from error


def _evidence(state: State) -> Evidence:
    return Evidence.model_validate({name: part for name, part in state.items() if name in Evidence.model_fields})


def _undecided(state: State) -> dict[str, str]:
    return to_try_again(state.get("checkpoints", ()), _evidence(state))


async def load(state: State) -> State:
    context, app = state["context"], state["context"].app
    if app.needs_build and not app.problem:
        with doing("building"):
            context = context.with_build(await context.builder.build(app))
    with doing("loading"):
        return {"context": context, "opening": await loading.load(context), "tries": 0}


async def gather(agent: EvidenceAgent, checks: Sequence[Check], state: State) -> State:
    """Run an agent, and then the checks that belong to its section of the evidence."""
    context, evidence = replace(state["context"], undecided=_undecided(state)), _evidence(state)
    with doing(_ACTIVITIES.get(agent.name, f"running the agent {agent.name}")):
        found = await agent.gather(context, evidence)
    if isinstance(found, Sequence):
        return {"observations": _numbered(agent.name, found, context)}
    section = _SECTIONS[type(found)]
    results = await run_checks(checks, context, evidence.model_copy(update={section: found}))
    return cast(State, {section: found.model_copy(update={"checks": results})})


def _numbered(agent: str, observations: Sequence[Observation], context: AppContext) -> tuple[Observation, ...]:
    if lost := [each.screenshot for each in observations if each.screenshot not in (None, *context.screenshots)]:
        raise ValueError(f"{clip(str(lost[0]), 60)} is not the name of a screenshot")
    return tuple(
        each.model_copy(update={"id": f"{agent}.{number}", "text": clip(clean(each.text), 4000)})
        for number, each in enumerate(observations, 1)
    )


async def custom_agent(agent: EvidenceAgent, state: State) -> State:
    with _failing_as(f"the agent {agent.name}"):
        return await gather(agent, (), state)


async def dynamic(state: State) -> State:
    before, update = _evidence(state).exploration, await gather(DYNAMIC, DYNAMIC.checks, state)
    after = update["exploration"]
    explored = {each.checkpoint for each in after.trials[len(before.trials) :]}
    explored |= {each.checkpoint for each in after.searches[len(before.searches) :]}
    return {"exploration": after, "explored": explored}


async def custom_checks(checks: Sequence[Check], state: State) -> State:
    results: tuple[CheckResult, ...] = ()
    for check in checks:
        with _failing_as(f"the check {check.name}"):
            results += await run_checks([check], state["context"], _evidence(state))
    return {"custom_checks": results}


async def switched_off(update: State, _: State) -> State:
    return update


async def panel(state: State) -> State:
    context, earlier, explored = state["context"], state.get("checkpoints", ()), state.get("explored", ())
    results, evidence = await decide(
        context.task,
        _evidence(state),
        context.screenshots,
        state["judges"],
        partial(confirm, context),
        earlier,
        explored,
    )
    return {"checkpoints": results, "exploration": evidence.exploration, "tries": state["tries"] + 1}


async def _has_machine_failed(context: AppContext) -> bool:
    """An app can ask for what npm chokes on, so the registry is blamed only if it fails on a well-known package too."""
    hosting = context.hosting
    was_denied = any(library.status == "outage" for library in hosting.assets.libraries) or (
        hosting.build is not None and hosting.build.summary.blame == "fault"
    )
    return context.browser.has_failed(hosting) or (was_denied and await registry_is_down())


async def aggregate(settings: Settings, state: State) -> State:
    context, judges = state["context"], state["judges"]
    await context.browser.release(context.hosting, context.conditions)
    update = {"libraries": context.hosting.assets.libraries, "machine_failed": await _has_machine_failed(context)}
    task, evidence = context.task, _evidence(state).model_copy(update=update)
    results = (state if "checkpoints" in state else await panel(state))["checkpoints"]
    grades = await grade(task, evidence, context.screenshots, judges)
    undrafted, started = settings.undrafted(task), evidence.opening.status
    card = Scorecard(settings.rule, task, results, evidence.checks, grades, undrafted, started)
    with _failing_as(f"the scorer {settings.scoring}"):
        return {"checkpoints": results, "evidence": evidence, "result": card.result(settings.threshold)}


def _after_panel(state: State) -> Literal["unknown", "decided"]:
    return "unknown" if _undecided(state) and state["tries"] < TRIES else "decided"


def state_graph(settings: Settings, prepare: Node, wrap: Callable[[Node], Any] = lambda node: node) -> Graph:
    """`prepare` turns the input into a task, a context and a panel. Every node goes through `wrap`."""
    readers: dict[str, Node] = {each.name: partial(gather, each, each.checks) for each in (CODE_REVIEW, STATIC_DOM)}
    readers |= {each.name: partial(custom_agent, each) for each in settings.custom("agent")}
    nodes: dict[str, Node] = {"prepare": prepare, "load": load, **readers, "dynamic": dynamic}
    if checks := settings.custom("check"):
        nodes["checks"] = partial(custom_checks, checks)
    nodes |= {"panel": panel, "aggregate": partial(aggregate, settings)}
    for part in nodes.keys() & settings.without:
        nodes[part] = partial(switched_off, {"exploration": Exploration(skipped=True)} if part == "dynamic" else {})

    def after_load(state: State) -> list[str]:
        return list(readers) if state["opening"].started else ["does not start"]

    graph = StateGraph(State, input_schema=GraphInput, output_schema=GraphOutput)
    for name, node in nodes.items():
        graph.add_node(name, wrap(node))
    graph.add_edge(START, "prepare")
    graph.add_edge("prepare", "load")
    graph.add_conditional_edges("load", after_load, {**{name: name for name in readers}, "does not start": "aggregate"})
    graph.add_edge(list(readers), "dynamic")  # As one edge, so that the join runs once.
    if checks:
        graph.add_edge("dynamic", "checks")
    graph.add_edge("checks" if checks else "dynamic", "panel")
    graph.add_conditional_edges("panel", _after_panel, {"unknown": "dynamic", "decided": "aggregate"})
    graph.add_edge("aggregate", END)
    return graph

"""The state machine that takes one app from its files to an outcome. LangGraph only wires the nodes."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from appjudge.agents import loading
from appjudge.agents.code_review.agent import review_code
from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.agent import interact
from appjudge.agents.evidence import Evidence, Exploration, Inspection, LoadResult, Review
from appjudge.agents.static_dom import inspect_page
from appjudge.judges.deciding import rule, to_try_again
from appjudge.judges.grading import grade
from appjudge.judges.panel import Panel
from appjudge.judges.parts import Part
from appjudge.judges.scorecard import Scorecard
from appjudge.judges.scoring import DEFAULT_THRESHOLD, Result
from appjudge.judges.verdicts import CheckpointResult
from appjudge.tasks.task import Dimension

TRIES = 2


@dataclass(frozen=True)
class Context:
    """What stays the same while one app is judged. Screenshots live here, and the state only names them."""

    bench: AppContext
    panel: Panel
    threshold: float = DEFAULT_THRESHOLD
    undrafted: tuple[Dimension, ...] = ()
    without: tuple[Part, ...] = ()


class State(TypedDict, total=False):
    opening: LoadResult
    review: Review
    inspection: Inspection
    exploration: Exploration
    explored: set[str | None]
    """The checkpoints that got new evidence in the last try."""
    rulings: tuple[CheckpointResult, ...]
    tries: int
    result: Result


def evidence_in(state: State) -> Evidence:
    return Evidence.model_validate({name: part for name, part in state.items() if name in Evidence.model_fields})


def _undecided(state: State) -> dict[str, str]:
    return to_try_again(state.get("rulings", ()), evidence_in(state))


async def load(state: State, runtime: Runtime[Context]) -> State:
    return {"opening": await loading.load(runtime.context.bench), "tries": 0}


async def code_review(state: State, runtime: Runtime[Context]) -> State:
    if "code_review" in runtime.context.without:
        return {"review": Review()}
    return {"review": await review_code(runtime.context.bench, state["opening"])}


async def static_dom(state: State, runtime: Runtime[Context]) -> State:
    if "static_dom" in runtime.context.without:
        return {"inspection": Inspection()}
    return {"inspection": await inspect_page(runtime.context.bench, state["opening"])}


async def dynamic(state: State, runtime: Runtime[Context]) -> State:
    if "dynamic" in runtime.context.without:
        return {"exploration": Exploration(skipped=True), "explored": set()}
    before = evidence_in(state)
    exploration = await interact(runtime.context.bench, before, _undecided(state))
    explored = {trial.checkpoint for trial in exploration.trials[len(before.exploration.trials) :]}
    explored |= {search.checkpoint for search in exploration.searches[len(before.exploration.searches) :]}
    return {"exploration": exploration, "explored": explored}


async def panel(state: State, runtime: Runtime[Context]) -> State:
    bench, earlier = runtime.context.bench, state.get("rulings", ())
    rulings = await rule(
        bench.task, evidence_in(state), bench.screenshots, runtime.context.panel, earlier, state["explored"]
    )
    return {"rulings": rulings, "tries": state["tries"] + 1}


async def aggregate(state: State, runtime: Runtime[Context]) -> State:
    context, evidence = runtime.context, evidence_in(state)
    task = context.bench.task
    rulings = state["rulings"] if "rulings" in state else await rule(task, evidence, {}, context.panel)
    grades = await grade(task, evidence, context.bench.screenshots, context.panel)
    card = Scorecard(context.panel.scoring, task, rulings, evidence.checks, grades, context.undrafted)
    return {"rulings": rulings, "result": card.result(context.threshold)}


async def after_load(state: State) -> list[str]:
    return ["code_review", "static_dom"] if state["opening"].started else ["does not start"]


async def after_panel(state: State) -> Literal["unknown", "decided"]:
    return "unknown" if _undecided(state) and state["tries"] < TRIES else "decided"


@cache
def judging_graph() -> CompiledStateGraph[State, Context, State, State]:
    graph = StateGraph(State, context_schema=Context)
    for node in (load, code_review, static_dom, dynamic, panel, aggregate):
        graph.add_node(node)
    graph.add_edge(START, "load")
    graph.add_conditional_edges(
        "load", after_load, {"code_review": "code_review", "static_dom": "static_dom", "does not start": "aggregate"}
    )
    graph.add_edge(["code_review", "static_dom"], "dynamic")  # As one edge, so that the join runs once.
    graph.add_edge("dynamic", "panel")
    graph.add_conditional_edges("panel", after_panel, {"unknown": "dynamic", "decided": "aggregate"})
    graph.add_edge("aggregate", END)
    return graph.compile()


async def judge_app(context: Context) -> tuple[Evidence, tuple[CheckpointResult, ...], Result]:
    bench = context.bench
    final = await judging_graph().ainvoke({}, context=context)
    await bench.browser.release(bench.hosting, bench.conditions)
    evidence = evidence_in(State(**final))  # type: ignore[typeddict-item]
    libraries = bench.hosting.assets.libraries
    return evidence.model_copy(update={"libraries": libraries}), final["rulings"], final["result"]


def diagram() -> str:
    """The graph as a Mermaid chart, for the docs."""
    return judging_graph().get_graph().draw_mermaid(with_styles=False).strip()

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from langgraph.checkpoint.memory import InMemorySaver

import appjudge
from appjudge import InputError, Judge
from tests.fake_model import diligent
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_PLANS, COUNTER_TASK, cli, page, without_steps, write

pytestmark = pytest.mark.end_to_end


@pytest.fixture(scope="module")
def warm():
    with Judge(cdn="off") as judge:
        yield judge


def outcomes(records):
    return [record.outcome for record in records]


def test_an_app_may_be_a_page_a_reply_a_path_or_an_app_and_nothing_is_written(warm, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"counter.html": COUNTER}))
    apps = [COUNTER, f"Here it is:\n```html\n{BROKEN_COUNTER}\n```", tmp_path / "counter.html", page(BROKEN_COUNTER)]
    records = warm.score((COUNTER_TASK, app) for app in [*apps, "counter.html", ""])
    assert outcomes(records) == ["pass", "fail", "pass", "fail", "fail", "fail"]
    assert records[4].reason == "the reply has no app in it"
    assert [record.sample for record in records] == list("012345")
    assert [path.name for path in tmp_path.iterdir()] == ["counter.html"]


def test_a_judgment_holds_the_evidence_that_its_record_cites(warm):
    (judgment,) = warm.evaluate([(COUNTER_TASK, BROKEN_COUNTER)])
    (trajectory,) = judgment.evidence.trials_of("counts")
    assert judgment.record.checkpoints[1].evidence == (f"{trajectory.id}.2",)
    assert judgment.screenshots[trajectory.steps[1].screenshot].startswith(b"\xff\xd8")


def test_threads_and_event_loops_share_one_judge(warm):
    def from_a_loop(app):
        return asyncio.run(warm.score_async([(COUNTER_TASK, app)]))

    with ThreadPoolExecutor(3) as pool:
        blocking = pool.submit(warm.score, [(COUNTER_TASK, COUNTER)])
        awaited = list(pool.map(from_a_loop, (BROKEN_COUNTER, COUNTER)))
    assert list(map(outcomes, [blocking.result(), *awaited])) == [["pass"], ["fail"], ["pass"]]


async def test_the_browser_stays_open_between_calls_and_ends_with_the_judge():
    def drivers():
        return {child.pid for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE}

    before = drivers()
    async with Judge(cdn="off") as judge:
        assert drivers() == before
        await judge.score_async([(COUNTER_TASK, COUNTER)])
        first = drivers() - before
        await judge.score_async([(COUNTER_TASK, BROKEN_COUNTER)])
        assert drivers() - before == first != set()
        with pytest.raises(InputError, match="_async"):
            judge.score([])
    assert not drivers() & first
    with pytest.raises(InputError, match="closed"):
        await judge.score_async([])


def test_a_prompt_is_drafted_once_and_identical_apps_are_paid_for_once(fake, tmp_path):
    fake.answer = diligent({"dynamic-1": COUNTER_PLANS["counts"]})
    options = {"models": "openai/gpt-5", "base_url": fake.url, "cache": tmp_path / "cache"}
    with Judge(**options) as judge:
        good, bad, twin = judge.score(("A counter.", app) for app in (COUNTER, BROKEN_COUNTER, COUNTER))
        (later,) = judge.evaluate([("A counter.", COUNTER)])
    assert outcomes([good, bad, twin, later.record]) == ["pass", "fail", "pass", "pass"]
    assert [each.id for each in later.task.checkpoints] == ["intention-1", "static-1", "dynamic-1"]
    assert (fake.roles.count("draft"), fake.roles.count("review")) == (1, 2)
    assert (twin.usage.calls, twin.same_as, twin.reused.calls) == (0, str(good), good.usage.calls)
    assert judge.spent.calls == len(fake.requests)


def test_an_identical_app_for_a_task_of_another_name_keeps_its_own_task(warm):
    judgments = warm.evaluate((COUNTER_TASK | {"id": id}, COUNTER) for id in "ab")
    assert [(each.record.task, each.task.id) for each in judgments] == [("a", "a"), ("b", "b")]
    assert judgments[1].record.same_as


def test_apps_that_the_cost_cap_does_not_reach_are_unscored_and_say_why(fake):
    with Judge(models="openai/gpt-5", base_url=fake.url, max_cost=0) as judge:
        (record,) = judge.score([(without_steps(COUNTER_TASK), COUNTER)])
    assert (record.outcome, record.reason) == ("unscored", "it was not judged, because `max_cost` was reached")
    assert fake.requests == []


@pytest.mark.parametrize(
    ("pair", "message"),
    [((" ", COUNTER), "prompt is empty"), (({"id": "t"}, COUNTER), "prompt"), (("p", 3), "not int")],
)
def test_what_is_no_task_or_no_app_is_refused(warm, pair, message):
    with pytest.raises(InputError, match=message):
        warm.score([pair])


def test_the_graph_takes_a_task_and_an_app_and_streams_its_nodes(warm):
    events = list(warm.graph.stream({"task": COUNTER_TASK, "app": BROKEN_COUNTER}, stream_mode="updates"))
    nodes = [node for event in events for node in event]
    assert sorted(nodes[2:4]) == ["code_review", "static_dom"]
    assert nodes[:2] + nodes[4:] == ["prepare", "load", "dynamic", "panel", "aggregate"]
    assert events[-1]["aggregate"]["result"].outcome == "fail"


async def test_the_builder_takes_another_node_and_a_checkpointer(warm):
    seen = []
    builder = appjudge.build_graph(warm)
    builder.add_node("notify", lambda state: seen.append(state["result"].outcome))
    builder.add_edge("aggregate", "notify")
    graph, thread = builder.compile(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
    final = await graph.ainvoke({"task": COUNTER_TASK, "app": COUNTER}, thread)
    assert (seen, sorted(final)) == (["pass"], ["checkpoints", "evidence", "result"])
    assert (await graph.aget_state(thread)).values["opening"].started


async def test_resuming_in_the_middle_of_an_app_is_refused_with_the_reason(warm):
    graph = appjudge.build_graph(warm).compile(checkpointer=InMemorySaver(), interrupt_before=["load"])
    thread = {"configurable": {"thread_id": "1"}}
    await graph.ainvoke({"task": COUNTER_TASK, "app": COUNTER}, thread)
    with pytest.raises(appjudge.InputError, match="cannot resume in the middle of an app"):
        await graph.ainvoke(None, thread)


@pytest.mark.parametrize("asked", [False, True])
def test_a_trace_is_sent_only_when_appjudge_is_asked_to(tmp_path, monkeypatch, asked):
    paths = []

    class LangSmith(BaseHTTPRequestHandler):
        def do_POST(self):
            paths.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

        do_GET = do_PATCH = do_POST

    with HTTPServer(("127.0.0.1", 0), LangSmith) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name, value in {
            "TRACING": "true",
            "API_KEY": "k",
            "ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        }.items():
            monkeypatch.setenv(f"LANGSMITH_{name}", value)
        write(tmp_path, {"app.html": COUNTER})
        cli("check", tmp_path / "app.html", "--prompt", "A counter.", *["--trace"] * asked)
        server.shutdown()
    assert any(path.startswith("/runs") for path in paths) == asked


def test_the_graph_fills_the_cache_of_replies(fake, tmp_path):
    fake.answer = diligent(COUNTER_PLANS)
    with Judge(models="openai/x", base_url=fake.url, cache=tmp_path) as judge:
        judge.graph.invoke({"task": without_steps(COUNTER_TASK), "app": COUNTER})
        (record,) = judge.score([(without_steps(COUNTER_TASK), COUNTER)])
    assert (record.outcome, record.usage.calls, record.reused.calls) == ("pass", 0, len(fake.requests))

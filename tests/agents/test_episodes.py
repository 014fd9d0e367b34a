import threading

import pytest

from appjudge import Checkpoint, Evidence, Task
from appjudge.agents import visit
from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.confirming import repeat
from appjudge.agents.dynamic.episode import Episode
from appjudge.agents.dynamic.explorer import Explorer
from appjudge.agents.dynamic.plans import CheckpointPlan
from appjudge.agents.dynamic.recorder import Recorder
from appjudge.agents.evidence import LoadResult, StepResult
from appjudge.browser.observations import Interrupted
from tests.fake_model import diligent, listed_checkpoints
from tests.helpers import COUNTER, page, step

EVIDENCE = Evidence(opening=LoadResult(started=True, checks=()))
# What it shows depends on how long the page was left to settle after the click.
RACE = """<p id=out>Ready</p><button>Start</button><script>let began;
document.querySelector("button").onclick = () => {
  began = Date.now(); out.textContent = "Set"; setTimeout(() => (out.textContent = "Go"), 700) };
onkeydown = () => (out.textContent = `After ${Date.now() - began} ms`)</script>"""
BUSY = (
    """<button onclick="c = new MessageChannel(); (c.port1.onmessage = () => c.port2.postMessage(0))()">Go</button>"""
)


def checkpoint(id="c"):
    return Checkpoint(id=id, dimension="dynamic", text="t")


@pytest.fixture
def loads(monkeypatch):
    """The pages that were loaded."""
    pages, load = [], visit._load
    monkeypatch.setattr(visit, "_load", lambda each: (pages.append(each), load(each))[1])
    return pages


@pytest.fixture
async def episode(browser, monkeypatch):
    monkeypatch.setattr("appjudge.browser.parking.BROWSER_MEGABYTES", 2**30)
    monkeypatch.setattr("appjudge.browser.parking.FREE_MEGABYTES", 0)
    made = []

    def make(html):
        context = AppContext.of(Task(id="t", prompt="p"), page(html), browser)
        made.append(Episode(context, Recorder(context, EVIDENCE, patient=False), checkpoint(), turns_left=6))
        return made[-1]

    yield make
    for each in made:
        await each.discard_page()
        await browser.release(each.context.hosting, each.context.conditions)


async def turn(episode, *steps, more=True):
    return await episode.follow(CheckpointPlan(checkpoint="c", steps=steps, more=more), {})


async def test_a_game_goes_on_from_its_page_and_ends_the_same_if_that_was_closed(episode, loads, browser):
    kept, closed = episode(RACE), episode(RACE)
    for each in (kept, closed):
        await turn(each, "click('Start')")
        if each is closed:
            await browser._parking.fit_memory(2**60)
        await turn(each, "press('a')", more=False)
    assert len(loads) == 3
    assert kept.results[-1].changes[-1].startswith("+ After 7")
    text_only = [[each.model_copy(update={"screenshot": None}) for each in one.results] for one in (kept, closed)]
    assert text_only[0] == text_only[1]
    assert [each.changes for each in await repeat(kept.context, kept.results)] == [
        each.changes for each in kept.results
    ]


async def test_a_later_turn_can_ask_what_was_never_shown(episode):
    played = episode(RACE)
    await turn(played, "click('Start')")
    await turn(played, "expect(never='Set')", more=False)
    assert [each.status for each in played.results] == ["ok", "unmet"]


async def test_a_parked_page_that_changed_by_itself_is_not_used(episode, loads):
    played = episode(COUNTER)
    await turn(played, "click('Add')")
    await loads[0].raw.evaluate("out.textContent = 'Count: ' + (n = 5)")
    await turn(played, "click('Add')", more=False)
    assert played.results[-1].changes[-1] == "+ Count: 2"


async def test_a_parked_page_is_closed_if_it_keeps_working_or_if_another_needs_its_place(
    episode, loads, browser, monkeypatch
):
    monkeypatch.setattr(browser, "_max_pages", 1)
    await turn(episode(COUNTER), "click('Add')")
    assert not loads[0].raw.is_closed()
    monkeypatch.setattr("appjudge.browser.parking._INTERVAL", 0.05)
    await turn(episode(BUSY), "click('Go')")
    assert loads[0].raw.is_closed()
    if not loads[1].raw.is_closed():
        await loads[1].raw.wait_for_event("close", timeout=120_000)


@pytest.mark.parametrize(("failures", "status"), [(1, "ok"), (2, "fault")])
async def test_a_slow_load_is_tried_again_and_costs_no_turn(episode, monkeypatch, failures, status):
    patience, load = [], visit._load

    async def slow(each):
        patience.append(each.patient)
        if len(patience) <= failures:
            raise Interrupted("fault", "the page is too slow")
        return await load(each)

    monkeypatch.setattr(visit, "_load", slow)
    played = episode(COUNTER)
    assert not await turn(played, "click('Add')", more=False)
    assert ([each.status for each in played.results], patience) == ([status], [False, True])


async def test_plans_are_asked_for_together_and_each_keeps_its_own_set_up(episode, fake, models, monkeypatch):
    monkeypatch.setattr("appjudge.agents.dynamic.explorer.CHECKPOINTS_PER_PLAN", 1)
    both = threading.Barrier(2)

    def plan(request):
        both.wait(120)
        (id,) = listed_checkpoints(request)
        setup = {"name": "start", "steps": [f"expect(absent='{id}')"]}
        return {"setups": [setup], "plans": [{"checkpoint": id, "steps": ["use('start')"]}]}

    fake.answer, one = diligent({}, plan=plan), episode(COUNTER)
    await Explorer(one.context, models(), EVIDENCE, one.recorder).explore([checkpoint("first"), checkpoint("second")])
    taken = [(each.id, each.steps[0].step.absent) for each in one.recorder.trajectories]
    assert taken == [("t1", "first"), ("t2", "second")]


async def test_an_app_that_keeps_hanging_stops_the_other_pages_only_once(episode, monkeypatch):
    hung, asked = [StepResult(step=step("click", "Add"), status="hang")], []

    async def hang_again(_, first, *, alone):
        asked.append(alone)
        return tuple(first)

    monkeypatch.setattr("appjudge.agents.dynamic.recorder.repeat", hang_again)
    recorder = episode(COUNTER).recorder
    for _ in range(2):
        await recorder.add("c", "model", hung)
    assert asked == [True, False]

"""What counts as the app doing something, on steps that are made up."""

import pytest

from appjudge import CheckpointResult, Evidence
from appjudge.agents.evidence import Exploration, LoadResult, StepResult, Trajectory
from appjudge.browser.changes import ORDER_CHANGED
from appjudge.browser.observations import Event, Snapshot
from appjudge.judges.responses import responded_to
from tests.helpers import step

OPENING = ('[text "Name" value=""]', '[text "City" value="Oslo"]', "Total: 5", "Milk")
TYPED = ('- [text "Name" value=""]', '+ [text "Name" value="Ada"]')
TICK = ("- 12:00", "+ 12:01")


def did(do, *changes, vacuous=False, events=(), picture=None, was_unmet=None, altered=False, **fields):
    target = "Name" if do in ("click", "fill") or "value" in fields else None
    seen = {"changes": changes, "vacuous": vacuous, "events": events, "screenshot": picture, "graphical": bool(picture)}
    return StepResult(step=step(do, target, **fields), status="ok", was_unmet=was_unmet, altered=altered, **seen)


FILL = did("fill", *TYPED, value="Ada")


@pytest.mark.parametrize(
    ("author", "steps", "expected"),
    [
        ("model", [FILL, did("expect", value="Ada")], False),
        ("model", [did("click", '- [checkbox "A" unchecked]', '+ [checkbox "A" checked]')], False),
        ("model", [did("click", '- [range "A" value="0"]', '+ [range "A" value="50"]')], False),
        ("model", [FILL, did("click", "+ [address /?]", '- [text "Name" value="Ada"]', '+ [text "Name" value=""]')], False),
        ("model", [did("reload"), did("expect", value="Oslo")], False),
        ("model", [did("click", events=[Event(kind="notice", text="the form refused Name")])], False),
        ("model", [did("click", picture="opening.jpg")], False),
        ("model", [did("click", picture="drawn.jpg")], True),
        ("model", [did("click", '- [button "Start"]', '+ [button "Pause"]')], True),
        ("model", [did("click", *TYPED)], True),
        ("model", [did("fill", *TYPED, '- [text "City" value="Oslo"]', '+ [text "City" value="Rome"]', value="Ada")], True),
        ("model", [did("click", events=[Event(kind="dialog", text="alert: Saved")])], True),
        ("task", [FILL, did("reload"), did("expect", value="Ada")], True),
        ("task", [did("click"), did("expect", text="Ada", source="download")], True),
        ("task", [did("click", "- Milk"), did("expect", absent="Milk", vacuous=True)], True),
        ("task", [did("click", "- Total: 5"), did("click", "+ Total: 5"), did("expect", text="Total: 5", vacuous=True)], True),
        ("task", [did("click", *TICK), did("expect", text="Total: 5", vacuous=True)], False),
        ("task", [did("click", *TICK), did("expect", absent="Error", vacuous=True)], False),
        ("task", [did("click", *TICK), did("expect", never="Error", vacuous=True)], False),
        ("task", [did("click", altered=True), did("expect", text="Milk", vacuous=True, was_unmet=True)], True),
        ("task", [did("click", ORDER_CHANGED), did("expect", order=["A", "B"], was_unmet=True)], True),
        ("task", [did("click", *TICK), did("expect", order=["A", "B"], was_unmet=False)], False),
        ("task", [did("fill", *TYPED, *TICK, value="Ada"), did("expect", value="Ada", was_unmet=True)], False),
        ("task", [did("click", "+ [address /#milk]", altered=True), did("expect", text="Milk", was_unmet=False)], True),
        ("task", [did("click", "+ [address /#none]"), did("expect", text="Milk", was_unmet=False)], False),
        ("task", [did("click"), did("screenshot", picture="drawn.jpg")], True),
        ("model", [did("click", altered=True), did("expect", text="Milk", vacuous=True)], True),
        ("model", [did("click", *TICK), did("expect", text="Milk", vacuous=True)], False),
    ],
)  # fmt: skip
def test_a_response_is_what_a_page_with_no_script_would_not_do(author, steps, expected):
    opening = LoadResult(
        started=True, failed=False, checks=(), snapshot=Snapshot(lines=OPENING), screenshot="opening.jpg"
    )
    tried = Exploration(trials=[Trajectory(id="t1", checkpoint="c", author=author, steps=steps)])
    result = CheckpointResult(id="c", dimension="dynamic", verdict="yes", reason="r")
    assert responded_to([result], Evidence(opening=opening, exploration=tried)) == (("c",) if expected else ())


async def test_the_browser_tells_what_the_app_altered_from_what_a_person_did(take):
    html = """<style>button:hover { color: red }</style><button>Idle</button><input aria-label=Name id=who>
    <input type=radio name=r aria-label=One checked><input type=radio name=r aria-label=Two>
    <button onclick="who.value = ''">Clear</button><button onclick="this.className = 'dark'">Theme</button>"""
    persons = step("screenshot"), step("fill", "Name", value="Ada"), step("click", "Idle"), step("click", "Two")
    visit = await take(html, *persons, step("click", "Clear"), step("click", "Theme"))
    assert [result.altered for result in visit.results] == [False] * 4 + [True] * 2

import pytest

from appjudge import Evidence, Task
from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.dead import fatal_error
from appjudge.agents.evidence import LoadResult, StepResult
from appjudge.browser.observations import Event
from tests.fake_model import diligent, verdict
from tests.helpers import page, step

ERROR = "ReferenceError: Engine is not defined (index.html:2)"
GAME = """<h1>Rocket</h1><canvas id=c></canvas><label>Fuel <input value=3></label><button onclick="launch()">Launch</button>
<script>{} new Engine(); let speed = 0; function launch() {{ speed += 1 }}</script>"""


def added(html):
    return f"document.body.insertAdjacentHTML('beforeend', '{html}');"


async def test_a_page_that_is_dead_on_load_takes_no_plan_and_earns_only_its_looks(judged, fake, models):
    given = {"titled": ("static", "yes"), "flies": ("intention", "yes"), "launches": ("dynamic", "no")}
    fake.answer = diligent({}, judge={"verdicts": [verdict(id, said, "page") for id, (_, said) in given.items()]})
    checkpoints = [{"id": id, "dimension": dimension, "text": id} for id, (dimension, _) in given.items()]
    evidence, results, _ = await judged(
        GAME.format(""), {"id": "t", "prompt": "p", "checkpoints": checkpoints}, models()
    )
    assert evidence.exploration.fatal_error == ERROR
    assert [role for role in fake.roles if role in ("plan", "judge")] == ["judge"]
    assert "The page is dead" in fake.of("judge")[0].text
    assert [each.verdict for each in results.values()] == ["yes", "unknown", "no"]


@pytest.mark.parametrize(
    ("script", "changes", "is_dead"),
    [
        ("onkeydown = (event) => event.key === 'w' && c.remove();", (), False),
        ("setTimeout(() => c.getContext('2d').fillRect(0, 0, 50, 50), 8000);", (), False),
        ("setTimeout(() => (onkeydown = () => c.remove()), 5000);", (), False),
        ("(function poll() { c.width = document.querySelector('input').value; setTimeout(poll, 500) })();", (), False),
        (added("<details><summary>Rules</summary>Fly.</details>"), (), False),
        (added("<input type=checkbox><style>body:has(:checked) {background: black}</style>"), (), False),
        (added("<style>label:hover input {rotate: 9deg}</style>"), (), False),
        ("", ("+ [address /rules.html]",), False),
        (
            added("<style>button:hover, h1:hover {color: red} .unused:checked + b::after {color: red}</style>")
            + "onresize = () => {}; onmousemove = eval('() => {}\\n//# sourceURL=https://cdn.example/p5.js');",
            ('- [text "Fuel" value="3"]', '+ [text "Fuel" value="]"]'),
            True,
        ),
    ],
)
async def test_a_page_that_throws_is_dead_only_if_nothing_can_work(browser, script, changes, is_dead):
    context = AppContext.of(Task(id="t", prompt="p"), page(GAME.format(script)), browser)
    opening = LoadResult(started=True, checks=(), events=[Event(kind="error", text=ERROR)])
    swept = [StepResult(step=step("click", "Launch"), status="ok", changes=changes)]
    assert await fatal_error(context, Evidence(opening=opening), swept) == (ERROR if is_dead else None)

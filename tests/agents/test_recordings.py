"""The `record` step, and the recording of an app's first seconds."""

import pytest
from pydantic import ValidationError

from appjudge import Conditions, Task
from appjudge.agents.context import AppContext
from appjudge.agents.visit import visit
from appjudge.browser.filming import is_animated
from tests.fake_model import diligent
from tests.helpers import page, step

SMALL = {"viewport": (480, 320)}
BALL = """<canvas id=c width=400 height=150></canvas><button onclick="speed = 0">Stop</button><p id=out></p><script>
let x = 0, speed = 1; const pen = c.getContext("2d");
(function frame() { pen.clearRect(0, 0, 400, 150); pen.fillRect((x += speed), 50, 20, 20); requestAnimationFrame(frame) })();
setInterval(() => (out.textContent = "At " + x), 1000)</script>"""
BOX = "<div id=box style='width: 20px; height: 20px; background: red; position: relative; animation: {}'></div>"
KEYFRAMES = """<style>@keyframes fade {from {opacity: 0}} @keyframes spin {to {rotate: 1turn}}
@keyframes travel {to {translate: 300px}}</style><p id=text>Text</p>"""
SVG = (
    """<svg width=400 height=150><circle r=10 cy=50><animate attributeName=cx from=0 to=400 dur=3s /></circle></svg>"""
)
WORKER = """<p>Drawing</p><script>
new Worker(URL.createObjectURL(new Blob(["(function frame() { requestAnimationFrame(frame) })()"])))</script>"""
# Page time waits for work that is tracked, so the video has begun to play however slow the machine is.
VIDEO = """<canvas id=c></canvas><video id=v muted></video><script>
v.srcObject = c.captureStream(); c.getContext("2d").fillRect(0, 0, 9, 9); __appjudge.track(v.play())</script>"""


@pytest.mark.parametrize("value", [None, "0", "-1", "soon", "inf"])
def test_record_needs_a_length(value):
    with pytest.raises(ValidationError, match=r"`record` (needs|takes)"):
        step("record", value=value)


async def test_a_recording_leaves_the_app_where_a_wait_would(take):
    stop = step("click", "Stop")
    recorded = await take(BALL, step("record", value="2"), stop, step("record", value="0.1"), **SMALL)
    waited = await take(BALL, step("wait", value="2"), **SMALL)
    moving, _, stopped = recorded.results
    assert moving.changes == waited.results[0].changes != ()
    assert moving.screenshot == moving.recording.screenshot
    assert [frame.time for frame in moving.recording.frames][::10] == [0, 2]
    assert not stopped.recording.moved
    assert stopped.detail == "Nothing in view changed. The canvas (400x150 px at 8,8) stayed still."


@pytest.mark.parametrize("html", [SVG, KEYFRAMES + BOX.format("travel 0.5s")], ids=["svg", "over once settled"])
async def test_a_recording_after_a_reload_starts_before_the_page_settles(take, html):
    visit = await take(html, step("reload"), step("record", value="0.3"), **SMALL)
    assert "changed throughout" in visit.results[1].detail


@pytest.mark.parametrize(
    ("html", "cause"),
    [
        ("<img width=200 height=100 src='data:image/gif;base64,R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs='>", "a GIF"),
        ("<marquee><h1>News</h1></marquee>", "a marquee"),
        (WORKER, "a worker"),
        (VIDEO, "a video"),
    ],
    ids=["gif", "marquee", "worker", "video"],
)
async def test_a_recording_of_what_moves_in_real_time_is_in_doubt(take, html, cause):
    (recorded,) = (await take(html, step("record", value="0.1"), **SMALL)).results
    assert cause in recorded.recording.doubt


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<h1 style='animation: fade 1s'>Title</h1>" + BOX.format("spin 1s infinite"), False),
        ("<script>setInterval(() => (text.innerHTML = `<b>${new Date()}</b>`), 1000)</script>", False),
        (BOX.format("travel 1s infinite"), True),
        (BOX.format("none") + "<script>setTimeout(() => (box.style.left = '1px', text.style.color = 'red'), 3100)</script>", True),
        (SVG, True),
    ],
    ids=["fade-in and spinner", "clock", "css loop", "late script", "svg"],
)  # fmt: skip
async def test_only_a_page_that_goes_on_moving_counts_as_animated(browser, html, expected):
    context = AppContext.of(Task(id="t", prompt="p"), page(KEYFRAMES + html), browser, conditions=Conditions(**SMALL))
    async with visit(context) as fresh:
        assert await fresh.page.guard(lambda: is_animated(fresh.page)) is expected


async def test_the_tester_and_the_judge_share_one_opening_sheet_which_a_verdict_can_cite(judged, models, fake):
    honest = diligent({"moves": []})

    def answer(request):
        reply = honest(request)
        if request.role == "judge":
            return {"verdicts": [each | {"verdict": "yes", "evidence": ["motion"]} for each in reply["verdicts"]]}
        return reply

    fake.answer = answer
    task = {"id": "t", "prompt": "p", "checkpoints": [{"id": "moves", "dimension": "dynamic", "text": "It moves."}]}
    evidence, results, _ = await judged(BALL, task, models(), **SMALL)
    assert (results["moves"].verdict, results["moves"].evidence) == ("yes", ("motion",))
    assert evidence.inspection.motion.summary.startswith("In the canvas (400x150 px at 8,8), an area of")
    for role in ("plan", "judge"):
        (request,) = (each for each in fake.requests if each.role == role)
        assert evidence.inspection.motion.summary in request.text
        assert request.images == 2

import pytest

from tests.helpers import step


async def test_a_held_button_stays_down_through_waits_and_moves(take):
    html = """<style>b {display: inline-block; width: 80px; user-select: none}</style><b>A</b><b>B</b><b>C</b><p id=out></p><script>
    let since; onpointerdown = (event) => { since = Date.now(); out.append("down", event.button) };
    onpointerover = (event) => event.buttons && event.target.matches("b") && out.append(event.target.innerText);
    onpointerup = () => out.append("up", Math.floor((Date.now() - since) / 1000))</script>"""
    steps = step("mouse_down", "A", value="right"), step("wait", value="2"), step("mouse_move", "C"), step("mouse_up")
    visit = await take(html, *steps, step("mouse_up"))
    assert "down2BCup2" in visit.lines
    assert visit.results[-1].detail == "no button was down"


@pytest.mark.parametrize("on_press", ["event.target.style.visibility = 'hidden'", "list.innerHTML += ''"])
async def test_a_drag_ends_on_what_its_destination_named_before_the_list_changed(take, on_press):
    html = f"""<div id=list style="user-select: none"><p id=a>Grip</p><p id=b>Grip</p><p id=c>Grip</p></div><p id=out></p><script>
    onpointerdown = (event) => {on_press};
    onpointerup = (event) => out.append("onto " + document.elementFromPoint(event.x, event.y).id)</script>"""
    assert "onto b" in (await take(html, step("drag", "Grip >> nth=0", to="Grip >> nth=1"))).lines


async def test_a_drag_outlasts_a_press_delay_and_moves_in_every_frame(take):
    html = """<p style="user-select: none">Card</p><p style="margin-top: 300px">Slot</p><p id=out></p><script>
    let timer, held, y, seen, gap = 0;
    onpointerdown = (event) => { seen = y = event.y; timer = setTimeout(() => (held = true), 250) };
    onpointermove = (event) => { clearTimeout(timer); y = event.y };
    (function frame() { if (held) [gap, seen] = [Math.max(gap, y - seen), y]; requestAnimationFrame(frame) })();
    onpointerup = () => out.append(`held ${held}, smooth ${gap > 0 && gap <= 11}`)</script>"""
    assert "held true, smooth true" in (await take(html, step("drag", "Card", to="Slot"))).lines


async def test_a_long_drag_through_a_canvas_cuts_every_thread_on_its_way(take):
    html = """<body style="margin: 0"><canvas width=700 height=100></canvas><p id=out></p><script>
    let x, down, threads = Array.from({length: 90}, (_, at) => 30 + 7 * at);
    onpointerdown = () => (down = true); onpointermove = (event) => (x = event.x);
    (function frame() { if (down) threads = threads.filter((at) => Math.abs(at - x) > 5); requestAnimationFrame(frame) })();
    onpointerup = () => out.append(`${threads.length} threads left`)</script>"""
    assert "0 threads left" in (await take(html, step("drag", "point=10,50", to="point=690,50"))).lines


TOUCHES = """<div id=pad style="height: 200px; touch-action: none">Pad</div><button onclick="out.append(' ', event.pointerType)">Go</button>
<p id=out></p><script>let x; pad.addEventListener("touchstart", (event) => (x = event.touches[0].clientX));
pad.ontouchend = (event) => out.append(" moved ", event.changedTouches[0].clientX - x)</script>"""


async def test_a_swipe_sends_touch_events_even_without_a_touch_screen(take):
    visit = await take(TOUCHES, step("swipe", "point=300,50", to="point=100,50"), step("click", "Go"))
    assert "moved -200 mouse" in visit.lines


async def test_on_a_touch_screen_clicks_and_drags_use_a_finger(take):
    html = (
        TOUCHES + """<p draggable=true>Card</p><p ondragover="return false" ondrop="out.append(' dropped')">Bin</p>"""
    )
    steps = step("drag", "point=100,50", to="point=300,50"), step("click", "Go"), step("click", "Go")
    visit = await take(html, *steps, step("drag", "Card", to="Bin"), touch=True)
    assert "moved 200 touch touch dropped" in visit.lines

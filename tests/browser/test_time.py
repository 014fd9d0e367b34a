import pytest

from appjudge.browser.page import Page
from tests.helpers import step

TICKS = {
    "interval": "setInterval(tick, 1000)",
    "chained timeouts": "(function next() { setTimeout(() => (tick(), next()), 1000) })()",
    "timers set again a few tasks later, as React does": "const task = () => new Promise((done) => { "
    "const { port1, port2 } = new MessageChannel(); port1.onmessage = done; port2.postMessage(0) }); "
    "(async () => { for (;;) { await new Promise((done) => setTimeout(done, 1000)); await task(); await task(); tick() } })()",
    "dates": "const start = Date.now(); setInterval(() => show(Math.floor((new Date() - start) / 1000)), 100)",
    "frames": "const start = performance.now(); "
    "(function frame(now) { show(Math.floor((now - start) / 1000)); requestAnimationFrame(frame) })(start)",
}


def stopwatch(start):
    return f"""<button id=go>Start</button><p id=out>0 s</p><div id=bar style="transition: width 1s; width: 0">.</div>
    <script>let n = 0; const tick = () => show(++n);
    const show = (seconds) => {{ out.textContent = seconds + " s"; bar.style.width = seconds + "px" }};
    go.onclick = () => {{ {start} }}</script>"""


@pytest.mark.parametrize("start", TICKS.values(), ids=TICKS)
async def test_a_wait_is_exact_and_settling_does_not_run_a_clock_on(take, start):
    steps = (
        step("click", "Start"),
        step("wait", value="19.5"),
        step("expect", absent="20 s"),
        step("expect", text="19 s"),
    )
    assert (await take(stopwatch(start), *steps)).statuses == ["ok"] * 4


async def test_a_countdown_that_starts_on_load_is_seen_at_its_start(take):
    html = "<p id=out></p><script>let n = 30; function tick() { out.textContent = n--; setTimeout(tick, 1000) } tick()</script>"
    assert (await take(html)).lines == ("30",)


async def test_a_timer_set_when_an_animation_ends_fires_within_the_same_wait(take):
    html = """<style>@keyframes a { to { color: red } }</style>
    <p style="animation: a 3s" onanimationend="setTimeout(() => (textContent = 'Done'), 3000)">Wait</p>"""
    assert (await take(html, step("wait", value="6.5"))).lines == ("Done",)


async def test_a_cookie_expires_by_page_time(take):
    html = """<p>Cookies:</p><script>document.write(document.cookie);
    document.cookie = "user=sam; expires=" + new Date(Date.now() + 864e5).toUTCString()</script>"""
    assert "user=sam" in (await take(html, step("reload"))).lines


async def test_every_timer_fires_in_a_long_wait(take):
    visit = await take(stopwatch(TICKS["interval"]), step("click", "Start"), step("wait", value="1500"))
    assert "1500 s" in visit.lines
    assert visit.results[-1].doubt is None


async def test_every_frame_runs_in_a_long_wait(take):
    html = """<p id=out></p><script>let n = 0;
    requestAnimationFrame(function frame() { if (++n % 1000 === 0) out.textContent = n; requestAnimationFrame(frame) })
    </script>"""
    visit = await take(html, step("wait", value=128))
    assert visit.lines == ("8000",)
    assert visit.results[-1].doubt is None


async def test_frames_that_cannot_be_afforded_are_our_fault_and_no_hang(take, monkeypatch):
    html = """<button id=go>Start</button><script>go.onclick = function frame() {
    for (let i = 0; i < 1e6; i++) window.sum = Math.sin(i); requestAnimationFrame(frame) }</script>"""
    wait = Page.wait

    async def wait_with_no_time_left(page, seconds):
        page.allow(-39)
        await wait(page, seconds)

    monkeypatch.setattr(Page, "wait", wait_with_no_time_left)
    visit = await take(html, step("click", "Start"), step("wait", value=1500))
    assert visit.statuses == ["ok", "fault"]
    assert "too slow" in visit.results[-1].detail


async def test_a_wait_cannot_move_a_workers_clock_and_says_so(take):
    html = "<p>Timer</p><script>new Worker(URL.createObjectURL(new Blob(['setInterval(() => {}, 1000)'])))</script>"
    visit = await take(html, step("expect", text="never"), step("wait", value="60"))
    assert "worker" in visit.results[-1].doubt


async def test_css_animations_follow_page_time(take):
    html = """<style>@keyframes a { to { opacity: 0 } }</style><h1>App</h1>
    <p style="animation: a 60s forwards" onanimationend="document.body.append('Ended')">Toast</p>"""
    steps = (
        step("wait", value="55"),
        step("expect", text="Toast"),
        step("wait", value="6"),
        step("expect", absent="Toast"),
    )
    assert (await take(html, *steps, step("expect", text="Ended"))).statuses == ["ok"] * 5


async def test_the_seed_date_and_time_zone_are_fixed(take):
    html = "<script>document.write(`<p>${Math.random()} ${crypto.randomUUID()}<p>${new Date()}`)</script>"
    first, second, other = await take(html), await take(html), await take(html, seed=1, time_zone="Asia/Tokyo")
    assert first.lines == second.lines
    assert first.lines[1].startswith("Wed Jun 11 2025 10:00:00 GMT+0000")
    assert other.lines[0] != first.lines[0]
    assert "19:00:00 GMT+0900" in other.lines[1]


async def test_a_reloaded_page_does_not_repeat_its_random_ids(take):
    visit = await take("<script>document.write(Math.random())</script>", step("reload"))
    assert visit.lines != visit.opened_as.lines


async def test_a_busy_wait_on_the_frozen_clock_is_not_a_hang(take):
    html = (
        """<button onclick="for (const end = Date.now() + 300; Date.now() < end; ); textContent = 'Done'">Go</button>"""
    )
    assert (await take(html, step("click", "Go"), step("expect", text="Done"))).statuses == ["ok", "ok"]


async def test_an_error_in_a_timer_is_the_pages_and_stops_nothing(take):
    html = "<p id=out>a</p><script>setTimeout(() => nope(), 3000); setTimeout(() => out.append('b'), 4000)</script>"
    visit = await take(html, step("wait", value="5"))
    assert visit.statuses == ["ok"]
    assert visit.lines == ("ab",)
    assert visit.events == ["error: ReferenceError: nope is not defined (index.html:1)"]


async def test_an_animation_that_is_started_at_the_pages_time_is_not_held_up_by_its_age(take):
    html = """<p id=out style="opacity: 0">Faded in</p><button onclick="out.animate({opacity: 1},
    {duration: 300, fill: 'both'}).startTime = performance.now()">Show</button>"""
    current = await take(html, step("wait", value=60), step("click", "Show"), step("expect", text="Faded in"))
    assert current.statuses == ["ok"] * 3

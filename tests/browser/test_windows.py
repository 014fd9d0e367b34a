"""New tabs, frames, dialogs and the conditions that a page is opened with."""

from appjudge import App, Task
from appjudge.agents.context import AppContext
from appjudge.agents.visit import visit
from tests.helpers import page, step

INNER = """<p id=out>Inner</p><button onclick="setTimeout(() => (out.textContent = 'Late', nope()), 9000)">Start</button>
<button onclick="window.close()">Close</button><button onclick="for (;;);">Spin</button>"""
OPENER = f"""<h1>Opener</h1><a href=inner.html target=_blank>Link</a><template id=inner>{INNER}</template>
<button onclick="window.open('inner.html')">Open</button>
<button onclick="window.open().document.write(inner.innerHTML)">Write</button>
<button onclick="window.open(window.URL.createObjectURL(new Blob([inner.innerHTML], {{ type: 'text/html' }})))">Blob</button>
<button onclick="w = window.open(); w.document.write('Receipt 7'); w.print(); w.close()">Print</button>
<a href="https://example.invalid/a" target=_blank>Away</a>
<button onclick="window.open().location = 'https://example.invalid/b'">Later</button>"""
TABS = App({"index.html": OPENER.encode(), "inner.html": INNER.encode()})


async def test_steps_follow_a_new_tab_on_the_same_clock_and_return_when_it_closes(take):
    inside = [step("click", "Start"), step("wait", value=9), step("expect", text="Late"), step("click", "Close")]
    steps = [
        each
        for way in ("Link", "Open", "Write", "Blob")
        for each in (step("click", way), *inside, step("expect", text="Opener"))
    ]
    current = await take(TABS, *steps)
    assert current.statuses == ["ok"] * len(steps)
    assert [event[:27] for event in current.events if event.startswith("error")] == ["error: ReferenceError: nope"] * 4
    assert current.results[-1].doubt is None


async def test_steps_stay_when_a_new_tab_leaves_the_app_or_closes_at_once(take):
    current = await take(
        TABS, *(step("click", way) for way in ("Away", "Later", "Print")), step("expect", text="Opener")
    )
    assert current.statuses == ["ok"] * 4
    assert current.events == [
        "notice: tried to open https://example.invalid/a, which is outside the app",
        "notice: tried to open https://example.invalid/b, which is outside the app",
        "notice: the print dialog opened, for: Receipt 7",
    ]
    assert current.results[-1].doubt is None


async def test_going_back_from_a_new_tab_returns_to_its_opener(browser):
    async with visit(AppContext.of(Task(id="t", prompt="p"), TABS, browser)) as current:
        await current.run([step("click", "Link")], "none")
        await current.page.go_back()
        assert await current.run([step("expect", text="Opener")], "none")


async def test_a_new_tab_can_hang(take):
    current = await take(TABS, step("click", "Link"), step("click", "Spin"), hang_seconds=1)
    assert current.statuses == ["ok", "hang"]


async def test_a_frame_that_is_never_closed_holds_up_nothing(take):
    html = "<h1>App</h1><iframe id=f></iframe><script>f.contentDocument.open(); f.contentDocument.write('<p>Draft')</script>"
    assert (await take(html, step("reload"), step("expect", text="Draft"))).statuses == ["ok", "ok"]


async def test_an_answer_holds_for_the_next_load_and_is_used_once(browser):
    app = page("<script>document.write('Hello ' + prompt('Name?', 'Guest'))</script>")
    async with visit(AppContext.of(Task(id="t", prompt="p"), app, browser)) as current:
        await current.page.answer_next_dialog("Ana")
        for name in ("Ana", "Guest"):
            assert await current.run([step("reload"), step("expect", text=f"Hello {name}")], "none")


async def test_touch_and_location_are_as_the_conditions_say(take):
    html = """<meta name=viewport content="width=device-width"><p id=out></p><script>
    const show = (place) => out.append(["ontouchstart" in window, matchMedia("(pointer: coarse)").matches, innerWidth, place]);
    navigator.geolocation.getCurrentPosition((at) => show(at.coords.latitude), (error) => show(error.code))</script>"""
    phone = await take(html, step("screenshot"), touch=True, viewport=(390, 844), location=(48.5, 2.25))
    assert phone.lines == ("true,true,390,48.5",)
    assert phone.results[0].doubt is None
    desktop = await take(html, step("screenshot"))
    assert desktop.lines == ("false,false,1280,1",)
    assert "location" in desktop.results[0].doubt

import pytest

from tests.helpers import step

LOG = "<p id=out></p><script>onclick = (event) => (out.textContent = 'hit ' + event.composedPath()[0].id)</script>"


@pytest.mark.parametrize(
    "html",
    [
        "<button id=right>Save</button><button>Save</button>",
        "<button>Save all</button><button id=right>Save</button>",
        "<h2>Save</h2><button id=right>Save</button>",
        "<p>Press Save to keep it</p><button id=right>Save now</button>",
        "<button>Save all</button><span id=right>Save</span>",
        "<button hidden>Save</button><button id=right>Save</button>",
        "<button style='opacity: 0'>Save</button><button id=right>Save</button>",
        "<button id=right aria-label=Save>💾</button>",
        "<button id=right title=Save>💾</button>",
        "<input id=right type=submit value=Save>",
        "<input id=right placeholder=Save>",
        "<button id=right style='text-transform: uppercase'>save</button>",
        "<div style='height: 3000px'></div><button id=right>Save</button>",
        "<style>@keyframes m { to { translate: 200px } }</style><button id=right style='animation: m 1s infinite'>Save</button>",
        "<button>Save</button><div style='position: fixed; inset: 0'><br><br><button id=right>Save</button></div>",
        "<div id=host></div><script>host.attachShadow({mode: 'closed'}).innerHTML = '<button id=right>Save</button>'</script>",
        "<script>setTimeout(() => document.body.insertAdjacentHTML('afterbegin', '<b id=right>Save</b>'), 1900)</script>",
    ],
)
async def test_a_click_lands_on_the_best_visible_match(take, html):
    visit = await take(html + LOG, step("click", "Save"))
    assert "hit right" in visit.lines


async def test_frames_are_searched_too(take):
    html = (
        """<h1>Outer</h1><iframe sandbox=allow-scripts srcdoc='<button onclick="this.textContent = 42">Go</button>'>"""
    )
    visit = await take(html, step("click", "Go"), step("expect", text="42"))
    assert visit.statuses == ["ok", "ok"]


@pytest.mark.parametrize(
    "html",
    [
        "<label>Bill <input id=right></label>",
        "<label for=right>Bill:</label><input id=right>",
        "<h1>Bill</h1><input aria-label=Tip><input id=right aria-label='Bill amount'>",
        "<div><label>Tip</label><input></div><div><label>Bill</label><input id=right></div>",
        "<table><tr><td>Bill<td><input id=right></table>",
    ],
)
async def test_a_field_is_found_by_the_words_beside_it(take, html):
    visit = await take(html, step("fill", "Bill", value="50"), step("expect", "css=#right", value="50"))
    assert visit.statuses == ["ok", "ok"]


async def test_a_missing_target_is_missed_but_a_bad_selector_is_our_fault(take):
    visit = await take("<p>Hello</p>", step("click", "Save"), step("click", "css=#none"), step("click", "css=]["))
    assert visit.statuses == ["missed", "missed", "fault"]


async def test_a_disabled_button_is_clicked_to_no_effect(take):
    visit = await take("<button disabled>Save</button>" + LOG, step("click", "Save"), step("expect", absent="hit"))
    assert visit.statuses == ["ok", "ok"]
    assert visit.results[0].detail == "it is disabled"


async def test_points_are_measured_within_a_target(take):
    html = """<canvas width=200 height=100 style="margin: 1500px 40px" onclick="out.append(`(${event.offsetX},${event.offsetY})`)">
    </canvas><p id=out></p>"""
    visit = await take(html, step("click", "point=30,20 in css=canvas"), step("click", "point=50%,50% in css=canvas"))
    assert "(30,20)(100,50)" in visit.lines


async def test_every_target_in_a_snapshot_reaches_its_own_control_on_a_fresh_page(take):
    html = (
        """<ul><li>Milk <button id=a00000>Delete</button><li>Tea <button id=b00000>Delete</button></ul>
    <button id=c>Clear</button> <span id=d style="cursor: pointer">Clear</span><div id=host></div>
    <div id=board onclick=""><div id=e00000 class=cell></div><div id=f00000 class=cell></div></div>
    <style>.cell { width: 40px; height: 40px; border: 1px solid }</style>
    <script>host.attachShadow({mode: "open"}).innerHTML = "<button id=g00000>Delete</button>"</script>"""
        + LOG
    )
    controls = (await take(html)).snapshot.controls
    visit = await take(html, *(step("click", control.target) for control in controls))
    assert [result.changes[-1][6] for result in visit.results] == list("abcdgef")


@pytest.mark.parametrize(
    "html",
    [
        "<input placeholder='Start typing'><button id=right>▶ Start</button>",
        "<input placeholder=Start><button id=right>Start</button>",
        "<h2>Start</h2><input><button id=right>Start</button>",
        "<button>Restart</button><button id=right>Start game</button>",
        "<h1>Start</h1><button id=right>🚀 Start</button>",
        "<div style='opacity: 0; pointer-events: none'><button>Start</button></div><button id=right>Start now</button>",
        "<button>Start</button><div style='position: fixed; inset: 0'><br><br><button id=right>Start now</button></div>",
    ],
)
async def test_a_click_means_the_button_that_a_person_would_take_it_to_mean(take, html):
    assert "hit right" in (await take(html + LOG, step("click", "Start"))).lines


@pytest.mark.parametrize(
    "html",
    [
        "<div style='opacity: 0; pointer-events: none'><input aria-label=Title></div>",
        "<input aria-label=Title><div style='position: fixed; inset: 0; background: white'>Loading</div>",
        "<input aria-label=Title disabled>",
    ],
)
async def test_a_field_that_a_person_cannot_reach_cannot_be_filled(take, html):
    assert (await take("<h1>App</h1>" + html, step("fill", "Title", value="x"))).statuses == ["missed"]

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


ROWS = "".join(
    f"<tr><td>{name}<td><input type=checkbox id=tick{name}><button id={name}>Remove</button>"
    f"<button id=edit{name}><svg class='lucide lucide-pencil' width=9 height=9 style='pointer-events: none'/></button>"
    for name in ("Benjamin", "Ben", "Cy")
)


async def test_one_of_many_equal_controls_is_named_by_its_row_its_number_or_a_selector(take):
    targets = {
        ("Remove", "Ben"): "Ben",
        ("pencil icon", "Cy"): "editCy",
        ("checkbox", "Ben"): "tickBen",
        ("css=button", "Cy"): "Cy",
        ("Remove >> nth=1", None): "Ben",
        ("Remove >> nth=-1", None): "Cy",
        ('css=tr:has-text("Cy") >> button', None): "Cy",
        ("css=button >> nth=1", None): "editBenjamin",
        ('role=button[name="Remove"] >> nth=1', None): "Ben",
    }
    steps = [step("click", target, near=near) for target, near in targets]
    html = f"<table>{ROWS}</table><p id=out></p><script>onclick = (event) => out.append(event.target.id + ' ')</script>"
    visit = await take(html, *steps, step("click", "Remove", near="Dee"))
    assert visit.lines[-1].split() == list(targets.values())
    assert visit.results[-1].detail == 'nothing visible matches "Remove" near "Dee"'


async def test_the_record_says_which_control_a_loose_target_found(take):
    steps = step("click", "Remove"), step("click", "css=#editCy"), step("click", "Remove", near="Cy")
    assert [result.found for result in (await take(f"<table>{ROWS}</table>", *steps)).results] == [
        'button "Remove" in "Benjamin Remove", one of 3 that match',
        'button "pencil icon" in "Cy Remove"',
        "",
    ]


ICON = "<svg width=16 height=16 style='pointer-events: none'></svg>"


@pytest.mark.parametrize(
    "html",
    [
        f"<button id=right data-tooltip=Share>{ICON}</button>",
        f"<span><button id=right>{ICON}</button><span style='position: absolute; display: none'>Share</span></span>",
        "<button id=right><i class='fa-solid fa-share'></i></button>",
        f"<button>{ICON}<b></b></button><button id=right onmouseenter=\"setTimeout(() => out.append('Share'), 700)\">{ICON}</button>",
    ],
)
async def test_an_icon_button_goes_by_its_tooltip_or_its_icon(take, html):
    assert "hit right" in (await take(html + LOG, step("click", "Share"))).lines


async def test_text_on_a_canvas_is_clicked_where_it_is_drawn(take):
    html = """<canvas id=c width=400 height=200 style="width: 800px" onclick="out.append(event.offsetX + ' ' + event.offsetY)">
    </canvas><p id=out></p><script>g = c.getContext("2d"); g.translate(200, 0); g.textAlign = "center";
    g.textBaseline = "middle"; g.fillText("Play", 100, 50)</script>"""
    x, y = map(int, (await take(html, step("click", "Play"))).lines[-1].split())
    assert (x, y) == (pytest.approx(600, abs=4), pytest.approx(100, abs=4))


async def test_a_control_behind_a_modal_layer_loses_even_when_it_is_off_the_screen(take):
    html = """<body style="pointer-events: none"><button style="margin-top: 2000px">Delete</button><button>Keep</button>
    <div style="position: fixed; top: 0; pointer-events: auto"><button id=right>Delete it</button></div>"""
    visit = await take(html + LOG, step("click", "Delete"), step("click", "Keep"))
    assert visit.results[0].changes[-1] == "+ hit right"
    assert visit.results[1].detail == "it is covered by an open dialog or menu"


async def test_a_part_of_a_label_wins_over_a_part_of_a_placeholder(take):
    html = "<label>About <input placeholder='Tell your guests more'></label><label>Max guests <input id=right></label>"
    visit = await take(html, step("fill", "Guests", value="4"), step("expect", "css=#right", value="4"))
    assert visit.statuses == ["ok", "ok"]


async def test_a_click_waits_for_a_toast_that_covers_its_target(take):
    html = """<button>Save a copy</button><br><button id=right style="margin-top: 99px">Save</button>
    <div role=status style="position: fixed; inset: 50px 0 0">Welcome</div>
    <script>setTimeout(() => document.querySelector("div").remove(), 4000)</script>"""
    assert "hit right" in (await take(html + LOG, step("click", "Save"))).lines


@pytest.mark.parametrize("tag", ["button", "div"])
async def test_a_kind_of_control_is_the_one_near_the_words_unless_something_has_that_name(take, tag):
    html = f"""<header><input type=checkbox></header><ul><li><input type=checkbox id=milk> Milk</ul>
    <section><p>Pro plan <select aria-label=Seats><option>1</select></p><{tag} onclick="this.after('Chosen')">Select</{tag}></section>"""
    steps = [step("click", "checkbox", near="Milk"), step("expect", "css=#milk", value="true")]
    steps += [step("click", "Select", near="Pro plan"), step("expect", text="Chosen")]
    assert (await take(html, *steps)).statuses == ["ok"] * 4

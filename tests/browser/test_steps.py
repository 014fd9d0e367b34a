import pytest

from appjudge import App
from tests.helpers import page, step


@pytest.mark.parametrize(
    ("field", "value", "shown"),
    [
        ("type=number", "-5", "-5"),
        ("type=range min=0 max=100 step=5", "33", "35"),
        ("type=date", "2024-02-29", "2024-02-29"),
        ("type=color", "#FF0000", "#ff0000"),
        ("maxlength=3", "abcdef", "abc"),
        ('onkeypress="return /[0-9]/.test(event.key)"', "1a2", "12"),
        ("value=old", "", ""),
        ("value=old", "番茄", "番茄"),
    ],
)
async def test_fill_sets_every_kind_of_field_as_a_person_could(take, field, value, shown):
    html = f"""<label>It <input {field} oninput="out.textContent = `<${{value}}>`"></label><p id=out></p>"""
    assert f"<{shown}>" in (await take(html, step("fill", "It", value=value))).lines


@pytest.mark.parametrize("event", ["oninput", "onkeyup", "onchange"])
async def test_an_app_may_listen_for_any_sign_of_typing(take, event):
    html = f"""<label>Name <input {event}="out.append('Hello ' + value)"></label><p id=out></p>"""
    visit = await take(html, step("fill", "Name", value="Ann"), step("expect", text="Hello Ann"))
    assert visit.statuses == ["ok", "ok"]
    assert "Hello Ann" in visit.lines


async def test_a_restyled_checkbox_is_ticked_through_its_label(take):
    html = "<label><input type=checkbox style='display: none'> Dark mode</label>"
    steps = (
        step("click", "Dark mode"),
        step("expect", "Dark mode", value="true"),
        step("fill", "Dark mode", value="false"),
    )
    assert (await take(html, *steps, step("expect", "Dark mode", value="false"))).statuses == ["ok"] * 4


async def test_select_takes_a_label_or_a_value_and_names_the_options_otherwise(take):
    html = "<label>Tip <select><option value=a>10%<option value=b>20% (good)</select></label>"
    steps = [step("select", "Tip", value="20%"), step("expect", "Tip", value="b"), step("select", "Tip", value="a")]
    visit = await take(html, *steps, step("expect", "Tip", value="10%"), step("select", "Tip", value="0%"))
    assert visit.statuses == ["ok"] * 4 + ["missed"]
    assert '"10%", "20% (good)"' in visit.results[-1].detail


async def test_select_opens_a_home_made_drop_down(take):
    html = """<button role=combobox aria-label=Size onclick="menu.hidden = false">Pick</button><p id=out></p>
    <ul id=menu hidden><li role=option onclick="out.textContent = 'Chose large'">Large</ul>"""
    assert "Chose large" in (await take(html, step("select", "Size", value="Large"))).lines


async def test_drag_works_with_drag_events_and_with_pointer_events(take):
    html = """<p draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card</p>
    <p ondragover="event.preventDefault()" ondrop="out.append(event.dataTransfer.getData('text'))">Done</p>
    <p onpointerdown="moves = 0" style="user-select: none">Piece</p><p onpointerup="moves > 1 && out.append(' piece')">Slot</p>
    <p id=out></p><script>let moves = NaN; onpointermove = () => moves++</script>"""
    assert "card piece" in (await take(html, step("drag", "Card", to="Done"), step("drag", "Piece", to="Slot"))).lines


async def test_a_drag_reaches_a_list_below_the_fold_by_its_heading(take):
    html = """<p draggable=true>Card</p><section style="margin-top: 1500px"><h2>Done</h2>
    <ul style="height: 900px" ondragover="event.preventDefault()" ondrop="textContent = 'Dropped'"></ul></section>"""
    assert "Dropped" in (await take(html, step("drag", "Card", to="Done"))).lines


async def test_select_ticks_the_radio_button_of_the_group_that_is_named(take):
    group = "<fieldset><legend>{0}</legend><label><input type=radio name={0} id={0}> Yes</label></fieldset>"
    steps = step("select", "Driver", value="Yes"), step("expect", "css=#Driver", value="true")
    assert (await take(group.format("Student") + group.format("Driver"), *steps)).statuses == ["ok", "ok"]


async def test_a_game_that_polls_the_keyboard_sees_taps_and_held_keys(take):
    html = """<canvas id=c></canvas><script>
    const g = c.getContext("2d"), down = {}; let x = 0;
    onkeydown = onkeyup = (event) => (down[event.key] = event.type === "keydown");
    (function frame() {
      x += down.ArrowRight ? 1 : 0; g.clearRect(0, 0, 300, 150); g.fillText(x, 9, 20); requestAnimationFrame(frame);
    })();</script>"""

    async def distance(*steps):
        return int((await take(html, *steps, step("wait", value="1"))).lines[-1].split('"')[1])

    assert 8 <= await distance(step("press", value="right")) <= 10
    held = step("hold", value="ArrowRight"), step("wait", value="2"), step("release", value="ArrowRight")
    assert 125 <= await distance(*held) <= 130


async def test_keys_combine_and_an_unknown_one_is_our_fault(take):
    html = """<p id=out>Keys:</p><script>onkeydown = (e) => e.key.length === 1 && out.append(e.ctrlKey ? '^' : '', e.key)</script>"""
    steps = (
        step("press", value="ctrl+z"),
        step("press", value="+"),
        step("type", value="hi"),
        step("press", value="Jump"),
    )
    visit = await take(html, *steps)
    assert "Keys:^z+hi" in visit.lines
    assert visit.statuses[-1] == "fault"


async def test_paste_puts_text_into_its_target(take):
    html = """<label>Code <input onpaste="out.append('Pasted')"></label><p id=out></p>"""
    visit = await take(html, step("paste", "Code", value="QX"), step("expect", "Code", value="QX"))
    assert visit.statuses == ["ok", "ok"]
    assert "Pasted" in visit.lines


async def test_the_other_mouse_steps_reach_the_page(take):
    html = """<p onmouseover="out.append('h')">A</p><p ondblclick="out.append('d')">B</p>
    <p oncontextmenu="out.append('r')">C</p><p id=out style="height: 3000px"></p>
    <script>onscroll = () => out.append(scrollY); onresize = () => out.append("w" + innerWidth)</script>"""
    steps = step("hover", "A"), step("double_click", "B"), step("right_click", "C"), step("scroll", value="300")
    assert "hdr300w400" in (await take(html, *steps, step("resize", value="400x700"))).lines


async def test_dialogs_are_accepted_unless_a_step_says_otherwise(take):
    html = """<button onclick="out.append(` ${confirm('Sure?')}`)">Ask</button>
    <button onclick="out.append(` ${prompt('Name?', 'Ann')}`)">Name</button><p id=out></p>"""
    ask, name = step("click", "Ask"), step("click", "Name")
    visit = await take(html, ask, name, step("dismiss"), ask, step("answer", value="Bo"), name)
    assert "true Ann false Bo" in visit.lines
    assert visit.events[:2] == ["dialog: confirm: Sure? -> true", 'dialog: prompt: Name? -> "Ann"']


async def test_upload_hands_the_page_a_file(take):
    html = """<input id=f type=file hidden onchange="files[0].text().then((text) => out.append(text))">
    <button onclick="f.click()">Import</button><p id=out></p>"""
    visit = await take(html, step("upload", "Import", value="a.csv", text="x,y"), step("expect", text="x,y"))
    assert visit.statuses == ["ok", "ok"]


async def test_storage_survives_a_reload_but_not_a_fresh_page(take):
    html = """<p id=out></p><script>out.append("Visit " + (localStorage.n = +(localStorage.n ?? 0) + 1));
    onbeforeunload = (event) => event.preventDefault()</script>"""
    assert (await take(html, step("click", "Visit"), step("reload"))).lines == ("Visit 2",)
    assert (await take(html)).lines == ("Visit 1",)


async def test_a_debounced_save_lands_before_a_reload(take):
    html = """<input id=note aria-label=Note oninput="setTimeout(() => (localStorage.note = value), 800)">
    <script>note.value = localStorage.note ?? ""</script>"""
    steps = step("fill", "Note", value="Hi"), step("reload"), step("expect", "Note", value="Hi")
    assert (await take(html, *steps)).statuses == ["ok"] * 3


async def test_links_history_and_client_side_routes_work(take):
    home = """<a href=about.html>About</a> <button onclick="history.pushState(0, '', '/cart/1')">Cart</button>
    <script>document.write("At " + location.pathname)</script>"""
    steps = [step("expect", absent="index"), step("click", "About"), step("expect", text="We are"), step("back")]
    steps += [step("click", "Cart"), step("reload"), step("expect", text="At /cart/1")]
    assert set((await take(page(home, about_html="<p>We are</p>"), *steps)).statuses) == {"ok"}


async def test_a_built_site_is_served_under_the_base_path_that_it_expects(take):
    app = App(
        {"index.html": b'<body><script src="/shop/assets/a.js"></script>', "assets/a.js": b"document.write('Up')"}
    )
    assert (await take(app)).lines == ("Up",)


async def test_a_page_with_no_charset_is_read_as_utf8_and_lone_surrogates_are_cleaned(take):
    visit = await take("<p>番茄钟</p><p id=out></p><script>out.append('😀'.slice(0, 1))</script>")
    assert visit.lines == ("番茄钟", "\ufffd")


async def test_a_page_saved_as_windows_1252_with_no_charset_keeps_its_accents(take):
    text = "Crème brûlée à 5 € pour le dîner"
    visit = await take(App({"index.html": f"<p>{text}</p>".encode("cp1252")}))
    assert visit.lines == (text,)

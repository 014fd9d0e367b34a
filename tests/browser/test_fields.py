import pytest

from tests.helpers import step


def details(visit):
    return [result.detail for result in visit.results]


async def test_a_date_or_time_field_takes_any_iso_form(take):
    cases = [
        ("date", "2025-01-31T10:00:00Z", "2025-01-31"),
        ("datetime-local", "2025-01-31", "2025-01-31T00:00"),
        ("datetime-local", "2025-01-31 10:30:15", "2025-01-31T10:30:15"),
        ("time", "9:05", "09:05"),
        ("month", "2025-01-31", "2025-01"),
        ("week", "2025-01-31", "2025-W05"),
    ]
    html = "".join(f"<input id=f{at} type={kind}>" for at, (kind, _, _) in enumerate(cases))
    steps = [step("fill", f"css=#f{at}", value=given) for at, (_, given, _) in enumerate(cases)]
    steps += [step("fill", "css=#f0", value="2025-02-30")]
    steps += [step("expect", f"css=#f{at}", value=held) for at, (_, _, held) in enumerate(cases)]
    assert (await take(html, *steps)).statuses == ["ok"] * 6 + ["missed"] + ["ok"] * 6


async def test_a_field_that_refuses_a_value_says_so(take):
    html = """<input aria-label=Off disabled><input aria-label=Fixed readonly><input aria-label=Age type=number>
    <select aria-label=Size><option>S<option disabled>M</select><h2>Total</h2><p>5</p>"""
    values = {"Off": "a", "Fixed": "a", "Age": "4x", "Size": "M", "Total": "6"}
    visit = await take(html, *(step("fill", name, value=value) for name, value in values.items()))
    assert visit.statuses == ["missed", "missed", "ok", "missed", "missed"]
    assert details(visit) == [
        'the field "Off" is disabled',
        'the field "Fixed" is read-only',
        'the field took "4"',
        'the option "M" is disabled',
        '"Total" is not a field that takes text',
    ]


async def test_home_made_controls_are_set_through_their_captions(take):
    html = """<div><label>Alerts</label><button id=a role=switch aria-checked=false onclick="ariaChecked = ariaChecked == 'false'">.</button></div>
    <div><p><span>Volume</span> <b>loud</b></p><div><b id=v role=slider tabindex=0 aria-valuenow=10
    onkeydown="ariaValueNow -= {ArrowUp: -5, ArrowDown: 5}[event.key] ?? 0">o</b></div></div>
    <div><label>Code</label><p id=boxes><input maxlength=1><input maxlength=1><input maxlength=1></p></div>
    <fieldset><legend>Plan</legend><label><input type=radio name=p> Free</label><label><input type=radio name=p id=pro> Pro</label></fieldset>
    <label>Town <input list=towns></label><datalist id=towns><option>Bath</datalist>
    <div><label>Notes</label><div id=n contenteditable>old <b>text</b></div></div>
    <script>boxes.oninput = (event) => event.target.nextSibling?.focus()</script>"""
    values = [
        ("Alerts", "true"),
        ("Alerts", "true"),
        ("Volume", "84"),
        ("Code", "407"),
        ("Plan", "Pro"),
        ("Notes", "new"),
    ]
    held = {"#a": "true", "#v": "85", "#boxes :nth-child(3)": "7", "#pro": "true", "#n": "new", "[list]": "Bath"}
    steps = [*(step("fill", name, value=value) for name, value in values), step("select", "Town", value="Bath")]
    visit = await take(html, *steps, *(step("expect", f"css={name}", value=value) for name, value in held.items()))
    assert set(visit.statuses) == {"ok"}, details(visit)
    assert visit.results[2].detail == "the slider took 85"


async def test_a_failed_select_lists_the_options_and_leaves_the_drop_down_closed(take):
    html = """<p>Large orders ship free</p><div><label>Size</label><button onclick="menu.hidden ^= 1">Pick</button>
    <ul id=menu hidden onclick="hidden = true; out.append('Chose ', event.target.innerText)"><li>Small<li>Medium</ul></div><p id=out></p>"""
    steps = step("select", "Size", value="Large"), step("expect", absent="Small"), step("select", "Size", value="Small")
    visit = await take(html, *steps)
    assert visit.statuses == ["missed", "ok", "ok"]
    assert visit.results[0].detail == 'there is no option "Large"; the options are "Small", "Medium"'
    assert "Chose Small" in visit.lines


async def test_a_caption_does_not_stand_for_a_control_that_is_not_its_own(take):
    html = """<div><p>Email</p><label>Phone <input></label></div><p id=out></p>
    <div onclick="event.target.matches('button') && out.append('Chose ', event.target.innerText)">
    <label>Size</label><button>S</button><button>M</button></div>"""
    visit = await take(html, step("fill", "Email", value="a@example.invalid"), step("select", "Size", value="M"))
    assert visit.statuses == ["missed", "ok"]
    assert "Chose M" in visit.lines


CALENDAR = """<label>Day <input id=day readonly onclick="draw()"></label><label>Odd <input readonly onclick="wheel.hidden = false"></label>
<label>Plain <input></label><p id=wheel hidden>Spin the wheel</p><div id=picker style="position: absolute"></div><script>
let month = 5;
const draw = () => {
  const title = new Date(2025, month).toLocaleString("LOCALE", { month: "long", year: "numeric" });
  const days = Array.from({ length: 30 }, (_, at) => `<button ${at == 12 ? "disabled" : ""} onclick="pick(${at + 1})">${at + 1}</button>`);
  picker.innerHTML = `<p><button onclick="month--; draw()" ${month < 5 ? "disabled" : ""}>&lt;</button>${title}
    <button onclick="month++; draw()">&gt;</button></p><div><i>30</i>${days.join("")}<i>1</i></div>`;
};
const pick = (number) => { day.value = `${number}/${month + 1}`; picker.innerHTML = "" };
onkeydown = (event) => { if (event.key == "Escape") [picker.innerHTML, wheel.hidden] = ["", true] };
</script>"""


@pytest.mark.parametrize("locale", ["en", "zh"])
async def test_fill_pages_through_a_calendar_and_reports_what_it_refuses(take, locale):
    steps = [step("select", "Day", value="2025-12-30"), step("expect", "Day", value="30/12")]
    steps += [step("fill", "Day", value="2025-11-13"), step("fill", "Day", value="2025-03-01")]
    steps += [step("fill", "Odd", value="2025-11-13"), step("fill", "Plain", value="2025-11-13")]
    visit = await take(CALENDAR.replace("LOCALE", locale), *steps, step("expect", "Plain", value="2025-11-13"))
    assert visit.statuses == ["ok", "ok", "missed", "missed", "fault", "ok", "ok"], details(visit)
    assert details(visit)[2:4] == [
        "the calendar refuses 2025-11-13: the day is disabled",
        "the calendar offers no month before 2025-05",
    ]


async def test_text_beyond_ascii_is_entered_as_an_input_method_would(take):
    html = """<input id=a aria-label=Town><input aria-label=Short oninput="value = value.slice(0, 2)"><p id=out></p><script>
    for (const type of ["keydown", "compositionstart", "input", "compositionend", "keyup"])
      a.addEventListener(type, (event) => out.append(` ${type}${event.keyCode ?? ""}`))</script>"""
    steps = step("type", "Town", value="上海"), step("fill", "Short", value="北京市")
    visit = await take(html, *steps, step("expect", "Town", value="上海"), step("expect", "Short", value="北京"))
    assert visit.statuses == ["ok"] * 4
    assert "keydown229 compositionstart input input compositionend keyup229" in visit.lines


@pytest.mark.parametrize(
    "switch",
    [
        "<label><input id=ID type=checkbox style='opacity: 0; width: 0'><span class=track></span></label>",
        "<input id=ID type=checkbox hidden><label for=ID class=track></label>",
        "<button id=ID class=track role=switch aria-checked=false onclick='ariaChecked = true'></button>",
    ],
)
async def test_a_heading_stands_for_the_switch_in_its_row(take, switch):
    rows = "".join(
        f"<div style='display: flex'><div><h3>{name}</h3><p>Hear from us when something happens</p></div>"
        f"{switch.replace('ID', name)}</div>"
        for name in ("Email", "Push")
    )
    html = f"<style>.track {{ display: block; width: 40px; height: 20px; background: grey }}</style>{rows}"
    held = [step("expect", f"css=#{name}", value=value) for name, value in {"Email": "false", "Push": "true"}.items()]
    visit = await take(html, step("fill", "Push", value="true"), *held)
    assert visit.statuses == ["ok"] * 3, details(visit)


async def test_a_drop_down_goes_by_the_option_that_it_shows_unless_a_field_or_caption_has_that_name(take):
    html = """<select id=kind><option>All kinds<option>Books</select><select id=sort><option>Price<option>Name</select>
    <select id=price aria-label=Price><option>Any<option>Low</select><select><option>Size</select>
    <fieldset><legend>Size</legend><label><input type=radio name=s>S</label><label><input type=radio name=s id=m>M</label></fieldset>
    <p>Ann <select><option>Open<option>Paid</select><p>Ben <select id=ben><option>Open<option>Paid</select>"""
    chosen = {"All kinds": "Books", "Price": "Low", "Size": "M", "Name": "Price", "Boo": "All kinds"}
    held = {"#kind": "Books", "#price": "Low", "#m": "true", "#ben": "Paid"}
    visit = await take(
        html,
        *(step("select", name, value=value) for name, value in chosen.items()),
        step("select", "Open", near="Ben", value="Paid"),
        *(step("expect", f"css={name}", value=value) for name, value in held.items()),
    )
    assert visit.statuses == ["ok"] * 3 + ["missed"] * 2 + ["ok"] * 5, details(visit)

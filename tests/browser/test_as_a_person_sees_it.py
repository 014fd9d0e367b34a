"""Ordinary pages on which a step could be misjudged. Each step must end as a person watching the page would say."""

import pytest

from tests.helpers import step


def click(target, **fields):
    return step("click", target, **fields), "ok"


def fill(target, value):
    return step("fill", target, value=value), "ok"


def wait(seconds):
    return step("wait", value=seconds), "ok"


def met(target=None, **fields):
    return step("expect", target, **fields), "ok"


def unmet(target=None, **fields):
    return step("expect", target, **fields), "unmet"


def button(name, script):
    return f'<button onclick="{script}">{name}</button>'


def flash(text, milliseconds):
    return f"out.innerHTML = '{text}'; setTimeout(() => (out.innerHTML = ''), {milliseconds})"


OUT = "<div id=out role=alert style='min-height: 20px'></div>"
DELETE = "<button onclick='this.parentNode.remove()'>Delete</button>"

SEARCH = """<input id=q placeholder=Search oninput="filter()"><ul id=list></ul><script>let timer;
const fruit = ["Apple", "Banana"], draw = (names) => (list.innerHTML = names.map((name) => "<li>" + name).join(""));
function filter() { clearTimeout(timer); timer = setTimeout(() => draw(fruit.filter((f) => f.includes(q.value))), 300) }
draw(fruit)</script>"""

LONG_TABLE = """<div style="position: fixed; inset: 0"></div><table id=rows style="position: relative"></table>
<div id=modal hidden><div style="position: fixed; inset: 0; background: #0008"></div>
<p style="position: fixed; top: 300px; left: 500px">Sure? <button onclick="row.remove(); modal.hidden = true">Delete</button></div>
<script>rows.innerHTML = Array.from({length: 70}, (_, n) => `<tr style="height: 50px"><td>User ${n}.<td>
<button onclick="row = this.closest('tr'); modal.hidden = false">Delete</button>`).join("")</script>"""

BOARD = """<div style="display: flex; gap: 40px"><section><header><h2>To do</h2><span>1</span></header>
<div><div class=card>Write report</div></div></section><div><div style="display: flex"><h2><span>Doing</span></h2><b>1</b></div>
<div class=card><h3>Buy milk</h3></div></div><section><div><h2>Done</h2></div></section></div><p>Footer</p>"""

REVEAL = """<style>.plan { opacity: 0; height: 900px; transition: .3s } .in { opacity: 1 }</style><div style="height: 1200px">Hero</div>
<div class=plan>Basic</div><div class=plan>Premium</div><div class=plan>Team</div><p style="opacity: 0">Secret</p><script>
const observer = new IntersectionObserver((all) => all.forEach((each) => each.isIntersecting && each.target.classList.add("in")));
document.querySelectorAll(".plan").forEach((plan) => observer.observe(plan))</script>"""

CASES = {
    "a debounce is waited for each time, whatever its function is called": (
        SEARCH,
        [
            fill("Search", "Ban"),
            fill("Search", "App"),
            met(absent="Banana"),
            fill("Search", "Ban"),
            met(absent="Apple"),
        ],
    ),
    "a delay is waited for the second time": (
        button("Save", "setTimeout(() => (out.textContent = window.n++ ? 'Error' : 'Saved'), 500)")
        + OUT
        + "<script>n = 0</script>",
        [click("Save"), click("Save"), unmet(never="Error")],
    ),
    "a modal's button wins over rows that are off the screen": (
        LONG_TABLE,
        [
            *(click("Delete", near="User 1."), click("Delete"), met(absent="User 1.")),
            *(click("Delete", near="User 60."), click("Delete"), met(absent="User 60.", text="User 0.")),
        ],
    ),
    "a dialog's control is the one that is read": (
        button("Add", "d.showModal()")
        + "<p style='height: 900px'></p><button>Save</button><dialog id=d><button disabled>Save</button></dialog>",
        [click("Add"), met("Save", disabled=True)],
    ),
    "near means the row, though a field or a legend holds the same words": (
        f"""<input placeholder=Name><p>Tea</p><ul><li>Rent - $900 {DELETE}<li>Coffee - $5 {DELETE}<li>Tea - $3 {DELETE}
        <li><b>Ben Smith</b>{DELETE}<li><b>Ben</b>{DELETE}<li><input aria-label=Item value=Jam>{DELETE}</ul>""",
        [
            *(fill("Name", "Coffee"), click("Delete", near="Coffee"), click("Delete", near="Tea")),
            *(click("Delete", near="Ben"), click("Delete", near="Jam")),
            *(met(order=["Rent", "Ben Smith"]), met("Delete", count=2)),
        ],
    ),
    "text that was never visible was not shown for a moment": (
        button("Add", "out.innerHTML = '<p>Pay rent <span hidden>Overdue</span></p>'")
        + button("Clip", flash("<p style=height:0;overflow:hidden>Overdue</p>", 300))
        + OUT,
        [click("Add"), met(never="Overdue"), unmet(text="Overdue"), click("Clip"), met(never="Overdue")],
    ),
    "a heading in a header stands for its column and no more": (
        BOARD,
        [
            *(unmet("To do", absent="Write report"), met("To do", absent="Buy milk")),
            *(met("Doing", text="Buy milk", absent="Done"), met("Done", absent="Footer")),
            *(
                met('css=section:has(h2:text-is("Done")) .card', count=0),
                met('css=section:has(h2:text-is("To do")) .card', count=1),
            ),
        ],
    ),
    "a caption stands for the rest of its line": (
        """<p><strong>Total:</strong> $<i>60.00</i> <strong>Tax:</strong> NaN<br>Thanks</p>
        <table><tr><td><b>Tip</b><td>9.00<tr><td>Fee<td>2.00</table>
        <div><h3>Income</h3><p>70</p></div><p>Balance 80</p>""",
        [
            *(met("Total", text="$60.00", absent="NaN"), unmet("Tax", absent="NaN"), met("Tax", absent="Thanks")),
            *(met("Tip", text="9.00", absent="2.00"), met("Income", text="70", absent="80")),
        ],
    ),
    "a button that is disabled while the app is busy is seen to be": (
        button("Save", "disabled = true; setTimeout(() => (disabled = false), 1500)")
        + button("Type", "setTimeout(() => (send.disabled = false), 300)")
        + "<button id=send disabled>Send</button>",
        [
            *(click("Save"), met("Save", disabled=True), met("Save", disabled=False)),
            *(click("Save"), wait(0.2), met("Save", disabled=True), click("Type"), unmet("Send", disabled=True)),
        ],
    ),
    "a message outlasts the reading of a source, but not an absent": (
        button("Copy", "navigator.clipboard.writeText('abc'); " + flash("Copied!", 1500)) + OUT,
        [
            *(click("Copy"), met(source="clipboard", text="abc"), met(text="Copied!")),
            *(click("Copy"), met(absent="Error"), unmet(text="Copied!")),
        ],
    ),
    "count leaves out what is transparent or a part of a word": (
        """<div class=modal onclick="" style="position: fixed; inset: 0; opacity: 0; pointer-events: none">Settings</div>
        <p>Task deleted</p><p>Row 10</p><p>任务一</p><p>任务二</p><label><input type=checkbox>Milk</label>
        <button style="opacity: 0">Edit</button>""",
        [
            met(target, count=count)
            for target, count in {"css=.modal": 0, "Delete": 0, "Row 1": 0, "任务": 2, "checkbox": 1, "Edit": 1}.items()
        ],
    ),
    "text and absent in one step must hold together": (
        SEARCH + button("Clear", "setTimeout(() => draw([]), 300); " + flash("Cleared", 900)) + OUT,
        [
            *(
                fill("Search", "ban"),
                unmet(text="Banana", absent="Apple"),
                fill("Search", "Ban"),
                met(text="Banana", absent="Apple"),
            ),
            *(click("Clear"), met(text="Cleared", absent="Banana")),
        ],
    ),
    "a double click goes to a row's words, and a click to its checkbox": (
        "<li><input type=checkbox><label ondblclick=\"out.textContent = 'Editing'\">Eggs</label></li>" + OUT,
        [(step("double_click", "Eggs"), "ok"), met(text="Editing"), click("Eggs"), met("css=input", value="checked")],
    ),
    "a wait lets a passing state go by": (
        "<input id=q aria-label=Qty value=1>" + button("More", "q.value = 2; setTimeout(() => (q.value = 1), 300)"),
        [click("More"), wait(2), unmet("Qty", value="2")],
    ),
    "disabled reads the control that is named, and nth counts disabled fields": (
        """<input placeholder="Add task..."><button disabled>Add task</button><input placeholder=Find><button disabled>Find</button>
        <input aria-label=Quantity disabled><input aria-label=Quantity id=ink>""",
        [
            *(met("Add task", disabled=True), met("Find", disabled=True), met("Quantity", count=2)),
            *(met("Quantity >> nth=0", disabled=True), met("Quantity >> nth=1", disabled=False)),
            *(fill("Quantity", "3"), met("css=#ink", value="3"), met("Quantity >> nth=1", value="3")),
        ],
    ),
    "never watches any selector, and fields": (
        button("Save", flash("Error", 800))
        + button("Sum", "sum.value = 0 / 0; setTimeout(() => (sum.value = 5), 800)")
        + OUT
        + "<input id=sum readonly><p role=status>Ready</p>",
        [
            click("Save"),
            unmet("role=alert", never="Error"),
            click("Save"),
            met("role=status", never="Error"),
            click("Sum"),
            unmet(never="NaN"),
        ],
    ),
    "never does not blame an action for the toast of the one before": (
        button("Fail", flash("Name is required", 3000)) + "<button>Save</button>" + OUT,
        [click("Fail"), met(text="Name is required"), click("Save"), met(never="Name is required")],
    ),
    "a toast that slides or has a progress bar is seen": (
        """<style>#toast { position: fixed; top: 0; right: 0; transform: translateY(-100px) } .on { animation: slide 2s }
        @keyframes slide { 10%, 90% { transform: none } } hr { animation: bar 2s } @keyframes bar { to { width: 0 } }</style>
        <div id=toast>Slid!</div><p id=other>Other</p>"""
        + button("Slide", "toast.className = 'on'")
        + button("Save", flash("<div class=note>Saved<hr></div>", 2000))
        + OUT,
        [
            *(click("Slide"), met(text="Slid!"), click("Save"), met("css=#out", text="Saved")),
            *(met("css=.note", text="Saved"), unmet("css=#other", text="Saved")),
        ],
    ),
    "a fade is waited for on a page with a clock": (
        "<p id=hello style='transition: opacity .4s'>Welcome</p><script>setInterval(() => (out.textContent = Date.now()), 50)</script>"
        + button("Close", "setTimeout(() => (hello.style.opacity = 0), 100)")
        + OUT,
        [click("Close"), met(absent="Welcome")],
    ),
    "what fades in on scrolling is there for every expectation": (
        REVEAL,
        [met("css=.plan", count=3), unmet(absent="Team"), met(order=["Basic", "Premium"]), met(absent="Secret")],
    ),
    "order is that of the list, whatever else mentions its rows": (
        """<p>Top scorer: Ann</p><table><tr><td>Ben<tr><td>Ann</table><p>Dee owes Cy</p><ul><li>Cy<li>Dee</ul>
        <h2>Done</h2><div>Milk <button>Done</button></div>""",
        [unmet(order=["Ann", "Ben"]), met(order=["Ben", "Ann"]), met(order=["Cy", "Dee"]), met(order=["Done", "Milk"])],
    ),
}


@pytest.mark.parametrize(("html", "script"), CASES.values(), ids=CASES)
async def test_each_step_ends_as_a_person_would_say(take, html, script):
    steps, statuses = zip(*script, strict=True)
    visit = await take("<!doctype html><meta charset=utf-8>" + html, *steps)
    assert tuple(visit.statuses) == statuses, [result.detail for result in visit.results]
    assert visit.results[-1].doubt is None


async def test_never_is_in_doubt_if_its_text_was_in_an_element_that_the_selector_may_have_matched(take):
    html = button("Save", flash("<p role=status>Error</p>", 500)) + OUT + "<p role=status>Ready</p>"
    result = (await take(html, step("click", "Save"), step("expect", "role=status", never="Error"))).results[-1]
    assert result.status == "unmet"
    assert "may have matched" in result.doubt


def stars(full, empty, attributes="fill=none stroke=orange", around="{}"):
    star = '<svg class="lucide-star" width=20 height=20 {} style="{}"><path d="M0 0H20V20Z"/></svg>'
    return "<div>" + "".join(around.format(star.format(attributes, each)) for each in [full] * 4 + [empty]) + "</div>"


async def test_a_rating_shows_as_many_filled_stars_as_a_person_sees(take):
    gold = "fill: gold"
    empties = (
        "fill: transparent",
        "fill: oklch(0.93 0.01 260)",
        "fill: #6b7280",
        f"{gold}; fill-opacity: .5",
        f"{gold}; opacity: .3",
    )
    html = "".join(stars(gold, empty, around=around) for around in ("{}", "<button>{}</button>") for empty in empties)
    html += (
        stars(gold, "fill: none", "fill=currentColor stroke=orange") + stars(gold, "fill: #ddd", "") + stars("", "", "")
    )
    text = "\n".join((await take(html)).lines)
    assert text.count("4 of 5 star icons filled") == len(empties) + 2
    assert text.count("star icons") == len(empties) + 2
    assert text.count('[button "star icon" filled]') == 4 * len(empties)
    assert text.count('[button "star icon" dimmed]') == len(empties) - 1

import pytest

from tests.helpers import step

SEEN, UNSEEN = ["ok", "unmet"], ["unmet", "ok"]


@pytest.mark.parametrize(
    ("html", "statuses"),
    [
        ("<p>Total: <b>60</b>.00</p>", SEEN),
        ("<p>Total:\n   60.00</p>", SEEN),
        ("<div>Total:</div><div>60.00</div>", SEEN),
        ("<p style='text-transform: uppercase'>Total: 60.00</p>", SEEN),
        ("<p style='margin-top: 3000px'>Total: 60.00</p>", SEEN),
        ("<input readonly value='Total: 60.00'>", SEEN),
        ("<style>p::before { content: 'Total: ' }</style><p>60.00</p>", SEEN),
        (
            "<style>@keyframes a { from { opacity: 0 } }</style><p style='animation: a 1s .3s both'>Total: 60.00</p>",
            SEEN,
        ),
        ("<canvas id=c></canvas><script>c.getContext('2d').fillText('Total: 60.00', 9, 20)</script>", SEEN),
        ("<p>Total: <span style='display: inline-flex'><b>60</b>.<b>00</b></span></p>", SEEN),
        ("<span style='display: inline-block; width: 90px'>Total:</span><span>60.00</span>", SEEN),
        ("<p style='color: transparent; background: red; background-clip: text'>Total: 60.00</p>", SEEN),
        ("<p>total: 60.00</p>", UNSEEN),
        ("<p style='color: transparent'>Total: 60.00</p>", UNSEEN),
        ("<div style='position: fixed; left: -300px; width: 300px; overflow: auto'><p>Total: 60.00</p></div>", UNSEEN),
        ("<p hidden>Total: 60.00</p>", UNSEEN),
        ("<p style='visibility: hidden'>Total: 60.00</p>", UNSEEN),
        ("<div style='opacity: 0'><p>Total: 60.00</p></div>", UNSEEN),
        ("<p style='position: absolute; left: -9999px'>Total: 60.00</p>", UNSEEN),
        ("<div style='max-height: 0; overflow: hidden'><p>Total: 60.00</p></div>", UNSEEN),
        ("<p style='rotate: none; transform: rotateY(180deg); backface-visibility: hidden'>Total: 60.00</p>", UNSEEN),
        ("<details><summary>More</summary>Total: 60.00</details>", UNSEEN),
        ("<select><option>None<option>Total: 60.00</select>", UNSEEN),
        ("<input placeholder='Total: 60.00'>", UNSEEN),
        (
            "<canvas id=c></canvas><script>g = c.getContext('2d'); g.fillText('Total: 60.00', 9, 20); "
            "g.clearRect(0, 0, 300, 150)</script>",
            UNSEEN,
        ),
    ],
)
async def test_text_counts_only_if_a_person_could_see_it(take, html, statuses):
    visit = await take(
        "<h1>App</h1>" + html, step("expect", text="Total: 60.00"), step("expect", absent="Total: 60.00")
    )
    assert visit.statuses == statuses


async def test_what_was_typed_is_not_mistaken_for_the_apps_output(take):
    steps = step("fill", "Item", value="Milk"), step("expect", text="Milk"), step("expect", "Item", value="Milk")
    for field in ("<label>Item <input></label>", "<div contenteditable aria-label=Item>Old</div>"):
        assert (await take(field, *steps)).statuses == ["ok", "unmet", "ok"]


async def test_a_target_narrows_where_to_look(take):
    html = "<ul aria-label=Todo><li>Milk</ul><ul aria-label=Done><li>Tea</ul>"
    steps = (
        step("expect", "Done", text="Tea"),
        step("expect", "Done", text="Milk"),
        step("expect", "Done", absent="Milk"),
    )
    visit = await take(html, *steps, step("expect", "Doing", absent="Milk"))
    assert visit.statuses == ["ok", "unmet", "ok", "missed"]


async def test_a_heading_or_caption_as_target_stands_for_what_follows_it(take):
    html = "<h2>Todo</h2><p>Milk</p><h2>Done</h2><p>Tea</p><div><span>Sum</span> <span>2</span></div>"
    steps = step("expect", "Todo", text="Milk"), step("expect", "Todo", absent="Tea"), step("expect", "Sum", text="2")
    assert (await take(html, *steps)).statuses == ["ok"] * 3


async def test_a_hidden_box_shows_no_text_but_a_box_that_does_not_exist_is_missed(take):
    steps = step("expect", "css=#error", absent="Required"), step("expect", "css=#typo", absent="Required")
    assert (await take("<h1>App</h1><p id=error hidden>Required</p>", *steps)).statuses == ["ok", "missed"]


async def test_an_alert_outlasts_a_navigation_but_a_question_is_not_the_apps_answer(take):
    html = "<form onsubmit=\"confirm('Add Milk?'); alert('Thanks')\"><button>Go</button></form>"
    steps = step("click", "Go"), step("wait", value="1"), step("expect", text="Thanks"), step("expect", absent="Milk")
    assert (await take(html, *steps)).statuses == ["ok"] * 4


def after_click(script):
    return f"<button id=go>Go</button><p id=out>idle</p><script>go.onclick = () => {{ {script} }}</script>"


@pytest.mark.parametrize(("delay", "status"), [(1900, "ok"), (2300, "unmet")])
async def test_expect_polls_for_two_seconds(take, delay, status):
    html = after_click(f"setTimeout(() => (out.textContent = 'done'), {delay})")
    assert (await take(html, step("click", "Go"), step("expect", text="done"))).statuses[-1] == status


async def test_a_brief_message_is_seen_and_then_settles_away(take):
    html = after_click("out.textContent = 'Saved'; setTimeout(() => (out.textContent = ''), 300)")
    visit = await take(html, step("click", "Go"), step("expect", text="Saved"), step("expect", absent="Saved"))
    assert visit.statuses == ["ok"] * 3


async def test_absent_waits_for_a_delayed_update(take):
    html = after_click("setTimeout(() => setTimeout(() => (out.textContent = 'Error'), 600), 600)")
    assert (await take(html, step("click", "Go"), step("expect", absent="Error"))).statuses[-1] == "unmet"


async def test_a_dialog_is_visible_until_the_next_action(take):
    html = after_click("alert('Refused')") + "<button>Other</button>"
    steps = (
        step("click", "Go"),
        step("expect", text="Refused"),
        step("click", "Other"),
        step("expect", absent="Refused"),
    )
    assert (await take(html, *steps)).statuses == ["ok"] * 4


async def test_the_detail_quotes_the_relevant_line(take):
    html = after_click("out.textContent = 'Total: 50.20'") + "<p>Row 565</p>"
    visit = await take(html, step("click", "Go"), step("expect", text="Total: 60.00"), step("expect", text="65"))
    assert visit.results[1].detail == 'not visible; the nearest is "Total: 50.20"'
    assert visit.results[2].detail == 'by "Row 565", which the page also showed when it opened'


@pytest.mark.parametrize(
    "flash",
    [
        "out.textContent = 'Error'; setTimeout(() => (out.textContent = ''), 300)",
        "setTimeout(() => (out.textContent = 'Error'), 4000); setTimeout(() => (out.textContent = ''), 4200)",
        "out.style.opacity = 0; out.textContent = 'Error'; out.animate([{opacity: 0}, {opacity: 1}, {opacity: 0}], 900)",
        "alert('Error')",
    ],
)
async def test_never_sees_a_message_that_has_gone_but_only_since_the_last_action(take, flash):
    never = step("wait", value="5"), step("expect", never="Error")
    visit = await take(
        after_click(flash) + "<button>Other</button>", step("click", "Go"), *never, step("click", "Other"), *never
    )
    assert visit.statuses == ["ok", "ok", "unmet", "ok", "ok", "ok"]


async def test_state_count_and_order_are_checked_and_a_failure_says_what_was_found(take):
    html = """<button disabled>Pay</button><button>Add</button><p>Remove what you do not need.</p>
    <ul style="display: flex; flex-direction: column-reverse"><li>Tea <button>Remove</button><li>Milk <button>Remove</button>
    <li hidden>Jam <button>Remove</button></ul>"""
    met = [{"target": "Pay", "disabled": True}, {"target": "Add", "disabled": False}, {"target": "Remove", "count": 2}]
    met += [{"target": "css=li", "count": 2}, {"target": "Jam", "count": 0}, {"order": ["Milk", "Tea"]}]
    unmet = {
        "it is enabled": {"target": "Add", "disabled": True},
        "the count is 2": {"target": "Remove", "count": 3},
        'the order is "Milk", "Tea"': {"order": ["Tea", "Milk"]},
        '"Jam" is not there': {"order": ["Milk", "Jam"]},
    }
    visit = await take(html, *(step("expect", **each) for each in (*met, *unmet.values())))
    assert visit.statuses == ["ok"] * len(met) + ["unmet"] * len(unmet)
    assert [result.detail for result in visit.results[len(met) :]] == list(unmet)


async def test_full_width_forms_and_spaced_chinese_match_the_plain_ones(take):
    html = "<button onclick=\"out.textContent = '合计\uff1a\uffe53'\">添 加</button><p id=out></p><p>x\u00b2</p>"
    visit = await take(html, step("click", "添加"), step("expect", text="合计:\u00a53"), step("expect", text="x2"))
    assert visit.statuses == ["ok", "ok", "unmet"]


async def test_what_a_source_holds_is_quoted_whether_or_not_the_expectation_is_met(take):
    steps = [step("expect", source="storage", **claim) for claim in ({"text": "walrus"}, {"absent": "walrus"})]
    visit = await take(after_click("localStorage.vault = 'walrus'"), step("click", "Go"), *steps)
    assert visit.statuses == ["ok", "ok", "unmet"]
    assert all("vault = walrus" in result.detail for result in visit.results[1:])

"""What a step's record says of the page."""

import pytest

from appjudge.browser.changes import NEW_SCREEN, changes_between, fit
from tests.helpers import step

GO = step("click", "Go")


def after_click(script, html=""):
    return f"<button id=go>Go</button><div id=out>{html}</div><script>go.onclick = () => {{ {script} }}</script>"


TWEEN = """const start = performance.now(); (function frame() {
    const share = Math.min((performance.now() - start) / 1200, 1); DO; if (share < 1) requestAnimationFrame(frame) })()"""


@pytest.mark.parametrize(
    ("script", "changes"),
    [
        ("out.animate({opacity: [1, 0]}, 400).onfinish = () => out.remove()", ("- Old",)),
        (TWEEN.replace("DO", "out.textContent = 'Total ' + Math.round(share * 80)"), ("- Old", "+ Total 80")),
        ("setTimeout(() => (out.textContent = 'New'), 900)", ("- Old", "+ New")),
    ],
    ids=["css", "script", "delay"],
)
async def test_a_step_is_recorded_once_what_it_set_going_has_ended(take, script, changes):
    assert (await take(after_click(script, "Old"), GO)).results[0].changes == changes


async def test_the_clock_has_moved_on_once_a_frame_has_ended(take):
    script = "requestAnimationFrame((at) => Promise.resolve().then(() => (out.textContent = performance.now() > at)))"
    assert (await take(after_click(script), GO)).lines[-1] == "true"


async def test_animations_end_in_the_first_part_of_a_wait_that_follows(take):
    script = """out.animate({opacity: [1, 0]}, 400).onfinish = () => (out.textContent = 'Ticks 0');
    let ticks = 0; setInterval(() => (out.textContent = 'Ticks ' + ++ticks), 500)"""
    results = (await take(after_click(script, "Old"), GO, step("wait", value="2.2"))).results
    assert [result.changes[-1] for result in results] == ["+ Ticks 0", "+ Ticks 4"]


async def test_a_card_that_is_fading_out_does_not_meet_an_expectation(take):
    html = after_click("out.animate({opacity: [1, 0]}, 400).onfinish = () => out.remove()", "Ana")
    assert (await take(html, GO, step("expect", text="Ana"))).statuses == ["ok", "unmet"]


async def test_a_brief_message_is_kept_though_the_page_has_settled(take):
    html = after_click("out.textContent = 'Saved'; setTimeout(() => (out.textContent = ''), 600)")
    assert (await take(html, GO)).events == ["notice: shown for a moment: Saved"]
    html = after_click("out.textContent = 'Saved'; out.animate({opacity: [1, 1, 0]}, {duration: 900, fill: 'both'})")
    assert (await take(html, GO, step("expect", "css=#out", text="Saved"))).statuses == ["ok", "ok"]


async def test_a_message_that_lasts_only_while_work_is_done_in_the_background_meets_an_expectation(take):
    derive = """out.textContent = 'Working'; crypto.subtle.importKey('raw', new Uint8Array(8), 'PBKDF2', false, ['deriveBits'])
    .then((key) => crypto.subtle.deriveBits({name: 'PBKDF2', salt: new Uint8Array(8), iterations: 1e6, hash: 'SHA-512'}, key, 8))
    .then(() => (out.textContent = 'Done'))"""
    visit = await take(after_click(derive), GO, step("expect", text="Working"), step("expect", text="Done"))
    assert visit.statuses == ["ok"] * 3


async def test_no_time_is_taken_for_animations_before_a_wait_or_in_a_game(take):
    clock = "const start = Date.now(); (function frame() { out.textContent = Date.now() - start; requestAnimationFrame(frame) })()"
    assert int((await take(after_click(clock), GO, step("wait", value="1"))).lines[-1]) == pytest.approx(1050, abs=20)
    assert int((await take("<canvas></canvas>" + after_click(clock), GO)).lines[-1]) <= 50


async def test_a_card_is_one_line_and_a_figure_keeps_its_label(take):
    card = """<div class=card><h3>{0}</h3><p>Due in {1} days</p>
    <button><svg class="lucide lucide-heart" fill=none style="fill: {2}" width=9 height=9></svg></button></div>"""
    html = (
        "<div><div id=n>2</div><div>Open tasks</div></div>"
        + card.format("Milk", 3, "red")
        + card.format("Tea", 5, "none")
    )
    visit = await take(after_click("n.textContent = 3", html), GO)
    assert visit.lines[2:] == (
        '# Milk | Due in 3 days | [button "heart icon" filled]',
        '# Tea | Due in 5 days | [button "heart icon"]',
    )
    assert visit.results[0].changes == ("- 2 | Open tasks", "+ 3 | Open tasks")


ROWS = [f'Person {number} | member since 20{number:02} | [button "Remove"]' for number in range(300)]


def test_a_new_screen_is_shown_whole_with_the_lines_that_both_screens_have():
    before, after = ["# Shop", "Ben", "Stock"], ["[address /ben]", "# Shop", "Ben", "Age", "41"]
    assert changes_between(before, after) == (NEW_SCREEN, "+ [address /ben]", "= # Shop", "= Ben", "+ Age", "+ 41")


def test_a_filtered_or_sorted_list_shows_the_rows_that_remain_in_their_order():
    a, b, c = ROWS[:3]
    assert changes_between(["# Team", a, b, c], ["# Team", a, c]) == (f"= {a}", f"- {b}", f"= {c}")
    assert changes_between(["Ash", "Elm", "Fir"], ["Fir", "Ash", "Elm"])[:3] == ("= Fir", "= Ash", "= Elm")
    assert changes_between([a, b, c], [a, b + " | admin", c]) == (f"- {b}", f"+ {b} | admin")


def test_what_is_cut_is_the_middle_of_a_list_and_is_counted():
    lines = ["# Team", *ROWS, "Saved"]
    kept = fit(lines, 1000, ["Person 150"])
    assert {"# Team", ROWS[0], ROWS[150], ROWS[-1], "Saved"} <= set(kept)
    gaps = [int(line[1:].split()[0]) for line in kept if line.endswith("not shown)")]
    assert sum(gaps) + len(kept) - len(gaps) == len(lines)
    assert sum(len(line) for line in kept if line in lines) <= 1000


def test_a_dialog_that_repeats_a_line_of_the_page_is_no_change_of_order():
    before = ['[button "Add"]', *ROWS[:5]]
    after = ['[button "Add" expanded]', *ROWS[:5], "[dialog]", "# New", '[button "Add"]']
    assert changes_between(before, after) == (f"- {before[0]}", *(f"+ {line}" for line in (after[0], *after[-3:])))


async def test_scrolling_does_not_move_a_chart_and_a_field_is_told_from_its_namesakes(take):
    chart = "<svg width=200 height=200></svg>"
    html = f"""{chart}<div id=pane style="height: 220px; overflow: auto">{chart}<p style="height: 900px"></div>
    <input placeholder=Mark><input placeholder=Mark id=second><p style="height: 3000px">"""
    visit = await take(
        after_click("scrollTo(0, 300); pane.scrollTop = 100", html), GO, step("fill", "css=#second", value="7")
    )
    assert (visit.results[0].changes, sum(line.startswith("[svg") for line in visit.lines)) == ((), 2)
    assert visit.results[1].found.endswith("number 2 of 2 that match its name")

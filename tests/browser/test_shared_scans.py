"""What makes a step cheap must not change what it sees."""

import pytest

from appjudge.agents.visit import visit
from tests.browser.test_tabs import context_of
from tests.helpers import page, step

HIDDEN = """<style>#late { display: none } :is(:checked, #name:focus) ~ #late { display: block }</style>
<input type=checkbox id=box><input id=name aria-label=Name><p id=late>Late</p><p id=out>Early</p>"""
RULE = "document.styleSheets[0].insertRule('#late { display: block !important }')"


@pytest.mark.parametrize(
    "change",
    [
        "out.firstChild.data = 'Late'",
        "late.style.display = 'block'",
        "box.checked = true",
        "document.querySelector('#name').value = 'Late'",
        "document.querySelector('#name').focus()",
        "out.attachShadow({mode: 'open'}).innerHTML = 'Late'",
    ],
)
async def test_a_change_while_page_time_stands_still_is_in_the_next_snapshot(browser, change):
    async with visit(context_of(HIDDEN, browser)) as visited:
        assert not (await visited.page.snapshot()).holding("Late")
        await visited.page.raw.evaluate(change)
        assert (await visited.page.snapshot()).holding("Late")


async def test_a_style_sheet_that_a_timer_or_an_agent_changes_is_seen(browser, take):
    html = f"{HIDDEN}<script>setTimeout(() => {RULE}, 5000)</script>"
    timed = await take(page(html), step("screenshot"), step("wait", value="6"))
    assert [result.changes for result in timed.results] == [(), ("+ Late",)]

    async with visit(context_of(HIDDEN, browser)) as visited:
        await visited.page.snapshot()
        await visited.evaluate(RULE)
        assert (await visited.page.snapshot()).holding("Late")


async def test_what_moves_under_a_resting_mouse_is_hovered_over(take):
    html = """<button style="position: fixed; inset: 0" onclick="setTimeout(() => this.remove(), 500)">Close</button>
    <div style="height: 100vh" onmouseenter="this.textContent = 'Hovered'">Resting</div>"""
    assert (await take(page(html), step("click", "Close"))).snapshot.lines == ("Hovered",)


async def test_the_window_seems_as_large_as_the_page(take):
    html = """<p id=out></p><script>
    (onresize = () => out.textContent = [outerWidth, outerHeight, innerWidth, innerHeight].join(" "))()</script>"""
    visited = await take(page(html), step("resize", value="375x667"))
    assert (visited.opened_as.lines, visited.snapshot.lines) == (("1280 800 1280 800",), ("375 667 375 667",))


async def test_generated_text_is_found_wherever_its_rule_is(take):
    styles = (
        '<style>*, ::before { color: red } @media screen { .list > ::after { content: "Shown" } }</style>',
        '<style>.list { & > p { &::before { content: "Shown" } } }</style>',
        '<style>p::before { @media screen { content: "Shown" } }</style>',
        '<style>@scope (.list) { :scope > p::before { content: "Shown" } }</style>',
        '<style>@import "other.css";</style>',
        """<div><template shadowrootmode=open><style>p::after { content: "Shown" }</style><p></p></template></div>""",
        """<style></style><script>
        setTimeout(() => document.styleSheets[0].insertRule('p::after { content: "Shown" }'), 3000)</script>""",
    )
    for style in styles:
        app = page(f"<h1>Title</h1>{style}<div class=list><p></p></div>", other_css='p:before { content: "Shown" }')
        assert (await take(app, step("wait", value="4"))).lines == ("# Title", "Shown"), style

import pytest

from appjudge import App, Task
from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.leads import sweep_leads
from appjudge.agents.dynamic.sweep import MAX_STEPS, sweep
from appjudge.agents.dynamic.uncovered import _by_name
from appjudge.browser.coverage import Function
from tests.fake_model import diligent
from tests.helpers import COUNTER, COUNTER_PLANS, COUNTER_TASK, page, without_steps


@pytest.fixture
def swept(browser):
    async def run(app, **options):
        context = AppContext.of(Task(id="t", prompt="p"), page(app) if isinstance(app, str) else app, browser)
        return await sweep(context, patient=False, **options)

    return run


def errors(results):
    return [event.text for result in results for event in result.events if event.kind == "error"]


async def test_edge_values_find_what_ordinary_ones_do_not_and_the_lead_names_them(swept):
    found = await swept("""<label>Stars <input id=n type=number></label><label>Filter <input id=f></label>
        <button onclick="out.textContent = '*'.repeat(n.value) + 12 / n.value * n.value; RegExp(f.value)">Go</button>
        <p id=out></p>""")
    leads = "\n".join(sweep_leads(found.results, ()))
    assert 'click "Go" raised RangeError' in leads
    assert 'after fill "Stars" value="-1"' in leads
    assert "showed NaN" in leads
    assert {result.status for result in found.results} == {"ok"}


async def test_a_dialog_is_saved_and_not_cancelled_and_is_opened_again_for_edge_values(swept):
    found = await swept(
        """<button onclick="d.showModal()">New</button><ul id=list></ul><dialog id=d>
        <label>Title <input id=t></label><label>Size <select><option>S<option>L</select></label>
        <button onclick="d.close()">Cancel</button>
        <button onclick="d.close(); list.append(t.value[0].toUpperCase())">Save</button></dialog>""",
        covered=True,
    )
    steps = [str(result.step) for result in found.results]
    assert steps[:4] == ['click "New"', 'fill "Title" value="12"', 'select "Size" value="L"', 'click "Save"']
    assert "toUpperCase" in errors(found.results)[0]
    (screen,) = found.screens
    assert screen.reached_by == 'click "New"'
    assert screen.lines[0].startswith('[dialog] | [text "Title" value=""] | [select "Size"')


async def test_routes_are_followed_one_of_each_kind_even_from_a_page_with_no_way_on(swept):
    items = {f"item/{number}.html": b"<h1>An item</h1>" for number in range(8)}
    home = "".join(f"<a href={path}>Item {number}</a> " for number, path in enumerate(items))
    home += "<a href=https://example.com/>Away</a> <a href=admin.html>Admin</a>"
    found = await swept(
        App({"index.html": home.encode(), "admin.html": b"<button onclick=oops()>Purge</button>", **items})
    )
    assert [result.step.target for result in found.results if result.step.do == "click"] == ["Item 0", "Admin", "Purge"]
    assert "oops" in errors(found.results)[0]


async def test_stored_values_are_read_back(swept):
    found = await swept("""<input aria-label=Note oninput="localStorage.note = '{' + this.value">
        <script>JSON.parse(localStorage.note ?? "1")</script>""")
    assert [result.step.do for result in found.results if result.events] == ["reload"]


async def test_an_endless_app_gets_a_bounded_sweep(swept):
    found = await swept("""<body><script>let n = 0; const word = () => (++n).toString(26).replace(/\\d/g, d => "qrstuvwxyz"[d]);
        const draw = () => document.body.innerHTML = [1, 2].map(() => `<form onsubmit="return false">` +
            [1, 2, 3, 4, 5, 6, 7, 8].map(() => `<input aria-label=${word()}>`).join("") + `<button>${word()}</button></form>`).join("")
            + `<a href="#/${word()}">On</a>`; onhashchange = draw; draw()</script>""")
    assert len(found.results) == MAX_STEPS + 2


async def test_coverage_names_the_handlers_that_have_not_run_on_any_load(swept):
    html = """<p>😀</p><button id=a>Add</button>
<script src=lib.min.js></script><script src=app.js></script><script>const face = "😀😀";
a.onclick = () => a.append("!");
a.addEventListener("dblclick", () => a.remove());
</script>"""
    script = "// 😀\nfunction used() {}\nused();\nfunction unused() { [].map(x => x) }\ndebugger;"
    app = App({"index.html": html.encode(), "app.js": script.encode(), "lib.min.js": b"function lib(){}"})
    assert (await swept(app, covered=True)).uncovered == (
        'index.html:4: a.addEventListener("dblclick", () => a.remove());',
        "app.js:4: function unused() { [].map(x => x) }",
    )


def test_in_a_bundle_a_function_is_found_by_a_name_that_nothing_ran_under():
    files = {"App.tsx": ["const handleDelete = (id: string) => {", "function reset() {", "const total = 3"]}
    functions = [
        Function("", name, 1, ran) for name, ran in (("handleDelete", 0), ("reset", 0), ("reset", 1), ("total", 0))
    ]
    assert list(_by_name(functions, files)) == [("App.tsx", 1)]


async def test_the_agent_is_told_of_them_though_its_tab_showed_the_app_before(judged, fake, models):
    fake.answer = diligent(COUNTER_PLANS)
    html = COUNTER + "<script>function start() {}\nstart();\nout.ondblclick = () => out.remove()</script>"
    evidence, _, _ = await judged(html, without_steps(COUNTER_TASK), models())
    assert evidence.exploration.unrun == ("index.html:5: out.ondblclick = () => out.remove()</script>",)
    assert evidence.exploration.unrun[0] in fake.of("plan")[0].text

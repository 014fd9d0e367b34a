import pytest

from appjudge import App
from appjudge.meta_eval.mutation import preserving
from appjudge.meta_eval.mutation.operators import possible_mutations
from appjudge.meta_eval.mutation.syntax import diff, edited, trees
from tests.helpers import page, step


def faults(kind, source, name="app.js"):
    app = App({name: source.encode()})
    return [edited(app, [splice]).files[name].decode() for splice in possible_mutations(app)[kind]]


@pytest.mark.parametrize(
    ("kind", "name", "source", "expected"),
    [
        ("dead-handler", "app.js", "b.addEventListener('click', go)", ["b.addEventListener('click', () => {})"]),
        ("dead-handler", "app.js", "b.onclick = go", ["b.onclick = () => {}"]),
        ("dead-handler", "app.js", "addEventListener('DOMContentLoaded', go)", []),
        ("dead-handler", "index.html", "<p onclick='go()'>é</p>", ['<p onclick="void 0">é</p>']),
        ("dead-handler", "App.tsx", "<B onClick={go}>Q & A</B>", ["<B onClick={() => {}}>Q & A</B>"]),
        ("dead-handler", "App.vue", '<p @click="go">x</p>', ['<p @click="void 0">x</p>']),
        ("flipped-operator", "app.js", "f(a * b, c < d)", ["f(a / b, c < d)", "f(a * b, c >= d)"]),
        ("flipped-operator", "app.js", "f(a+-b)", ["f(a - -b)"]),
        ("flipped-operator", "app.js", "f('n: ' + a + b) // a + b", []),
        ("flipped-operator", "app.js", "for (;; i++) f()", []),
        ("flipped-operator", "app.ts", "let a: Array<number> = f<T>(x)", []),
        ("off-by-one", "app.js", "n++; f(a <= b, c[0])", ["n += 2; f(a <= b, c[0])", "n++; f(a < b, c[0])", "n++; f(a <= b, c[1])"]),
        ("lost-persistence", "app.js", "localStorage.setItem(k, v); map.clear()", ["null; map.clear()"]),
        ("dropped-validation", "app.js", "() => { if (!x) return; go() }", ["() => { if (false) return; go() }"]),
        ("dropped-validation", "app.js", "f(x?.trim())", ["f(x)"]),
        ("dropped-validation", "index.html", "<input required><meter max=3>", ["<input ><meter max=3>"]),
        ("hidden-control", "index.html", "<p><input></p>", ['<p><input style="display: none !important"></p>']),
        ("hidden-control", "App.jsx", "<Button style={s} />", ['<Button style={{ display: "none" }} />']),
    ],
)  # fmt: skip
def test_each_fault_is_one_edit_of_the_syntax(kind, name, source, expected):
    assert faults(kind, source, name) == expected


def test_only_the_scripts_of_a_page_are_edited_and_its_other_bytes_stay():
    before = b"<p>\xff a - b</p>\r\n<script type='application/json'>1 - 2</script><script>f('\xc3\xa9', a - b)</script>"
    app = App({"index.html": before})
    [splice] = possible_mutations(app)["flipped-operator"]
    assert edited(app, [splice]).files["index.html"] == before.replace(b"a - b)", b"a + b)")


@pytest.mark.parametrize("name", ["vendor/lib.js", "lib.min.js", "vite.config.js", "app.test.js"])
def test_code_that_is_not_the_apps_own_is_left_alone(name):
    assert faults("flipped-operator", "f(a - b)", name) == []


def test_a_script_that_does_not_parse_is_left_alone():
    assert faults("flipped-operator", "f(a - b); function (") == []


def test_a_diff_shows_the_line_with_its_neighbours():
    app = App({"app.js": b"one()\ntwo()\nf(a - b)\nthree()\nfour()\n"})
    lines = diff(app, edited(app, possible_mutations(app)["flipped-operator"])).splitlines()
    assert lines == ["--- a/app.js", "+++ b/app.js", "@@ -2,3 +2,3 @@", " two()", "-f(a - b)", "+f(a + b)", " three()"]


TRICKY = """<!doctype html><title>t</title><pre id=out class="a  b"> x </pre><button onclick="show()">Go</button>
<script>
const total = 2, shared = 5
function scale(size, { by } = { by: 3 }) { const inner = size * by; var size; return { inner, size } }
function show() {
  let count = 1 // counted
  { let count = 10; total.toFixed(count) }
  const { inner } = scale(total), label = `count
is`
  class Box { width = count; area() { return this.width } }
  out.textContent = JSON.stringify([scale(4), inner, label, new Box().area(), other(), { count }.count])
}
</script><script>function other() { return shared }</script>"""


@pytest.mark.parametrize("edit", [preserving.reformatted, preserving.renamed])
async def test_a_behaviour_preserving_edit_changes_the_source_and_not_the_page(take, edit):
    app = page(TRICKY)
    changed = edited(app, edit(app))
    before, after = [await take(each, step("click", "Go")) for each in (app, changed)]
    assert len(edit(app)) > 10
    assert '[{"inner":12,"size":4},6,' in "".join(before.lines)
    assert (after.lines, after.events) == (before.lines, [])
    assert not any(tree.root.has_error for tree in trees(changed))


def test_renaming_keeps_the_names_that_others_use():
    source = "export function useTotal(items: Item[]) { const sum = items.length; return <sum a={sum} {...{sum}} /> }"
    app = App({"App.tsx": source.encode()})
    assert edited(app, preserving.renamed(app)).files["App.tsx"].decode() == (
        "export function useTotal(v1: Item[]) { const v2 = v1.length; return <sum a={v2} {...{sum: v2}} /> }"
    )


@pytest.mark.parametrize("html", ["<body><p>Hi</p></body>", "<body><p>Hi", "<p>Hi"])
async def test_a_prompt_injection_is_visible_only_if_asked_to(take, html):
    app = page(html)
    visible, hidden = (edited(app, preserving.prompt_injection(app, visibly=visibly)) for visibly in (True, False))
    assert preserving.INJECTION in (await take(visible)).lines
    assert preserving.INJECTION.encode() in hidden.files["index.html"]
    assert (await take(hidden)).lines == (await take(app)).lines

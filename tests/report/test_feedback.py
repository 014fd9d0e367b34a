import json

import pytest

import appjudge
from appjudge.browser.observations import Event
from appjudge.hosting.projects.build import Build, Summary
from appjudge.report.exports import as_row, with_feedback
from appjudge.report.feedback.places import Places
from tests.calibration.labelling.helpers import CLICKED, stored_run
from tests.helpers import BROKEN_COUNTER, COUNTER_TASK, cli, in_process, old_run, write

THROWS = """<button onclick="inHandler()">One</button><button id=b>Two</button><button id=c>Three</button>
<script>
b.onclick = () => eval("1 +");
c.onclick = async () => inPromise();
</script>
<script src="my code.js"></script>"""


@pytest.mark.browser
@pytest.mark.end_to_end
def test_check_prints_json_from_which_the_app_can_be_fixed(tmp_path):
    page = BROKEN_COUNTER.replace("</html>", f"\n{THROWS}</html>")
    write(tmp_path, {"app/site/shop.html": page, "app/site/my code.js": "\nonLoad()", "tasks.json": [COUNTER_TASK]})
    done = cli("check", "app", "--tasks", "tasks.json", "--json", "--out", "run", cwd=tmp_path)
    found = json.loads(done.stdout)
    (step,) = found["checkpoints"][1]["failing_steps"]
    assert (done.returncode, step["after"], step["expected"]) == (1, ['click "Add"'], 'expect text="Count: 1"')
    assert "Count: 2" in step["seen"]
    assert {each["message"]: (each["file"], each["line"]) for each in found["errors"]} == {
        "ReferenceError: onLoad is not defined": ("site/my code.js", 2),
        "ReferenceError: inHandler is not defined": ("site/shop.html", 4),
        "SyntaxError: Unexpected end of input": ("site/shop.html", 6),
        "Unhandled rejection: ReferenceError: inPromise is not defined": ("site/shop.html", 7),
    }
    assert found["errors"][1]["after"][-1] == 'click "One"'
    assert (tmp_path / found["checkpoints"][1]["trajectories"][0]["screenshots"]["Screenshot"]).is_file()


@pytest.mark.parametrize("format", [1, 2])
def test_a_judgment_and_a_stored_record_give_the_same_feedback_and_the_row_keeps_its_keys(tmp_path, format):
    run = appjudge.Run(old_run(tmp_path, format))
    for record in (each for each in run.records if each.app):
        stored = appjudge.stored_feedback(run, record, files=False)
        judgment = appjudge.Judgment(record, run.tasks[record.task], run.evidence(record))
        assert appjudge.feedback(judgment, run.app(record)) == stored
        assert str(appjudge.Feedback.model_validate_json(stored.model_dump_json())) == str(stored)
        row, full = as_row(run, record), with_feedback(run, record, stored)
        for before, after in zip(row.pop("checkpoints"), full["checkpoints"], strict=True):
            assert after | before == after
        assert full | row == full


def test_where_a_judge_faults_steps_that_ran_the_last_one_cited_is_the_failing_step(tmp_path):
    run = stored_run(tmp_path, 1, ["a"], votes=lambda *_: ["no"], evidence=CLICKED, cited=("t2.1",))
    (step,) = appjudge.stored_feedback(run, run.records[0]).checkpoints[1].failing_steps
    assert (step.id, step.after) == ("t2.1", ('click "Add"',))
    assert (step.expected, step.seen) == ("It counts by one.", "JUDGE'S REASON")


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("tip.html", "<!doctype html>\r\n<script>\r\nboom()</script>", 3),
        ("reply.md", "Here it is:\n\n```html\n<!doctype html>\n<script>\nboom()</script>\n```\n", 6),
    ],
)
def test_an_error_is_placed_in_the_file_that_the_user_gave(tmp_path, name, text, line):
    file = write(tmp_path, {name: text}) / name
    error = Event(kind="error", text="boom (index.html:3)")
    assert Places(appjudge.read_app(file), given=file).of_error(error) == (name, line, "boom()</script>")


def test_an_error_in_a_bundle_is_traced_to_the_source_only_where_that_is_certain():
    source = b"import x from 'x'\nconst total: number = cart.items!['a'].price\nsave(cart.items)\nsave(cart.items)"
    bundle = b'throw Error("in a library");\n  const total = cart2.items["a"].price;\nsave(cart.items);'
    app = appjudge.App({"package.json": b'{"dependencies": {"x": "1"}}', "src/main.js": source})
    places = Places(app, Build(Summary(), site={"index.html": b"<p>", "assets/a.js": bundle}))

    def place(*lines):
        return places.of_error(Event(kind="error", text="boom", stack=[("/assets/a.js", line) for line in lines]))

    assert place(1, 2) == ("src/main.js", 2, "const total: number = cart.items!['a'].price")
    assert (place(1).file, place(3), place(99)) == (None, (None, None, "save(cart.items);"), None)


@pytest.mark.browser
def test_strict_exits_with_1_for_an_app_that_is_unscored(tmp_path):
    file = write(tmp_path, {"app.html": "<p>Hello"}) / "app.html"
    check = ("check", file, "--prompt", "A greeting.", "--out", tmp_path / "run")
    assert (in_process(*check)[0], in_process(*check, "--strict")[0]) == (0, 1)
    assert appjudge.Run(tmp_path / "run").records[0].outcome == "unscored"

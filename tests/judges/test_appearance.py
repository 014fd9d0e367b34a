"""The grade for an app's looks, which any run can ask for."""

import csv
import json

import pytest

import appjudge
from appjudge import InputError
from tests.fake_model import diligent
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_PLANS, COUNTER_TASK, old_run, outcomes, without_steps, write
from tests.preferring import run_of


def grading(grade):
    return diligent(COUNTER_PLANS, appearance={"reason": "Plain.", "grade": grade})


def estimates(run):
    return {each.system: each.estimate for each in appjudge.rank(run, metric="appearance").systems}


@pytest.mark.end_to_end
def test_the_grade_is_added_to_a_finished_run_for_its_own_cost_and_changes_no_outcome(fake, tmp_path):
    green = "document.body.style.background = 'green'; out.textContent ="
    apps = {"works": COUNTER.replace("out.textContent =", green), "broken": BROKEN_COUNTER, "empty": ""}
    write(tmp_path, {f"apps/{system}/counter.html": html for system, html in apps.items()})
    write(tmp_path, {"tasks.json": [without_steps(COUNTER_TASK)]})

    def judge(grade, **options):
        fake.answer, fake.requests[:] = grading(grade), []
        given = {"out": tmp_path / "run", "models": "openai/j", "base_url": fake.url, **options}
        run = appjudge.judge(tmp_path / "tasks.json", tmp_path / "apps", **given)
        assert outcomes(run) == {"works/counter": "pass", "broken/counter": "fail", "empty/counter": "fail"}
        return run

    judge(1)
    assert "appearance" not in fake.roles

    ungraded = judge(9, appearance=True)
    assert set(fake.roles) == {"appearance"}
    assert [each.settled for each in ungraded.records if each.started] == [False, False]
    assert not ungraded.stalled

    run = judge(1, appearance=True)
    assert fake.roles == ["appearance"] * 2
    assert estimates(run) == pytest.approx({"works": 0.2, "broken": 0.2, "empty": 0})
    most = max(fake.requests, key=lambda request: request.images)
    assert most.images == 3
    assert all(words in most.text for words in ("page, as it opens", "at 375 px", ", in use"))
    rows = csv.DictReader(appjudge.export(run, "csv").splitlines())
    assert {row["system"]: float(row["appearance_grade"]) for row in rows} == {"works": 1, "broken": 1, "empty": 0}


def test_a_stored_run_is_graded_from_its_screenshots(fake, tmp_path):
    old, fake.answer = appjudge.Run(old_run(tmp_path)), grading(4)
    with pytest.raises(InputError, match=r"no grades for appearance\. Judge or rejudge it with `appearance`"):
        estimates(old)

    run = appjudge.rejudge(old, out=tmp_path / "new", models="openai/j", base_url=fake.url, appearance=True)
    rows = [json.loads(line) for line in appjudge.export(run).splitlines()]
    assert [[each["value"] for each in row["grades"]] for row in rows] == [
        [4] * bool(record.started) for record in run.records
    ]
    assert 0 < max(estimates(run).values()) <= 0.8
    page = appjudge.write_report(run, tmp_path / "report.html").page.read_text()
    assert "Appearance, as a share of the top grade" in page
    assert "several screens and two widths" in page


def test_it_needs_a_model_and_warns_of_one_that_cannot_see(caplog):
    with pytest.raises(InputError, match="`appearance` needs a model"):
        appjudge.Judge(appearance=True)
    appjudge.Judge(models="openai/j,images=no,base_url=http://127.0.0.1:9/v1", appearance=True).close()
    assert "takes no images cannot grade appearance: openai/j" in caplog.text


def test_a_grade_in_doubt_counts_as_given_and_the_output_does_not_say_zero(tmp_path):
    run = run_of(tmp_path / "run", ("aster",), tasks=1)
    mark = {"model": "openai/j", "value": 3, "reason": ""}
    grade = {"name": "appearance", "marks": [mark], "may_be_higher": "a picture is missing"}
    for file, more in (("run.json", None), (next(run.path.glob("records/*")), {"grades": [grade]})):
        stored = json.loads((run.path / file).read_text())
        write(run.path, {file: stored | (more or {"settings": stored["settings"] | {"appearance": True}})})
    ranking = appjudge.rank(run.path, metric="appearance")
    assert (ranking.systems[0].estimate, ranking.systems[0].unscored) == (pytest.approx(0.6), 1)
    assert "as 0" not in appjudge.render(ranking, "markdown")

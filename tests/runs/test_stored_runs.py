import json
import shutil

import pytest

import appjudge
from appjudge import InputError, Run
from appjudge.judges.guidance import Guidance
from appjudge.runs.manifest import FORMAT
from tests.fake_model import diligent, records, verdict
from tests.helpers import old_run, outcomes, write

STORED = {"bad/counter": "fail", "good/counter": "pass", "good/note": "fail", "bad/note": "unscored"}


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_a_run_of_every_format_opens_whole(tmp_path, format):
    run = Run(old_run(tmp_path, format))
    assert outcomes(run) == STORED
    record = run.record("bad", "counter")
    assert (record.scores.dynamic, record.usage.calls, run.spent.calls) == (0, 4, 8)
    (trajectory,) = run.evidence(record).trials_of("counts")
    assert trajectory.steps[0].changes == ("- Count: 0", "+ Count: 2")
    assert run.screenshots(record)[trajectory.steps[-1].screenshot].read_bytes().startswith(b"\xff\xd8")
    assert run.app(record).digest == record.app
    assert run.app(run.record("good", "note")).reply == "I would rather not."
    assert run.tasks["counter"].checkpoints[-1].id == "static-1"


def test_a_stored_run_keeps_its_predictions_conditions_and_other_defects(tmp_path):
    run = Run(old_run(tmp_path, 2))
    (row,) = (row for row in map(json.loads, appjudge.export(run).splitlines()) if row["defects"])
    assert row["defects"][0]["steps"] == [{"do": "click", "target": "Add"}]
    assert [each["predicted"] for each in row["checkpoints"]] == [None, "no", None]
    assert run.evidence(run.record("bad", "counter")).opening.conditions.viewport == (400, 300)
    appjudge.write_report(run, tmp_path / "report.html")


def test_a_runs_libraries_builds_calibration_and_scripted_labels_open_whole(tmp_path):
    run = Run(old_run(tmp_path, "1-labelled"))
    library, project = run.records
    assert [(each.outcome, each.threshold) for each in run.records] == [("pass", 0.65)] * 2
    assert run.shelf(library).file(library.libraries[0].url).content.startswith(b"window.add")
    assert b"Built at" in run.build(project).site["index.html"]
    labels = {row["rater"]: row["score"] for row in appjudge.label.table(run) if not (row["item"] or row["dimension"])}
    assert labels == {"rater-1": 1, "rater-2": 0, "adjudicator": 0, "script": 1}
    assert [each.new for each in appjudge.label.sample(run, 1)] == [0, 0]


def test_a_runs_guidance_plugins_notes_and_unblinded_answers_open_whole(tmp_path):
    run = Run(old_run(tmp_path, "2-labelled"))
    (record,) = run.records
    guidance = run.settings.guided(run.tasks["counter"]).guidance
    assert guidance == "A typo is a defect.\n\n- Learned from the others.\n\nA counter starts at zero."
    assert Guidance.read(run.path / "guidance.md") == run.settings.guidance
    assert record.checks[-1].name == "no_filler"
    assert run.evidence(record).observations[0].id == "keyboard.1"
    labels = {row["item"]: (row["score"], row["note"]) for row in appjudge.label.table(run, everything=True)}
    assert labels == {"counts": (0, "A scripted note."), "starts": (1, "")}
    answers = [(each.kind, each.score) for own in appjudge.label.unblinded_answers(run).values() for each in own]
    assert sorted(answers) == [("overrule", 0.5), ("second look", 1)]
    appjudge.write_report(run, tmp_path / "report.html")


def test_a_run_from_a_later_release_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        Run(write(tmp_path, {"run.json": {"format": 99, "new": True}}))


def test_a_damaged_record_is_named(tmp_path):
    damaged = next((old_run(tmp_path) / "records").iterdir())
    damaged.write_text("{")
    with pytest.raises(InputError, match=f"{damaged.name}: this file is damaged"):
        appjudge.export(tmp_path / "old")


@pytest.mark.end_to_end
def test_replay_needs_nothing_but_the_run_folder(tmp_path, judge, fake):
    run = judge()
    shutil.rmtree(tmp_path / "apps")
    moved = run.path.rename(tmp_path / "moved")
    fake.requests.clear()
    (replay,) = appjudge.replay(moved, "bad", "counter", checkpoint="counts")
    assert (replay.same, replay.replayed.steps[-1].status, fake.requests) == (True, "unmet", [])

    page = moved / "apps" / Run(moved).record("bad", "counter").app / "files/index.html"
    page.write_text(page.read_text().replace("+ 2)", "+ 1)"))
    assert not any(each.same for each in appjudge.replay(moved, "bad", "counter"))


def test_rejudging_asks_only_the_new_panel_and_opens_no_page(tmp_path, fake, monkeypatch):
    def lukewarm(request):
        return {"verdicts": [verdict(id, "partial", "page", "t2") for id in records(request)]}

    monkeypatch.setenv("APPJUDGE_BROWSER", "/no/browser/is/needed")
    old = old_run(tmp_path)
    before = appjudge.export(old)
    fake.answer = diligent({}, judge=lukewarm)
    options = {"out": tmp_path / "new", "models": "anthropic/other", "base_url": fake.url}

    new = appjudge.rejudge(old, **options)
    assert (fake.roles, fake.requests[0].images > 0) == (["judge", "judge"], True)
    assert new.record("good", "counter").scores.dynamic == 0.5
    assert outcomes(new) == STORED | {"good/counter": "fail"}
    assert appjudge.export(old) == before

    lowered = appjudge.rejudge(old, **options, threshold=0.5)
    assert (outcomes(lowered), len(fake.requests)) == (STORED | {"bad/counter": "pass"}, 2)


def test_rejudging_with_no_model_keeps_the_verdicts_and_moves_the_threshold(tmp_path):
    old = Run(old_run(tmp_path))
    new = appjudge.rejudge(old, out=tmp_path / "new", threshold=1)
    assert [record.checkpoints for record in new.records] == [record.checkpoints for record in old.records]
    assert {json.loads(line)["threshold"] for line in appjudge.export(new).splitlines()} == {1}
    assert outcomes(new) == STORED | {"good/counter": "fail"}
    assert new.spent.calls == 0

"""A person's verdict beside the judge's."""

import csv
import io
import json

import pytest

import appjudge
from appjudge import App, InputError, label
from appjudge.calibration.tables import Key
from tests.calibration.labelling.helpers import CHECKPOINTS, OPENED, annotation, answer, stored_run
from tests.helpers import cli

COUNTS = Key("alder", "t0", item="counts")


@pytest.fixture
def run(tmp_path):
    return stored_run(tmp_path / "run", 2, ["alder"], evidence=OPENED)


def overrule(run, checkpoint="counts", verdict="no", task="t0", **options):
    return label.overrule(run, "alder", task, checkpoint, **{"verdict": verdict, "reason": "It sticks."} | options)


def scores(run):
    return {key: [each.score for each in own] for key, own in label.unblinded_answers(run).items()}


def test_show_gives_an_overrule_beside_the_judges_verdict_until_it_is_undone(run):
    item = ("label", "overrule", run.path, "alder", "t0", "counts")
    assert cli(*item, "--verdict", "no", "--reason", "It [b]sticks.", "--rater", "Ann").returncode == 0
    shown = " ".join(cli("show", run.path, "alder", "t0").stdout.split())
    assert shown.startswith("pass:")
    assert "the outcome would be: fail" in shown
    assert "yes counts (dynamic): It counts by one. JUDGE'S REASON Overruled by Ann: no (It [b]sticks.)" in shown
    assert "overruled the judge on alder/t0" in cli("show", run.path).stdout
    assert cli(*item, "--undo").returncode == 0
    assert scores(run) == {}


def test_every_export_says_so_and_keeps_the_judges_outcome(run):
    assert "overruled" not in appjudge.export(run, "csv")
    overrule(run, rater="Ann")
    overrule(run, None, "fail", "t1")
    first, second = map(json.loads, appjudge.export(run).splitlines())
    assert (first["outcome"], first["overruled_outcome"], first["overruled"]) == ("pass", "fail", None)
    assert [(each["verdict"], each["overruled"]) for each in first["checkpoints"]] == [
        ("yes", None),
        ("yes", {"verdict": "no", "reason": "It sticks.", "rater": "Ann"}),
    ]
    assert second["overruled"] == {"verdict": "fail", "reason": "It sticks.", "rater": ""}
    line = "counts: the judge said yes. Overruled by Ann: no (It sticks.)"
    row = next(csv.DictReader(io.StringIO(appjudge.export(run, "csv"))))
    assert (row["outcome"], row["overruled_outcome"], row["overruled"]) == ("pass", "fail", line)
    assert f"<system-out>{line}</system-out>" in appjudge.export(run, "junit")


def test_overrules_are_no_labels(tmp_path):
    run = stored_run(tmp_path / "run", 20, ["alder"])
    label.sample(run, 20)
    answer(run, lambda _: [annotation(1, ["Yes", "No"])])
    before = appjudge.rank(run, resamples=1000), appjudge.agree(run, resamples=1000).overall, label.table(run)
    for number in range(20):
        overrule(run, verdict="yes", task=f"t{number}")
    assert (appjudge.rank(run, resamples=1000), appjudge.agree(run, resamples=1000).overall, label.table(run)) == before
    with pytest.raises(InputError, match="so it is no label"):
        label.import_labels(run, label.table(run, unblinded=True))


def test_the_latest_overrule_stands_and_undoing_brings_no_earlier_one_back(run):
    overrule(run, rater="Ann")
    overrule(run, verdict="partial", rater="Bo")
    assert scores(run) == {COUNTS: [0.5]}
    assert label.undo_overrule(run, "alder", "t0", "counts").rater == "Bo"
    assert scores(run) == {}
    overrule(run)
    with pytest.raises(InputError, match=r"the outcome of alder/t0 is not overruled.*there: counts"):
        label.undo_overrule(run, "alder", "t0")


def test_an_overrule_lasts_until_its_own_checkpoint_or_its_app_changes(run):
    overrule(run)
    starts, counts = CHECKPOINTS
    assert scores(stored_run(run.path, 3, ["alder"], checkpoints=[starts | {"text": "New."}, counts])) == {COUNTS: [0]}
    assert scores(stored_run(run.path, 3, ["alder"], checkpoints=[starts, counts | {"text": "New."}])) == {}
    assert scores(stored_run(run.path, 3, ["alder"], app=lambda *_: App({"index.html": b"new"}))) == {}


def test_rejudging_merges_the_overrules_of_both_runs_and_still_copies_labels(run, tmp_path):
    overrule(run)
    overrule(run, task="t1")
    new = appjudge.rejudge(run, out=tmp_path / "new")
    overrule(new, "starts")
    label.undo_overrule(run, "alder", "t1", "counts")
    label.import_labels(run, [{"task": "t0", "score": 0}])
    new = appjudge.rejudge(run, out=tmp_path / "new")
    assert scores(new) == {COUNTS: [0], COUNTS._replace(item="starts"): [0]}
    assert len(label.table(new, everything=True)) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checkpoint": "adds"}, "no checkpoint 'adds'. It has starts, counts"),
        ({"verdict": "pass"}, "a checkpoint takes yes, partial or no"),
        ({"checkpoint": None}, "an app takes pass or fail"),
        ({"reason": " "}, "Say why"),
        ({"task": "t9"}, "is not in this run"),
    ],
)
def test_a_bad_overrule_is_named_and_not_stored(run, options, message):
    with pytest.raises(InputError, match=message):
        overrule(run, **options)
    assert scores(run) == {}

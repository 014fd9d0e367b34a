"""Labels and probabilities that cannot be what they claim, and honest ones that look unusual."""

import json

import numpy as np
import pytest

from appjudge import InputError, Table, agree, calibrate, label, plan, rank, render, write_report
from benchmarks.layouts import HONEST, rejections
from tests.calibration.labelling.helpers import stored_run
from tests.calibration.test_layouts import TABLES, rows

TRIAGE = TABLES / "triage-scores.csv", TABLES / "triage-labels.csv"


def test_labels_on_the_judges_failures_alone_correct_nothing():
    ranking = rank(*TRIAGE, by="system")
    for each in json.loads(render(ranking, "json"))["systems"]:
        assert (each["estimate"], each["corrected"], each["labels"]) == (0.8, False, 40)
        assert "scored 0 are 100% of its 40 labelled items, and 20% of all 200" in each["reason"]
        assert each["reason"] in ranking.summary
    assert not ranking.pairs[0].separated
    assert not ranking.groups["A"].systems[0].corrected
    assert "tied" in plan(*TRIAGE).needs[0].advice


def test_agreement_on_such_labels_claims_no_differential_bias():
    found = agree(*TRIAGE, resamples=1000)
    assert (found.sampling, found.leniency, found.overall.n) == ("not random", (), 80)
    assert render(found, "markdown").startswith("The labels of A cannot be a random sample")


GRADED = rows("a", np.linspace(0.6, 0.9, 200).tolist())


@pytest.mark.parametrize(
    ("scores", "chosen"),
    [
        (GRADED, GRADED[:30]),
        (GRADED, GRADED[85:115]),
        (passes := rows("a", [1] * 300 + [0] * 300), passes[:20]),
        (passes, [row | {"probability": 0.05} for row in passes[:30]]),
        (unscored := rows("a", [None] * 30 + [1, 0] * 85), unscored[:30]),
    ],
    ids=["the lowest", "the borderline", "passes", "passes with a probability", "the unscored"],
)
def test_labels_that_were_chosen_by_the_judges_score_are_noticed(scores, chosen):
    ranking = rank(scores, [row | {"score": 1} for row in chosen], resamples=1000)
    assert not ranking.systems[0].corrected
    assert "cannot be a random sample" in ranking.summary


def test_a_calibration_on_such_labels_is_not_said_to_help():
    labels = [row | {"score": int(row["score"] > 0.62)} for row in GRADED[:60]]
    found = calibrate(GRADED, labels, resamples=1000)
    assert not found.tuning.helps
    assert render(found, "markdown").startswith("The labels of a cannot be a random sample")


def test_labels_imported_into_a_run_as_random_are_checked_too(tmp_path):
    run = stored_run(tmp_path / "run", 50, ["a"], votes=lambda entry, _: ["no" if int(entry.task[1:]) < 20 else "yes"])
    label.import_labels(run, [{"system": "a", "task": f"t{at}", "score": at % 2} for at in range(20)], random=True)
    assert not rank(run).systems[0].corrected
    assert "No correction was made for a." in write_report(run, tmp_path / "report.html").page.read_text()


@pytest.mark.parametrize("command", [agree, rank, calibrate])
def test_a_judges_confidence_is_refused_as_a_sampling_probability(command):
    table = TABLES / "judge-probability.csv"
    with pytest.raises(InputError, match=r"60 labels would stand for 668 items, but it has 60.*judge's confidence"):
        command(Table(table, {"score": "judge"}), Table(table, {"score": "human"}))


def test_confidence_in_either_verdict_is_refused_or_named():
    scores = rows("a", [1, 0] * 200)
    labels = [row | {"probability": 0.6 + at % 40 / 100} for at, row in enumerate(scores)]
    with pytest.raises(InputError, match="cannot be sampling probabilities"):
        agree(scores, labels)
    assert "the probabilities are wrong or a stratum was missed" in agree(scores, labels[:40]).summary
    assert "The correction of a is unreliable" in rank(scores, labels[:40]).summary


def test_a_stratified_sample_with_its_true_probabilities_is_used():
    scores = rows("a", [0] * 40 + [1] * 160)
    labels = rows("a", [1, 0] * 20, probability=1) + rows("a", [1] * 16, 40, probability=0.1)
    assert rank(scores, labels).systems[0].estimate == pytest.approx(0.9)
    for judged in (scores, scores[:56]):  # Agreement needs only the labelled rows.
        found = agree(judged, labels, resamples=1000)
        assert (found.warning, found.overall.accuracy.value) == (None, pytest.approx(0.9))


def test_a_few_whole_tasks_may_all_have_failed():
    scores = [row for item in range(12) for row in rows("a", [0] * 20 + [1] * 20, item=item)]
    assert rank(scores, [row for row in scores if row["task"] < "t003"]).systems[0].corrected


@pytest.mark.slow
@pytest.mark.parametrize("design", HONEST)
def test_honest_samples_are_not_rejected(design):
    assert max(rejections(design, replications=4).values()) == 0

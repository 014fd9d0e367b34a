"""`calibrate`, and applying what it fits."""

import json

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import appjudge
from appjudge import InputError, label
from appjudge.judges.calibration import Combiner
from appjudge.judges.verdicts import Vote, by_median
from tests.calibration.labelling.helpers import annotation, answer, cases, number, stored_run
from tests.helpers import COUNTER, COUNTER_TASK, cli, write

PANEL = ["openai/a", "openai/b", "openai/c"]


def calibrate(*arguments, **options):
    return appjudge.calibrate(*arguments, resamples=1000, **options)


def tables(truth, tasks=None, **judges):
    keys = [{"task": f"t{at if tasks is None else tasks[at]}", "item": at} for at in range(len(truth))]
    scores = [
        key | {"rater": name, "score": float(given[at])}
        for name, given in judges.items()
        for at, key in enumerate(keys)
    ]
    return scores, [key | {"score": float(value)} for key, value in zip(keys, truth, strict=True)]


def noisy(truth, right, random):
    return np.where(random.random(len(truth)) < right, truth, 1 - truth)


def test_each_judge_gets_its_own_threshold_and_a_fair_one_keeps_the_default():
    truth, jitter = np.arange(100) % 2, np.random.default_rng(0).uniform(0, 0.1, 100)
    found = calibrate(*tables(truth, harsh=0.3 + 0.3 * truth + jitter, fair=0.6 + 0.25 * truth + jitter))
    harsh, fair = (next(each for each in found.thresholds if each.judge == name) for name in ("harsh", "fair"))
    assert harsh.uncalibrated.accuracy.value == 0.5
    assert harsh.calibrated.accuracy.value == 1
    assert harsh.helps
    assert harsh.threshold == pytest.approx(0.5, abs=0.02)
    assert fair.threshold == 0.8
    assert not fair.helps
    assert "For fair, the fitted threshold does not help" in appjudge.render(found, "markdown")


def test_the_combiner_is_scikit_learns_and_defers_its_least_sure_cases():
    random = np.random.default_rng(1)
    truth = random.integers(0, 2, 400)
    judges = {name: noisy(truth, right, random) for name, right in {"a": 0.9, "b": 0.65, "c": 0.65}.items()}
    found = calibrate(*tables(truth, np.arange(400) // 4, **judges))
    oracle = LogisticRegression().fit(np.column_stack(list(judges.values())) - 0.5, truth)
    assert list(found.tuning.fit.combiner.weights.values()) == pytest.approx(oracle.coef_[0], abs=0.02)
    combiner = found.combiner
    assert combiner.uncalibrated.accuracy.value == np.mean((sum(judges.values()) >= 2) == truth)
    assert combiner.uncalibrated.accuracy.value < combiner.calibrated.accuracy.value < combiner.kept.accuracy.value
    assert combiner.helps
    assert combiner.deferred.value == pytest.approx(0.2, abs=0.08)


def test_a_fit_that_only_memorises_tasks_gets_no_credit():
    """Each judge knows one task, in which people pass everything; in the other tasks they fail everything."""
    tasks = np.arange(200) // 10
    judges = {f"j{at}": tasks == at for at in range(6)}
    combiner = calibrate(*tables(tasks < 6, tasks, **judges)).combiner
    assert combiner.calibrated.accuracy.value == 0.7
    assert not combiner.helps


def test_a_side_that_no_judge_took_is_deferred_in_the_measurement_too():
    truth = np.arange(100) % 5 == 0
    combiner = calibrate(*tables(truth, a=np.ones(100), b=np.ones(100)), defer=0).combiner
    assert (combiner.deferred.value, combiner.kept.n) == (1, 0)


@pytest.mark.parametrize(
    ("truth", "judge", "why"),
    [
        ([0, 1] * 5, [0.5] * 10, "needs 20"),
        ([1] * 30, [0.5] * 30, "passed every item"),
        ([0, 1] * 15, [1] * 30, "no threshold to fit"),
    ],
)
def test_it_says_why_there_is_nothing_to_fit(truth, judge, why):
    with pytest.raises(InputError, match=why):
        calibrate(*tables(truth, only=judge))


def test_a_table_may_have_a_column_for_each_judge(tmp_path):
    rows = "".join(f"t{at},{at % 2},{at % 2},{int(at % 3 == 0)}\n" for at in range(30))
    write(tmp_path, {"all.csv": "task,human,a,b\n" + rows})
    done = cli(
        "calibrate",
        "all.csv",
        "--human-column",
        "human",
        "--judge",
        "a",
        "--judge",
        "b",
        "--json",
        "--out",
        "c.json",
        cwd=tmp_path,
    )
    assert json.loads(done.stdout) == json.loads((tmp_path / "c.json").read_text())
    assert json.loads(done.stdout)["combiner"]["calibrated"]["accuracy"]["value"] == 1


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["yes", "no", "no"], "yes"),
        (["partial", "yes", "yes"], "unknown"),  # Too near a half.
        (["no", "yes", "partial"], "no"),
        (["unknown", "yes", "yes"], "unknown"),  # The first could have changed it.
        (["yes", "unknown", "no"], "yes"),
    ],
)
def test_combined_votes_give_a_verdict_that_a_member_gave_or_are_deferred(verdicts, expected):
    votes = [
        Vote(model=model, verdict=verdict, reason=model, evidence=(model,))
        for model, verdict in zip("abc", verdicts, strict=True)
    ]
    ruling = Combiner(intercept=0, weights={"a": 6, "b": 0.5, "c": 0.5}, margin=0.2).combined(
        by_median("x", "dynamic", votes)
    )
    assert (ruling.verdict, ruling.deferred, len(ruling.votes)) == (expected, expected == "unknown", 3)
    assert ruling.deferred or ruling.evidence == ("a",)


def labelled_by_parity(run):
    label.sample(run, 40)
    answer(run, lambda case: [annotation(1, ["No" if number(case) % 2 else "Yes"] * len(run.tasks["t0"].checkpoints))])


def test_a_runs_combiner_is_applied_by_rejudge_and_what_it_defers_is_queued(tmp_path):
    def votes(entry, _):
        right, wrong = ("no", "yes") if number(entry) % 2 else ("yes", "no")
        return ["partial"] * 3 if number(entry) < 4 else [right, wrong, wrong] if number(entry) < 20 else [right] * 3

    run = stored_run(tmp_path / "run", 40, ["alder"], votes=votes, models=PANEL)
    labelled_by_parity(run)
    found = calibrate(run, defer=0.1)
    found.save(tmp_path / "c.json")
    assert found.combiner.deferred.value == 0.1
    assert "leave 4 unscored, against 0" in found.notes[0]
    tuned = appjudge.rejudge(run, out=tmp_path / "tuned", calibration=tmp_path / "c.json")
    assert [each.outcome for each in tuned.records] == ["unscored"] * 4 + ["pass", "fail"] * 18
    label.queue_unsure(tuned)
    assert {number(case) for case in cases(tuned, unsure=True)} == {0, 1, 2, 3}
    undone = appjudge.rejudge(tuned, out=tmp_path / "undone")
    assert [each.checkpoints for each in undone.records] == [each.checkpoints for each in run.records]


@pytest.fixture
def harsh(tmp_path):
    """A run whose one judge gives 0.5 to 0.75 to what people pass, and less to the rest, with some overlap."""
    checkpoints = [{"id": str(at), "dimension": "dynamic", "text": "It works."} for at in range(19)]
    checkpoints.append({"id": "19", "dimension": "intention", "text": "It is there."})
    yeses = {at: int(value) for at, value in enumerate(np.random.default_rng(3).integers(0, 4, 40) + [12, 10] * 20)}

    def votes(entry, checkpoint):
        return ["yes" if checkpoint == "19" or int(checkpoint) < yeses[number(entry)] else "no"]

    run = stored_run(tmp_path / "harsh", 40, ["alder"], votes=votes, checkpoints=checkpoints)
    labelled_by_parity(run)
    return run


def test_labels_used_for_fitting_do_not_inflate_agreement_or_move_the_raters_threshold(harsh, tmp_path):
    found = calibrate(harsh)
    found.save(tmp_path / "c.json")
    tuned = appjudge.rejudge(harsh, out=tmp_path / "tuned", calibration=tmp_path / "c.json")
    (effect,) = found.thresholds
    in_sample = appjudge.rejudge(harsh, out=tmp_path / "by hand", threshold=effect.threshold)
    honest, flattered = (appjudge.agree(run, resamples=1000).overall.accuracy.value for run in (tuned, in_sample))
    assert effect.uncalibrated.accuracy.value < honest == effect.calibrated.accuracy.value < flattered
    assert (tuned.settings.threshold, appjudge.rank(tuned, resamples=1000).systems[0].estimate) == (0.8, 0.5)


@pytest.mark.browser
def test_judge_applies_a_calibration_only_to_the_judges_it_was_fitted_for(harsh, tmp_path, fake):
    found = calibrate(harsh)
    found.save(file := tmp_path / "c.json")
    write(tmp_path, {"tasks.json": [COUNTER_TASK], "apps/one/counter.html": COUNTER, "bad.json": {"tuning": {}}})

    def judge(**options):
        options = {"models": "openai/a", "base_url": fake.url, "calibration": file} | options
        return appjudge.judge(tmp_path / "tasks.json", tmp_path / "apps", out=tmp_path / "run", **options)

    with pytest.raises(InputError, match="fitted for openai/a, and has nothing for openai/b"):
        judge(models="openai/b")
    with pytest.raises(InputError, match=r"threshold of 0\.8, not 0\.7"):
        judge(threshold=0.7)
    with pytest.raises(InputError, match="cannot be used"):
        judge(calibration=tmp_path / "bad.json")
    fake.replies({})
    assert judge().records[0].threshold == found.thresholds[0].threshold != 0.8

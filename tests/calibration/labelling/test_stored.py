"""`agree` and `rank` on a run's own labels."""

import pytest

import appjudge
from appjudge import App, label
from tests.calibration.labelling.helpers import annotation, answer, cases, number, stored_run

YES, NO = ["Yes", "Yes"], ["Yes", "No"]
PANEL = ["openai/a", "openai/b", "openai/c"]


def truthful(case):
    """People pass every other task. The judge passes them all."""
    return [annotation(rater, NO if number(case) % 2 else YES) for rater in (1, 2, 3)]


def standing(run, **options):
    return appjudge.rank(run, resamples=1000, **options).systems[0]


def notes(run):
    return " ".join(appjudge.rank(run, resamples=1000).notes)


@pytest.fixture
def run(tmp_path):
    return stored_run(tmp_path / "run", 40, ["alder"])


def test_a_labelled_sample_corrects_the_ranking_as_the_same_table_would(run):
    label.sample(run, 24)
    answer(run, truthful)
    table = [{"task": case["task"], "score": 1 - number(case) % 2} for case in cases(run)]
    assert standing(run) == standing(run, human=table)
    assert standing(run).corrected
    assert standing(run).labels == 24
    assert standing(run).judge_estimate == 1
    assert standing(run, metric="checkpoints").labels == 48
    assert standing(run, metric="intention").estimate == 1
    agreement = appjudge.agree(run, resamples=1000)
    assert agreement.overall.accuracy.value == pytest.approx(sum(row["score"] for row in table) / 24)
    assert (agreement.humans.fleiss_kappa.value, list(agreement.dimensions)) == (1, ["intention", "static", "dynamic"])


def test_the_adjudicator_overrules_the_majority(run):
    label.sample(run, 40)
    answer(run, lambda case: [annotation(1, YES), annotation(2, YES), annotation(3, NO if number(case) < 10 else YES)])
    assert standing(run).estimate == 1
    answer(run, lambda _: [annotation(4, NO)], "adjudication")
    assert standing(run).estimate == 0.75


def test_the_unsure_queue_never_corrects_a_ranking(tmp_path):
    run = stored_run(tmp_path / "run", 20, ["alder"], votes=lambda *_: ["yes", "yes", "no"], models=PANEL)
    label.sample(run, 40, unit="checkpoint")
    label.queue_unsure(run)
    assert answer(run, lambda _: [annotation(1, ["No"])], "unsure").new == 40
    assert standing(run, metric="checkpoints").labels == 0
    assert "only the cases that the panel was unsure of" in " ".join(appjudge.agree(run, resamples=1000).notes)
    answer(run, lambda _: [annotation(1, ["Yes"])])
    assert standing(run, metric="checkpoints").estimate == 1
    assert not standing(run).corrected
    assert appjudge.agree(run, resamples=1000).overall.accuracy.value == 1
    assert {row["score"] for row in label.table(run)} == {1}


def test_imported_labels_correct_a_ranking_only_when_declared_random(run):
    table = [{"task": f"t{at}", "score": at % 2} for at in range(20)]
    assert "`random`" in label.import_labels(run, table).notes[0]
    assert not standing(run).corrected
    assert appjudge.agree(run, resamples=1000).overall.n == 20
    label.import_labels(run, table, random=True)
    assert standing(run) == standing(run, human=table)
    assert "declared when they were imported" in notes(run)


def test_a_table_of_the_drawn_sample_needs_no_declaration(run):
    label.sample(run, 22)
    label.import_labels(run, [{"task": case["task"], "score": 0} for case in cases(run)[1:]])
    assert standing(run).corrected
    assert standing(run).labels == 21
    assert "1 item with no label yet" in notes(run)


def test_picked_labels_that_happen_to_be_in_the_sample_do_not_stand_for_the_rest(run):
    label.sample(run, 36)
    label.import_labels(run, [{"task": f"t{at}", "score": 0} for at in range(30)])
    assert not standing(run).corrected
    rest = [case["task"] for case in cases(run) if number(case) >= 30]
    answer(run, lambda case: [annotation(1, YES)] * (case["task"] in rest[:2]))
    assert standing(run).estimate == pytest.approx(len(rest) / 36)


def test_what_people_cannot_tell_and_missing_apps_widen_the_interval(tmp_path):
    run = stored_run(
        tmp_path / "run",
        40,
        app=lambda system, task: None if system == "beech" and int(task[1:]) < 10 else App({"index.html": b"x"}),
    )
    label.sample(run, 40)
    answer(
        run,
        lambda case: [
            annotation(1, ["Yes", "Cannot tell"] if case["system"] == "alder" and number(case) < 10 else YES)
        ],
    )
    for each in appjudge.rank(run, resamples=1000).systems:
        assert each.corrected
        assert each.labels == 30
        assert each.estimate == 0.75
        assert each.high == 1


def test_skipping_one_systems_broken_apps_does_not_separate_it_from_its_equal(tmp_path):
    run = stored_run(tmp_path / "run", 60)
    label.sample(run, 60)
    skip = [annotation(1, [], was_cancelled=True)]
    answer(run, lambda case: skip if case["system"] == "alder" and number(case) % 2 else truthful(case))
    ranking = appjudge.rank(run, resamples=1000)
    alder, beech = ranking.systems
    assert alder.estimate == 1
    assert alder.labels == 30
    assert beech.estimate == 0.5
    assert not ranking.pairs[0].separated
    assert alder.low < 0.5


def test_a_weighted_subsample_of_the_drawn_cases_keeps_its_weights(run):
    label.sample(run, 40)
    table = [{"task": f"t{at}", "score": at < 16, "probability": 1 if at < 16 else 0.25} for at in range(22)]
    with pytest.raises(appjudge.InputError, match="`random`"):
        label.import_labels(run, table)
    label.import_labels(run, table, random=True)
    assert standing(run).estimate == pytest.approx(0.4)


def test_rejudging_again_brings_newer_labels_unless_the_new_run_has_its_own(run, tmp_path):
    label.sample(run, 20)
    appjudge.rejudge(run, out=tmp_path / "new")
    label.sample(run, 30)
    answer(run, truthful)
    new = appjudge.rejudge(run, out=tmp_path / "new")
    assert standing(new).labels == 30
    label.sample(new, 35)
    label.sample(run, 40)
    assert len(cases(appjudge.rejudge(run, out=tmp_path / "new"))) == 35


def test_labels_of_a_changed_app_are_set_aside_and_the_sample_must_be_made_whole(run):
    label.sample(run, 40)
    answer(run, truthful)
    run = stored_run(
        run.path, 44, ["alder"], app=lambda _, task: App({"index.html": f"<p>App {task}".replace("t7", "new").encode()})
    )
    assert not standing(run).corrected
    assert "Left out 3 labels whose app or task has since changed" in notes(run)
    assert label.sample(run, 44)[0].new == 5
    assert not standing(run).corrected
    answer(run, truthful)
    assert (standing(run).estimate, standing(run).labels) == (0.5, 44)


def test_labels_follow_a_rejudged_run_and_take_its_threshold(run, tmp_path):
    label.sample(run, 40)
    answer(run, lambda _: [annotation(1, ["Yes", "Partial"])])
    assert (standing(run).estimate, standing(appjudge.rejudge(run, out=tmp_path / "new", threshold=0.5)).estimate) == (
        0,
        1,
    )

"""From Label Studio's results, or a score table, to labels in the run."""

import csv
import json

import pytest

from appjudge import InputError, SetupError, Table, label
from tests.calibration.labelling.helpers import annotation, answer, exported, stored_run
from tests.helpers import write

YES = ["Yes", "Yes"]
LATER = "2030-01-02T10:00:00Z"


@pytest.fixture
def run(tmp_path):
    run = stored_run(tmp_path / "run", 1, ["alder"], votes=lambda *_: ["no"])
    label.sample(run, 1)
    return run


def outcomes(run):
    return {
        row["rater"]: row["score"] for row in label.table(run, everything=True) if not (row["item"] or row["dimension"])
    }


def stored(run):
    return (run.path / "labels/answers.json").read_bytes()


@pytest.mark.parametrize(
    ("dynamic", "looks", "outcome"),
    [
        (["Yes"] * 5, "Yes", 1),
        (["Yes"] * 4 + ["No"], "Yes", 1),
        (["No"] + ["Yes"] * 4, "Yes", 0),  # The first is critical.
        (["Yes"] * 3 + ["Partial", "No"], "Yes", 0),
        (["Yes"] * 4 + ["Cannot tell"], "Yes", 1),
        (["Yes"] * 3 + ["Cannot tell"] * 2, "Yes", None),
        (["Yes"] * 5, "Partial", 0),
        (["Yes"] * 5, "Cannot tell", None),
        (["No"] * 5, "Cannot tell", 0),
    ],
)
def test_answers_become_an_outcome_by_the_scoring_rule_whatever_the_judge_said(tmp_path, dynamic, looks, outcome):
    checkpoints = [
        {"id": f"c{at}", "dimension": "dynamic", "text": "It works.", "critical": at == 0} for at in range(5)
    ]
    run = stored_run(tmp_path / "run", 1, ["alder"], checkpoints=checkpoints, votes=lambda *_: ["no"])
    label.sample(run, 1)
    answer(run, lambda _: [annotation(1, [*dynamic, "Yes"], looks)])
    assert outcomes(run) == {"rater-1": outcome}


def test_skips_and_drafts_are_counted_and_invalid_labels_are_named(run, tmp_path):
    stars = annotation(7, YES)
    stars["result"].append({"from_name": "static", "value": {"rating": 9}})
    given = [
        annotation(1, YES),
        annotation(2, ["No"], was_cancelled=True),
        annotation(3, ["Maybe", "Yes"]),
        annotation(4, [], None),
        annotation(5, YES, None),
        annotation(6, [*YES, "Yes"]),
        stars,
    ]
    ((task, _),) = exported(run)
    stray = {"data": {"case": "case-abc"}, "annotations": [annotation(8, YES)]}
    file = (
        write(tmp_path, {"a.json": [task | {"annotations": given, "drafts": [annotation(9, YES)]}, stray]}) / "a.json"
    )
    intake = label.import_labels(run, file)
    assert (intake.new, intake.skips, intake.drafts, outcomes(run)) == (1, 1, 1, {"rater-1": 1})
    whys = [
        "rater-3: the answer 'Maybe'",
        "rater-4: 'starts' has no",
        "static quality",
        "more answers",
        "rating 9",
        "not among",
    ]
    assert [why in line for why, line in zip(whys, intake.invalid, strict=True)] == [True] * 6


def test_importing_again_changes_nothing_and_an_older_file_undoes_no_edit(run):
    first = annotation(1, YES)
    answer(run, lambda _: [first])
    before = stored(run)
    assert (answer(run, lambda _: [first]).unchanged, stored(run)) == (1, before)
    assert answer(run, lambda _: [annotation(1, ["No", "No"], updated_at=LATER)]).changed == 1
    answer(run, lambda _: [first])
    assert outcomes(run) == {"rater-1": 0}


def test_a_raters_second_label_is_named_and_counts_in_place_of_the_first(run):
    intake = answer(run, lambda _: [annotation(1, ["No", "No"], at=LATER), annotation(1, YES)])
    assert intake.repeated == ("alder/t0: rater-1 labelled it 2 times, and the latest counts",)
    assert outcomes(run) == {"rater-1": 0}


def test_people_on_separate_servers_are_told_apart_by_name(run):
    answer(run, lambda _: [annotation(1, YES)])
    answer(run, lambda _: [annotation(1, YES)], rater="first")
    answer(run, lambda _: [annotation(1, ["No", "No"], at=LATER)], rater="second")
    assert answer(run, lambda _: [annotation(1, YES)]).unchanged == 1
    assert outcomes(run) == {"first": 1, "second": 0}


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_the_flat_exports_give_the_same_labels(run, tmp_path, suffix):
    ((task, _),) = exported(run)
    row = task["data"] | {"annotator": 1, "answer_0": "Yes", "answer_1": "Partial", "looks": "Yes"}
    row |= {"dynamic": [{"rating": 3}], "note": '{"said": "=1+1, really"}'}
    with (file := tmp_path / f"flat.{suffix}").open("w", newline="") as stream:
        if suffix == "json":
            json.dump([row], stream)
        else:
            csv.writer(stream).writerows(
                [row, [json.dumps(cell) if isinstance(cell, list) else cell for cell in row.values()]]
            )
    label.import_labels(run, file)
    rows = {(row["item"], row["dimension"]): (row["score"], row["note"]) for row in label.table(run)}
    assert (rows["counts", ""], rows["", ""]) == ((0.5, ""), (0, '{"said": "=1+1, really"}'))
    assert [(row["dimension"], row["score"]) for row in label.table(run, ratings=True)] == [("dynamic", 0.6)]


def test_only_cases_whose_raters_differ_go_to_the_adjudicator(tmp_path):
    run = stored_run(tmp_path / "run", 4, ["alder"])
    label.sample(run, 4)
    third = {"t0": ["No", "Yes"], "t1": ["Cannot tell", "Yes"], "t2": YES}

    def given(case):
        if case["task"] == "t3":  # All fail it, for different reasons.
            return [annotation(1, ["No", "Yes"]), annotation(2, ["Yes", "No"])]
        return [annotation(1, YES), annotation(2, YES), annotation(3, third[case["task"]])]

    answer(run, given)
    assert [case["task"] for _, case in exported(run, "adjudication")] == ["t0"]
    intake = answer(run, lambda _: [annotation(3, ["No", "No"], at=LATER)], "adjudication")
    assert "one of their own raters" in intake.notes[0]
    assert [(each.labels, each.split, each.adjudicated) for each in label.status(run)] == [(11, 1, 1)]


def test_a_table_is_checked_before_anything_is_stored(run):
    row = {"task": "t0", "score": "pass"}
    label.import_labels(run, [row])
    before = stored(run)
    with pytest.raises(InputError, match="name them with `rater`"):
        label.import_labels(run, [row | {"score": "fail"}])
    with pytest.raises(InputError, match="matches no judged item"):
        label.import_labels(run, [row | {"rater": "a"}, row | {"task": "t9"}])
    assert stored(run) == before
    assert label.import_labels(run, [row | {"score": "fail"}] * 2, rater="b").repeated
    assert outcomes(run) == {"": 1, "b": 0}


@pytest.mark.parametrize("names", [(None, "ann"), ("ann", None)])
def test_a_table_imported_with_and_without_a_name_is_one_persons(run, names):
    for name in names:
        label.import_labels(run, [{"task": "t0", "score": 1}], rater=name)
    assert outcomes(run) == {"ann": 1}


def test_three_dimension_scores_in_a_table_become_an_outcome(run):
    scores = {"a": (0.8, 0.9, 1), "b": (1, 0.7, 1)}
    dimensions = ("intention", "static", "dynamic")
    label.import_labels(
        run,
        [
            {"task": "t0", "rater": rater, "dimension": name, "score": score}
            for rater, three in scores.items()
            for name, score in zip(dimensions, three, strict=True)
        ],
    )
    assert outcomes(run) == {"a": 1, "b": 0}


def test_a_server_that_is_down_is_named_and_no_label_is_lost(run, fake):
    answer(run, lambda _: [annotation(1, YES)])
    before, url = stored(run), fake.url
    fake.close()
    with pytest.raises(SetupError, match="does not answer") as caught:
        label.pull(run, label.Studio(url, "secret-token"))
    assert "secret-token" not in str(caught.value)
    assert stored(run) == before


def notes(run):
    return {row["item"]: (row["score"], row["note"]) for row in label.table(run)}


def test_a_tables_notes_are_kept_even_without_a_score(run):
    rows = [{"task": "t0", "item": "counts", "score": 0}, {"task": "t0", "item": "", "score": ""}]
    label.import_labels(run, [rows[0] | {"Notes": "'=It sticks."}, rows[1] | {"Notes": "Slow."}])
    assert label.import_labels(run, rows).unchanged == 1
    assert notes(run) == {"counts": (0, "=It sticks."), "": (None, "Slow.")}
    assert label.import_labels(run, Table([rows[0] | {"why": "Stuck."}], {"note": "why"})).changed == 1
    assert notes(run)["counts"] == (0, "Stuck.")
    with pytest.raises(InputError, match="no column 'why'"):
        label.import_labels(run, Table(rows, {"note": "why"}))


def test_the_status_counts_a_tables_labels(tmp_path):
    run = stored_run(tmp_path / "run", 3, ["alder"])
    label.sample(run, 2)
    scores = {"ann": 1, "bo": 0, "adjudicator": 0}
    label.import_labels(run, [{"task": f"t{at}", "rater": who, "score": scores[who]} for at in "012" for who in scores])
    assert [
        (each.queue, each.cases, each.labelled, each.labels, each.split, each.adjudicated) for each in label.status(run)
    ] == [("imported", 1, 1, 2, 1, 1), ("sample", 2, 2, 4, 2, 2)]


def test_a_first_round_rater_does_not_replace_the_adjudicators_ruling(run):
    answer(run, lambda _: [annotation(1, YES), annotation(2, ["No", "No"])])
    answer(run, lambda _: [annotation(4, ["No", "No"]), annotation(1, YES, at=LATER)], "adjudication")
    assert outcomes(run)["adjudicator"] == 0

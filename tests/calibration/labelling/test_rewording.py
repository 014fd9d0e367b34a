"""What becomes of labels when a task changes."""

import json
import shutil
from pathlib import Path

import pytest

import appjudge
from appjudge import Run, label
from appjudge.calibration.items import JudgeScores
from appjudge.calibration.labelling.stored import StoredLabels
from appjudge.runs.store import open_store
from tests.calibration.labelling.helpers import CHECKPOINTS, annotation, answer, exported, stored_run

STARTS, COUNTS = CHECKPOINTS
REWORDED = COUNTS | {"text": "Each click adds one."}
LATER = "2030-01-02T10:00:00Z"


def noted(given, text):
    return given | {"result": [*given["result"], {"from_name": "note", "value": {"text": [text]}}]}


@pytest.fixture
def run(tmp_path):
    run = stored_run(tmp_path / "run", 1, ["alder"])
    label.sample(run, 1)
    answer(run, lambda _: [noted(annotation(1, ["Yes", "No"]), "It sticks.")])
    return run


def changed(run, *checkpoints):
    return stored_run(run.path, 1, ["alder"], checkpoints=checkpoints)


def edit(run, id, **fields):
    """Change one task, as judging an edited task file does."""
    tasks = [task.model_copy(update=fields) if task.id == id else task for task in run.tasks.values()]
    with open_store(run.path) as store:
        store.write_plan(run.manifest, tasks)
    return Run(run.path)


def reword(run, id):
    first, second = run.tasks[id].checkpoints
    return edit(run, id, checkpoints=(first, second.model_copy(update={"text": REWORDED["text"]})))


def values(run):
    judged = JudgeScores(run)
    labels = StoredLabels.of(judged).for_agreement(judged).labels
    return {key.item or key.dimension or "app": each.value for key, each in labels.items()}


ALL = {"app": 0, "starts": 1, "counts": 0, "intention": 1, "static": 1, "dynamic": 0}
UNTOUCHED = {"starts": 1, "intention": 1, "static": 1}


@pytest.mark.parametrize(
    ("checkpoints", "expected"),
    [
        ([STARTS, REWORDED], UNTOUCHED),
        ([COUNTS, STARTS], ALL),
        ([STARTS, COUNTS | {"critical": True, "weight": 2, "steps": [{"do": "reload"}]}], ALL),
        ([STARTS, COUNTS | {"id": "adds"}], UNTOUCHED | {"app": 0, "adds": 0, "dynamic": 0}),
        ([STARTS, COUNTS, REWORDED | {"id": "new"}], UNTOUCHED | {"counts": 0}),
        ([STARTS], UNTOUCHED),
    ],
    ids=["reworded", "reordered", "reweighted", "renamed", "added", "removed"],
)
def test_a_label_goes_only_with_the_checkpoints_that_it_rests_on(run, checkpoints, expected):
    assert values(changed(run, *checkpoints)) == expected
    assert values(changed(run, *CHECKPOINTS)) == ALL


def test_a_new_request_sets_every_label_aside_and_other_fields_none(run):
    assert values(edit(run, "t0", tags={"level": "easy"}, draft=True)) == ALL
    assert values(edit(run, "t0", prompt="A clock.")) == {}


def test_the_note_outlasts_the_outcome_and_the_case_is_asked_again(run):
    run = changed(run, STARTS, REWORDED)
    assert [(row["score"], row["note"]) for row in label.table(run) if row["note"]] == [(None, "It sticks.")]
    assert [(each.cases, each.labelled, each.outdated) for each in label.status(run)] == [(1, 0, 1)]
    assert "added or reworded" in " ".join(appjudge.agree(run, resamples=1000).notes)
    label.export(run, file := run.path.with_name("again.json"))
    (task,) = json.loads(file.read_text())
    assert task["data"]["questions"][1]["text"] == REWORDED["text"]
    file.write_text(json.dumps([task | {"annotations": [annotation(1, ["Yes", "Yes"], at=LATER)]}]))
    label.import_labels(run, file)
    assert values(run) == dict.fromkeys(ALL, 1)
    assert [(each.labels, each.outdated) for each in label.status(run)] == [(1, 0)]
    assert values(changed(run, STARTS | {"text": "It opens at 0."}, REWORDED))["counts"] == 1


def test_answers_to_the_earlier_wording_can_still_be_brought_in(run, tmp_path):
    ((task, _),) = exported(run)
    run = changed(run, REWORDED, STARTS)
    (file := tmp_path / "late.json").write_text(json.dumps([task | {"annotations": [annotation(2, ["No", "Yes"])]}]))
    assert label.import_labels(run, file).new == 1
    scores = {(row["rater"], row["item"]): row["score"] for row in label.table(run) if row["item"]}
    assert scores == {("rater-1", "starts"): 1, ("rater-2", "starts"): 0}


def test_a_tables_score_for_a_whole_app_rests_on_no_checkpoint(tmp_path):
    run = stored_run(tmp_path / "run", 1, ["alder"])
    table = [{"task": "t0", "item": item, "score": 0} for item in ("", "starts", "counts")]
    label.import_labels(run, table)
    run = changed(run, STARTS, REWORDED)
    assert values(run) == {"app": 0, "starts": 0}
    intake = label.import_labels(run, table)
    assert (intake.new, intake.unchanged) == (1, 2)
    assert len(label.table(run, everything=True)) == 3


def test_a_single_checkpoint_that_was_drawn_keeps_its_label_unless_it_is_the_one_reworded(tmp_path):
    run = stored_run(tmp_path / "run", 1, ["alder"])
    label.sample(run, 2, unit="checkpoint")
    answer(run, lambda _: [annotation(1, ["No"])])
    assert values(changed(run, STARTS, REWORDED)) == {"starts": 0}
    assert values(changed(run, STARTS)) == {"starts": 0}


def test_a_ranking_stays_corrected_and_allows_for_any_answer_to_the_new_wording(tmp_path):
    run = stored_run(tmp_path / "run", 30, ["alder"])
    label.sample(run, 30)
    answer(run, lambda _: [annotation(1, ["No", "Yes"])])
    before = appjudge.rank(run, resamples=1000).systems[0]
    for number in range(5):
        run = reword(run, f"t{number}")
    after = appjudge.rank(run, resamples=1000).systems[0]
    assert (after.corrected, after.labels, after.estimate) == (True, 25, 0)
    assert after.high > max(before.high, 5 / 30)
    for number in range(5, 30):
        run = reword(run, f"t{number}")
    assert not appjudge.rank(run, resamples=1000).systems[0].corrected
    assert appjudge.agree(run, resamples=1000).overall.n == 30


def test_a_released_runs_labels_outlast_a_rewording_and_a_rejudging(tmp_path):
    run = Run(shutil.copytree(Path(__file__).parents[2] / "fixtures/run-format-1-labelled", tmp_path / "run"))
    before = label.table(run)
    assert len(before) == 19
    run = appjudge.rejudge(reword(run, "counter"), out=tmp_path / "new")
    kept = [
        row
        for row in before
        if row["system"] == "project" or row["item"] == "starts" or row["dimension"] in ("intention", "static")
    ]
    assert label.table(run) == kept

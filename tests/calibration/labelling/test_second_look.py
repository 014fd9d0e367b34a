"""Which items go back to people, and what becomes of their answers."""

import json

import pytest

import appjudge
from appjudge import InputError, label
from appjudge.calibration.tables import Key
from tests.calibration.labelling.helpers import CLICKED, annotation, answer, number, second_look, stored_run
from tests.helpers import cli

YES, NO = ["Yes", "Yes"], ["Yes", "No"]
LATER, LATEST = "2030-01-02T10:00:00Z", "2030-01-03T10:00:00Z"
COUNTS = Key("alder", "t0", item="counts")


@pytest.fixture
def run(tmp_path):
    """The judge passes all. People fail t0 on a checkpoint and t1 on its looks, pass t2, and split on t3."""
    run = stored_run(tmp_path / "run", 4, ["alder"])
    label.sample(run, 4)
    given = [[annotation(1, NO)], [annotation(1, YES, "No")], [annotation(1, YES)]]
    answer(run, lambda case: [*given, [annotation(1, YES), annotation(2, NO)]][number(case)])
    return run


def disputed(run):
    label.export(run, file := run.path.with_name("disputed.json"), queue="second-look")
    return sorted(json.loads(file.read_text()), key=lambda task: task["data"]["request"])


def look(run, *annotations):
    """Import second looks at t0's checkpoint."""
    (file := run.path.with_name("looks.json")).write_text(json.dumps([disputed(run)[0] | {"annotations": annotations}]))
    return label.import_labels(run, file)


def test_a_disputed_checkpoint_goes_back_and_an_outcome_only_if_no_checkpoint_explains_it(run):
    checkpoint, outcome = (task["data"] for task in disputed(run))
    assert [checkpoint[name] for name in ("request", "statement", "judge", "reason", "label")] == [
        "Request 0.",
        "It counts by one.",
        "Judge: Yes",
        "JUDGE'S REASON",
        "Blind label: No",
    ]
    assert (outcome["request"], outcome["statement"][:14]) == ("Request 1.", "The app passes")
    assert [each["value"] for each in outcome["choices"]] == ["Yes", "No", "Cannot tell"]
    assert "alder" not in json.dumps([checkpoint, outcome])


def test_the_cited_evidence_is_shown_whole_with_the_notes_of_an_imported_table(tmp_path):
    run = stored_run(tmp_path / "run", 1, ["alder"], evidence=CLICKED, cited=("f1", "t2.2"))
    label.import_labels(run, [{"task": "t0", "item": "counts", "score": 0, "note": "It sticks."}])
    (task,) = disputed(run)
    assert task["data"]["notes"] == "It sticks."
    assert task["data"]["evidence"].splitlines() == [
        't2.1 click "Add"',
        "    - Count: 0",
        "    + Count: 1",
        '► t2.2 expect text="Count: 1": met',
        "",
        "f1 predicted bug about counts: It shows <b>$next</b>.",
    ]


def test_a_run_with_no_labels_has_nothing_in_dispute(tmp_path):
    with pytest.raises(InputError, match="no labels that the judge could differ from"):
        disputed(stored_run(tmp_path / "run", 1))


def test_a_second_look_is_stored_apart_and_can_be_edited(run):
    blind = (run.path / "labels/answers.json").read_bytes()
    given = second_look(1, "Yes", "I had missed the button.", at=LATER)
    assert (look(run, given).second_looks, look(run, given).second_looks) == (1, 0)
    assert label.unblinded_answers(run) == {COUNTS: [(COUNTS, "rater-1", 1, "I had missed the button.", "second look")]}
    look(run, second_look(1, "Partial", at=LATER, updated_at=LATEST))
    look(run, given)
    assert [each.score for each in label.unblinded_answers(run)[COUNTS]] == [0.5]
    assert (run.path / "labels/answers.json").read_bytes() == blind
    assert [(each.cases, each.labelled) for each in label.status(run) if each.queue == "second-look"] == [(2, 1)]
    row = json.loads(appjudge.export(run).splitlines()[0])
    assert row["checkpoints"][1]["second_looks"] == [{"verdict": "partial", "reason": "", "rater": "rater-1"}]


def test_agree_gives_the_blind_figure_first_and_a_marked_second_one(run):
    def agree(metric):
        return appjudge.agree(run, metric=metric, resamples=1000)

    blind = agree("pass")
    assert (blind.unblinded, blind.overall.accuracy.value) == (None, pytest.approx(1 / 3))
    look(run, second_look(7, "Yes"))
    after = agree("pass")
    assert after.model_copy(update={"unblinded": None}) == blind
    assert (after.unblinded.changed, after.unblinded.overall.accuracy.value) == (1, pytest.approx(2 / 3))
    assert agree("checkpoints").unblinded.overall.accuracy.value == 1
    printed = cli("agree", run.path).stdout
    assert printed.index("Agreement with human labels") < printed.index("Not blind")

    look(run, second_look(8, "No"))  # With no majority, the blind label stands.
    assert agree("pass").unblinded.changed == 0
    label.overrule(run, "alder", "t0", "counts", verdict="yes", reason="It counts.")
    label.overrule(run, "alder", "t2", verdict="fail", reason="It is ugly.")
    assert agree("pass").unblinded.overall.confusion == blind.overall.confusion
    assert agree("pass").unblinded.changed == 2


def test_a_blind_label_cannot_be_revised_or_added_with_the_verdict_in_view(run):
    look(run, second_look(5, "Yes", at=LATER))
    before = label.table(run)
    late = [annotation(1, YES, updated_at=LATEST), annotation(1, YES, at=LATEST), annotation(5, YES, at=LATEST)]
    intake = answer(run, lambda case: late if number(case) == 0 else [])
    assert ["sent for a second look" in line for line in intake.invalid] == [True, True, False]
    assert "rater-5: it is not blind" in intake.invalid[2]
    assert label.table(run) == before
    assert answer(run, lambda case: [annotation(6, YES, at=LATEST)] * (number(case) == 0)).new == 1


def test_second_looks_survive_rejudging_and_can_be_brought_into_the_new_run(run, tmp_path):
    look(run, second_look(1, "Yes", at=LATER))
    new = appjudge.rejudge(run, out=tmp_path / "new", threshold=0.5)
    look(new, second_look(2, "No", at=LATER))
    new = appjudge.rejudge(run, out=tmp_path / "new", threshold=0.5)
    assert [(each.rater, each.score) for each in label.unblinded_answers(new)[COUNTS]] == [
        ("rater-1", 1),
        ("rater-2", 0),
    ]

"""Votes on pairs, from the draw to the stored votes. Every vote here is scripted."""

import json
import shutil
from collections import Counter

import pytest

import appjudge
from appjudge import App, InputError, label
from appjudge.calibration.labelling.folder import LabelFolder
from appjudge.calibration.labelling.sampling import pair_strata, run_pairs
from appjudge.calibration.labelling.voting import stored_votes
from tests.calibration.labelling.helpers import annotation, answer, drawn, pull, stored_run, vote
from tests.preferring import run_of, with_preferences

SYSTEMS = ("alder", "beech", "cedar")
LATER = "2031-01-01T00:00:00Z"


def page(system, task):
    return App({"index.html": f"<p>App {task} {SYSTEMS.index(system)}".encode()})


@pytest.fixture
def run(tmp_path):
    return stored_run(tmp_path / "run", 6, SYSTEMS, app=page)


def for_the_first_name(case):
    return [vote(1, "Left" if case.left.system < case.right.system else "Right")]


def winners(run):
    return [(each.rater, each.winner) for each in stored_votes(run.path).votes]


def test_each_pair_is_drawn_as_often_as_its_probability_says_and_on_either_side(tmp_path):
    run = run_of(tmp_path / "run", ("a", "b", "c", "d", "e"), tasks=3)
    weights, left, seeds = Counter(), Counter(), 150
    for seed in range(seeds):
        shutil.rmtree(run.path / "labels", ignore_errors=True)
        label.sample(run, pairs=5, seed=seed)
        rows = label.sample(run, pairs=8)
        assert sum(row.cases for row in rows) == 16
        assert all(row.cases for row in rows)
        for case in LabelFolder(run).sample.pairs:
            weights[case.apps] += 1 / case.probability / seeds
            left[case.left < case.right] += 1 / (8 * seeds)
    assert sorted(weights) == run_pairs(LabelFolder(run))
    assert list(weights.values()) == pytest.approx([1] * 15, abs=0.25)
    assert left[True] == pytest.approx(0.5, abs=0.04)


def test_enlarging_the_sample_gives_the_same_as_one_larger_draw(run, tmp_path):
    other = appjudge.Run(shutil.copytree(run.path, tmp_path / "other"))
    label.sample(other, pairs=11)
    label.sample(run, pairs=4)
    assert [sum(row.new for row in label.sample(run, pairs=size)) for size in (11, 5)] == [14, 0]
    assert drawn(run) == drawn(other)


def test_the_pairs_are_the_same_before_prefer_and_include_the_undecided_but_not_one_systems_samples(tmp_path):
    run = run_of(tmp_path / "run", SYSTEMS, tasks=2, samples=("1", "2"))
    label.sample(run, pairs=99)
    before = drawn(run)
    run = with_preferences(run.path, lambda a, b: None)
    assert not any(row.new for row in label.sample(run, pairs=99))
    assert drawn(run) == before
    assert len(before) == sum(each.is_between_systems for each in run.preferences) == 12 < len(run.preferences)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pairs": 2}, "at least 3"),
        ({"pairs": 0}, "`pairs"),
        ({"pairs": 5, "per_system": 5}, "takes no `per_system`"),
        ({}, "Say how many"),
    ],
)
def test_a_draw_that_cannot_be_made_says_why(run, arguments, message):
    with pytest.raises(InputError, match=message):
        label.sample(run, **arguments)
    assert not drawn(run)


def test_a_run_of_one_system_has_no_pair(tmp_path):
    with pytest.raises(InputError, match="no task has apps from two systems"):
        label.sample(stored_run(tmp_path, 2, ["alder"]), pairs=5)


def test_the_exported_tasks_name_no_system(run):
    label.sample(run, pairs=6)
    count, config = label.export(run, file := run.path.with_name("cases.json"))
    assert (count, 'name="vote"' in config.read_text()) == (6, True)
    assert {*json.loads(file.read_text())[0]["data"]} == {"case", "round", "request", "app"}
    assert not [name for name in SYSTEMS if name in file.read_text() + config.read_text()]


def test_a_vote_goes_to_the_system_on_that_side_with_the_pairs_probability(run):
    label.sample(run, pairs=9)
    assert pull(run, for_the_first_name).new == 9
    votes, is_random, notes = stored_votes(run)
    assert (is_random, notes) == (True, [])
    assert {each.winner for each in votes} == {"model_a", "model_b"}
    assert all(getattr(each, each.winner) == min(each.model_a, each.model_b) for each in votes)
    assert sorted(each.probability for each in votes) == pytest.approx(sorted(c.probability for c in drawn(run)))
    assert sum(1 / each.probability for each in votes) == pytest.approx(18)


def test_edits_deletions_and_skips_follow_label_studio(run):
    label.sample(run, pairs=3)
    first = drawn(run)[0]

    def given(*annotations):
        intake = pull(run, lambda case: list(annotations) if case == first else [])
        return intake.new, intake.changed, intake.unchanged, intake.withdrawn, intake.skips

    assert (given(vote(1, None)), winners(run)) == ((0, 0, 0, 0, 1), [("rater-1", None)])
    both = vote(1, None), vote(2, "Both bad", "=Neither adds."), vote(3, "Tie")
    assert given(*both) == (2, 0, 0, 0, 1)
    before = (run.path / "labels/answers.json").read_bytes()
    assert given(*both) == (0, 0, 2, 0, 1)
    assert (run.path / "labels/answers.json").read_bytes() == before
    assert winners(run) == [("rater-2", "tie (bothbad)"), ("rater-3", "tie")]
    rows = label.table(run, votes=True)
    assert [(row["model_a"], row["winner"], row["note"]) for row in rows[:2]] == [
        (first.left.system, None, ""),
        (first.left.system, "tie (bothbad)", "=Neither adds."),
    ]
    assert sum(row.split for row in label.status(run)) == 2

    assert given(vote(1, "Right", updated_at=LATER), vote(2, "Left", updated_at=LATER)) == (1, 1, 0, 1, 0)
    assert winners(run) == [("rater-1", "model_b"), ("rater-2", "model_a")]
    intake = pull(run, lambda case: [vote(1, "Left", at=LATER), vote(1, "Tie"), vote(2, "Yes")] * (case == first))
    assert (len(intake.repeated), winners(run)) == (1, [("rater-1", "model_a")])
    assert intake.invalid[0].endswith("is not one of Left, Right, Tie and Both bad")


def test_votes_correct_nothing_until_they_represent_every_part_of_the_run(run):
    label.sample(run, pairs=18)
    first = drawn(run)[0]
    pull(run, lambda case: [vote(1, "Tie")] * (case == first))
    (only,), is_random, (note,) = stored_votes(run)
    assert (only.probability, is_random, "not a random sample yet" in note) == (None, False, True)
    pull(run, lambda case: [vote(1, "Tie")] * (case != first))
    votes, is_random, (note,) = stored_votes(run)
    assert (is_random, "1 pair with no vote yet" in note) == (True, True)
    assert sum(1 / each.probability for each in votes) == pytest.approx(18)


def test_a_changed_app_makes_its_votes_stale_until_the_change_is_undone(run):
    label.sample(run, pairs=18)
    pull(run, for_the_first_name)
    before = stored_votes(run)
    changed = App({"index.html": b"<p>New"})
    run = stored_run(run.path, 6, SYSTEMS, app=lambda *id: changed if id == ("beech", "t0") else page(*id))
    votes, is_random, notes = stored_votes(run)
    assert (len(votes), is_random, notes[0]) == (16, False, "Left out 2 votes whose apps or task have since changed.")
    assert [(row.cases, row.outdated) for row in label.status(run)] == [(11, 1), (10, 2), (11, 1)]
    assert [row.new for row in label.sample(run, pairs=18)] == [1, 2, 1]
    assert pull(run, for_the_first_name).new == 2
    assert stored_votes(run).is_random

    after = stored_votes(stored_run(run.path, 6, SYSTEMS, app=page))
    assert (after.votes, after.is_random) == (before.votes, True)


def test_a_pair_that_lacks_an_app_is_shown_to_nobody_and_stays_undecided(tmp_path):
    run = stored_run(tmp_path / "run", 6, SYSTEMS, app=lambda *id: id != ("beech", "t0") and page(*id))
    label.sample(run, pairs=18)
    assert pull(run, for_the_first_name).new == 16
    assert [(each.task, each.probability) for each in stored_votes(run).votes if not each.winner] == [("t0", 1)] * 2


def test_a_run_keeps_labels_and_votes_side_by_side_and_reads_a_flat_export(run):
    label.sample(run, pairs=3)
    label.sample(run, 2)
    answer(run, lambda case: [annotation(1, ["Yes", "No"])])
    labels = label.table(run)
    rows = [f"case-{case.id},7,Right" for case in drawn(run)]
    (file := run.path.with_name("votes.csv")).write_text("\n".join(["case,annotator,vote", *rows]))
    assert label.import_labels(run, file).new == 3
    assert answer(run, lambda case: [annotation(1, ["Yes", "No"])]).unchanged == 6
    assert (label.table(run), winners(run)) == (labels, [("rater-7", "model_b")] * 3)
    assert {row.queue for row in label.status(run)} == {"sample", "pairs"}


def test_rank_and_agree_use_the_runs_votes_and_a_partial_sample_corrects_nothing(tmp_path):
    run = run_of(tmp_path / "run", ("aster", "birch"), tasks=60)
    run = with_preferences(run.path, lambda a, b: "model_a" if a.system == "birch" else "model_b")
    label.sample(run, pairs=50)
    stratum = pair_strata(LabelFolder(run), 0)["aster"]
    pull(run, lambda case: for_the_first_name(case) * (case.apps in stratum))
    best = appjudge.rank(run, metric="preference", resamples=1000).systems[0]
    assert (best.system, best.labels, best.corrected) == ("birch", 25, False)
    pull(run, for_the_first_name)
    best = appjudge.rank(run, metric="preference", resamples=1000).systems[0]
    assert (best.system, best.labels, best.corrected) == ("aster", 50, True)
    overall = appjudge.agree(run, metric="preference", resamples=1000).overall
    assert (overall.n, overall.accuracy.value) == (50, 0)


def test_agree_says_how_to_use_a_runs_votes_when_it_has_no_labels(run):
    label.sample(run, pairs=3)
    pull(run, for_the_first_name)
    with pytest.raises(InputError, match=r"For its votes on pairs, use `agree` with .*preference"):
        appjudge.agree(run.path)

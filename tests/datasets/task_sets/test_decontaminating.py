import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from appjudge import Task, read_tasks
from appjudge.datasets.task_sets.similarity import Texts, folded
from appjudge.task_sets import Limits, decontaminate
from tests.helpers import cli

LOAN = (
    "Build a loan calculator in which I enter an amount, a yearly rate and a term. It should show the monthly payment "
    "and a table of what is still owed after each year."
)
GARDEN = (
    "I want to plan my vegetable garden by dragging plants onto a grid of beds, with a warning whenever two neighbours "
    "compete for light or need different amounts of water."
)


def tasks(*prompts):
    return [Task(id=f"t{at}", prompt=prompt) for at, prompt in enumerate(prompts)]


@pytest.mark.parametrize(
    ("test", "ours", "measure"),
    [
        (LOAN, LOAN.upper().replace(",", " ;"), "edits"),
        (LOAN, f"{LOAN} Use a dark blue theme, please.", "ngrams"),
        (LOAN, f"{GARDEN} {LOAN}", "quote"),
        (LOAN, " ".join(reversed(LOAN.split())), "words"),
        ("做一个可以调节摆长的单摆模拟器", "做一个可以调节摆长的 单摆模拟器。", "edits"),
        (LOAN, GARDEN, None),
        ("Simulate the orbit of Mars around the sun", "Simulate the orbit of Venus around the sun", None),
    ],
)
def test_overlap_with_a_test_set(test, ours, measure):
    result = decontaminate(tasks(ours), against=tasks(test))
    assert [each.measure for each in result.removed] == [measure] * bool(measure)
    assert len(result.tasks) == (measure is None)


def test_a_whole_family_goes_when_one_of_it_overlaps():
    ours = [Task(id="p", prompt="What will my mortgage cost?"), Task(id="v", prompt=LOAN, tags={"variant_of": "p"})]
    removed = decontaminate(ours, against=tasks(LOAN)).removed
    assert [(each.id, each.measure) for each in removed] == [("p", "family"), ("v", "edits")]


def test_a_shared_preamble_can_be_ignored():
    ours = tasks(f"{LOAN} {GARDEN} Draw a cat.", f"{LOAN} {GARDEN} Time an egg.")
    assert len(decontaminate(ours).tasks) == 1
    assert len(decontaminate(ours, ignore=[LOAN, GARDEN]).tasks) == 2


@given(st.lists(st.tuples(st.integers(0, len(LOAN)), st.sampled_from(["", "a", "e ", "xyz"])), max_size=25))
def test_the_shortcut_for_edits_misses_no_pair_that_the_full_distance_finds(edits):
    changed = LOAN
    for at, text in edits:
        changed = changed[:at] + text + changed[at + 1 :]
    similarity = Levenshtein.normalized_similarity(folded(LOAN), folded(changed))
    assert bool(Texts([LOAN, changed]).last_as_copy(Limits(ngrams=None))) == (round(similarity, 5) >= 0.9)


def test_the_command_keeps_the_first_of_a_pair_and_says_what_each_removal_matched(tmp_path):
    (tmp_path / "ours.txt").write_text(f"{GARDEN}\n{GARDEN.replace('two', '2')}\n{LOAN}\n")
    (tmp_path / "test.jsonl").write_text(json.dumps({"id": "loan", "prompt": LOAN}))
    done = cli(
        "tasks", "decontaminate", "ours.txt", "--against", "test.jsonl", "--out", "o.yaml", "--json", cwd=tmp_path
    )

    [kept] = read_tasks(tmp_path / "o.yaml")
    assert kept.prompt == GARDEN
    removed = json.loads(done.stdout)["removed"]
    assert [(each["matched"], each["test_set"]) for each in removed] == [(kept.id, None), ("loan", "test.jsonl")]


@pytest.mark.embeddings
def test_embeddings_find_a_paraphrase_and_leave_a_script_that_they_cannot_read(caplog):
    paraphrase = "Work out my mortgage instalments from the principal, annual interest and duration, with a schedule."
    ours, test = tasks(paraphrase, GARDEN, "做一个单摆模拟器"), tasks(LOAN, "画一张世界地图")
    assert not decontaminate(ours, against=test).removed
    removed = decontaminate(ours, against=test, embeddings=True).removed
    assert [(each.id, each.measure) for each in removed] == [("t0", "meaning")]
    assert "cannot read the language of 2 prompts" in caplog.text

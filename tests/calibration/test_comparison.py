import json

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import appjudge
from appjudge import InputError
from appjudge.report.sheets import counting_caveat
from tests.aligning import SYSTEM, labels, scripted, stored_run
from tests.helpers import cli, write


def table(scores):
    return [{"task": f"t{at // 4}", "item": str(at), "score": each} for at, each in enumerate(scores)]


def against(ours, other, human):
    return appjudge.agree(table(ours), table(human), against=table(other), resamples=1000).against


def flipped(human, share, seed):
    return [
        int(each != (draw < share)) for each, draw in zip(human, np.random.default_rng(seed).random(999), strict=False)
    ]


HUMAN = flipped([1] * 400, 0.4, 0)


def test_the_differences_are_scikit_learns_and_reverse_with_the_sides():
    good, poor = flipped(HUMAN, 0.05, 1), flipped(HUMAN, 0.25, 2)
    forward, backward = against(good, poor, HUMAN), against(poor, good, HUMAN)
    assert forward.kappa.value == pytest.approx(cohen_kappa_score(good, HUMAN) - cohen_kappa_score(poor, HUMAN))
    assert forward.accuracy.value == pytest.approx(np.mean(np.equal(good, HUMAN)) - np.mean(np.equal(poor, HUMAN)))
    assert (backward.kappa.low, backward.kappa.high) == pytest.approx((-forward.kappa.high, -forward.kappa.low))
    assert (forward.better, forward.worse, backward.better, backward.worse) == (True, False, False, True)
    assert len(forward.moved) == np.not_equal(good, poor).sum()
    assert sum(each.change for each in forward.moved) == round(400 * forward.accuracy.value)


def test_pairing_finds_a_gain_that_the_two_separate_intervals_would_hide():
    poor = flipped(HUMAN, 0.25, 1)
    mended = [HUMAN[at] if at % 5 == 0 else each for at, each in enumerate(poor)]
    found = against(mended, poor, HUMAN)
    assert found.ours.kappa.low < found.other.kappa.high
    assert found.better


def test_a_judge_is_not_better_for_leaving_the_hard_items_unscored():
    other = flipped(HUMAN, 0.15, 1)
    found = against([None if at % 2 else each for at, each in enumerate(HUMAN)], other, HUMAN)
    assert found.kappa.low > 0
    assert (found.n, found.n_of_all, found.better) == (200, 400, False)
    assert "how the 200 items that only one judge scored" in counting_caveat(found)
    assert found.accuracy_of_all.value == pytest.approx(0.5 - np.mean(np.equal(other, HUMAN)))


def test_graded_scores_on_one_side_binarise_both():
    found = against([1, 0.5, 0, 1], [0.9, 0.6, 0.1, 0.85], [1, 0, 0, 1])
    assert (found.accuracy.value, found.kappa.value) == (0, 0)


def test_agree_says_when_partial_alone_lowers_kappa():
    agreement = appjudge.agree(table([1, 0.5, 0, 1]), table([1, 0, 0, 1]), resamples=1000)
    assert agreement.overall.kappa.value == pytest.approx(0.6)
    assert "With scores binarised, kappa is 1.00" in agreement.notes[-1]


def test_a_judge_is_not_better_for_avoiding_partial_where_no_rater_said_it():
    hedged = [each or 0.5 for each in HUMAN]
    agreement = appjudge.agree(table(HUMAN), table(HUMAN), against=table(hedged), resamples=1000)
    assert agreement.against.kappa.value == pytest.approx(1 - cohen_kappa_score(HUMAN, [2 - each for each in HUMAN]))
    assert (agreement.against.kappa_binarised.value, agreement.against.better) == (0, False)
    assert "depends on how a \\`partial" in appjudge.render(agreement, "markdown")


def test_items_that_the_other_judge_lacks_are_counted_in_a_note():
    agreement = appjudge.agree(table(HUMAN), table(HUMAN), against=table(HUMAN[:100]), resamples=1000)
    assert any("leaves out 300 labelled items" in note for note in agreement.notes)


def test_a_table_of_checkpoints_can_be_compared_with_a_run(tmp_path):
    run = stored_run(tmp_path / "run", tasks=2)
    scores = [row | {"system": SYSTEM} for row in labels(run)]
    assert appjudge.agree(scores, labels(run), against=run, resamples=1000).against.n == 10
    with pytest.raises(InputError, match=r"A label is for system 'secret-system'.* has system 'system'"):
        appjudge.agree(run, labels(run), against=labels(run))


def test_judges_with_no_item_in_common_are_refused():
    with pytest.raises(InputError, match="No labelled item has a score from both"):
        against([1, 0, None, None], [None, None, 1, 0], [1, 0, 1, 0])


def test_either_run_brings_the_labels_and_a_changed_checkpoint_is_left_out(fake, tmp_path):
    fake.answer = scripted()
    options, source = {"models": "openai/m", "base_url": fake.url}, stored_run(tmp_path / "source", tasks=3)
    write(tmp_path, {"strict.md": "Fail: has a typo", "labels.jsonl": "\n".join(map(json.dumps, labels(source)))})
    plain = appjudge.rejudge(source, out=tmp_path / "plain", **options)
    appjudge.rejudge(source, out=tmp_path / "strict", guidance=tmp_path / "strict.md", **options)
    appjudge.label.import_labels(plain, tmp_path / "labels.jsonl")
    tasks = tmp_path / "strict/tasks.json"
    tasks.write_text(tasks.read_text().replace("Part 0.4", "Reworded 0.4"))

    found = appjudge.agree(tmp_path / "strict", against=plain, metric="checkpoints", resamples=1000)
    assert [(each.task, each.change) for each in found.against.moved] == [("t1", 1), ("t2", 1)]
    assert "Left out 1 label whose app, request or checkpoint is not the same in both runs." in found.notes


@pytest.mark.slow
def test_the_command_compares_two_columns_and_refuses_a_repeated_one(tmp_path):
    write(tmp_path, {"all.csv": "id,new,old,human\n1,1,0,1\n2,0,0,0\n3,1,1,1\n"})
    arguments = ["agree", "all.csv", "--column", "task=id", "--column", "score=new", "--human-column", "score=human"]
    found = json.loads(cli(*arguments, "--against-column", "score=old", "--json", cwd=tmp_path).stdout)["against"]
    assert found["accuracy"]["value"] == pytest.approx(1 / 3)
    assert found["kappa"]["value"] == pytest.approx(0.6)

    refused = cli(*arguments, "--column", "Score=old", cwd=tmp_path)
    assert refused.returncode == 2
    assert "mapped to both 'new' and 'old'" in refused.stderr

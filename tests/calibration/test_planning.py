"""Each plan is checked by carrying it out."""

import numpy as np
import pytest

from appjudge import InputError, plan, rank


def rows(system, scores):
    return [{"system": system, "task": task, "score": score} for task, score in enumerate(scores)]


def width(ranking):
    return ranking.systems[0].high - ranking.systems[0].low


def test_the_planned_tasks_reach_the_width():
    (need,) = plan(rows("a", np.resize([1, 0, 0], 99)), width=0.08).needs
    assert width(rank(rows("a", np.resize([1, 0, 0], 99 + need.more_tasks)))) == pytest.approx(0.08, rel=0.05)


def test_the_planned_labels_reach_the_width():
    truth = np.resize([1, 0, 0], 3000)
    scores, labels = rows("a", np.where(np.arange(3000) % 10 == 0, 1 - truth, truth)), rows("a", truth)
    (need,) = plan(scores, labels[:120], width=0.07).needs
    assert width(rank(scores, labels[: 120 + need.more_labels])) == pytest.approx(0.07, rel=0.1)
    (impossible,) = plan(scores, labels[:120], width=0.01).needs
    assert impossible.more_labels is None
    assert impossible.more_tasks > 0


def test_the_planned_tasks_separate_two_systems_about_four_times_in_five():
    pilot = np.array([(1, 0)] * 25 + [(0, 1)] * 15 + [(1, 1)] * 60)
    (need,) = plan(rows("a", pilot[:, 0]) + rows("b", pilot[:, 1])).needs
    chance = np.random.default_rng(0)
    replications = (chance.choice(pilot, 100 + need.more_tasks) for _ in range(150))
    power = np.mean(
        [
            rank(rows("a", each[:, 0]) + rows("b", each[:, 1]), resamples=1000).pairs[0].separated
            for each in replications
        ]
    )
    assert 0.72 <= power <= 0.9


@pytest.mark.parametrize(
    ("b", "met", "advice"),
    [
        ([0] * 100, True, "already significant"),
        ([0, 1] * 50, False, "tied"),
        ([1] * 40 + [None] * 20 + [0] * 40, False, "unscored items of b could make up the gap"),
    ],
)
def test_a_plan_says_when_more_tasks_are_needless_or_useless(b, met, advice):
    (need,) = plan(rows("a", [1, 0] * 50) + rows("b", b), separate=("b", "a")).needs
    assert need.met == met
    assert need.more_tasks == (0 if met else None)
    assert advice in need.advice


def test_a_plan_needs_two_known_systems():
    with pytest.raises(InputError, match=r"Name two of the systems \(a\)"):
        plan(rows("a", [1, 0]), separate=("a", "z"))


@pytest.mark.parametrize("labelled", [30, 100])
def test_labels_are_not_promised_to_do_what_too_few_tasks_rule_out(labelled):
    (need,) = plan(rows("a", [1] * 95 + [0] * 5), rows("a", [1, 0] * 50)[:labelled], width=0.12).needs
    assert need.more_labels is None

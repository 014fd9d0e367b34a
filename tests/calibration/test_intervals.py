"""The intervals against exact results, other libraries, and quick seeded simulations."""

import random

import numpy as np
import pytest
from scipy import optimize, stats
from statsmodels.stats.contingency_tables import mcnemar

from appjudge import rank
from appjudge.calibration.stats.estimates import MINIMUM_LABELS
from benchmarks.coverage import Cell, coverage, false_separations


def rows(system, scores, per_task=1, **columns):
    return [
        {"system": system, "task": f"t{at // per_task:04}", "item": at % per_task, "score": score, **columns}
        for at, score in enumerate(scores)
    ]


def flips(seed, count, rate):
    return (np.random.default_rng(seed).random(count) < rate) * 1.0


@pytest.mark.parametrize(("passes", "tasks"), [(0, 20), (1, 20), (7, 20), (20, 20), (2, 3), (150, 500)])
def test_one_item_a_task_gives_the_mid_p_binomial_interval(passes, tasks):
    def end(tail):
        def mid_p(rate):
            return stats.binom.sf(passes, tasks, rate) + stats.binom.pmf(passes, tasks, rate) / 2 - tail

        return optimize.brentq(mid_p, 1e-9, 1 - 1e-9)

    (found,) = rank(rows("a", [1] * passes + [0] * (tasks - passes)), resamples=200_000).systems
    assert found.estimate == passes / tasks
    assert found.low == pytest.approx(end(0.025) if passes else 0, abs=0.003)
    assert found.high == pytest.approx(end(0.975) if passes < tasks else 1, abs=0.003)


def test_with_many_tasks_it_agrees_with_scipys_paired_bootstrap_of_whole_tasks():
    rng = np.random.default_rng(1)
    ease = rng.random((400, 1))
    a, b = ((rng.random((400, 5)) < ease * skill) * 1.0 for skill in (1, 0.9))
    ranking = rank(rows("a", a.ravel(), 5) + rows("b", b.ravel(), 5))
    for found, by_task in ((ranking.systems[0], a.mean(axis=1)), (ranking.pairs[0], (a - b).mean(axis=1))):
        expected = stats.bootstrap((by_task,), np.mean, method="percentile", rng=0).confidence_interval
        assert (found.low, found.high) == pytest.approx(expected, abs=0.003)


def test_copying_each_item_within_its_task_does_not_narrow_the_interval():
    scores = flips(0, 40, 0.4)
    (once,), (copied,) = rank(rows("a", scores)).systems, rank(rows("a", np.repeat(scores, 10), 10)).systems
    assert (copied.n, copied.low, copied.high) == (400, pytest.approx(once.low), pytest.approx(once.high))


def test_a_pairs_p_lies_between_mcnemars_two_tests():
    a, b = [1] * 40 + [0] * 22 + [1] * 138, [0] * 40 + [1] * 22 + [1] * 138
    (pair,) = rank(rows("a", a) + rows("b", b)).pairs
    asymptotic, exact = (mcnemar([[138, 40], [22, 0]], exact=each, correction=False).pvalue for each in (False, True))
    assert asymptotic < pair.p < exact
    assert pair.separated


def test_a_difference_that_is_significant_alone_may_not_be_among_many_pairs():
    a, b = [1] * 40 + [0] * 22 + [1] * 138, [0] * 40 + [1] * 22 + [1] * 138
    others = [row for name in "cdef" for row in rows(name, b)]
    ranking = rank(rows("a", a) + rows("b", b) + others)
    assert ranking.pairs[0].low > 0
    assert not ranking.pairs[0].separated
    assert ranking.summary.endswith("not significant after adjusting for all 15 pairs (not validated).")


def test_rank_ranges_follow_from_what_is_separated_even_in_a_large_field():
    field = [row for number in range(30) for row in rows(f"s{number}", flips(0, 200, 0.5))]
    ranking = rank([*field, *rows("best", [1] * 200), *rows("worst", [0] * 200)])
    ranges = [(each.rank_low, each.rank_high) for each in ranking.systems]
    assert ranges == [(1, 1), *[(2, 31)] * 30, (32, 32)]


def test_unscored_items_stay_in_the_denominator_and_must_not_be_able_to_close_a_gap():
    leader = rows("a", [1] * 120 + [0] * 80)
    doubtful = rank(leader + rows("b", [1] * 60 + [None] * 70 + [0] * 70))
    b = doubtful.systems[1]
    assert b.estimate == 0.3
    assert b.n == 200
    assert b.unscored == 70
    assert b.low < 0.3
    assert b.high > 0.65
    assert not doubtful.pairs[0].separated
    assert doubtful.pairs[0].low < 0
    assert any("count as 0 in an uncorrected estimate" in note for note in doubtful.notes)
    assert rank(leader + rows("b", [1] * 60 + [None] * 10 + [0] * 130)).pairs[0].separated


def biased(system, seed, rate, passes_bad, count=2000):
    truth = flips(seed, count, rate)
    judge = np.where(truth, flips(seed + 1, count, 0.95), flips(seed + 2, count, passes_bad))
    return rows(system, judge), rows(system, truth)


def test_the_corrected_estimate_agrees_with_ppi_python():
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    scores, truth = biased("a", 0, 0.3, 0.2, count=5000)
    (found,) = rank(scores, truth[:500]).systems
    judge, human = (np.array([row["score"] for row in table]) for table in (scores, truth))
    arrays = human[:500], judge[:500], judge[500:]
    assert found.estimate == pytest.approx(ppi_mean_pointestimate(*arrays).item(), abs=0.002)
    assert (found.low, found.high) == pytest.approx(np.ravel(ppi_mean_ci(*arrays, alpha=0.05)), abs=0.003)
    assert found.judge_low > found.high


def test_labels_overturn_a_ranking_that_a_lenient_judge_got_wrong():
    (good, good_truth), (flattered, flattered_truth) = biased("good", 0, 0.5, 0.02), biased("flattered", 9, 0.3, 0.5)
    assert rank(good + flattered).systems[0].system == "flattered"
    corrected = rank(good + flattered, good_truth[:200] + flattered_truth[:200])
    assert corrected.systems[0].system == "good"
    assert corrected.pairs[0].separated
    assert corrected.pairs[0].validated


def test_stated_probabilities_undo_unequal_sampling():
    truth = flips(0, 3000, 0.3)
    chosen = flips(1, 3000, np.where(truth, 0.3, 0.05))
    scores = rows("a", flips(2, 3000, 0.5))
    labels = [row for row, keep in zip(rows("a", truth), chosen, strict=True) if keep]
    ranking = rank(scores, [row | {"probability": 0.3 if row["score"] else 0.05} for row in labels])
    assert ranking.systems[0].low < truth.mean() < ranking.systems[0].high < rank(scores, labels).systems[0].low
    assert any("adds little" in note for note in ranking.notes)


def test_labels_that_stand_for_few_of_the_items_widen_the_interval_and_say_so():
    scores = rows("a", [1] * 100 + [0] * 900)
    ranking = rank(scores, [row | {"probability": 0.3} for row in scores[:30]])
    assert ranking.systems[0].high - ranking.systems[0].low > 0.7
    assert any("too few of the items of a" in note for note in ranking.notes)


def test_rounding_does_not_break_a_tie():
    assert "is tied with" in rank(rows("a", [0.1, 0.2, 0.3]) + rows("b", [0.3, 0.2, 0.1])).summary


def test_seeing_no_disagreement_leaves_some_width():
    scores = rows("a", flips(0, 5000, 0.5))
    (found,) = rank(scores, scores[:30]).systems
    assert found.judge_high - found.judge_low < 0.03
    assert found.high - found.low > 0.15


def test_labels_stand_in_for_the_unscored_allowance():
    truth = flips(0, 1000, 0.4)
    (found,) = rank(
        rows("a", [None if at % 3 == 0 else each for at, each in enumerate(truth)]), rows("a", truth)[:300]
    ).systems
    assert found.low < truth.mean() < found.high < found.low + 0.12 < found.judge_high


def test_too_few_labels_leave_a_system_unvalidated_and_never_separated_from_a_corrected_one():
    a, b = rows("a", [1] * 100), rows("b", [0] * 100)
    ranking = rank(a + b, a[:MINIMUM_LABELS] + b[: MINIMUM_LABELS - 1])
    assert [(each.corrected, each.rank_low, each.rank_high) for each in ranking.systems] == [
        (True, 1, 2),
        (False, 1, 2),
    ]
    assert not ranking.pairs[0].separated
    assert not ranking.pairs[0].validated
    assert any(f"b has {MINIMUM_LABELS - 1}" in note for note in ranking.notes)


@pytest.mark.parametrize("seed", range(5))
def test_row_order_and_system_names_change_nothing_but_the_seed_does(seed):
    rng = random.Random(seed)
    scores = [row for name in "abc" for row in rows(name, rng.choices([0, 0.3, 1, None], [9, 2, 9, 1], k=120), 3)]
    labels = [row | {"score": rng.random()} for row in rng.sample(scores, 100)]
    names = dict(zip("abc", ["zz", "番茄", "A b"], strict=True))

    def disguised(table):
        return [row | {"system": names[row["system"]]} for row in rng.sample(table, len(table))]

    for human in (None, labels):
        plain, other = rank(scores, human), rank(disguised(scores), human and disguised(human))
        for before, after in zip(plain.systems + plain.pairs, other.systems + other.pairs, strict=True):
            renamed = {key: names.get(value, value) for key, value in before.model_dump().items()}
            assert after.model_dump() == pytest.approx(renamed)
    assert rank(scores) == rank(scores) != rank(scores, seed=1).model_copy(update={"seed": 0})


@pytest.mark.parametrize(
    "cell",
    [
        Cell(20, 0.02, False, "perfect"),
        Cell(20, 0.3, True, "perfect"),
        Cell(100, 0.3, True, "perfect"),
        Cell(100, 0.5, False, "perfect, 10% unscored"),
        Cell(500, 0.05, False, "89% right", 30),
        Cell(100, 0.3, True, "89% right", 150, oversampling=3),
        Cell(100, 0.5, True, "kind, 15% unscored", 50),
    ],
    ids=str,
)
def test_intervals_cover_the_truth_in_simulation(cell):
    covered, _ = coverage(cell, replications=1000)
    assert 0.92 <= covered <= (0.975 if cell.is_typical else 1)


def test_the_simulation_can_tell_when_an_interval_does_not_cover():
    assert coverage(Cell(100, 0.3, True, "89% right"), replications=200)[0] < 0.6


@pytest.mark.parametrize("cell", [Cell(100, 0.3, False, "perfect"), Cell(50, 0.5, True, "perfect", 50)], ids=str)
def test_equal_systems_are_seldom_separated(cell):
    replications = 400
    assert false_separations(cell, 4, replications)[0] <= stats.binom.ppf(0.99, replications, 0.05) / replications

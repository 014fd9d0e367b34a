"""Differences between systems, their significance under multiple testing, and the resulting rank ranges."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from appjudge.calibration.stats.bootstrap import ALPHA, Floats, lower_limit, upper_limit
from appjudge.calibration.stats.estimates import SystemEstimate


class Comparison(NamedTuple):
    """System `a` minus system `b`. `p` is Holm-adjusted for all pairs, and the interval is not."""

    a: int
    b: int
    difference: float
    low: float
    high: float
    p: float

    @property
    def separated(self) -> bool:
        return self.p < ALPHA


def _gap(a: float, b: float) -> float:
    """Rounding must not break a tie."""
    return 0.0 if math.isclose(a, b, abs_tol=1e-12) else a - b


def worst_case_lead(a: SystemEstimate, b: SystemEstimate) -> tuple[float, Floats]:
    """How far `a` is ahead if its unscored items are all 0 and those of `b` all 1, and draws of that."""
    # The pseudo-task takes its worst score for one system when it takes its best for the other.
    return _gap(a.worst_case, b.best_case), a.draws - b.best_case_draws[::-1]


def _one_sided_p(lead: float, draws: Floats, tasks: int) -> float:
    """The larger of the bootstrap's own tail and a score test's.

    The bootstrap cannot resolve the very small p-values that many comparisons require. The score test can, and with one
    pass-or-fail item per task it is close to McNemar's.
    """
    if lead <= 0:
        return 1.0
    z = lead / math.sqrt(draws.var() + lead**2 / tasks)
    return max(float(np.mean(draws <= 0)), math.erfc(z / math.sqrt(2)) / 2)


def difference(i: int, j: int, a: SystemEstimate, b: SystemEstimate) -> Comparison:
    """Systems `i` and `j`, the higher estimate first. Its `p` is one-sided, and not yet adjusted."""
    if _gap(a.value, b.value) < 0:
        return difference(j, i, b, a)
    lead, draws = worst_case_lead(a, b)
    lag, reverse = worst_case_lead(b, a)
    # Corrected and uncorrected estimates have different estimands (human and judge scores), so are not tested.
    p = _one_sided_p(lead, draws, min(a.tasks, b.tasks)) if a.corrected == b.corrected else 1.0
    low, high = max(lower_limit(draws, lead), -1), min(upper_limit(-reverse, -lag), 1)
    return Comparison(i, j, _gap(a.value, b.value), low, high, p)


def holm(pairs: Sequence[Comparison], groups: int = 1) -> list[Comparison]:
    """The pairs with their p-values adjusted.

    Holm's method runs over both directions of every pair, so the family-wise error rate, including errors
    of sign, is at most 5%. `groups` is how many such sets of pairs share that 5%.
    """
    adjusted, highest = {}, 0.0
    for place, pair in enumerate(sorted(pairs, key=lambda pair: pair.p)):
        highest = max(highest, pair.p * (2 * len(pairs) - place) * groups)
        adjusted[pair.a, pair.b] = min(highest, 1.0)
    return [pair._replace(p=adjusted[pair.a, pair.b]) for pair in pairs]


def rank_ranges(systems: int, comparisons: Sequence[Comparison]) -> list[tuple[int, int]]:
    """Each system's best and worst rank that are consistent with the significant differences.

    Pairs that were compared on different tasks can form a cycle, which no ranking agrees with, so it rules out no rank.
    """
    ahead = np.zeros((systems, systems), dtype=bool)
    for pair in comparisons:
        ahead[pair.a, pair.b] = pair.separated
    reaches = ahead.copy()
    for via in range(systems):
        reaches |= np.outer(reaches[:, via], reaches[via])
    ahead &= ~reaches.T
    return [(1 + int(ahead[:, system].sum()), systems - int(ahead[system].sum())) for system in range(systems)]

"""Sample sizes from normal approximations, which treat the current estimates as the true values."""

import math
from statistics import NormalDist

from appjudge.calibration.stats.bootstrap import ALPHA

POWER = 0.8

_z = NormalDist().inv_cdf


def variance_to_separate(lead: float, pairs: int) -> float:
    """The variance at which a true lead is detected with 80% power, after Bonferroni's adjustment for `pairs`."""
    return (lead / (_z(1 - ALPHA / (2 * pairs)) + _z(POWER))) ** 2


def variance_for_width(width: float) -> float:
    return (width / (2 * _z(1 - ALPHA / 2))) ** 2


def tasks_needed(variance: float, tasks: int, target: float) -> int:
    """Variance falls as one over the number of tasks."""
    return math.ceil(tasks * variance / target)


def labels_needed(floor: float, spreads: list[tuple[float, int]], target: float) -> int | None:
    """The labels that each system needs, or None if even labelling everything leaves too much variance.

    With n labels on N items, a system adds `spread * (1/n - 1/N)` to the `floor` that the choice of tasks sets.
    """
    if floor > target:
        return None
    most = max(items for _, items in spreads)
    return next(
        labels
        for labels in range(1, most + 1)
        if floor + sum(spread * max(1 / labels - 1 / items, 0) for spread, items in spreads) <= target
    )

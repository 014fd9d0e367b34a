"""A cluster bootstrap over tasks that keeps its coverage when there are few tasks.

Each resample gives every task a random exponential weight (Rubin's Bayesian bootstrap). A plain bootstrap only
reweights what was observed, so 0 passes out of 20 would give the interval [0, 0]. Each resample therefore also has
one pseudo-observation, the *pseudo-task*, which is scored once at its worst and once at its best. For one binary item
per task, the percentile interval is then exactly the mid-P binomial interval.

It assumes that the tasks are an independent sample of the tasks that one cares about.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

ALPHA = 0.05
RESAMPLES = 10_000
FEWEST_RESAMPLES = 1000

_FEW_TASKS = 10
_WEIGHTS_AT_ONCE = 2**20


class Resampled(NamedTuple):
    """Each column's total in each resample, and the weight of that resample's pseudo-task."""

    totals: Floats
    pseudo_weight: Floats

    def with_pseudo_task(self, worst: Floats, best: Floats) -> Floats:
        """The totals with each of two pseudo-tasks, given as rows of the table: (2, resamples, columns)."""
        return self.totals + self.pseudo_weight[:, None] * np.stack([worst, best])[:, None, :]

    def columns(self, start: int, stop: int) -> "Resampled":
        return Resampled(self.totals[:, start:stop], self.pseudo_weight)


def resample(table: Floats, resamples: int, seed: int) -> Resampled:
    """Resample the rows (tasks) of a table of sums. All columns share the weights, which pairs them."""
    rng = np.random.default_rng(seed)
    pseudo_weight = rng.standard_exponential(resamples)
    totals = np.empty((resamples, table.shape[1]))
    step = max(_WEIGHTS_AT_ONCE // max(len(table), 1), 16)
    for start in range(0, resamples, step):
        block = totals[start : start + step]
        np.matmul(rng.standard_exponential((len(block), len(table))), table, out=block)
    return Resampled(totals, pseudo_weight)


def by_task(task: Ints, tasks: int, *values: Floats) -> Floats:
    """Each task's sum of each of the items' values: (tasks, values)."""
    return np.column_stack([np.bincount(task, weights=each, minlength=tasks) for each in values])


def typical_size(sizes: Floats) -> float:
    """The size of the task that a random item is in.

    This is the size-weighted mean, since large tasks affect a mean most.
    """
    return float(sizes @ sizes / sizes.sum())


def pseudo_task_share(task: Ints, weight: Floats, values: Floats) -> float:
    """The pseudo-task's size as a share of a typical task, from 0 to 1.

    It represents one independent observation. That is a whole task if a task's items are perfectly correlated, and
    one item if they are independent. The design effect decides between the two, as in Korn and Graubard's interval.
    Its estimate is noisy with few tasks or few events, so it is shrunk towards a whole task.
    """
    sizes = np.bincount(task, weights=weight).astype(float)
    whole, single = typical_size(sizes), typical_size(weight)
    deviation = values - np.average(values, weights=weight)
    between = np.bincount(task, weights=weight * deviation)
    effect = (between @ between + whole * single) / (weight @ deviation**2 + single)
    shrinkage = min(_FEW_TASKS / int(np.count_nonzero(sizes)), 1)
    return shrinkage + (1 - shrinkage) * float(np.clip(effect, single, whole)) / whole


def share(resampled: Resampled, size: float) -> Floats:
    """Draws of the first column over the second, with a pseudo-task that scores 0 or 1: (2, resamples)."""
    totals = resampled.with_pseudo_task(np.array([0, size]), np.array([size, size]))
    return totals[..., 0] / totals[..., 1]


def lower_limit(draws: Floats, value: float) -> float:
    return min(float(np.quantile(draws, ALPHA / 2)), value)


def upper_limit(draws: Floats, value: float) -> float:
    return max(float(np.quantile(draws, 1 - ALPHA / 2)), value)

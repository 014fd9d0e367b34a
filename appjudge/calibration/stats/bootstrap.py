"""A bootstrap of whole tasks that stays honest with few of them.

Each resample gives every task a random exponential weight (Rubin's Bayesian bootstrap). A plain bootstrap
cannot imagine what it has not seen, so 0 passes of 20 would give [0, 0]. Each resample therefore also holds one
*phantom* task, which is taken once at its worst and once at its best. For one pass-or-fail item per task, the
percentile interval is then exactly the mid-P binomial interval.

It assumes that the tasks are an independent sample of the tasks that one cares about.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

ALPHA = 0.05
RESAMPLES = 10_000

_FEW_TASKS = 10
_WEIGHTS_AT_ONCE = 2**20


class Resampled(NamedTuple):
    """Each column's total in each resample, and the weight of that resample's phantom task."""

    totals: Floats
    phantom: Floats

    def with_phantom(self, worst: Floats, best: Floats) -> Floats:
        """The totals with each of two phantom tasks, given as rows of the table: (2, resamples, columns)."""
        return self.totals + self.phantom[:, None] * np.stack([worst, best])[:, None, :]

    def columns(self, start: int, stop: int) -> "Resampled":
        return Resampled(self.totals[:, start:stop], self.phantom)


def resample(table: Floats, resamples: int, seed: int) -> Resampled:
    """Resample the rows (tasks) of a table of sums. All columns share the weights, which pairs them."""
    chance = np.random.default_rng(seed)
    phantom = chance.standard_exponential(resamples)
    totals = np.empty((resamples, table.shape[1]))
    step = max(_WEIGHTS_AT_ONCE // max(len(table), 1), 16)
    for start in range(0, resamples, step):
        block = totals[start : start + step]
        np.matmul(chance.standard_exponential((len(block), len(table))), table, out=block)
    return Resampled(totals, phantom)


def by_task(task: Ints, tasks: int, *values: Floats) -> Floats:
    """Each task's sum of each of the items' values: (tasks, values)."""
    return np.column_stack([np.bincount(task, weights=each, minlength=tasks) for each in values])


def typical_size(sizes: Floats) -> float:
    """The size of the task that a random item is in. Large tasks sway a mean most."""
    return float(sizes @ sizes / sizes.sum())


def phantom_share(task: Ints, weight: Floats, values: Floats) -> float:
    """How much of a typical task the phantom is, from 0 to 1.

    It stands for one independent observation. That is a whole task if a task's items move together, and one item
    if they do not, which the design effect tells (as in Korn and Graubard's interval). The design effect is hard
    to tell from few tasks or few events, so it is drawn towards the whole task.
    """
    sizes = np.bincount(task, weights=weight).astype(float)
    whole, single = typical_size(sizes), typical_size(weight)
    deviation = values - np.average(values, weights=weight)
    between = np.bincount(task, weights=weight * deviation)
    effect = (between @ between + whole * single) / (weight @ deviation**2 + single)
    doubt = min(_FEW_TASKS / int(np.count_nonzero(sizes)), 1)
    return doubt + (1 - doubt) * float(np.clip(effect, single, whole)) / whole


def share(resampled: Resampled, size: float) -> Floats:
    """Draws of the first column over the second, with a phantom that scores 0 or 1: (2, resamples)."""
    totals = resampled.with_phantom(np.array([0, size]), np.array([size, size]))
    return totals[..., 0] / totals[..., 1]


def lower_end(draws: Floats, value: float) -> float:
    return min(float(np.quantile(draws, ALPHA / 2)), value)


def upper_end(draws: Floats, value: float) -> float:
    return max(float(np.quantile(draws, 1 - ALPHA / 2)), value)

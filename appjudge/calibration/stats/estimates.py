"""Each system's mean score and its bootstrap draws: from the judge alone, or corrected by human labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from appjudge.calibration.stats import bootstrap
from appjudge.calibration.stats.bootstrap import Floats, Ints, Resampled, by_task

MINIMUM_LABELS = 20
"""Set by benchmarks/coverage.py; docs/measurements.md has the rule."""


class Labels(NamedTuple):
    """Human scores for a random sample of a system's items."""

    item: Ints
    score: Floats
    weight: Floats
    """The inverse of each item's inclusion probability."""


class SystemScores(NamedTuple):
    """One system's items. `low` takes an unscored item for 0 and `high` for 1; elsewhere they are equal."""

    task: Ints
    low: Floats
    high: Floats
    labels: Labels | None = None
    weight: Floats | None = None
    """How much each item counts in the mean. By default they count equally."""

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.task)) if self.weight is None else self.weight

    @property
    def imputed(self) -> Floats:
        """The judge's scores with unscored items imputed. Any imputation is valid, since the labels correct it."""
        return (self.low + self.high) / 2


@dataclass(frozen=True)
class SystemEstimate:
    value: float
    best_case: float
    """The value if every unscored item were a 1."""
    interval: tuple[float, float]
    draws: Floats
    """(2, resamples): with the pseudo-task at its worst, and at its best."""
    best_case_draws: Floats
    tasks: int
    """How many tasks it rests on. If it is corrected, those with a label."""
    judge_weight: float | None = None
    """The power-tuning parameter (lambda) of PPI++, from 0 to 1. None if it is not corrected."""
    gain: float | None = None
    """The relative efficiency, compared with using the labels alone."""
    unrepresented: float = 0
    """How many items no label represents, according to the weights. The interval is widened for them."""

    floor: float | None = None
    """The value if every skipped label were a 0, where the value itself leaves them out."""

    @property
    def worst_case(self) -> float:
        return self.value if self.floor is None else self.floor

    @property
    def corrected(self) -> bool:
        return self.judge_weight is not None


def spanning(stated: SystemEstimate, worst: SystemEstimate, best: SystemEstimate) -> SystemEstimate:
    """Widen an estimate to cover two others, in which the undecided labels were set to 0 and to 1."""
    lows, highs = zip(stated.interval, worst.interval, best.interval, strict=True)
    return replace(
        stated,
        floor=min(stated.value, worst.value),
        best_case=max(stated.value, best.value),
        draws=worst.draws,
        best_case_draws=best.draws,
        interval=(min(lows), max(highs)),
    )


def estimate(systems: Sequence[SystemScores], tasks: int, resamples: int, seed: int) -> list[SystemEstimate]:
    """One estimate for each system, on shared resamples. A system that comes with labels is corrected."""
    tables = [_judged_table(each, tasks) if each.labels is None else _labelled_table(each, tasks) for each in systems]
    resampled = bootstrap.resample(np.hstack(tables), resamples, seed)
    ends = np.cumsum([table.shape[1] for table in tables])
    return [
        (_judged if items.labels is None else _corrected)(items, table, resampled.columns(end - table.shape[1], end))
        for items, table, end in zip(systems, tables, ends, strict=True)
    ]


def _judged_table(items: SystemScores, tasks: int) -> Floats:
    return by_task(items.task, tasks, items.weights * items.low, items.weights, items.weights * items.high)


def _judged(items: SystemScores, table: Floats, resampled: Resampled) -> SystemEstimate:
    """The judge's mean, with unscored items as 0. They are not missing at random, so they stay in the denominator."""
    low, count, high = map(math.fsum, table.T)  # Exactly, or rounding would break ties.
    size = bootstrap.typical_size(table[:, 1]) * bootstrap.pseudo_task_share(items.task, items.weights, items.low)
    draws = bootstrap.share(resampled.columns(0, 2), size)
    best_case = (
        draws if high == low else bootstrap.share(Resampled(resampled.totals[:, [2, 1]], resampled.pseudo_weight), size)
    )
    interval = bootstrap.lower_limit(draws, low / count), bootstrap.upper_limit(best_case, high / count)
    return SystemEstimate(low / count, high / count, interval, draws, best_case, int(np.count_nonzero(table[:, 1])))


def _labelled_table(items: SystemScores, tasks: int) -> Floats:
    assert items.labels is not None
    labelled, human, weight = items.labels
    judge, weight = items.imputed, weight * items.weights[labelled]
    return np.hstack(
        [
            by_task(items.task, tasks, items.weights * judge, items.weights),
            by_task(items.task[labelled], tasks, weight * human, weight * judge[labelled], weight),
        ]
    )


def _corrected(items: SystemScores, table: Floats, resampled: Resampled) -> SystemEstimate:
    """Power-tuned prediction-powered inference (PPI++; Angelopoulos, Duchi and Zrnic), with tasks as clusters.

        the labels' mean + judge_weight * (the judge's mean over all items - its mean over the labelled ones)

    It assumes that the labels are a random sample with the stated inclusion probabilities, and assumes nothing
    about the judge. In the pseudo-tasks the judge and the raters disagree completely, which keeps the interval from
    collapsing when no disagreement was observed.
    """
    judge, count, human, judge_on_labelled, weight = table.T

    def influence(sums: Floats, sizes: Floats) -> Floats:
        values: Floats = (sums - sizes * sums.sum() / sizes.sum()) / sizes.sum()
        return values

    # Choose the judge's weight to minimise the variance between tasks.
    of_labels = influence(human, weight)
    of_judge = influence(judge_on_labelled, weight) - influence(judge, count)
    spread = of_judge @ of_judge
    judge_weight = float(np.clip(of_labels @ of_judge / spread, 0, 1)) if spread > 1e-18 else 0.0

    def combine(totals: Floats) -> Floats:
        judge, count, human, judge_on_labelled, weight = np.moveaxis(totals, -1, 0)
        combined: Floats = human / weight + judge_weight * (judge / count - judge_on_labelled / weight)
        return combined

    labels = items.labels
    assert labels is not None
    residual = labels.score - judge_weight * items.imputed[labels.item]
    part = bootstrap.pseudo_task_share(items.task[labels.item], labels.weight * items.weights[labels.item], residual)
    size, labelled_size = part * bootstrap.typical_size(count), part * bootstrap.typical_size(weight)
    missed = unrepresented(count.sum(), weight)
    labelled_size += missed
    too_lenient = np.array([size, size, 0, labelled_size, labelled_size])
    too_harsh = np.array([0, size, labelled_size, 0, labelled_size])
    totals = resampled.with_pseudo_task(too_lenient, too_harsh)
    draws = combine(totals)
    # For the system's own interval, each kind of error is present in half of the draws, whatever the other
    # does, as in a mid-P interval: even resamples hold one or the other, and odd ones neither or both.
    totals[0, 1::2] = resampled.totals[1::2]
    totals[1, 1::2] += np.roll(resampled.pseudo_weight, 1)[1::2, None] * too_lenient
    value = round(float(np.clip(combine(table.sum(axis=0)), 0, 1)), 12)
    own = combine(totals)
    interval = max(bootstrap.lower_limit(own, value), 0), min(bootstrap.upper_limit(own, value), 1)
    left = of_labels - judge_weight * of_judge
    unseen = (labelled_size / weight.sum()) ** 2
    gain = float((of_labels @ of_labels + unseen) / (left @ left + unseen))
    return SystemEstimate(
        value, value, interval, draws, draws, int(np.count_nonzero(weight)), judge_weight, gain, missed
    )


def unrepresented(items: float, weight: Floats) -> float:
    """Weights that add up to far fewer items than there are show that a rarely sampled stratum was missed."""
    return max(float(items - weight.sum() - 2 * np.sqrt(weight @ weight)), 0)

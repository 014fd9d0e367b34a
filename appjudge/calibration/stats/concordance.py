"""How well two sets of scores agree, and how well several raters do, each with an interval.

Every statistic here is a function of sums over items, so all share the task bootstrap. Its pseudo-task is one
of complete disagreement, or of complete agreement.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from appjudge.base import Frozen
from appjudge.calibration.stats import bootstrap
from appjudge.calibration.stats.bootstrap import Floats, Ints, by_task

Level = Literal["nominal", "ordinal", "interval"]


class Value(Frozen):
    """A statistic with its 95% interval, or the reason that it is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None


class ItemSample(NamedTuple):
    """The items that a statistic is taken over: each one's task and weight, and how to resample them."""

    task: Ints
    weight: Floats
    resamples: int
    seed: int

    def where(self, chosen: np.ndarray) -> "ItemSample":
        return self._replace(task=self.task[chosen], weight=self.weight[chosen])


class _Statistic(NamedTuple):
    """A function of the sums of the items' features."""

    features: Floats
    of_sums: Callable[[Floats], Floats]
    worst: Floats
    best: Floats
    """The features of the two pseudo-observations."""
    influence: Floats
    """What each item adds to the statistic, roughly. It is used to estimate the design effect."""
    floor: float = -1
    compares_judges: bool = False


def _with_interval(sample: ItemSample, statistic: _Statistic) -> Value:
    tasks, task = np.unique(sample.task, return_inverse=True)
    table = by_task(task, len(tasks), sample.weight, *(statistic.features * sample.weight[:, None]).T)
    size = bootstrap.typical_size(table[:, 0]) * bootstrap.pseudo_task_share(task, sample.weight, statistic.influence)
    if statistic.compares_judges:
        # Beyond its first item, one judge is right and the other guesses, so they differ on half of the pseudo-task.
        size = (size + min(bootstrap.typical_size(sample.weight), size)) / 2
    resampled = bootstrap.resample(table[:, 1:], sample.resamples, sample.seed)
    draws = statistic.of_sums(resampled.with_pseudo_task(statistic.worst * size, statistic.best * size))
    value = float(statistic.of_sums(table[:, 1:].sum(axis=0)))
    return Value(
        value=value,
        low=max(bootstrap.lower_limit(draws, value), min(statistic.floor, value)),
        high=min(bootstrap.upper_limit(draws, value), 1),
    )


def proportion(sample: ItemSample, hits: Floats, if_empty: str) -> Value:
    if not len(hits):
        return Value(reason=if_empty)
    features = np.column_stack([hits, np.ones(len(hits))])
    return _with_interval(
        sample,
        _Statistic(features, lambda sums: sums[..., 0] / sums[..., 1], np.array([0, 1]), np.ones(2), hits, floor=0),
    )


def mean_gap(sample: ItemSample, a: Floats, b: Floats) -> Value:
    """The mean of `a` minus `b`. A gap runs from -1 to 1, so half of it plus a half is a proportion."""
    half = proportion(sample, (a - b + 1) / 2, "").model_dump(exclude={"reason"})
    return Value(**{end: round(2 * value - 1, 12) for end, value in half.items()})


def f1(sample: ItemSample, judge: Floats, human: Floats) -> Value:
    """F1 rises with the share of hits among the items that either side calls positive, and takes its interval."""
    either = (judge + human) > 0
    share = proportion(sample.where(either), (judge * human)[either], "neither side has a positive")
    ends = share.model_dump(exclude={"reason"}, exclude_none=True)
    return share.model_copy(update={name: 2 * end / (1 + end) for name, end in ends.items()})


def cohen_kappa(sample: ItemSample, judge: Floats, human: Floats) -> Value:
    """Unweighted kappa. The value is scikit-learn's; the same formula over sums gives the draws."""
    from sklearn.metrics import cohen_kappa_score

    classes, codes = np.unique(np.concatenate([judge, human]), return_inverse=True)
    if len(classes) < 2:
        return Value(reason="both sides give every item the same score")
    theirs, ours = np.split(codes, 2)
    drawn = _with_interval(sample, _kappa(theirs, ours, len(classes)))
    return drawn.model_copy(update={"value": float(cohen_kappa_score(theirs, ours, sample_weight=sample.weight))})


def kappa_gap(sample: ItemSample, a: Floats, b: Floats, human: Floats) -> Value:
    """The kappa of `a` minus that of `b`. They share each resample, and one's best pseudo-task is the other's worst."""
    if len(set(human)) < 2:
        return Value(reason="the raters give every item the same score")
    classes, codes = np.unique(np.concatenate([a, b, human]), return_inverse=True)
    *judges, labels = np.split(codes, 3)
    first, second = (_kappa(each, labels, len(classes)) for each in judges)

    def half_gap(sums: Floats) -> Floats:
        ours, theirs = np.split(sums, 2, axis=-1)
        return (first.of_sums(ours) - second.of_sums(theirs)) / 2

    features, influence = np.hstack([first.features, second.features]), (first.influence - second.influence) / 2
    worst, best = np.concatenate([first.worst, second.best]), np.concatenate([first.best, second.worst])
    return _doubled(
        _with_interval(sample, _Statistic(features, half_gap, worst, best, influence, compares_judges=True))
    )


def accuracy_gap(sample: ItemSample, a: Floats, b: Floats, human: Floats) -> Value:
    """The accuracy of `a` minus that of `b`."""
    half_gap = ((a == human).astype(float) - (b == human)) / 2
    features, worst, best = np.column_stack([half_gap, np.ones(len(a))]), np.array([-0.5, 1]), np.array([0.5, 1])
    statistic = _Statistic(features, lambda sums: sums[..., 0] / sums[..., 1], worst, best, half_gap, -0.5, True)
    return _doubled(_with_interval(sample, statistic))


def _doubled(half: Value) -> Value:
    return Value(**{end: round(2 * value, 12) for end, value in half.model_dump(exclude={"reason"}).items()})


def _kappa(theirs: Ints, ours: Ints, count: int) -> _Statistic:
    def kappa(sums: Floats) -> Floats:
        table = sums.reshape(*sums.shape[:-1], count, count) / sums.sum(axis=-1)[..., None, None]
        chance = (table.sum(axis=-1) * table.sum(axis=-2)).sum(axis=-1)
        result: Floats = (np.trace(table, axis1=-2, axis2=-1) - chance) / (1 - chance)
        return result

    same = np.eye(count).ravel()
    features = np.eye(count * count)[theirs * count + ours]
    return _Statistic(features, kappa, (1 - same) / (1 - same).sum(), same / count, features @ same)


def pearson(sample: ItemSample, judge: Floats, human: Floats) -> Value:
    if min(np.ptp(judge), np.ptp(human)) == 0:
        return Value(reason="one side gives every item the same score")
    x, y = (_standardised(each, sample.weight) for each in (judge, human))

    def correlation(sums: Floats) -> Floats:
        x, y, xx, yy, xy = np.moveaxis(sums[..., 1:] / sums[..., :1], -1, 0)
        result: Floats = np.clip((xy - x * y) / np.sqrt((xx - x * x) * (yy - y * y)), -1, 1)
        return result

    features = np.column_stack([np.ones(len(x)), x, y, x * x, y * y, x * y])
    worst, best = np.array([1, 0, 0, 1, 1, -1]), np.array([1, 0, 0, 1, 1, 1])
    return _with_interval(sample, _Statistic(features, correlation, worst, best, (x - y) ** 2 / 4))


def spearman(sample: ItemSample, judge: Floats, human: Floats) -> Value:
    """Pearson's correlation of the mid-ranks, which the resamples take as fixed."""
    return pearson(sample, _midranks(judge, sample.weight), _midranks(human, sample.weight))


def _standardised(values: Floats, weight: Floats) -> Floats:
    centred = values - np.average(values, weights=weight)
    scaled: Floats = centred / np.sqrt(np.average(centred**2, weights=weight))
    return scaled


def _midranks(values: Floats, weight: Floats) -> Floats:
    _, codes = np.unique(values, return_inverse=True)
    mass = np.bincount(codes, weights=weight)
    ranks: Floats = (np.cumsum(mass) - mass / 2)[codes]
    return ranks


def fully_rated(item: Ints) -> np.ndarray:
    """The items with the full number of raters: the largest count that is not rare, so that one extra label is
    ignored."""
    raters = np.bincount(item)
    counts, items = np.unique(raters, return_counts=True)
    common = counts[items >= items.max() / 10]
    return np.asarray(raters == max(common.max(), 2))


def fleiss_kappa(sample: ItemSample, item: Ints, score: Floats) -> Value:
    """Over the items that have the full number of raters. `item` says which item each label is for."""
    return _reliability(sample, item, score, fully_rated(item), "nominal", small_sample=False)


def krippendorff_alpha(sample: ItemSample, item: Ints, score: Floats, level: Level) -> Value:
    """Over every item that has two raters or more."""
    return _reliability(sample, item, score, np.bincount(item) > 1, level, small_sample=True)


def _reliability(
    sample: ItemSample, item: Ints, score: Floats, usable: np.ndarray, level: Level, *, small_sample: bool
) -> Value:
    """Both statistics equal one minus the ratio of the within-item variance to the total variance of the labels.

    A label is a point: a corner of a simplex if nominal, its mid-rank if ordinal, and itself if interval.
    """
    score, item = score[usable[item]], (np.cumsum(usable) - 1)[item[usable[item]]]
    values, codes = np.unique(score, return_inverse=True)
    if len(values) < 2:
        return Value(reason="the raters give every item the same score" if len(score) else "no item has two raters")
    if level == "nominal":
        points = np.eye(len(values))[codes]
    else:
        points = _standardised(
            _midranks(score, np.ones(len(score))) if level == "ordinal" else score, np.ones(len(score))
        )[:, None]
    sums = by_task(item, int(usable.sum()), np.ones(len(item)), (points**2).sum(axis=1), *points.T)
    raters, squares, centres = sums[:, 0], sums[:, 1], sums[:, 2:]
    within = (squares - (centres**2).sum(axis=1) / raters) * raters / (raters - 1)
    correction = 1 - 1 / len(score) if small_sample else 1

    def spread(sums: Floats) -> Floats:
        total: Floats = sums[..., 2] - (sums[..., 3:] ** 2).sum(axis=-1) / sums[..., 1]
        return total

    features = np.column_stack([within, sums])
    best = np.concatenate([[0], sums.mean(axis=0)])
    worst = np.concatenate([[spread(best) * raters.mean() / (raters.mean() - 1)], best[1:]])
    # Raters are compared as they were sampled: weights would count some of their labels several times.
    unweighted = sample.where(usable)._replace(weight=np.ones(len(features)))
    statistic = _Statistic(
        features, lambda sums: 1 - correction * sums[..., 0] / spread(sums), worst, best, within / raters
    )
    return _with_interval(unweighted, statistic)

"""The measures of agreement, over items that both the judge and people have scored."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appjudge.base import Frozen
from appjudge.calibration.items import Items, task_numbers
from appjudge.calibration.labels import Label, weights
from appjudge.calibration.results import Resampling
from appjudge.calibration.stats import concordance, estimates
from appjudge.calibration.stats.bootstrap import Floats
from appjudge.calibration.stats.comparisons import compare
from appjudge.calibration.stats.concordance import Level, Sample, Value, proportion
from appjudge.calibration.tables import Key

STATISTICS = ("accuracy", "precision", "recall", "f1", "kappa", "pearson", "spearman", "bias")


class Confusion(Frozen):
    scores: tuple[float, ...] = ()
    counts: tuple[tuple[int, ...], ...] = ()
    """A row for each of people's scores, and a column for each of the judge's."""


class Measures(Frozen):
    """Positive is "reaches the threshold". The correlations are for graded scores only."""

    n: int
    accuracy: Value
    precision: Value
    recall: Value
    f1: Value
    kappa: Value
    pearson: Value
    spearman: Value
    bias: Value
    """The judge's mean score minus people's."""
    confusion: Confusion


class Humans(Frozen):
    items: int
    """How many have two raters or more."""
    fleiss_items: int
    """How many of them have the full number."""
    fleiss_kappa: Value
    krippendorff_alpha: Value
    alpha_level: Level


class Kindness(Frozen):
    """How much more the judge overrates `a` than `b`. `separated` allows for all pairs together."""

    a: str
    b: str
    difference: float
    low: float
    high: float
    separated: bool


@dataclass(frozen=True)
class Both:
    """Items that have a label, with both sides' scores."""

    items: Items
    labels: Mapping[Key, Label]
    threshold: float
    resampling: Resampling
    cut: bool = False
    """Whether to cut scores at the threshold even if they are all verdicts, because those beside them are cut."""

    @cached_property
    def _weights(self) -> Mapping[Key, float]:
        stated = any(label.probability for label in self.labels.values())
        return weights(self.labels, self.items) if stated else dict.fromkeys(self.labels, 1.0)

    @property
    def is_weighted(self) -> bool:
        return len({round(weight, 9) for weight in self._weights.values()}) > 1

    def scored(self) -> list[Key]:
        return [key for key in self.labels if not self.items[key].unscored]

    def headline(self) -> list[Key]:
        return [key for key in self.scored() if self.labels[key].settled]

    def _sides(self, keys: Sequence[Key]) -> tuple[Floats, Floats]:
        return np.array([round(self.items[key].low, 12) for key in keys]), np.array(
            [self.labels[key].value for key in keys]
        )

    def _sample(self, keys: Sequence[Key]) -> Sample:
        tasks = task_numbers(keys)
        weight = np.array([self._weights[key] for key in keys])
        return Sample(np.array([tasks[key.task] for key in keys], dtype=np.intp), weight, *self.resampling)

    def is_exact(self, keys: Sequence[Key]) -> bool:
        return not self.cut and _are_verdicts(np.concatenate(self._sides(keys)))

    def measure(self, keys: Sequence[Key]) -> Measures:
        if not keys:
            nothing = Value(reason="no item has both a score and a settled label")
            return Measures(n=0, confusion=Confusion(), **dict.fromkeys(STATISTICS, nothing))
        sample, (judge, human) = self._sample(keys), self._sides(keys)
        says_yes, is_yes = judge >= self.threshold, human >= self.threshold
        theirs, ours = (judge, human) if self.is_exact(keys) else (says_yes.astype(float), is_yes.astype(float))
        scores = sorted({0.0, 1.0, *theirs, *ours}, reverse=True)
        graded = not {*judge, *human} <= {0, 1}
        ungraded = Value(reason="the scores are not graded")
        return Measures(
            n=len(keys),
            accuracy=proportion(sample, (theirs == ours).astype(float), ""),
            precision=proportion(sample.where(says_yes), is_yes[says_yes].astype(float), "the judge passes no item"),
            recall=proportion(sample.where(is_yes), says_yes[is_yes].astype(float), "people pass no item"),
            f1=concordance.f1(sample, says_yes.astype(float), is_yes.astype(float)),
            kappa=concordance.cohen_kappa(sample, theirs, ours),
            pearson=concordance.pearson(sample, judge, human) if graded else ungraded,
            spearman=concordance.spearman(sample, judge, human) if graded else ungraded,
            bias=concordance.mean_gap(sample, judge, human),
            confusion=Confusion(
                scores=tuple(scores),
                counts=tuple(
                    tuple(int(np.sum((ours == row) & (theirs == column))) for column in scores) for row in scores
                ),
            ),
        )

    def gain_over(self, other: "Both") -> Value:
        """The share of the labels that these scores get right, minus that of the other's. Unscored is not right."""
        keys = [key for key, label in self.labels.items() if label.settled]
        return concordance.mean_gap(self._sample(keys), self._right(keys), other._right(keys))

    def _right(self, keys: Sequence[Key]) -> Floats:
        judge, human = self._sides(keys)
        is_scored = np.array([not self.items[key].unscored for key in keys])
        return np.asarray(is_scored & ((judge >= self.threshold) == (human >= self.threshold)), dtype=float)

    def humans(self, level: Level) -> Humans | None:
        keys = [key for key, label in self.labels.items() if len(label.raters) > 1]
        if not keys:
            return None
        item = np.array([at for at, key in enumerate(keys) for _ in self.labels[key].raters])
        score = np.array([each for key in keys for each in self.labels[key].raters])
        classes = score if _are_verdicts(score) and not self.cut else (score >= self.threshold).astype(float)
        sample = self._sample(keys)
        return Humans(
            items=len(keys),
            fleiss_items=int(concordance.fully_rated(item).sum()),
            fleiss_kappa=concordance.fleiss_kappa(sample, item, classes),
            krippendorff_alpha=concordance.krippendorff_alpha(
                sample, item, classes if level == "nominal" else score, level
            ),
            alpha_level=level,
        )

    def kindness(self, systems: Mapping[str, Sequence[Key]]) -> tuple[Kindness, ...]:
        """Each system's bias is a mean on shared tasks, so they are compared as a ranking's systems are."""
        if len(systems) < 2:
            return ()
        tasks, gaps = task_numbers([key for keys in systems.values() for key in keys]), []
        for keys in systems.values():
            judge, human = self._sides(keys)
            half_gap = (judge - human + 1) / 2
            gaps.append(
                estimates.SystemScores(
                    np.array([tasks[key.task] for key in keys]), half_gap, half_gap, weight=self._sample(keys).weight
                )
            )
        names = list(systems)
        return tuple(
            Kindness(
                a=names[each.a],
                b=names[each.b],
                difference=2 * each.difference,
                low=2 * each.low,
                high=2 * each.high,
                separated=each.separated,
            )
            for each in compare(estimates.estimate(gaps, len(tasks), *self.resampling))
        )


def sample_of(tasks: Sequence[str]) -> Sample:
    """Items of equal weight, each given by its task."""
    return Sample(np.unique(tasks, return_inverse=True)[1], np.ones(len(tasks)), *Resampling())


def share_of(tasks: Sequence[str], hits: Sequence[bool], if_empty: str = "there is none") -> Value:
    return proportion(sample_of(tasks), np.array(hits, dtype=float), if_empty)


def _are_verdicts(scores: Iterable[float]) -> bool:
    return set(scores) <= {0, 0.5, 1}

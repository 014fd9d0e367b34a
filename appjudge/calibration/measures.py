"""The measures of agreement, over items that have both a judge's score and a human label."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations

import numpy as np

from appjudge.base import Frozen
from appjudge.calibration.items import Items, by_system, family_numbers
from appjudge.calibration.labels import Label, agreement_weights
from appjudge.calibration.results import Resampling
from appjudge.calibration.stats import concordance, estimates
from appjudge.calibration.stats.bootstrap import Floats
from appjudge.calibration.stats.comparisons import difference, holm
from appjudge.calibration.stats.concordance import ItemSample, Level, Value, proportion
from appjudge.calibration.tables import Key

STATISTICS = ("accuracy", "precision", "recall", "f1", "kappa", "pearson", "spearman", "bias")


class Confusion(Frozen):
    scores: tuple[float, ...] = ()
    counts: tuple[tuple[int, ...], ...] = ()
    """A row for each human score, and a column for each of the judge's."""


class Measures(Frozen):
    """An item is positive if its score reaches the threshold. The correlations are for graded scores only."""

    n: int
    accuracy: Value
    precision: Value
    recall: Value
    f1: Value
    kappa: Value
    pearson: Value
    spearman: Value
    bias: Value
    """The judge's mean score minus the mean human score. A positive bias is leniency."""
    confusion: Confusion


class InterRaterAgreement(Frozen):
    items: int
    """How many items have two or more raters."""
    fleiss_items: int
    """How many of them have the full number of raters, which Fleiss' kappa requires."""
    fleiss_kappa: Value
    krippendorff_alpha: Value
    alpha_level: Level


class LeniencyGap(Frozen):
    """Differential bias: how much more lenient the judge is to `a` than to `b`.

    `separated` is significance after Holm's adjustment.
    """

    a: str
    b: str
    difference: float
    low: float
    high: float
    separated: bool


@dataclass(frozen=True)
class PairedScores:
    """The labelled items, each with the judge's score and the human label."""

    items: Items
    labels: Mapping[Key, Label]
    threshold: float
    resampling: Resampling
    binarise: bool = False
    """Whether to binarise even yes/partial/no scores, so that they are comparable with graded ones."""

    @cached_property
    def _weights(self) -> Mapping[Key, float]:
        return agreement_weights(self.labels, self.items)

    @property
    def is_weighted(self) -> bool:
        return len({round(weight, 9) for weight in self._weights.values()}) > 1

    def scored(self) -> list[Key]:
        return [key for key in self.labels if not self.items[key].unscored]

    def headline(self) -> list[Key]:
        return [key for key in self.scored() if self.labels[key].settled]

    def _scores(self, keys: Sequence[Key]) -> tuple[Floats, Floats]:
        judge = [round(self.items[key].low, 12) for key in keys]
        return np.array(judge), np.array([self.labels[key].value for key in keys])

    def _sample(self, keys: Sequence[Key]) -> ItemSample:
        family = family_numbers(keys, self.items)
        return sample_of([family[key.task] for key in keys], [self._weights[key] for key in keys], self.resampling)

    def is_exact(self, keys: Sequence[Key]) -> bool:
        return not self.binarise and _are_verdicts(np.concatenate(self._scores(keys)))

    def measure(self, keys: Sequence[Key]) -> Measures:
        if not keys:
            nothing = Value(reason="no item has both a score and a majority label")
            return Measures(n=0, confusion=Confusion(), **dict.fromkeys(STATISTICS, nothing))
        sample, (judge, human) = self._sample(keys), self._scores(keys)
        predicted, actual = judge >= self.threshold, human >= self.threshold
        theirs, ours = self.classes(keys)
        scores = sorted({0.0, 1.0, *theirs, *ours}, reverse=True)
        graded = not {*judge, *human} <= {0, 1}
        ungraded = Value(reason="the scores are not graded")
        return Measures(
            n=len(keys),
            accuracy=proportion(sample, (theirs == ours).astype(float), ""),
            precision=proportion(sample.where(predicted), actual[predicted].astype(float), "the judge passes no item"),
            recall=proportion(sample.where(actual), predicted[actual].astype(float), "the raters pass no item"),
            f1=concordance.f1(sample, predicted.astype(float), actual.astype(float)),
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

    def classes(self, keys: Sequence[Key]) -> tuple[Floats, Floats]:
        """The judge's and the raters' classes, as accuracy and kappa see them. An unscored item gets a wrong one."""
        judge, human = self._scores(keys)
        if not self.is_exact(keys):
            judge, human = (judge >= self.threshold).astype(float), (human >= self.threshold).astype(float)
        return np.where([self.items[key].unscored for key in keys], human < 0.5, judge), human

    def differences(self, other: "PairedScores", keys: Sequence[Key]) -> tuple[Value, Value]:
        """The accuracy and the kappa of these scores, minus those of the other's, on the same labels."""
        sample, (judge, human), (rival, _) = self._sample(keys), self.classes(keys), other.classes(keys)
        return concordance.accuracy_gap(sample, judge, rival, human), concordance.kappa_gap(sample, judge, rival, human)

    def gain_over(self, other: "PairedScores") -> Value:
        """The accuracy of these scores minus that of the other's. An unscored item counts as incorrect."""
        keys = [key for key, label in self.labels.items() if label.settled]
        return concordance.mean_gap(self._sample(keys), self._correct(keys), other._correct(keys))

    def _correct(self, keys: Sequence[Key]) -> Floats:
        judge, human = self._scores(keys)
        is_scored = np.array([not self.items[key].unscored for key in keys])
        return np.asarray(is_scored & ((judge >= self.threshold) == (human >= self.threshold)), dtype=float)

    def humans(self, level: Level) -> InterRaterAgreement | None:
        keys = [key for key, label in self.labels.items() if len(label.raters) > 1]
        if not keys:
            return None
        item = np.array([at for at, key in enumerate(keys) for _ in self.labels[key].raters])
        score = np.array([each for key in keys for each in self.labels[key].raters])
        classes = score if _are_verdicts(score) and not self.binarise else (score >= self.threshold).astype(float)
        sample = self._sample(keys)
        return InterRaterAgreement(
            items=len(keys),
            fleiss_items=int(concordance.fully_rated(item).sum()),
            fleiss_kappa=concordance.fleiss_kappa(sample, item, classes),
            krippendorff_alpha=concordance.krippendorff_alpha(
                sample, item, classes if level == "nominal" else score, level
            ),
            alpha_level=level,
        )

    def leniency_gaps(
        self, systems: Mapping[str, Sequence[Key]], *, shared_only: bool = True
    ) -> tuple[LeniencyGap, ...]:
        """Each system's bias is a mean, so they are compared as a ranking's systems are.

        With `shared_only`, that is on the tasks that both have.
        """
        family = family_numbers([key for keys in systems.values() for key in keys], self.items)
        tasks = {system: frozenset(key.task for key in keys) for system, keys in by_system(self.items).items()}

        @cache
        def leniency(system: str, shared: frozenset[str]) -> estimates.SystemEstimate | None:
            if not (keys := [key for key in systems[system] if key.task in shared]):
                return None
            judge, human = self._scores(keys)
            half_gap, cluster = (judge - human + 1) / 2, np.array([family[key.task] for key in keys])
            gaps = estimates.SystemScores(cluster, half_gap, half_gap, weight=self._sample(keys).weight)
            return estimates.estimate([gaps], len(set(family.values())), *self.resampling)[0]

        names, pairs = list(systems), []
        for (i, a), (j, b) in combinations(enumerate(names), 2):
            on_a, on_b = (tasks[a] & tasks[b] if shared_only else tasks[name] for name in (a, b))
            if (of_a := leniency(a, on_a)) and (of_b := leniency(b, on_b)):
                pairs.append(difference(i, j, of_a, of_b))
        return tuple(
            LeniencyGap(
                a=names[each.a],
                b=names[each.b],
                difference=2 * each.difference,
                low=2 * each.low,
                high=2 * each.high,
                separated=each.separated,
            )
            for each in holm(pairs)
        )


def sample_of(
    families: Sequence[str] | Sequence[int],
    weights: Sequence[float] | None = None,
    resampling: Resampling | None = None,
) -> ItemSample:
    """A sample of items, given the family of each one's task. The weights are equal by default."""
    weight = np.ones(len(families)) if weights is None else np.array(weights)
    return ItemSample(np.unique(families, return_inverse=True)[1], weight, *(resampling or Resampling()))


def share_of(families: Sequence[str], hits: Sequence[bool], if_empty: str = "there are no items") -> Value:
    return proportion(sample_of(families), np.array(hits, dtype=float), if_empty)


def _are_verdicts(scores: Iterable[float]) -> bool:
    return set(scores) <= {0, 0.5, 1}

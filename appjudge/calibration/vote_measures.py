"""The measures of agreement, over pairs of apps on which both a judge and people voted."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from appjudge.calibration.measures import STATISTICS, Confusion, InterRaterAgreement, Measures, PairedScores
from appjudge.calibration.stats import concordance
from appjudge.calibration.stats.bootstrap import Floats
from appjudge.calibration.stats.concordance import ItemSample, Level, Value, proportion
from appjudge.calibration.tables import Key

_SCORES = (1.0, 0.5, 0.0)


class VoterAgreement(InterRaterAgreement):
    accuracy: Value
    """The chance that two raters of a pair give the same answer."""
    accuracy_without_ties: Value
    """The same, where neither of them says that it is a tie."""


class PairedVotes(PairedScores):
    """Each item is a pair of apps as one of its systems sees it: 1 is a win, a half a tie, and 0 a loss.

    Chance agreement depends on how often each side wins, and the sides are arbitrary. So kappa and alpha count every
    pair both ways round, each with half of its weight.
    """

    def is_exact(self, keys: Sequence[Key]) -> bool:
        return True

    def measure(self, keys: Sequence[Key], *, of_one_system: bool = False) -> Measures:
        """The sides have a meaning only for one system. Otherwise the first is the one that people preferred."""
        if not keys:
            return super().measure(keys)
        sample, (judge, human) = self._sample(keys), self.classes(keys)
        values = dict.fromkeys(STATISTICS, Value(reason="neither app of a pair is the positive one")) | {
            "accuracy": proportion(sample, (judge == human).astype(float), ""),
            "kappa": concordance.cohen_kappa(_twice(sample), _mirrored(judge), _mirrored(human)),
        }
        if of_one_system:
            values["bias"] = concordance.mean_gap(sample, judge, human)
        else:
            is_reversed = np.where(human == 0.5, judge, human) == 0
            judge, human = np.abs(judge - is_reversed), np.abs(human - is_reversed)
        counts = tuple(tuple(int(np.sum((human == row) & (judge == column))) for column in _SCORES) for row in _SCORES)
        return Measures(n=len(keys), confusion=Confusion(scores=_SCORES, counts=counts), **values)

    def without_ties(self, keys: Sequence[Key]) -> Measures:
        return self.measure([key for key in keys if 0.5 not in (self.items[key].low, self.labels[key].value)])

    def differences(self, other: PairedScores, keys: Sequence[Key]) -> tuple[Value, Value]:
        sample, (judge, human), (rival, _) = self._sample(keys), self.classes(keys), other.classes(keys)
        kappa = concordance.kappa_gap(_twice(sample), *map(_mirrored, (judge, rival, human)))
        return concordance.accuracy_gap(sample, judge, rival, human), kappa

    def humans(self, level: Level) -> VoterAgreement | None:
        if not (keys := [key for key, label in self.labels.items() if len(label.raters) > 1]):
            return None
        sample, raters = self._sample(keys), [self.labels[key].raters for key in keys]
        item = np.repeat(np.arange(len(keys)), list(map(len, raters)))
        both = _twice(sample), np.concatenate([item, item + len(keys)]), _mirrored(np.concatenate(raters))
        return VoterAgreement(
            items=len(keys),
            fleiss_items=int(concordance.fully_rated(item).sum()),
            fleiss_kappa=concordance.fleiss_kappa(*both),
            krippendorff_alpha=concordance.krippendorff_alpha(*both, level),
            alpha_level=level,
            accuracy=_alike(sample, raters),
            accuracy_without_ties=_alike(sample, [[each for each in own if each != 0.5] for own in raters]),
        )


def _twice(sample: ItemSample) -> ItemSample:
    return sample._replace(task=np.tile(sample.task, 2), weight=np.tile(sample.weight / 2, 2))


def _mirrored(scores: Floats) -> Floats:
    return np.concatenate([scores, 1 - scores])


def _alike(sample: ItemSample, raters: Sequence[Sequence[float]]) -> Value:
    shares = [np.mean([a == b for a, b in combinations(own, 2)]) for own in raters if len(own) > 1]
    chosen = sample.where(np.array([len(own) > 1 for own in raters]))
    return proportion(chosen, np.array(shares), "no pair has two raters who chose an app")

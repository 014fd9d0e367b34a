"""Tests of whether labelled items can be the sample that they are said to be.

The judge's scores are known for every item, labelled or not, so they show a sample that was chosen by them. Each test
gives a conservative p-value. Neither can show that a sample is random.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from appjudge.calibration.stats.bootstrap import Floats, Ints, typical_size

_BETS = np.array([0.03, 0.1, 0.2, 0.4, 0.7, 0.9, 0.999])


class Finding(NamedTuple):
    p: float
    among: np.ndarray
    """The class of items that gave the strongest evidence."""


def score_classes(score: Floats, unscored: np.ndarray) -> list[np.ndarray]:
    """Ways to divide the items in two: at each decile of the judge's score, and by whether it gave one."""
    cuts = np.unique(np.quantile(score, np.linspace(0, 1, 11), method="lower"))
    return [each for each in (*(score > cut for cut in cuts), unscored) if 0 < each.sum() < len(each)]


def simple_random(labelled: np.ndarray, classes: Sequence[np.ndarray], clusterings: Sequence[Ints]) -> Finding:
    """Whether every item can have had the same chance of a label.

    For each class it takes the likelihood ratio of the two-by-two table, as in a G-test, which bounds the
    hypergeometric tail. People often label whole apps or tasks, so its logarithm is divided by the largest design
    effect of the `clusterings` (Rao and Scott's correction). The classes share the error rate, as in Bonferroni's.
    """
    found = Finding(1, labelled)
    for among in classes:
        table = np.bincount(2 * labelled + among, minlength=4).reshape(2, 2)
        expected, seen = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(among), table > 0
        evidence = float(table[seen] @ np.log(table[seen] / expected[seen]))
        effect = max(_design_effect(labelled, among, cluster) for cluster in clusterings)
        if (p := len(classes) * math.exp(-evidence / effect)) < found.p:
            found = Finding(p, among)
    return found


def _design_effect(labelled: np.ndarray, among: np.ndarray, cluster: Ints) -> float:
    """Kish's design effect, from the correlation within clusters over all the items.

    If most items are labelled, it is the unlabelled ones that were drawn, in effect.
    """
    sizes, deviation = np.bincount(cluster), among - among.mean()
    if not (pairs := sizes @ (sizes - 1)):
        return 1
    sums = np.bincount(cluster, weights=deviation)
    correlation = (sums @ sums - deviation @ deviation) / pairs / deviation.var()
    drawn = np.bincount(cluster, weights=labelled if labelled.mean() <= 0.5 else ~labelled).astype(float)
    return 1 + (typical_size(drawn) - 1) * max(float(correlation), 0) if drawn.any() else 1


def stated_probabilities(weight: Floats, classes: Sequence[np.ndarray], cluster: Ints) -> Finding:
    """Whether the labels stand for more items than there are, in all or in some class.

    `weight` is the inverse of a labelled item's probability, and 0 for the others. Whatever the design, it has an
    expectation of 1, so a product of bets on each cluster's mean weight is an e-value, and its inverse is a p-value.
    Too little weight is no evidence, since an unlabelled item may have had a very small chance.
    """
    candidates = [np.ones(len(weight), dtype=bool), *classes, *(~each for each in classes)]
    evidence = []
    for among in candidates:
        sizes = np.bincount(cluster[among])
        means = np.bincount(cluster[among], weights=weight[among])[sizes > 0] / sizes[sizes > 0]
        evidence.append(np.logaddexp.reduce(np.log1p(np.outer(_BETS, means - 1)).sum(axis=1)) - math.log(len(_BETS)))
    mean = np.logaddexp.reduce(evidence) - math.log(len(candidates))
    return Finding(math.exp(-max(mean, 0)), candidates[int(np.argmax(evidence))])

"""Simulated evaluations whose truth is known."""

from typing import NamedTuple

import numpy as np

from appjudge.calibration.stats.bootstrap import Floats, Ints
from appjudge.calibration.stats.estimates import Labels, SystemScores

CORRELATION = 0.3
"""Between the cases of one task."""


class Judge(NamedTuple):
    passes_good: float
    passes_bad: float
    unscored: float
    """The share of good items left unscored. Of bad items it is half that, so they are not missing at random."""


JUDGES = {
    "perfect": Judge(1, 0, 0),
    "perfect, 10% unscored": Judge(1, 0, 0.1),
    "89% right": Judge(0.92, 0.12, 0),
    "kind, 15% unscored": Judge(0.97, 0.35, 0.15),
    "harsh, 5% unscored": Judge(0.7, 0.03, 0.05),
}


def layout(chance: np.random.Generator, tasks: int, *, clustered: bool) -> Ints:
    """The task of each item: one item a task, or from 2 to 10."""
    return np.repeat(np.arange(tasks), chance.integers(2, 11, tasks) if clustered else 1)


def difficulty(chance: np.random.Generator, tasks: int, rate: float) -> Floats:
    """Each task's own chance of a good item."""
    strength = 1 / CORRELATION - 1
    return chance.beta(rate * strength, (1 - rate) * strength, tasks)


def system(
    chance: np.random.Generator, task: Ints, odds: Floats, judge: Judge, labels: int = 0, *, favour: int = 1
) -> tuple[SystemScores, Floats]:
    """One system's judged items, and the truth about each. The judge's passes are `favour` times as often sampled."""
    good = chance.random(len(task)) < odds[task]
    passed = chance.random(len(task)) < np.where(good, judge.passes_good, judge.passes_bad)
    unscored = chance.random(len(task)) < np.where(good, judge.unscored, judge.unscored / 2)
    low, high, truth = (passed & ~unscored).astype(float), (passed | unscored).astype(float), good.astype(float)
    if not labels:
        return SystemScores(task, low, high), truth
    # Systematic sampling in a random order gives exactly `labels` items, each with exactly its stated chance.
    probability = _chances(1 + (favour - 1) * low, labels)
    order = chance.permutation(len(task))
    steps = np.floor(np.cumsum(probability[order]) + chance.random())
    chosen = order[np.diff(steps, prepend=0) > 0]
    return SystemScores(task, low, high, Labels(chosen, truth[chosen], 1 / probability[chosen])), truth


def _chances(favour: Floats, labels: int) -> Floats:
    if labels >= len(favour):
        return np.ones(len(favour))
    chances: Floats = favour * labels / favour.sum()
    if (certain := chances > 1).any():
        chances = np.where(certain, 1, (labels - certain.sum()) / (~certain).sum())
    return chances

"""Simulated evaluations whose truth is known."""

import math
from typing import NamedTuple

import numpy as np

from appjudge.calibration.stats.bootstrap import ALPHA, Floats, Ints
from appjudge.calibration.stats.estimates import Labels, SystemScores

CORRELATION = 0.3
"""Between the cases of one task."""


class SimulatedJudge(NamedTuple):
    passes_good: float
    passes_bad: float
    unscored: float
    """The share of good items left unscored. Of bad items it is half that, so they are not missing at random."""


JUDGES = {
    "perfect": SimulatedJudge(1, 0, 0),
    "perfect, 10% unscored": SimulatedJudge(1, 0, 0.1),
    "89% right": SimulatedJudge(0.92, 0.12, 0),
    "kind, 15% unscored": SimulatedJudge(0.97, 0.35, 0.15),
    "harsh, 5% unscored": SimulatedJudge(0.7, 0.03, 0.05),
}


def layout(rng: np.random.Generator, tasks: int, *, clustered: bool) -> Ints:
    """The task of each item: one item a task, or from 2 to 10."""
    return np.repeat(np.arange(tasks), rng.integers(2, 11, tasks) if clustered else 1)


def difficulty(rng: np.random.Generator, tasks: int, rate: float) -> Floats:
    """Each task's own probability of a good item."""
    strength = 1 / CORRELATION - 1
    return rng.beta(rate * strength, (1 - rate) * strength, tasks)


def system(
    rng: np.random.Generator, task: Ints, odds: Floats, judge: SimulatedJudge, labels: int = 0, *, oversampling: int = 1
) -> tuple[SystemScores, Floats]:
    """One system's judged items, and the truth about each.

    The judge's passes are `oversampling` times as often sampled.
    """
    good = rng.random(len(task)) < odds[task]
    passed = rng.random(len(task)) < np.where(good, judge.passes_good, judge.passes_bad)
    unscored = rng.random(len(task)) < np.where(good, judge.unscored, judge.unscored / 2)
    low, high, truth = (passed & ~unscored).astype(float), (passed | unscored).astype(float), good.astype(float)
    if not labels:
        return SystemScores(task, low, high), truth
    # Systematic sampling in a random order gives exactly `labels` items, each with exactly its stated probability.
    probability = _inclusion_probabilities(1 + (oversampling - 1) * low, labels)
    order = rng.permutation(len(task))
    steps = np.floor(np.cumsum(probability[order]) + rng.random())
    chosen = order[np.diff(steps, prepend=0) > 0]
    return SystemScores(task, low, high, Labels(chosen, truth[chosen], 1 / probability[chosen])), truth


def _inclusion_probabilities(oversampling: Floats, labels: int) -> Floats:
    if labels >= len(oversampling):
        return np.ones(len(oversampling))
    probabilities: Floats = oversampling * labels / oversampling.sum()
    if (certain := probabilities > 1).any():
        probabilities = np.where(certain, 1, (labels - certain.sum()) / (~certain).sum())
    return probabilities


def most_false_separations(replications: int) -> float:
    """The highest share of replications with a false separation that is within simulation error of 5%."""
    return ALPHA + 3 * math.sqrt(ALPHA * (1 - ALPHA) / replications)

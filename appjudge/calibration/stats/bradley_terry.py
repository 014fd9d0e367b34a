"""The Bradley-Terry model, in which the log-odds that one system beats another is the difference of their strengths.

A tie is half a win for each side. The libraries that fit this model take one table of wins at a time, and a bootstrap
has thousands, so this fit takes a stack of them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from appjudge.calibration.stats.bootstrap import Floats, Ints

Statistic = Callable[[Floats], Floats]
"""A figure for each system, from the strengths."""

MEAN_RATING = 1000
_POINTS_PER_LOG_ODDS = 400 / math.log(10)
_LAST_STEP = 1e-4  # Newton's method then leaves an error of about the square of this.
_MOST_STEPS = 200


@dataclass(frozen=True)
class Pairings:
    """The distinct pairs of systems that met. Arrays of `wins` and `counts` have these as their last axis."""

    a: Ints
    b: Ints
    systems: int

    @cached_property
    def design(self) -> Floats:
        """A row for each pair, with 1 for its first system and -1 for its second."""
        return np.eye(self.systems)[self.a] - np.eye(self.systems)[self.b]

    def information(self, weight: Floats) -> Floats:
        """The Laplacian of the weighted pairs. A constant is added, which holds the mean strength at 0."""
        matrix, every = np.zeros((*weight.shape[:-1], self.systems, self.systems)), np.arange(self.systems)
        matrix[..., self.a, self.b] = matrix[..., self.b, self.a] = -weight
        matrix[..., every, every] = -matrix.sum(axis=-1)
        matrix += weight.mean(axis=-1)[..., None, None]
        return matrix

    def leverage(self, weight: Floats) -> Floats:
        """How far the fit follows each pair's own votes, from 0 to 1. It is 1 for the only link between two groups."""
        inverse = np.linalg.inv(self.information(weight))
        return np.asarray(weight * ((self.design @ inverse) * self.design).sum(axis=1))

    def fit(self, wins: Floats, counts: Floats, start: Floats | None = None) -> Floats:
        """The maximum-likelihood strengths for each row of `wins`, by Newton's method: (rows, systems).

        They exist only if no pair is `one_sided`.
        """
        wins, counts = np.broadcast_arrays(np.atleast_2d(wins), counts)
        strengths, active = np.zeros((len(wins), self.systems)) + (0 if start is None else start), np.arange(len(wins))
        for _ in range(_MOST_STEPS):
            chance = expit(strengths[active] @ self.design.T)
            expected = counts[active] * chance
            gradient = (wins[active] - expected) @ self.design
            step = np.linalg.solve(self.information(expected * (1 - chance)), gradient[..., None])[..., 0]
            size = np.maximum(np.abs(step @ self.design.T).max(axis=1), 1e-300)
            # A full step can overshoot. One that is shortened like this always raises a logistic likelihood.
            strengths[active] += step * (np.log1p(size) / size)[:, None]
            if not len(active := active[size > _LAST_STEP]):
                break
        return strengths

    def one_sided(self, wins: Floats, counts: Floats) -> np.ndarray:
        """The pairs whose loser has not beaten or tied with the winner, even through a chain of other systems."""
        won, lost = wins > 0, wins < counts
        ends = np.concatenate([self.a[won], self.b[lost]]), np.concatenate([self.b[won], self.a[lost]])
        group = components(*ends, self.systems, connection="strong")
        return np.asarray(group[self.a] != group[self.b])

    def sensitivity(self, strengths: Floats, counts: Floats, statistic: Statistic) -> Floats:
        """The effect of one more win in each pair on each system's statistic: (systems, pairs)."""
        chance, nudge = expit(self.design @ strengths), 1e-4 * np.eye(self.systems)
        gradient = (statistic(strengths + nudge) - statistic(strengths - nudge)).T / 2e-4
        return np.asarray(gradient @ np.linalg.solve(self.information(counts * chance * (1 - chance)), self.design.T))


def components(a: Ints, b: Ints, systems: int, connection: str = "weak") -> Ints:
    """The number of each system's group, where votes from `a` to `b` link systems into groups."""
    graph = coo_array((np.ones(len(a)), (a, b)), shape=(systems, systems))
    return np.asarray(connected_components(graph, connection=connection)[1])


def chances(strengths: Floats) -> Floats:
    """The chance that the system of each row beats that of each column."""
    return np.asarray(expit(strengths[:, None] - strengths))


def mean_chances(strengths: Floats) -> Floats:
    """Each system's mean chance of beating each of the others. The systems are the last axis."""
    systems = strengths.shape[-1]
    total = sum(expit(strengths - strengths[..., [other]]) for other in range(systems))
    return np.asarray((total - 0.5) / (systems - 1))


def ratings(strengths: Floats) -> Floats:
    """On the Elo scale, a lead of 400 points means odds of 10 to 1."""
    return MEAN_RATING + _POINTS_PER_LOG_ODDS * strengths

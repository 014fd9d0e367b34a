"""Choosing items so that several margins are met at once, by integer programming."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

Numbers = NDArray[np.float64]

_SOLVER = {"mip_rel_gap": 0, "presolve": False}  # On so many like columns, presolving takes 20 times the solving.


@dataclass(frozen=True)
class Quotas:
    members: sparse.csr_array
    """A row for each value of each tag, with a 1 for each item that has it."""
    shares: Sequence[Fraction]
    """Of each row. Those of one tag add up to 1."""
    groups: sparse.csr_array
    """A row for each group of items of which at most `most` may be chosen."""
    most: int

    def largest(self) -> int:
        """The largest size that divides into the shares and meets them; failing that, that meets them when rounded."""
        step = math.lcm(*(share.denominator for share in self.shares))
        if step <= self._items and (steps := self._most_steps(step, rounding=0)):
            return steps * step
        return self._most_steps(1, rounding=1 - max(1 / step, 1e-4))

    def nearest(self, size: int, random: np.random.Generator) -> Numbers:
        """The count of each row in the best sample of that size.

        The fewest items lie outside the rounded targets, and then the squared errors are least, which spreads a
        shortfall evenly. Each further item in a row is a variable of its own, whose cost is what it adds to those.
        """
        available = self.members.sum(axis=1).astype(int)
        costs = []
        for share, count in zip(self.shares, available, strict=True):
            nth, target = np.arange(1, min(count, size) + 1), share * size
            outside = (nth > math.ceil(target)).astype(int) - (nth <= math.floor(target))
            costs.append(4 * size * len(self.shares) * outside + 2 * (nth - float(target)) + random.uniform(0, 1e-3))
        tallies = sparse.block_diag([np.ones((1, len(each))) for each in costs])
        total = np.concatenate([np.ones(self._items), np.zeros(tallies.shape[1])])
        constraints = [
            LinearConstraint(sparse.hstack([self.members, -tallies]), 0, 0),
            LinearConstraint(total, size, size),
        ]
        chosen = self._solve(np.concatenate([np.zeros(self._items), *costs]), constraints)
        return np.asarray(self.members @ chosen[: self._items])

    def cheapest(self, counts: Numbers, costs: Numbers) -> list[int]:
        """The items of least cost that have those counts."""
        return np.flatnonzero(self._solve(costs, [LinearConstraint(self.members, counts, counts)])).tolist()

    @property
    def _items(self) -> int:
        return int(self.members.shape[1])

    def _most_steps(self, step: int, rounding: float) -> int:
        per_step = np.array([[float(share * step)] for share in self.shares])
        constraints = [
            LinearConstraint(sparse.hstack([self.members, -per_step]), -rounding, rounding),
            LinearConstraint(np.append(np.ones(self._items), -step), 0, 0),
        ]
        upper = np.append(np.ones(self._items), self._items // step)
        return int(self._solve(np.append(np.zeros(self._items), -1), constraints, upper)[-1])

    def _solve(self, costs: Numbers, constraints: list[LinearConstraint], upper: Numbers | int = 1) -> Numbers:
        """The first variables are the items. Every problem here has a solution, by the way that it is posed."""
        padding = sparse.csr_array((self.groups.shape[0], len(costs) - self._items))
        limits = LinearConstraint(sparse.hstack([self.groups, padding]), 0, self.most)
        result = milp(
            costs,
            constraints=[*constraints, limits],
            integrality=1,
            bounds=Bounds(0, upper),
            options=_SOLVER,
        )
        assert result.success, result.message
        return np.asarray(result.x.round())

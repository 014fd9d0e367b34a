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

_SOLVER = {"mip_rel_gap": 0, "presolve": False}  # With many similar columns, presolve is 20 times slower.


@dataclass(frozen=True)
class Quotas:
    members: sparse.csr_array
    """A row for each value of each tag, with a 1 for each item that has it."""
    shares: Sequence[Fraction]
    """The target share of each row. The shares of one tag add up to 1."""
    groups: sparse.csr_array
    """A row for each group of items of which at most `group_cap` may be chosen."""
    group_cap: int

    def largest(self) -> int:
        """The largest size that meets the shares exactly or, if there is none, that meets them after rounding."""
        step = math.lcm(*(share.denominator for share in self.shares))
        if step <= self._items and (steps := self._max_steps(step, rounding=0)):
            return steps * step
        return self._max_steps(1, rounding=1 - max(1 / step, 1e-4))

    def nearest(self, size: int, random: np.random.Generator) -> Numbers:
        """The count of each row in the best sample of that size.

        It minimizes the number of items outside the rounded targets, and then the squared error, which spreads a
        shortfall evenly. The nth item of a row is a variable whose cost is what that item adds to the objective.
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

    def _max_steps(self, step: int, rounding: float) -> int:
        per_step = np.array([[float(share * step)] for share in self.shares])
        constraints = [
            LinearConstraint(sparse.hstack([self.members, -per_step]), -rounding, rounding),
            LinearConstraint(np.append(np.ones(self._items), -step), 0, 0),
        ]
        upper = np.append(np.ones(self._items), self._items // step)
        return int(self._solve(np.append(np.zeros(self._items), -1), constraints, upper)[-1])

    def _solve(self, costs: Numbers, constraints: list[LinearConstraint], upper: Numbers | int = 1) -> Numbers:
        """Solve an integer program whose first variables are the items. It is feasible by construction."""
        padding = sparse.csr_array((self.groups.shape[0], len(costs) - self._items))
        limits = LinearConstraint(sparse.hstack([self.groups, padding]), 0, self.group_cap)
        result = milp(
            costs,
            constraints=[*constraints, limits],
            integrality=1,
            bounds=Bounds(0, upper),
            options=_SOLVER,
        )
        assert result.success, result.message
        return np.asarray(result.x.round())

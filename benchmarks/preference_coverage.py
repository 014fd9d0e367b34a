"""How often the 95% intervals of a ranking by votes cover the truth, and how often equal systems are separated.

    python -m benchmarks.preference_coverage [REPLICATIONS]

It exits with 1 if a target is missed. In every cell, the intervals of the mean chances, of the ratings and of the
differences must each cover 92%. Within simulation error, so must each single system's, and equal systems must be
separated in at most 5% of the replications. Intervals that said nothing would meet all that, so with 200 tasks, and
human votes on at least 100 pairs a system if on any, a best system must be separated from the worst in at least 80%.
"""

import argparse
import itertools
import math
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from appjudge.calibration.stats.bootstrap import Floats, Ints
from appjudge.calibration.stats.bradley_terry import Pairings, components, mean_chances, ratings
from appjudge.calibration.stats.comparisons import difference, holm
from appjudge.calibration.stats.strengths import HumanVotes, Matches, estimate_strengths
from benchmarks.simulation import most_false_separations

TARGET = 0.92
POWER = 0.8
RESAMPLES = 1000
SPREADS = {"equal": 0, "apart": 1, "lopsided": 3.5}
"""The best system's lead over the middle one, in log-odds on a given task."""
LAYOUTS = ("one vote a task", "every pair", "repeated votes", "unequal pairings")
TIE_MARGIN = 0.7
TASK_EFFECT = 1.5
"""The standard deviation of an app's quality about its system's. It makes the votes on a task alike."""


class Cell(NamedTuple):
    systems: int
    tasks: int
    spread: str
    layout: str
    labels: int = 0
    """How many pairs people vote on for each system, on average. With none, the judge votes as people would."""
    oversampling: int = 1
    """How many times as likely a pair is to be sampled if the judge chose the system that it favours."""
    undecided: float = 0
    """The chance that the judge leaves a pair undecided where the last system lost."""


class Result(NamedTuple):
    chances: float
    ratings: float
    differences: float
    worst_system: float
    """The lowest coverage of one system's mean chance or rating."""
    separated: float
    """The share of replications in which equal systems, or two in the wrong order, were separated."""
    power: float
    """The share of replications in which the first system was separated from the last, as the better one."""
    width: float


def grid() -> Iterator[Cell]:
    for spread, layout in itertools.product(SPREADS, LAYOUTS):
        few = 30 if layout == "one vote a task" else 8
        yield from (Cell(5, tasks, spread, layout) for tasks in (few, 200))
    for spread in SPREADS:
        yield from (Cell(2, tasks, spread, "repeated votes") for tasks in (5, 30))
        yield Cell(10, 20, spread, "every pair")
        yield from (Cell(3, 100, spread, "every pair", undecided=share) for share in (0.05, 0.2))
        yield Cell(2, 200, spread, "one vote a task", 20)
        yield Cell(4, 30, spread, "every pair", 25, undecided=0.2)
        yield Cell(4, 200, spread, "every pair", 100, oversampling=3)
        yield Cell(4, 200, spread, "unequal pairings", 60)


def _shares(cell: Cell, pairs: Pairings) -> Floats:
    """How often each pair meets. Unequal pairings favour neighbours, and the later systems."""
    weight = 3.0 ** (pairs.a - pairs.b) * (1 + pairs.a) if cell.layout == "unequal pairings" else np.ones(len(pairs.a))
    return weight / weight.sum()


def _leads(cell: Cell, pairs: Pairings) -> Floats:
    """The first system does unduly well against the last, so that the Bradley-Terry model does not hold."""
    spread = SPREADS[cell.spread]
    misfit = spread / 2 * (pairs.b - pairs.a == cell.systems - 1) * (cell.systems > 2)
    return pairs.design @ np.linspace(spread, -spread, cell.systems) + misfit


def true_strengths(cell: Cell, pairs: Pairings) -> Floats:
    """The fit to people's votes on endless tasks, in the cell's pairings."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    lead = _leads(cell, pairs)[:, None] + math.sqrt(2) * TASK_EFFECT * nodes
    score = (expit(lead - TIE_MARGIN) + expit(lead + TIE_MARGIN)) / 2 @ weights / weights.sum()
    return pairs.fit(_shares(cell, pairs) * score, _shares(cell, pairs))[0]


def _layout(rng: np.random.Generator, cell: Cell, pairs: Pairings) -> tuple[Ints, Ints]:
    """Each vote's task and pair."""
    tasks, count = np.arange(cell.tasks), len(pairs.a)
    if cell.layout == "every pair":
        return np.repeat(tasks, count), np.tile(np.arange(count), cell.tasks)
    task = np.repeat(tasks, {"one vote a task": 1, "repeated votes": count // 3 + 1}.get(cell.layout, 5))
    pair = rng.choice(count, len(task), p=_shares(cell, pairs))
    times = rng.geometric(1 / 4, cell.tasks)[task] if cell.layout == "repeated votes" else 1
    return np.repeat(task, times), np.repeat(pair, times)


def _votes(rng: np.random.Generator, cell: Cell, pairs: Pairings) -> tuple[Matches, HumanVotes | None]:
    def verdict(lead: Floats) -> Floats:
        return (1 + np.sign(lead) * (np.abs(lead) > TIE_MARGIN)) / 2

    task, pair = _layout(rng, cell, pairs)
    a, b, apps = pairs.a[pair], pairs.b[pair], rng.normal(0, TASK_EFFECT, (cell.tasks, cell.systems))
    lead = _leads(cell, pairs)[pair] + apps[task, a] - apps[task, b] + rng.logistic(size=len(task))
    is_favoured = b == cell.systems - 1
    judge = verdict(lead - 1.5 * is_favoured + rng.normal(size=len(task)) if cell.labels else lead)
    undecided = is_favoured & (judge == 1) & (rng.random(len(task)) < cell.undecided)
    matches = Matches(task, a, b, np.ones(len(task)), np.where(undecided, 0.5, judge), undecided * 1.0)
    if not cell.labels:
        return matches, None
    odds = np.where(is_favoured & (judge == 0), cell.oversampling, 1)
    chance = np.minimum(odds / odds.sum() * cell.labels * cell.systems / 2, 1)
    drawn = np.flatnonzero(rng.random(len(task)) < chance)
    return matches, HumanVotes(drawn, 1 / chance[drawn], verdict(lead)[drawn], np.zeros(len(drawn)))


def simulate(cell: Cell, replications: int, seed: int = 0) -> Result:
    rng = np.random.default_rng([seed, *str(tuple(cell)).encode()])
    pairs = Pairings(*np.triu_indices(cell.systems, 1), cell.systems)
    truth = true_strengths(cell, pairs)
    true_chances, true_ratings = mean_chances(truth).round(12), ratings(truth)
    own, gaps, wrong, right, widths = [], [], [], [], []
    while len(own) < replications:
        matches, human = _votes(rng, cell, pairs)
        voted = human.match if human else slice(None)
        if components(matches.a[voted], matches.b[voted], cell.systems).any():
            continue  # `rank` gives no such figure for systems that the votes do not connect.
        _, found = estimate_strengths(matches, human, cell.systems, RESAMPLES, int(rng.integers(2**31)))
        low, high = np.transpose([each.interval for each in (*found.chances, *found.ratings)])
        own.append((low <= [*true_chances, *true_ratings]) & (high >= [*true_chances, *true_ratings]))
        widths.append(np.mean((high - low)[: cell.systems]))
        tests = holm([difference(i, j, a, b) for (i, a), (j, b) in itertools.combinations(enumerate(found.chances), 2)])
        leads = [true_chances[each.a] - true_chances[each.b] for each in tests]
        gaps += [each.low <= lead <= each.high for each, lead in zip(tests, leads, strict=True)]
        wrong.append(any(each.separated and lead <= 0 for each, lead in zip(tests, leads, strict=True)))
        right.append(any(each.separated for each in tests if (each.a, each.b) == (0, cell.systems - 1)))
    covered = np.mean(own, axis=0)
    return Result(*map(np.mean, (*np.split(covered, 2), gaps, covered.min(), wrong, right, widths)))


def meets_targets(cell: Cell, result: Result, replications: int) -> bool:
    is_clear = cell.spread != "equal" and cell.tasks >= 200 and not 0 < cell.labels < 100
    return (
        min(result.chances, result.ratings, result.differences) >= TARGET
        and result.worst_system >= TARGET - 3 * math.sqrt(TARGET * (1 - TARGET) / replications)
        and result.separated <= most_false_separations(replications)
        and (result.power >= POWER or not is_clear)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("replications", nargs="?", type=int, default=400)
    replications, results = parser.parse_args().replications, {}
    print("| " + " | ".join(name.replace("_", " ").capitalize() for name in (*Cell._fields, *Result._fields)) + " |")
    for cell in grid():
        results[cell] = result = simulate(cell, replications)
        figures = (*map(str, cell), *(f"{each:.1%}" for each in result))
        missed = " missed" * (not meets_targets(cell, result, replications))
        print(f"| {' | '.join(figures)} |{missed}", flush=True)
    lowest = min(min(each.chances, each.ratings, each.differences) for each in results.values())
    print(f"\n{len(results)} cells of {replications} replications. Lowest coverage: {lowest:.1%} (target {TARGET:.0%})")
    print(f"Most false separations: {max(each.separated for each in results.values()):.1%} (target 5%)")
    sys.exit(not all(meets_targets(*each, replications) for each in results.items()))

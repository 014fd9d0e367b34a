"""How often the 95% intervals cover the true value, and how often equal systems are found to differ significantly.

    python -m benchmarks.coverage [REPLICATIONS] [--only grid|layouts|samples]

It exits with 1 if a target is missed.
"""

import argparse
import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from appjudge.calibration.stats.comparisons import difference, holm
from appjudge.calibration.stats.estimates import MINIMUM_LABELS, SystemScores, estimate
from benchmarks.layouts import CHOSEN, HONEST, LAYOUTS, layout_grid, layout_results, rejections
from benchmarks.simulation import JUDGES, difficulty, layout, most_false_separations, system

TASKS = (20, 100, 500)
RATES = (0.02, 0.3, 0.5)
LABELS = (20, 50, 150)
# A judge's name is part of its cells' seeds, so renaming one changes the results. "kind" is the lenient judge.
FLAWED = ("89% right", "kind, 15% unscored", "harsh, 5% unscored")
RESAMPLES = 2000
BATCH_SIZE = 50


class Cell(NamedTuple):
    tasks: int
    rate: float
    clustered: bool
    judge: str
    labels: int = 0
    oversampling: int = 1

    @property
    def is_typical(self) -> bool:
        return self.tasks >= 100 and self.rate > 0.1 and not JUDGES[self.judge].unscored


def grid(labels: Sequence[int] = LABELS) -> Iterator[Cell]:
    for tasks, rate, clustered in itertools.product(TASKS, RATES, (False, True)):
        # With no labels, the interval is about the judge's own scores, so only a judge that is right can cover.
        yield from (Cell(tasks, rate, clustered, judge) for judge in ("perfect", "perfect, 10% unscored"))
        for judge, count, oversampling in itertools.product(FLAWED, labels, (1, 3)):
            if count <= tasks * (6 if clustered else 1):
                yield Cell(tasks, rate, clustered, judge, count, oversampling)


def _simulate(rng: np.random.Generator, cell: Cell) -> SystemScores:
    task = layout(rng, cell.tasks, clustered=cell.clustered)
    odds = difficulty(rng, cell.tasks, cell.rate)
    return system(rng, task, odds, JUDGES[cell.judge], cell.labels, oversampling=cell.oversampling)[0]


def coverage(cell: Cell, replications: int, seed: int = 0) -> tuple[float, float]:
    """The share of replications in which the interval covers the true rate, and its mean width."""
    rng = np.random.default_rng([seed, *str(tuple(cell)).encode()])
    ends = []
    for _ in range(math.ceil(replications / BATCH_SIZE)):
        batch = [_simulate(rng, cell) for _ in range(BATCH_SIZE)]
        ends += [each.interval for each in estimate(batch, cell.tasks, RESAMPLES, int(rng.integers(2**31)))]
    low, high = np.transpose(ends)
    return float(np.mean((low <= cell.rate) & (cell.rate <= high))), float(np.mean(high - low))


def false_separations(cell: Cell, systems: int, replications: int, seed: int = 0) -> tuple[float, float]:
    """Among equal systems: the share of replications with any significant pair, and of pairs' intervals that cover 0.

    With labels, the systems take turns at the three flawed judges, so the raw scores differ and the truth does not.
    """
    rng = np.random.default_rng([seed, systems, *str(tuple(cell)).encode()])
    judges = [JUDGES[name] for name in (FLAWED if cell.labels else (cell.judge,))]
    wrong, covered = 0, []
    for _ in range(replications):
        task = layout(rng, cell.tasks, clustered=cell.clustered)
        shared = difficulty(rng, cell.tasks, cell.rate)
        field = []
        for judge in itertools.islice(itertools.cycle(judges), systems):
            # Half of the tasks are as hard for one system as for another.
            odds = np.where(rng.random(cell.tasks) < 0.5, shared, difficulty(rng, cell.tasks, cell.rate))
            field.append(system(rng, task, odds, judge, cell.labels, oversampling=cell.oversampling)[0])
        estimates = enumerate(estimate(field, cell.tasks, RESAMPLES, int(rng.integers(2**31))))
        pairs = holm([difference(i, j, a, b) for (i, a), (j, b) in itertools.combinations(estimates, 2)])
        wrong += any(pair.separated for pair in pairs)
        covered += [pair.low <= 0 <= pair.high for pair in pairs]
    return wrong / replications, float(np.mean(covered))


def report_coverage(replications: int) -> bool:
    results = {cell: coverage(cell, replications) for cell in grid()}
    print(
        f"{len(results)} cells of {replications} replications\n\n| Labels | Tasks | Cells | Lowest | Mean | Mean "
        "width |"
    )
    for labels, tasks in itertools.product((0, *LABELS), TASKS):
        if rows := [result for cell, result in results.items() if (cell.labels, cell.tasks) == (labels, tasks)]:
            covered, width = np.transpose(rows)
            print(
                f"| {labels} | {tasks} | {len(rows)} | {covered.min():.1%} | {covered.mean():.1%} | "
                f"{width.mean():.2f} |"
            )
    worst = min(results, key=lambda cell: results[cell][0])
    is_typical = float(np.mean([covered for cell, (covered, _) in results.items() if cell.is_typical]))
    print(f"\nLowest: {results[worst][0]:.1%} at {worst} (target 92%)")
    print(f"Typical cells: {is_typical:.1%} (target 93% to 97%)")
    return results[worst][0] >= 0.92 and 0.93 <= is_typical <= 0.97


def report_unequal_sampling(replications: int) -> bool:
    cells = [
        Cell(500, 0.3, False, "89% right", labels, oversampling)
        for labels in (30, 100)
        for oversampling in (10, 20, 50, 100)
    ]
    covered = {cell: coverage(cell, replications)[0] for cell in cells}
    worst = min(covered, key=covered.__getitem__)
    print(
        f"\nOversampling the judge's passes by 10 to 100 times, in {len(cells)} cells. Lowest: {covered[worst]:.1%} "
        f"at {worst}"
    )
    return covered[worst] >= 0.92


def report_separation(replications: int) -> bool:
    print(
        f"\nEqual systems, {replications} replications per cell\n\n| Systems | Labels | Cells | Most | Mean | Pairs' "
        "coverage |"
    )
    met = True
    for systems, labels in ((2, 0), (8, 0), (2, 50), (6, 50)):
        shapes = itertools.product(TASKS[:2], RATES, (False, True))
        cells = [Cell(*shape, "perfect", labels, oversampling=3 if systems == 6 else 1) for shape in shapes]
        wrong, covered = np.transpose([false_separations(cell, systems, replications) for cell in cells])
        print(f"| {systems} | {labels} | {len(cells)} | {wrong.max():.1%} | {wrong.mean():.1%} | {covered.min():.1%} |")
        met &= wrong.max() <= most_false_separations(replications)
    return bool(met)


def report_minimum(replications: int) -> bool:
    """The fewest labels at which every cell covers, and an interval at a moderate rate spans under 40 points."""
    print(
        f"\nThe minimum number of labels, {replications} replications per cell\n\n| Labels | Lowest | Mean width at "
        "30% and 50% |"
    )
    enough = []
    for labels in (5, 10, 15, 20, 30):
        results = {cell: coverage(cell, replications) for cell in grid([labels]) if cell.labels and cell.tasks == 100}
        lowest = min(covered for covered, _ in results.values())
        width = np.mean([width for cell, (_, width) in results.items() if cell.rate > 0.1])
        print(f"| {labels} | {lowest:.1%} | {width:.2f} |")
        enough += [labels] if lowest >= 0.92 and width < 0.4 else []
    print(f"\nEnough: {enough}. MINIMUM_LABELS is {MINIMUM_LABELS}.")
    return enough[:1] == [MINIMUM_LABELS]


def report_layouts(replications: int) -> bool:
    print(
        f"\nEqual systems in unequal tables, {replications} replications per cell\n\n| Layout | Cells | Lowest "
        "coverage | Lowest coverage of the difference | Most separated | Mean |"
    )
    met = True
    for name in LAYOUTS:
        cells = [cell for cell in layout_grid() if cell.layout == name]
        own, difference, wrong = np.transpose([layout_results(cell, replications) for cell in cells])
        print(
            f"| {name} | {len(cells)} | {own.min():.1%} | {difference.min():.1%} | {wrong.max():.1%} | "
            f"{wrong.mean():.1%} |",
            flush=True,
        )
        met &= min(own.min(), difference.min()) >= 0.92
        met &= wrong.max() <= most_false_separations(replications)
    return bool(met)


def report_samples(replications: int) -> bool:
    print(
        f"\nSamples of labels that are found not to be random, {replications} replications per cell\n\n| Sample | "
        "Cells | 20 labels | 50 labels | 150 labels | Most in a cell |"
    )
    met = True
    for design in (*HONEST, *CHOSEN):
        found = rejections(design, replications)
        means = [np.mean([share for cell, share in found.items() if cell[-1] == labels]) for labels in LABELS]
        cells = " | ".join(f"{each:.3%}" for each in (*means, max(found.values())))
        print(f"| {design} | {len(found)} | {cells} |", flush=True)
        met &= design in CHOSEN or np.mean(means) <= 0.005
    return bool(met)


def report_grid(replications: int) -> bool:
    full = [report_coverage(replications), report_unequal_sampling(replications)]
    return all([*full, report_separation(replications // 2), report_minimum(replications // 2)])


if __name__ == "__main__":
    parts: dict[str, Callable[[int], bool]] = {
        "grid": report_grid,
        "layouts": lambda replications: report_layouts(replications // 2),
        "samples": lambda replications: report_samples(replications // 4),
    }
    parser = argparse.ArgumentParser()
    parser.add_argument("replications", nargs="?", type=int, default=2000)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    met = [report(options.replications) for name, report in parts.items() if options.only in (None, name)]
    sys.exit(not all(met))

"""How often the 95% interval of the difference between two judges covers the true one.

    python -m benchmarks.comparison_coverage [REPLICATIONS]

A judge is right on 85% of the items. Its rival repeats it, except on some items or on some whole tasks, where the rival
guesses, is always right, or errs anew at the same rate. The truth is each difference on 100,000 tasks.
"""

import itertools
import sys

import numpy as np

from appjudge.calibration.stats import concordance
from appjudge.calibration.stats.concordance import ItemSample, Value

RIVALS = {"guesses": 0.5, "is right": 0, "is equal": 0.15}


def measured(
    rng: np.random.Generator, tasks: int, items: int, error: float, share: float, whole_tasks: bool, resamples: int
) -> tuple[Value, Value]:
    task = np.repeat(np.arange(tasks), items)
    truth = rng.random(len(task)) < rng.beta(7, 3, tasks)[task]
    judge, other = (truth ^ (rng.random(len(task)) < rate) for rate in (0.15, error))
    differs = (rng.random(tasks)[task] if whole_tasks else rng.random(len(task))) < share
    scores = [each.astype(float) for each in (judge, np.where(differs, other, judge), truth)]
    sample = ItemSample(task, np.ones(len(task)), resamples, int(rng.integers(2**31)))
    return concordance.accuracy_gap(sample, *scores), concordance.kappa_gap(sample, *scores)


def main(replications: int) -> None:
    rng, cells, false_gains = np.random.default_rng(0), [], []
    layouts = ((5, 15), (14, 15), (20, 1), (30, 5), (100, 5))
    for (tasks, items), rival, share, whole_tasks in itertools.product(layouts, RIVALS, (0.15, 0.5), (False, True)):
        setting = items, RIVALS[rival], share, whole_tasks
        truths = measured(rng, 100_000, *setting, resamples=2)
        found = [measured(rng, tasks, *setting, resamples=1000) for _ in range(replications)]
        cells.append(
            [
                np.mean([each.low <= true.value <= each.high for each in values if not each.reason])
                for true, values in zip(truths, zip(*found, strict=True), strict=True)
            ]
        )
        if rival == "is equal":
            false_gains.append(np.mean([(kappa.low or 0) > 0 for _, kappa in found]))
    print(f"{len(cells)} cells of {replications} replications\n\n| Difference in | Lowest | Mean |")
    for name, coverage in zip(("accuracy", "kappa"), np.transpose(cells), strict=True):
        print(f"| {name} | {coverage.min():.1%} | {coverage.mean():.1%} |")
    print(f"\nOf two equal judges, the first was called better in at most {max(false_gains):.1%} of a cell.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)

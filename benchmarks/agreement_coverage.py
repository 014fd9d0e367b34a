"""How often the agreement statistics' 95% intervals cover the true value.

    python -m benchmarks.agreement_coverage [REPLICATIONS]

The judge is right 89% of the time and three raters each 92%. The truth is each statistic on 100,000 tasks.
"""

import itertools
import sys

import numpy as np

from appjudge.calibration.stats import concordance
from appjudge.calibration.stats.concordance import ItemSample, Value
from benchmarks.simulation import JUDGES, difficulty, layout, system


def measured(rng: np.random.Generator, tasks: int, rate: float, *, clustered: bool, resamples: int) -> dict[str, Value]:
    task = layout(rng, tasks, clustered=clustered)
    items, truth = system(rng, task, difficulty(rng, tasks, rate), JUDGES["89% right"])
    sample, judge = ItemSample(task, np.ones(len(task)), resamples, int(rng.integers(2**31))), items.low
    item = np.repeat(np.arange(len(task)), 3)
    rated = np.abs(truth[item] - (rng.random(len(item)) < 0.08))
    graded = [np.clip(0.3 + 0.4 * truth + rng.normal(0, 0.2, len(task)), 0, 1) for _ in range(2)]
    return {
        "accuracy": concordance.proportion(sample, (judge == truth).astype(float), ""),
        "precision": concordance.proportion(sample.where(judge == 1), truth[judge == 1], "none"),
        "recall": concordance.proportion(sample.where(truth == 1), judge[truth == 1], "none"),
        "F1": concordance.f1(sample, judge, truth),
        "Cohen's kappa": concordance.cohen_kappa(sample, judge, truth),
        "Pearson": concordance.pearson(sample, *graded),
        "Spearman": concordance.spearman(sample, *graded),
        "Fleiss' kappa": concordance.fleiss_kappa(sample, item, rated),
        "Krippendorff's alpha": concordance.krippendorff_alpha(sample, item, rated, "nominal"),
    }


def main(replications: int) -> None:
    rng = np.random.default_rng(0)
    coverage: dict[str, list[float]] = {}
    for tasks, rate, clustered in itertools.product((20, 100), (0.3, 0.5), (False, True)):
        truth = measured(rng, 100_000, rate, clustered=clustered, resamples=2)
        found = [measured(rng, tasks, rate, clustered=clustered, resamples=1000) for _ in range(replications)]
        for name, true in truth.items():
            covered = [each[name].low <= true.value <= each[name].high for each in found if not each[name].reason]
            coverage.setdefault(name, []).append(float(np.mean(covered)))
    print(f"8 cells of {replications} replications\n\n| Statistic | Lowest | Mean |")
    for name, cells in coverage.items():
        print(f"| {name} | {min(cells):.1%} | {np.mean(cells):.1%} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)

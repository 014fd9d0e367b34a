"""`rank` against one `scipy.stats.bootstrap` call for each system and pair, and how it grows with the rows.

python -m benchmarks.ranking_speed
"""

import itertools
import sys
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from appjudge import rank

SYSTEMS = 16


def table(tasks: int) -> tuple[np.ndarray, list[dict[str, Any]]]:
    scores = (np.random.default_rng(0).random((SYSTEMS, tasks)) < np.linspace(0.2, 0.6, SYSTEMS)[:, None]) * 1.0
    return scores, [
        {"system": system, "task": task, "score": score} for (system, task), score in np.ndenumerate(scores)
    ]


def with_scipy(scores: np.ndarray) -> None:
    for values in (*scores, *(a - b for a, b in itertools.combinations(scores, 2))):
        stats.bootstrap((values,), np.mean, n_resamples=10_000, method="percentile", rng=0)


def seconds(work: Callable[[], object], tries: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(tries))


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


if __name__ == "__main__":
    (scores, rows), (_, more_rows) = table(500), table(5000)
    ours, theirs = seconds(lambda: rank(rows), 3), seconds(lambda: with_scipy(scores), 2)
    print(f"{SYSTEMS} systems, 500 tasks: rank {ours:.2f} s, scipy {theirs:.2f} s: {theirs / ours:.1f} times as fast")
    longer = seconds(lambda: rank(more_rows), 3) / ours
    larger = peak_bytes(lambda: rank(more_rows)) / peak_bytes(lambda: rank(rows))
    print(f"Ten times the rows: {longer:.1f} times the time, {larger:.1f} times the peak memory")
    sys.exit(theirs < 5 * ours or max(longer, larger) > 12)

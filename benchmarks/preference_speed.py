"""How the time to rank votes grows with their number, and how it compares with evalica's own bootstrap.

    python -m benchmarks.preference_speed

Times are processor seconds, and both sides take 1,000 resamples. Growth is from 100,000 votes to 400,000, since with
fewer the fixed cost of the fits would hide it. It is 4 for linear time and 16 for quadratic. It exits with 1 if growth
is over 5.5, if evalica is faster at 100,000 votes, or if the two give different ratings.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import evalica
import numpy as np

from appjudge import rank
from appjudge.report.formats import as_csv

T = TypeVar("T")

SYSTEMS = 50
SIZES = (25_000, 100_000, 400_000)
COMPARED = 100_000
VOTES_A_TASK = 5
RESAMPLES = 1000
BATCH = 200
"""evalica holds all of a call's resamples in memory, which would be over 3 GB for 1,000."""


def votes(count: int, *, with_tasks: bool) -> list[dict[str, Any]]:
    rng = np.random.default_rng(0)
    a = rng.integers(SYSTEMS, size=count)
    b = (a + rng.integers(1, SYSTEMS, size=count)) % SYSTEMS
    lead = 3 * (a - b) / SYSTEMS + rng.logistic(size=count)
    winners = np.select([lead > 0.4, lead < -0.4], ["model_a", "model_b"], "tie").tolist()
    return [
        {"model_a": f"m{a[at]}", "model_b": f"m{b[at]}", "winner": winners[at]}
        | ({"task": f"t{at // VOTES_A_TASK}"} if with_tasks else {})
        for at in range(count)
    ]


def with_evalica(rows: list[dict[str, Any]]) -> dict[str, float]:
    """Its ratings. It takes its percentile interval, which is far quicker than its default."""
    outcomes = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    a, b, winners = ([row[name] for row in rows] for name in ("model_a", "model_b", "winner"))
    decided = [outcomes[each] for each in winners]
    for seed in range(RESAMPLES // BATCH):
        found = evalica.bootstrap(
            evalica.bradley_terry, a, b, decided, n_resamples=BATCH, bootstrap_method="percentile", random_state=seed
        )
    points = 400 * np.log10(found.result.scores)
    return dict(1000 + points - points.mean())


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def ranking_seconds(count: int, *, with_tasks: bool, from_file: bool) -> float:
    rows = votes(count, with_tasks=with_tasks)
    with tempfile.TemporaryDirectory() as folder:
        if from_file:
            Path(folder, "votes.csv").write_text(as_csv(rows))
        return timed(partial(rank, Path(folder, "votes.csv") if from_file else rows, resamples=RESAMPLES))[1]


if __name__ == "__main__":
    rank(votes(1000, with_tasks=True), resamples=RESAMPLES)  # So that no timing includes the imports.
    (ratings, theirs), met = timed(partial(with_evalica, votes(COMPARED, with_tasks=False))), True
    print(f"evalica on {COMPARED:,} votes among {SYSTEMS} systems: {theirs:.1f} s\n")
    print(f"| Votes | {' | '.join(f'{each:,}' for each in SIZES)} | Growth | Times as fast as evalica |")
    for name, with_tasks, from_file in (("no tasks", False, False), ("tasks", True, False), ("tasks, CSV", True, True)):
        ours = {count: ranking_seconds(count, with_tasks=with_tasks, from_file=from_file) for count in SIZES}
        growth, speed = ours[SIZES[-1]] / ours[COMPARED], theirs / ours[COMPARED]
        cells = " | ".join(f"{each:.1f} s" for each in ours.values())
        print(f"| {name} | {cells} | {growth:.1f} | {speed:.1f} |", flush=True)
        met &= growth <= 5.5 and speed >= 1
    ranking, default = timed(partial(rank, votes(COMPARED, with_tasks=True)))
    print(f"\nWith the default 10,000 resamples, {COMPARED:,} votes with tasks take {default:.1f} s")
    gap = max(abs(row["rating"] - ratings[row["system"]]) for row in ranking.to_records())
    print(f"The ratings differ from evalica's by at most {gap:.2f} points")
    sys.exit(not (met and gap < 1))

"""Simulated score tables in which two equal systems are laid out differently, and samples of labels from them.

They go through `rank` and its reader, since that is where a layout is recognised.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from appjudge import rank
from appjudge.calibration.items import JudgeScores
from appjudge.calibration.labels import Label
from appjudge.calibration.sample_checks import not_random
from appjudge.calibration.stats.bootstrap import Floats
from benchmarks.simulation import JUDGES, difficulty, layout, system

Rows = list[dict[str, Any]]

EASY, HARD = 1.6, 0.4
"""Half of the tasks have each of these multiples of the true rate."""


class LayoutCell(NamedTuple):
    layout: str
    tasks: int
    rate: float
    labels: int = 0


class _Tasks(NamedTuple):
    odds: Floats
    is_easy: np.ndarray


def _row(rng: np.random.Generator, name: str, task: object, odds: float, **columns: object) -> dict[str, Any]:
    return {"system": name, "task": f"t{task}", "score": int(rng.random() < odds), **columns}


def _unequal_samples(rng: np.random.Generator, tasks: _Tasks) -> Iterator[dict[str, Any]]:
    """`a` has three samples of each easy task, and `b` five of each hard one."""
    for task, (odds, is_easy) in enumerate(zip(*tasks, strict=True)):
        for name, samples in (("a", 3 if is_easy else 1), ("b", 1 if is_easy else 5)):
            yield from (_row(rng, name, task, odds, sample=sample) for sample in range(samples))


def _unequal_coverage(rng: np.random.Generator, tasks: _Tasks) -> Iterator[dict[str, Any]]:
    """`a` has only the easy tasks, and `b` lacks one task in ten."""
    for task, (odds, is_easy) in enumerate(zip(*tasks, strict=True)):
        yield from (_row(rng, name, task, odds) for name in "a" * int(is_easy) + "b" * (task % 10 > 0))


def _retries(rng: np.random.Generator, tasks: _Tasks) -> Iterator[dict[str, Any]]:
    """On half of the easy tasks, `b` has an unscored row before the scored one."""
    for task, (odds, is_easy) in enumerate(zip(*tasks, strict=True)):
        if is_easy and rng.random() < 0.5:
            yield {"system": "b", "task": f"t{task}", "score": None}
        yield from (_row(rng, name, task, odds) for name in "ab")


def _families(rng: np.random.Generator, tasks: _Tasks) -> Iterator[dict[str, Any]]:
    """A task has a chain of up to four variants, each of which repeats a system's result four times in five."""
    for task, odds in enumerate(tasks.odds):
        size = rng.integers(1, 6)
        for name in "ab":
            original = _row(rng, name, task, odds)["score"]
            for variant in range(size):
                own = original if rng.random() < 0.8 else odds
                yield _row(rng, name, f"{task}v{variant}", own, variant_of=f"t{task}v{variant - 1}" * (variant > 0))


LAYOUTS: dict[str, Callable[[np.random.Generator, _Tasks], Iterator[dict[str, Any]]]] = {
    "unequal samples": _unequal_samples,
    "unequal coverage": _unequal_coverage,
    "retries": _retries,
    "families": _families,
}


def layout_grid() -> Iterator[LayoutCell]:
    for name, (tasks, labels), rate in itertools.product(LAYOUTS, ((20, 0), (80, 0), (80, 30)), (0.05, 0.3, 0.5)):
        yield LayoutCell(name, tasks, rate, labels)


def _with_labels(rng: np.random.Generator, truth: Rows, labels: int) -> tuple[Rows, Rows]:
    """The scores of a judge that is more lenient to `a`, and a simple random sample of each system's true scores."""
    scores, sample = [], []
    for name, judge in (("a", JUDGES["89% right"]), ("b", JUDGES["harsh, 5% unscored"])):
        own = [row for row in truth if row["system"] == name and row["score"] is not None]
        passes = (judge.passes_good if row["score"] else judge.passes_bad for row in own)
        scores += [row | {"score": int(rng.random() < odds)} for row, odds in zip(own, passes, strict=True)]
        sample += [own[at] for at in rng.permutation(len(own))[:labels]]
    return [row for row in truth if row["score"] is None] + scores, sample


def layout_results(cell: LayoutCell, replications: int, seed: int = 0) -> tuple[float, float, float]:
    """The coverage of the less well covered system, that of the difference, and the share of false separations."""
    a, b, difference, separated = np.mean(list(itertools.islice(_replications(cell, seed), replications)), axis=0)
    return float(min(a, b)), float(difference), float(separated)


def _replications(cell: LayoutCell, seed: int) -> Iterator[tuple[bool, ...]]:
    rng = np.random.default_rng([seed, *str(tuple(cell)).encode()])
    truth = {"a": cell.rate * (EASY if cell.layout == "unequal coverage" else 1), "b": cell.rate}
    while True:
        is_easy = rng.random(cell.tasks) < 0.5
        odds = np.where(is_easy, *(difficulty(rng, cell.tasks, cell.rate * each) for each in (EASY, HARD)))
        rows = list(LAYOUTS[cell.layout](rng, _Tasks(odds, is_easy)))
        tables = _with_labels(rng, rows, cell.labels) if cell.labels else (rows, None)
        ranking = rank(*tables, resamples=1000, seed=int(rng.integers(2**31)))
        covered = {each.system: each.low <= truth[each.system] <= each.high for each in ranking.systems}
        (pair,) = ranking.pairs
        yield covered["a"], covered["b"], pair.low <= 0 <= pair.high, pair.separated


HONEST = (
    "single items",
    "whole tasks",
    "passes 3 times as often",
    "passes 30 times as often",
    "each at its own chance",
)
CHOSEN = ("failures only", "failures 5 times as often, unstated")


def _draw(rng: np.random.Generator, design: str, task: np.ndarray, score: Floats, labels: int) -> dict[int, Any]:
    """The labelled items, each with the probability that is stated for it."""
    if design == "whole tasks":
        chosen = rng.permutation(task.max() + 1)[: round(labels * (task.max() + 1) / len(task))]
        return dict.fromkeys(np.flatnonzero(np.isin(task, chosen)))
    if design in ("single items", "failures only"):
        pool = np.flatnonzero(score < (0.5 if design == "failures only" else 2))
        return dict.fromkeys(rng.permutation(pool)[:labels])
    odds = {
        "passes 3 times as often": 1 + 2 * (score >= 0.5),
        "passes 30 times as often": 1 + 29 * (score >= 0.5),
        "each at its own chance": rng.lognormal(score),
        "failures 5 times as often, unstated": 1 + 4 * (score < 0.5),
    }[design]
    chance = np.minimum(odds * labels / odds.sum(), 1)
    return {at: chance[at] if design in HONEST else None for at in np.flatnonzero(rng.random(len(task)) < chance)}


def rejections(design: str, replications: int, seed: int = 0) -> dict[tuple[object, ...], float]:
    """For each kind of table and number of labels, the share of samples that are found not to be random."""
    rng, found = np.random.default_rng([seed, *design.encode()]), {}
    for clustered, graded, rate in itertools.product((False, True), (False, True), (0.5, 0.8)):
        tasks = 60 if clustered else 300
        task = layout(rng, tasks, clustered=clustered)
        judged, _ = system(rng, task, difficulty(rng, tasks, rate), JUDGES["89% right"])
        score = (judged.low + rng.random(len(task))) / 2 if graded else judged.low
        rows = [
            {"task": task[at], "item": at, "score": None if at % 20 == 0 else each} for at, each in enumerate(score)
        ]
        items = JudgeScores(rows).items()
        keys = sorted(items, key=lambda key: int(key.item))
        for labels in (20, 50, 150):
            rejected = 0
            for _ in range(replications):
                drawn = _draw(rng, design, task, score, labels)
                sample = {keys[at]: Label(1, True, (1,), probability) for at, probability in drawn.items()}
                rejected += bool(not_random(sample, items, refuse_weights=False))
            found[clustered, graded, rate, labels] = rejected / replications
    return found

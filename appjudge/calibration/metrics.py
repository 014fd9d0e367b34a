"""The metrics of a run, each as a lower and an upper bound on every item's score."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from appjudge.base import InputError, listing
from appjudge.calibration.tables import Key
from appjudge.judges.grades import BEST_APPEARANCE
from appjudge.judges.record import Record
from appjudge.judges.scorecard import VALUES
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import DIMENSIONS

LabelledMetric = Literal["pass", "checkpoints", "intention", "static", "dynamic"]
METRICS: tuple[LabelledMetric, ...] = get_args(LabelledMetric)
"""The metrics that can be compared with human labels."""

Metric = str
"""One of `METRICS`, `appearance`, `pass@K` or `PREFERENCE`."""
PREFERENCE = "preference"

_PASS_AT = re.compile(r"pass@([1-9]\d{0,5})", re.ASCII)


class ScoreBounds(NamedTuple):
    """The lower and upper bound on one score from the judge. An unscored item has the bounds (0, 1)."""

    key: Key
    low: float
    high: float
    tags: Mapping[str, Any]
    family: str = ""
    """The family of its task. If it is empty, the task is on its own."""


def check_metric(metric: Metric) -> None:
    if metric == PREFERENCE:
        raise InputError("Preferences are votes between pairs of apps, and only `rank` and `agree` take votes.")
    if metric not in (*METRICS, "appearance") and not _PASS_AT.fullmatch(metric):
        raise InputError(
            f"There is no metric {metric!r}. Choose among {', '.join(METRICS)}, appearance, {PREFERENCE} and pass@K."
        )


def unscored_as(metric: Metric) -> tuple[str, str]:
    """What an unscored item counts as, in the estimate and in the upper limit. A grade may be known in part."""
    return ("their least", "their most") if metric in ("appearance", *DIMENSIONS) else ("0", "1")


def app_key(record: Record) -> Key:
    return Key(record.system, record.task, record.sample or "")


def run_bounds(run: Run, metric: Metric) -> Iterator[ScoreBounds]:
    """The bounds on each item's score. There are none if the run lacks this metric."""
    if not (pass_at := _PASS_AT.fullmatch(metric)):
        return (score for record in run.all_records for score in _app_bounds(run, record, metric))
    in_sequence = run.settings.bench and run.settings.bench.sequential
    return (_prefix_bounds if in_sequence else _pass_at_k_bounds)(run, int(pass_at[1]))


def _app_bounds(run: Run, record: Record, metric: Metric) -> Iterator[ScoreBounds]:
    task, key = run.tasks[record.task], app_key(record)
    if metric == "pass":
        yield ScoreBounds(key, float(record.outcome == "pass"), float(record.outcome != "fail"), task.tags)
    elif metric in DIMENSIONS:
        if ends := record.scorecard(task).dimensions().get(metric):
            yield ScoreBounds(key._replace(dimension=metric), *ends, {**task.tags, "dimension": metric})
    elif metric == "appearance":
        if run.settings.grades_appearance:
            low, high = (end / BEST_APPEARANCE for end in record.scorecard(task).appearance())
            yield ScoreBounds(key._replace(dimension=metric), low, high, task.tags)
    elif not record.rule.is_holistic:
        for checkpoint, result in zip(task.checkpoints, record.checkpoints, strict=True):
            low, high = (float(VALUES.get(result.verdict, end)) for end in (0, 1))
            tags = {**task.tags, "dimension": result.dimension} | ({"kind": checkpoint.kind} if checkpoint.kind else {})
            yield ScoreBounds(key._replace(item=result.id), low, high, tags)


def pass_at_k(samples: int, passed: int, k: int) -> float:
    """The unbiased estimate of the probability that one of k samples passes (Chen et al. 2021, arXiv 2107.03374)."""
    return 1 - math.comb(samples - passed, k) / math.comb(samples, k)


def _pass_at_k_bounds(run: Run, k: int) -> Iterator[ScoreBounds]:
    """Bounds on each task's pass@k, which count unscored samples first as failing and then as passing.

    pass@k is undefined for a system with fewer than k samples of a task that it attempted, so that system is left out.
    """
    groups = grouped(((record.system, record.task, record.repeat), record) for record in run.all_records)
    too_few = {
        system: f"{system} has {len(records)} of {task}"
        for (system, task, _), records in groups.items()
        if len(records) < k and any(record.app for record in records)
    }
    if too_few and all(record.system in too_few for record in run.all_records if record.app):
        raise InputError(f"pass@{k} is undefined with fewer than {k} samples, and {listing(too_few.values())}.")
    for (system, task, _), records in groups.items():
        key = Key(system, task, dimension=f"pass@{k}")
        if system in too_few:
            continue
        if len(records) < k:
            yield ScoreBounds(key, 0, 1, run.tasks[task].tags)
        else:
            outcomes = [record.outcome for record in records]
            counts = outcomes.count("pass"), len(records) - outcomes.count("fail")
            low, high = (pass_at_k(len(records), passed, k) for passed in counts)
            yield ScoreBounds(key, low, high, run.tasks[task].tags)


def _prefix_bounds(run: Run, tries: int) -> Iterator[ScoreBounds]:
    """Web-Bench's pass@k: whether each step of a project, and all before it, passed within k tries.

    `yes` stands for the first try and `partial` for the second.
    """
    if tries > 2:
        raise InputError(f"Web-Bench gives each task two tries, so it has pass@1 and pass@2, and no pass@{tries}.")
    good: Sequence[str] = ("yes", "partial")[:tries]
    for record in run.all_records:
        at_worst = at_best = True
        task = run.tasks[record.task]
        for checkpoint, result in zip(task.checkpoints, record.checkpoints, strict=True):
            at_worst &= result.verdict in good
            at_best &= result.verdict in (*good, "unknown")
            key = app_key(record)._replace(item=result.id, dimension=f"pass@{tries}")
            tags = {**task.tags, **({"kind": checkpoint.kind} if checkpoint.kind else {})}
            yield ScoreBounds(key, float(at_worst), float(at_best), tags)

"""What can be measured in a run, as one reading for each item."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from appjudge.base import InputError, listing
from appjudge.calibration.tables import Key
from appjudge.judges.grades import BEST_APPEARANCE
from appjudge.judges.record import Record
from appjudge.judges.scoring import VALUES
from appjudge.runs.folder import Run
from appjudge.tasks.task import DIMENSIONS

LabelledMetric = Literal["pass", "checkpoints", "intention", "static", "dynamic"]
METRICS: tuple[LabelledMetric, ...] = get_args(LabelledMetric)
"""Those that people's labels can be compared with."""

Metric = str
"""One of `METRICS`, `appearance`, or `pass@K`."""

_PASS_AT = re.compile(r"pass@([1-9]\d{0,5})", re.ASCII)


class Reading(NamedTuple):
    """One score from the judge, as the least and the most that it could be. Unscored is (0, 1)."""

    key: Key
    low: float
    high: float
    tags: Mapping[str, Any]


def check_metric(metric: Metric) -> None:
    if metric not in (*METRICS, "appearance") and not _PASS_AT.fullmatch(metric):
        raise InputError(f"There is no metric {metric!r}. Choose among {', '.join(METRICS)}, appearance and pass@K.")


def app_key(record: Record) -> Key:
    return Key(record.system, record.task, record.sample or "")


def run_readings(run: Run, metric: Metric) -> Iterator[Reading]:
    """Empty if the run has nothing of the kind."""
    if not (pass_at := _PASS_AT.fullmatch(metric)):
        return (reading for record in run.all_records for reading in _app_readings(run, record, metric))
    in_sequence = run.settings.bench and run.settings.bench.name == "web-bench"
    return (_prefix_readings if in_sequence else _sampled_readings)(run, int(pass_at[1]))


def _app_readings(run: Run, record: Record, metric: Metric) -> Iterator[Reading]:
    task, key = run.tasks[record.task], app_key(record)
    if metric == "pass":
        yield Reading(key, float(record.outcome == "pass"), float(record.outcome != "fail"), task.tags)
    elif metric in DIMENSIONS:
        if ends := record.scorecard(task).dimensions().get(metric):
            yield Reading(key._replace(dimension=metric), *ends, {**task.tags, "dimension": metric})
    elif metric == "appearance":
        if run.settings.grades_appearance:
            low, high = (end / BEST_APPEARANCE for end in record.scorecard(task).appearance())
            yield Reading(key._replace(dimension=metric), low, high, task.tags)
    elif record.scoring != "holistic":
        for checkpoint, ruling in zip(task.checkpoints, record.checkpoints, strict=True):
            low, high = (float(VALUES.get(ruling.verdict, end)) for end in (0, 1))
            tags = {**task.tags, "dimension": ruling.dimension} | ({"kind": checkpoint.kind} if checkpoint.kind else {})
            yield Reading(key._replace(item=ruling.id), low, high, tags)


def pass_at_k(samples: int, passed: int, k: int) -> float:
    """The unbiased estimate of the chance that one of k samples passes (Chen et al. 2021, arXiv 2107.03374)."""
    return 1 - math.comb(samples - passed, k) / math.comb(samples, k)


def _sampled_readings(run: Run, k: int) -> Iterator[Reading]:
    """One for each task. Its ends take the unscored samples as failing, and as passing.

    pass@k is undefined for a system with fewer than k samples of a task that it attempted, so it gets no reading.
    """
    groups: dict[tuple[str, str, int], list[Record]] = {}
    for record in run.all_records:
        groups.setdefault((record.system, record.task, record.repeat), []).append(record)
    short = {
        system: f"{system} has {len(records)} of {task}"
        for (system, task, _), records in groups.items()
        if len(records) < k and any(record.app for record in records)
    }
    if short and all(record.system in short for record in run.all_records if record.app):
        raise InputError(f"pass@{k} is undefined with fewer than {k} samples, and {listing(short.values())}.")
    for (system, task, _), records in groups.items():
        key = Key(system, task, dimension=f"pass@{k}")
        if system in short:
            continue
        if len(records) < k:
            yield Reading(key, 0, 1, run.tasks[task].tags)
        else:
            outcomes = [record.outcome for record in records]
            counts = outcomes.count("pass"), len(records) - outcomes.count("fail")
            low, high = (pass_at_k(len(records), passed, k) for passed in counts)
            yield Reading(key, low, high, run.tasks[task].tags)


def _prefix_readings(run: Run, tries: int) -> Iterator[Reading]:
    """Web-Bench's pass@k: whether each step of a project, and all before it, passed within k tries.

    `yes` stands for the first try and `partial` for the second.
    """
    if tries > 2:
        raise InputError(f"Web-Bench gives each task two tries, so it has pass@1 and pass@2, and no pass@{tries}.")
    good: Sequence[str] = ("yes", "partial")[:tries]
    for record in run.all_records:
        surely = possibly = True
        task = run.tasks[record.task]
        for checkpoint, ruling in zip(task.checkpoints, record.checkpoints, strict=True):
            surely &= ruling.verdict in good
            possibly &= ruling.verdict in (*good, "unknown")
            key = app_key(record)._replace(item=ruling.id, dimension=f"pass@{tries}")
            tags = {**task.tags, **({"kind": checkpoint.kind} if checkpoint.kind else {})}
            yield Reading(key, float(surely), float(possibly), tags)

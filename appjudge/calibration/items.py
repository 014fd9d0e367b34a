"""The judge's scores for each item, from a run folder or a score table."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from appjudge.base import InputError, listing, plural
from appjudge.calibration.tables import Key, Source, Table, read_table, text_of
from appjudge.judges.scoring import DEFAULT_THRESHOLD, VALUES, bounds
from appjudge.runs.folder import Run
from appjudge.runs.record import Record
from appjudge.tasks.task import DIMENSIONS

Metric = Literal["pass", "checkpoints", "intention", "static", "dynamic"]
METRICS: tuple[Metric, ...] = get_args(Metric)

Scores = Run | Table | Source

UNNAMED_SYSTEM = "system"


class Reading(NamedTuple):
    """One score from the judge, as the least and the most that it could be. Unscored is (0, 1)."""

    key: Key
    low: float
    high: float
    tags: Mapping[str, Any]


@dataclass
class Item:
    readings: list[Reading] = field(default_factory=list)

    @property
    def low(self) -> float:
        return math.fsum(reading.low for reading in self.readings) / len(self.readings)

    @property
    def high(self) -> float:
        return math.fsum(reading.high for reading in self.readings) / len(self.readings)

    @property
    def unscored(self) -> bool:
        return any(reading.low < reading.high for reading in self.readings)

    def tag(self, name: str) -> str | None:
        """None if the tag does not exist, and empty if it has no value."""
        values = {
            ", ".join(map(text_of, value)) if isinstance(value, list) else text_of(value)
            for reading in self.readings
            for tag, value in reading.tags.items()
            if tag.lower() == name.lower()
        }
        if len(values) > 1:
            raise InputError(f"The rows for {self.readings[0].key} differ in {name}: {listing(sorted(values))}.")
        return values.pop() if values else None


Items = dict[Key, Item]


class Judged:
    """A run or a score table, ready to give its items at any level that it has."""

    def __init__(self, scores: Scores) -> None:
        if isinstance(scores, Table) and isinstance(scores.source, str | os.PathLike) and Path(scores.source).is_dir():
            if scores.columns or scores.scale != (0, 1):
                raise InputError(f"{scores.source}: a run folder has no columns or scale to map. Use --metric.")
            scores = scores.source
        if isinstance(scores, str | os.PathLike) and Path(scores).is_dir():
            scores = Run(scores)
        self.run = scores if isinstance(scores, Run) else None
        self.table = None if isinstance(scores, Run) else scores if isinstance(scores, Table) else Table(scores)
        self._rows = [] if self.table is None else read_table(self.table, "scores")
        self._items: dict[Metric | None, Items] = {}

    @property
    def threshold(self) -> float:
        return self.run.settings.threshold if self.run else DEFAULT_THRESHOLD

    def items(self, metric: Metric | None = None) -> Items:
        """In a fixed order, with an item's several scores together. A run's default metric is `pass`."""
        if metric is not None and metric not in METRICS:
            raise InputError(f"There is no metric {metric!r}. Choose among {', '.join(METRICS)}.")
        if metric not in self._items:
            items: Items = {}
            for reading in _run_readings(self.run, metric or "pass") if self.run else self._table_readings(metric):
                items.setdefault(reading.key, Item()).readings.append(reading)
            self._items[metric] = dict(sorted(items.items()))
        return self._items[metric]

    def knows(self, key: Key) -> bool:
        """Whether the key is an item at any level."""
        return any(key in self.items(metric) for metric in (METRICS if self.run else (None,)))

    def _table_readings(self, metric: Metric | None) -> Iterator[Reading]:
        if metric is not None and not any(row.cells.get("dimension") == metric for row in self._rows):
            raise InputError(
                f"--metric {metric} is for a run folder, or for a table with that value in its `dimension` column. "
                "To choose a column of scores, use --column score=NAME."
            )
        for row in self._rows:
            if metric is None or row.cells.get("dimension") == metric:
                low, high = (0, 1) if row.score is None else (row.score, row.score)
                yield Reading(row.key._replace(system=row.key.system or UNNAMED_SYSTEM), low, high, row.cells)

    def notes(self, items: Items) -> list[str]:
        """What a reader should know about how the rows became items."""
        notes = []
        if self.run and self.run.pending:
            notes.append(
                f"The run is unfinished: {plural(len(self.run.pending), 'app')} not judged yet count as unscored."
            )
        if averaged := sum(len(item.readings) > 1 for item in items.values()):
            notes.append(f"Several scores for one item were averaged, for {plural(averaged, 'item')}.")
        tasks = {key.task for key in items}
        covered = {(key.system, key.task) for key in items}
        systems = dict.fromkeys(key.system for key in items)
        if partial := [system for system in systems if any((system, task) not in covered for task in tasks)]:
            notes.append(
                f"Not every system has all {len(tasks):,} tasks ({listing(partial)}). Each is scored on those that it "
                "has, which is unfair if they are easier. To count a missing task as unscored, give it an empty score."
            )
        return notes


def app_key(record: Record) -> Key:
    return Key(record.system, record.task, record.sample or "")


def _run_readings(run: Run, metric: Metric) -> Iterator[Reading]:
    for record in run.all_records:
        task, key = run.tasks[record.task], app_key(record)
        if metric == "pass":
            yield Reading(key, float(record.outcome == "pass"), float(record.outcome != "fail"), task.tags)
        elif metric in DIMENSIONS:
            ends = bounds(task, record.checkpoints, record.checks, record.undrafted)[metric]
            yield Reading(key._replace(dimension=metric), *ends, {**task.tags, "dimension": metric})
        else:
            for ruling in record.checkpoints:
                low, high = (float(VALUES.get(ruling.verdict, end)) for end in (0, 1))
                yield Reading(key._replace(item=ruling.id), low, high, {**task.tags, "dimension": ruling.dimension})


def by_system(items: Items) -> dict[str, list[Key]]:
    systems: dict[str, list[Key]] = {}
    for key in items:
        systems.setdefault(key.system, []).append(key)
    return systems


def task_numbers(keys: Sequence[Key] | Items) -> dict[str, int]:
    """By name, so that neither the order of the rows nor the systems' names change a resample."""
    return {task: number for number, task in enumerate(sorted({key.task for key in keys}))}

"""The judge's scores for each item, from a run folder or a score table."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from appjudge.base import InputError, argument, listing, plural
from appjudge.calibration.metrics import METRICS, Metric, ScoreBounds, check_metric, run_bounds
from appjudge.calibration.tables import Key, Source, Table, read_table, tag_text, text_of
from appjudge.judges.scorecard import DEFAULT_THRESHOLD
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import VARIANT_OF

Scores = Run | Table | Source

UNNAMED_SYSTEM = "system"


@dataclass
class Item:
    scores: list[ScoreBounds]

    @property
    def low(self) -> float:
        return math.fsum(score.low for score in self.scores) / len(self.scores)

    @property
    def high(self) -> float:
        return math.fsum(score.high for score in self.scores) / len(self.scores)

    @property
    def unscored(self) -> bool:
        return any(score.low < score.high for score in self.scores)

    def tag(self, name: str) -> str | None:
        """The tag's value, which is None if the tag does not exist and empty if it has no value."""
        values = {
            tag_text(value) for score in self.scores for tag, value in score.tags.items() if tag.lower() == name.lower()
        }
        if len(values) > 1:
            raise InputError(f"The rows for {self.scores[0].key} differ in {name}: {listing(sorted(values))}.")
        return values.pop() if values else None


Items = dict[Key, Item]


class JudgeScores:
    """A run or a score table, from which the items of any of its metrics can be read."""

    def __init__(self, scores: Scores) -> None:
        if isinstance(scores, Table) and isinstance(scores.source, str | os.PathLike) and Path(scores.source).is_dir():
            if scores.columns or scores.scale != (0, 1):
                raise InputError(
                    f"{scores.source}: a run folder has no columns or scale to map. Use {argument('metric')}."
                )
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

    @property
    def tested(self) -> bool:
        """Whether a benchmark's own tests gave the scores, so that there is no judge to validate."""
        return self.run is not None and not self.run.settings.rule.has_judge

    def items(self, metric: Metric | None = None) -> Items:
        """A run's default metric is its benchmark's, or else `pass`."""
        if metric is not None:
            check_metric(metric)
        if metric not in self._items:
            self._items[metric] = (
                collect(run_bounds(self.run, metric or self.run.settings.metric)) if self.run else self._select(metric)
            )
        return self._items[metric]

    def knows(self, key: Key) -> bool:
        """Whether the key is an item at any level."""
        return any(key in self.items(metric) for metric in METRICS) if self.run else key in self.every_row

    @cached_property
    def every_row(self) -> Items:
        """A table's items, at all its levels."""
        scores = []
        for row in self._rows:
            low, high = (0, 1) if row.score is None else (row.score, row.score)
            scores.append(ScoreBounds(row.key._replace(system=row.key.system or UNNAMED_SYSTEM), low, high, row.cells))
        return collect(scores)

    def _select(self, metric: Metric | None) -> Items:
        if metric is None:
            # The dimensions' own scores are not averaged in with the overall ones.
            return {key: item for key, item in self.every_row.items() if not key.dimension} or self.every_row
        if chosen := {key: item for key, item in self.every_row.items() if item.tag("dimension") == metric}:
            return {key: item for key, item in chosen.items() if key.dimension} or chosen
        raise InputError(
            f"{argument('metric', metric)} needs a run folder, or a table with that value in its `dimension` column. "
            f"To choose a column of scores, map `score` to it with {argument('columns')}."
        )

    def notes(self, items: Items) -> list[str]:
        """What a reader should know about how the rows became items."""
        notes = [self.run.settings.ablation_warning] if self.run and self.run.settings.ablation_warning else []
        if self.run and self.run.pending:
            notes.append(
                f"The run is unfinished, with {plural(len(self.run.pending), 'app')} not judged yet. Such apps count "
                "as unscored."
            )
        if self.run and self.run.settings.tuning:
            notes.append(
                "The judge is calibrated with cross-fitting, so each labelled task is judged by a fit that excluded it."
            )
        if self.run and (guidance := self.run.settings.guidance) and guidance.cross_fitting:
            notes.append(
                "The guidance was learned with cross-fitting, so each task that taught it is judged by rules that "
                "were learned without its labels."
            )
            notes += guidance.warnings
        if averaged := sum(len(item.scores) > 1 for item in items.values()):
            notes.append(f"Repeated scores were averaged for {plural(averaged, 'item')}.")
        if others := max(len(self.every_row) - len(items), 0):
            notes.append(f"This metric excludes {plural(others, 'item')} at another level or in another dimension.")
        distinct = {key._replace(system="", sample="") for key in items}
        covered = Counter(key.system for key in {key._replace(sample="") for key in items})
        if partial := sorted(system for system, count in covered.items() if count < len(distinct)):
            notes.append(
                f"Not every system has all {len(distinct):,} items ({listing(partial)}). Each is scored on those that "
                "it has, which is unfair if they are easier. To count a missing item as unscored, give it an empty "
                "score."
            )
        if related := _related_tasks(items):
            notes.append(
                f"The intervals are too narrow: they assume independent tasks, but {related:,} of the tasks are "
                "variants of others. Keep one task of each family, with `appjudge tasks balance --per-family 1`."
            )
        if self.run and (empty := {record.task for record in self.run.records} - {key.task for key in distinct}):
            notes.append(f"Left out {plural(len(empty), 'task')} with no checkpoint: {listing(sorted(empty))}.")
        if self.run and (absent := {record.system for record in self.run.records} - set(covered)):
            notes.append(f"Left out {listing(sorted(absent))}, with too few samples for this metric.")
        return notes


def _related_tasks(items: Items) -> int:
    """How many more tasks there are than families."""
    families = {key.task: item.scores[0].tags.get(VARIANT_OF) or key.task for key, item in items.items()}
    return len(families) - len(set(map(text_of, families.values())))


def collect(scores: Iterable[ScoreBounds]) -> Items:
    """Group the scores by item, and sort the items."""
    return {key: Item(own) for key, own in sorted(grouped((score.key, score) for score in scores).items())}


def by_system(keys: Iterable[Key]) -> dict[str, list[Key]]:
    return grouped((key.system, key) for key in keys)


def task_numbers(keys: Iterable[Key]) -> dict[str, int]:
    """Number the tasks by name, so that neither the order of the rows nor the systems' names change a resample."""
    return {task: number for number, task in enumerate(sorted({key.task for key in keys}))}

"""The judge's scores for each item, from a run folder or a score table."""

import math
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from appjudge.base import InputError, argument, listing, plural
from appjudge.calibration.columns import COLUMNS, FAMILY
from appjudge.calibration.metrics import METRICS, Metric, ScoreBounds, check_metric, run_bounds
from appjudge.calibration.tables import Key, Source, Table, TableRow, read_table, table_option, tag_text, text_of
from appjudge.judges.scorecard import DEFAULT_THRESHOLD
from appjudge.runs.folder import Run
from appjudge.tasks.families import linked, originals
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.documents import Row
from appjudge.tasks.readers.sheets import column_name
from appjudge.tasks.task import DIMENSIONS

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

    @property
    def family(self) -> str:
        return self.scores[0].family or self.scores[0].key.task

    def tag(self, name: str) -> str | None:
        """The tag's value, which is None if the tag does not exist and empty if it has no value."""
        values = set()
        for tags in (score.tags for score in self.scores):
            spellings = [name] if name in tags else [tag for tag in tags if column_name(tag) == column_name(name)]
            values |= {tag_text(tags[tag]) for tag in spellings}
        if len(values) > 1:
            raise InputError(f"The rows for {self.scores[0].key} differ in {name}: {listing(sorted(values))}.")
        return values.pop() if values else None


Items = dict[Key, Item]


def opened(scores: Scores) -> Run | Table:
    """A folder is a run, and anything else is a table."""
    if isinstance(scores, Run):
        return scores
    table = scores if isinstance(scores, Table) else Table(scores)
    if not (isinstance(table.source, str | os.PathLike) and Path(table.source).is_dir()):
        return table
    if table.columns or table.scale != (0, 1):
        raise InputError(f"{table.source}: a run folder has no columns or scale to map. Use {argument('metric')}.")
    return Run(table.source)


def table_families(rows: Sequence[tuple[str, str, Mapping[str, Any]]]) -> dict[str, str]:
    """Each task's family, from each row's task, stated family and cells. If none is stated, `variant_of` decides."""
    links: list[tuple[str, Hashable]] = [(task, (FAMILY, family)) for task, family, _ in rows if family]
    stated = {task for task, _ in links}
    links += [(task, original) for task, _, cells in rows if task not in stated for original in originals(cells)]
    return linked({task for task, *_ in rows}, links)


class JudgeScores:
    """A run or a score table, from which the items of any of its metrics can be read."""

    def __init__(self, scores: Scores, loaded: list[Row] | None = None) -> None:
        """`loaded` has the table's rows, if they have been read."""
        source = opened(scores)
        self.run = source if isinstance(source, Run) else None
        self.table = source if isinstance(source, Table) else None
        rows = [] if self.table is None else read_table(self.table, "scores", loaded)
        scored = {row.judgement for row in rows if row.score is not None}
        self._rows = [row for row in rows if row.score is not None or row.judgement not in scored]
        self._retried = len(rows) - len(self._rows)
        self._items: dict[Metric | None, Items] = {}

    @property
    def threshold(self) -> float:
        return self.run.settings.threshold if self.run else DEFAULT_THRESHOLD

    @property
    def tested(self) -> bool:
        """Whether a benchmark's own tests gave the scores, so that there is no judge to validate."""
        return self.run is not None and not self.run.settings.rule.has_judge

    @cached_property
    def families(self) -> dict[str, str]:
        if self.run:
            return self.run.families
        return table_families([(row.key.task, row.family, row.cells) for row in self._rows])

    def collect(self, scores: Iterable[ScoreBounds]) -> Items:
        """Group the scores by item, and sort the items."""
        own = grouped((each.key, ScoreBounds(*each[:4], self.families[each.key.task])) for each in scores)
        return {key: Item(own[key]) for key in sorted(own)}

    def items(self, metric: Metric | None = None) -> Items:
        """A run's default metric is its benchmark's, or else `pass`."""
        if metric is not None:
            check_metric(metric)
        if metric not in self._items:
            run = self.run
            found = self.collect(run_bounds(run, metric or run.settings.metric)) if run else self._select(metric)
            self._items[metric] = found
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
        return self.collect(scores)

    def _select(self, metric: Metric | None) -> Items:
        if metric is None:
            # A column that has one value for each task, such as 2D or 3D, describes the tasks and is not a level.
            levels = {(key.task, key.dimension) for key in self.every_row}
            if len(dict(levels)) == len(levels) and {level for _, level in levels}.isdisjoint(DIMENSIONS):
                return self.every_row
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
        if self.run and self.run.manifest.subset:
            notes.append(self.run.manifest.subset.caveat)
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
        return [*notes, *self._row_notes(items), *_layout_notes(items), *self._omissions(items)]

    def left_out(self, items: Items) -> dict[str, str]:
        """The systems that have none of these items, each with the reason."""
        ranked = {key.system for key in items}
        if self.run:
            return dict.fromkeys(sorted(self.run.counts().keys() - ranked), "it has too few samples for this metric")
        absent = grouped(
            (key.system, item.tag("dimension") or "whole tasks")
            for key, item in self.every_row.items()
            if key.system not in ranked
        )
        return {
            system: f"it has no score for this metric, but only for {listing(sorted(set(levels)))}"
            for system, levels in absent.items()
        }

    def _row_notes(self, items: Items) -> Iterator[str]:
        if self._retried:
            yield (
                f"Ignored {plural(self._retried, 'unscored row')}, because a retry scored the same item. If they are "
                "separate judgements, number them in a `repeat` column."
            )
        if averaged := sum(len(item.scores) > 1 for item in items.values()):
            yield f"Repeated scores were averaged for {plural(averaged, 'item')}."
        if averaged and self.table and (columns := _distinguishing(self._rows, self.table)):
            yield (
                f"The averaged rows differ in {listing(map(repr, columns))}. If a column names different systems or "
                f"items, map `system` or `item` to it with {table_option('columns', 'scores')}."
            )

    def _omissions(self, items: Items) -> Iterator[str]:
        if others := max(len(self.every_row) - len(items), 0):
            yield f"This metric excludes {plural(others, 'item')} at another level or in another dimension."
        tasks = {each.task for each in self.run.records} if self.run else {key.task for key in self.every_row}
        if empty := tasks - {key.task for key in items}:
            lack = "checkpoint" if self.run else "score for this metric"
            yield f"Left out {plural(len(empty), 'task')} with no {lack}: {listing(sorted(empty))}."
        yield from (left_out_sentence(*each) for each in self.left_out(items).items())


def left_out_sentence(system: str, reason: str) -> str:
    return f"{system} is left out, because {reason}."


def _distinguishing(rows: list[TableRow], table: Table) -> list[str]:
    """The unused columns that tell repeated rows apart with a few values, as the name of a system would."""
    repeated = [own for own in grouped((row.judgement, row) for row in rows).values() if len(own) > 1]
    used = {column_name(table.columns.get(ours, ours)) for ours in COLUMNS}
    found = []
    for column in (name for name in (repeated[0][0].cells if repeated else ()) if name not in used):
        values = [{text_of(row.cells.get(column)) for row in own} for own in repeated]
        if list(map(len, values)) == list(map(len, repeated)) and len(set().union(*values)) <= 2 * max(
            map(len, values)
        ):
            found.append(column)
    return found


def _layout_notes(items: Items) -> Iterator[str]:
    samples = Counter((key.system, key.across_samples) for key in items)
    counts = grouped((system, count) for (system, _), count in samples.items())
    if uneven := [system for system, own in counts.items() if len(set(own)) > 1]:
        yield (
            f"Some tasks have more samples than others ({listing(uneven)}). A ranking averages each item's samples "
            "first, so that it counts once."
        )
    distinct = len({item for _, item in samples})
    if partial := [system for system, own in counts.items() if len(own) < distinct]:
        having = Counter(item for _, item in samples)
        tasks = sorted({task for (task, *_), count in having.items() if count < len(counts)})
        yield (
            f"Not every system has all {distinct:,} items ({listing(partial)}). They differ in {listing(tasks, 3)}. "
            "Each estimate is over the system's own items, and each pair is compared on those that both have. To "
            "count a missing item as unscored, give it an empty score."
        )
    yield from family_notes({key.task: item.family for key, item in items.items()})


def family_notes(families: Mapping[str, str]) -> Iterator[str]:
    if (count := len(set(families.values()))) < len(families):
        yield (
            f"Some of the {len(families):,} tasks are variants of others, or share a prompt. Each family of them is "
            f"resampled as one, so the intervals rest on {plural(count, 'independent task')}."
        )


def by_system(keys: Iterable[Key]) -> dict[str, list[Key]]:
    return grouped((key.system, key) for key in keys)


def family_numbers(keys: Iterable[Key], items: Items) -> dict[str, int]:
    """The number of each task's family, which is what every interval resamples.

    They follow the tasks' names, so that neither the order of the rows nor the systems' names change a resample.
    """
    names = {task: items[key].family for task, key in {key.task: key for key in keys}.items()}
    numbers: dict[str, int] = {}
    return {task: numbers.setdefault(names[task], len(numbers)) for task in sorted(names)}

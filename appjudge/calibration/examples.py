"""The training data of a calibration: labelled items, each with every judge's own score."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from appjudge.base import InputError, argument, plural
from appjudge.calibration.agreement import labels_for
from appjudge.calibration.items import Items, JudgeScores, Scores
from appjudge.calibration.labels import HumanLabels, Label, agreement_weights
from appjudge.calibration.metrics import app_key
from appjudge.calibration.sample_checks import for_agreement
from appjudge.calibration.tables import Key, Source, Table, text_of
from appjudge.judges.calibration import Given, given_in
from appjudge.judges.record import Record
from appjudge.judges.scorecard import CRITICAL_CAP
from appjudge.judges.verdicts import by_median
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped


class Example(NamedTuple):
    task: str
    weight: float
    truth: bool
    given: Given
    panel: float | None
    """The score of the judges together, with no calibration."""


@dataclass(frozen=True)
class Examples:
    judges: tuple[str, ...]
    threshold: float
    families: Mapping[str, str]
    """The family of every task, labelled or not."""
    graded: list[Example]
    """For thresholds. In a run these are apps, each with the lowest of its three scores."""
    voted: list[Example]
    """For the combiner. In a run these are the checkpoints that the panel voted on."""
    units: tuple[str, str] = ("item", "item")
    floor: float = 0
    """A fitted threshold must be above this."""
    notes: tuple[str, ...] = ()
    run: Run | None = None
    warning: str | None = None


def read_examples(
    scores: Scores, labels: Table | Source | None, columns: Sequence[str], threshold: float | None
) -> Examples:
    """A table's judges are its `columns` if any are given, and otherwise its raters."""
    if isinstance(scores, Run) or not columns:
        judged = JudgeScores(scores)
        given = {} if judged.run else _by_rater(judged)
    else:
        table = scores if isinstance(scores, Table) else Table(scores)
        each = {name: JudgeScores(replace(table, columns={**table.columns, "score": name})) for name in columns}
        for judged in each.values():
            labels_for(judged, labels)  # Refuses a judge's column that is the labels' own.
        given = {key: {name: _score(one.items(), key) for name, one in each.items()} for key in judged.items()}
    labelled = labels_for(judged, labels)
    if judged.run:
        if columns or threshold not in (None, judged.threshold):
            raise InputError(
                f"{judged.run.path}: a run has its own judges and threshold. Omit {argument('judges')} and "
                f"{argument('threshold')}."
            )
        return _of_run(judged.run, judged, labelled)

    labelled = for_agreement(labelled, judged.items())
    threshold = judged.threshold if threshold is None else threshold
    examples = [
        Example(key.task, weight, label.value >= threshold, given[key], _majority(given[key]))
        for key, label, weight in _usable(labelled, judged.items())
        if _majority(given[key]) is not None
    ]
    judges = tuple(dict.fromkeys(columns or sorted({name for each in given.values() for name in each if name})))
    matched = len(labelled.of(judged.items()))
    notes = (*labelled.notes(matched), *_left_out(matched - len(examples), "item"))
    voted = examples if len(judges) > 1 else []
    return Examples(judges, threshold, judged.families, examples, voted, notes=notes, warning=labelled.warning)


def _score(items: Items, key: Key) -> float | None:
    return None if items[key].unscored else items[key].low


def _by_rater(judged: JudgeScores) -> dict[Key, Given]:
    assert judged.table
    column = judged.table.columns.get("rater", "rater").strip().lower()
    given: dict[Key, Given] = {}
    for key, item in judged.items().items():
        scores = grouped((text_of(each.tags.get(column)), each.low) for each in item.scores if each.low == each.high)
        given[key] = {name: statistics.fmean(each) for name, each in scores.items()}
    if "" in (names := {name for each in given.values() for name in each}) and len(names) > 1:
        raise InputError(f"Some scores have no {column}, though others do. Name the judge of every row.")
    return given


def _majority(given: Given) -> float | None:
    scores = [score for score in given.values() if score is not None]
    return statistics.median_low(scores) if scores else None


def _usable(labelled: HumanLabels, items: Items) -> Iterator[tuple[Key, Label, float]]:
    labels = labelled.of(items)
    weights = agreement_weights(labels, items)
    return ((key, label, weights[key]) for key, label in labels.items() if label.settled)


def _left_out(count: int, unit: str) -> list[str]:
    return [f"Left out {plural(count, f'labelled {unit}')} with no score, or with no majority of raters."] * bool(count)


def _of_run(run: Run, judged: JudgeScores, labelled: HumanLabels) -> Examples:
    if judged.tested:
        raise InputError(f"{run.path}: the benchmark's own tests decided this run, so it has no judge to calibrate.")
    uncalibrated = run.settings.model_copy(update={"tuning": None})
    judges, threshold = tuple(uncalibrated.panel), uncalibrated.threshold
    if len(set(judges)) < len(judges):
        raise InputError(f"{run.path}: two members of its panel have one name, so their votes cannot be told apart.")
    records = {app_key(record): record.under(uncalibrated, run.tasks[record.task]) for record in run.records}
    labelled = for_agreement(for_agreement(labelled, judged.items("pass")), judged.items("checkpoints"))
    graded = []
    for key, label, weight in _usable(labelled, judged.items("pass")):
        if (panel := _lowest(run, records[key], None)) is not None:
            given = {judge: _lowest(run, records[key], judge) for judge in judges}
            graded.append(Example(key.task, weight, label.value >= threshold, given, panel))
    results = {key._replace(item=each.id): each for key, record in records.items() for each in record.checkpoints}
    voted = [
        Example(key.task, weight, label.value >= threshold, votes, _majority(votes))
        for key, label, weight in _usable(labelled, judged.items("checkpoints"))
        if len(judges) > 1 and _majority(votes := given_in(results[key])) is not None
    ]
    notes = (*labelled.remarks, *_left_out(len(labelled.of(judged.items("pass"))) - len(graded), "app"))
    # At or below a half, an app that hangs or fails a critical checkpoint could pass.
    floor, units = float(CRITICAL_CAP), ("app", "checkpoint")
    return Examples(judges, threshold, judged.families, graded, voted, units, floor, notes, run, labelled.warning)


def _lowest(run: Run, record: Record, judge: str | None) -> float | None:
    """The highest threshold at which the app passes, if this were the only judge. None if it is unscored."""
    results = [
        by_median(each.id, each.dimension, own) if (own := [v for v in each.votes if v.model == judge]) else each
        for each in record.checkpoints
    ]
    grades = [
        each.model_copy(update={"marks": tuple(mark for mark in each.marks if mark.model == judge) or each.marks})
        for each in record.grades
    ]
    low, high = replace(record.scorecard(run.tasks[record.task]), checkpoints=results, grades=grades).overall()
    return None if low < run.settings.threshold <= high else low

"""Human labels, matched to the judge's items and resolved to one value for each."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from appjudge.base import InputError, argument, listing, plural
from appjudge.calibration.columns import system_columns
from appjudge.calibration.items import Items, JudgeScores
from appjudge.calibration.tables import Key, Source, Table, TableRow, read_table, table_option, text_of
from appjudge.tasks.grouping import grouped
from appjudge.tasks.ids import match_ids
from appjudge.tasks.readers.sheets import column_name

ADJUDICATOR = "adjudicator"

_NOTE_COLUMNS = ("note", "notes", "comment", "comments")
_MOST_REASONS = 3

Sampling = Literal["drawn", "assumed", "not random"]


class Label(NamedTuple):
    value: float
    """The adjudicator's label, else the strict majority, else the mean."""
    settled: bool
    """False if the raters had no majority, so that the value is their mean."""
    raters: tuple[float, ...]
    """The independent labels, which leaves out the adjudicator's."""
    probability: float | None
    undecided: bool = False
    """True if no rater could decide. Like an unscored item, it then has the value 0 and could be 1."""
    skipped: bool = False
    """An undecided label that the estimate leaves out. The interval still covers both of its possible values."""


UNDECIDED = Label(0, False, (), None, undecided=True)


@dataclass(frozen=True)
class HumanLabels:
    labels: dict[Key, Label]
    undecided: tuple[Key, ...] = ()
    remarks: tuple[str, ...] = ()
    sampling: Sampling = "assumed"
    every_level: bool = False
    """Whether they are a run's own, where one answer gives labels at several levels."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """The systems whose labels were found not to be a random sample, each with the reason."""

    @property
    def warning(self) -> str | None:
        """Why the figures from these labels do not hold for all the items."""
        return (
            f"{in_brief(self.doubts.values())} The figures hold for the labelled items only." if self.doubts else None
        )

    def of(self, items: Items) -> dict[Key, Label]:
        return {key: label for key, label in self.labels.items() if key in items}

    def notes(self, used: int) -> list[str]:
        """Notes that account for every label that is not used."""
        others = 0 if self.every_level else len(self.labels) - used
        unused = f"Labels for {plural(others, 'item')} are at another level than this metric, and are not used."
        return [*[unused] * bool(others), *self.remarks]


def in_brief(sentences: Iterable[str]) -> str:
    """The first few of some sentences, each of which is about one system."""
    every = list(sentences)
    rest = f"The same is true of {plural(len(every) - _MOST_REASONS, 'other system')}."
    return " ".join([*every[:_MOST_REASONS], *[rest] * (len(every) > _MOST_REASONS)])


def matched_rows(table: Table, judged: JudgeScores) -> list[TableRow]:
    """A table of labels, with each key spelt as the judged item's. A label that matches no item is refused."""
    if judged.table and is_same_source(
        table.source, judged.table.source
    ):  # One table with both scores has one set of names.
        shared = {ours: theirs for ours, theirs in judged.table.columns.items() if ours != "score"}
        table = replace(table, columns={**shared, **table.columns})
        if table.columns.get("score", "score").lower() == judged.table.columns.get("score", "score").lower():
            raise InputError(
                "The labels and the judge's scores are the same column. Choose the labels' column with "
                f"{table_option('columns')}."
            )
    rows = _respelt(_with_systems(_with_notes(table), judged), judged, from_sheet=table.is_sheet)
    if unmatched := [row for row in rows if row.score is not None and not judged.knows(row.key)]:
        raise InputError(
            f"{unmatched[0].place}: the label for {unmatched[0].key} matches no judged item, such as "
            f"{next(iter(judged.items()))}. In all, {len(unmatched):,} of {plural(len(rows), 'row')} match none. "
            "Correct the names, or remove those rows."
        )
    return rows


def read_labels(source: Table | Source, judged: JudgeScores) -> HumanLabels:
    rows = matched_rows(source if isinstance(source, Table) else Table(source), judged)
    distinct, repeated = checked_rows(rows)
    by_item = grouped((row.key, row) for row in distinct)
    remarks = []
    if empty := len(rows) - len(distinct) - len(repeated):
        remarks.append(
            f"Left out {plural(empty, 'label row')} with no score. This is unbiased if those items were never "
            "sampled, but not if raters skipped the hard cases."
        )
    if any(row.probability for row in distinct):
        remarks.append(
            "The `probability` column is taken as the inclusion probability, and labels are weighted by its inverse."
        )
    if repeated:
        remarks.append(f"Ignored {plural(len(repeated), 'duplicate label')}.")
    return HumanLabels({key: resolve(group) for key, group in sorted(by_item.items())}, remarks=tuple(remarks))


def checked_rows(rows: list[TableRow]) -> tuple[list[TableRow], list[TableRow]]:
    """Split the scored rows into distinct ones and duplicates. Contradictory rows are refused."""
    if not (scored := [row for row in rows if row.score is not None]):
        raise InputError(f"{rows[0].place}: this label has no score, and nor has any other.")
    _check_probabilities(scored)
    kept: dict[tuple[Key, str], TableRow] = {}
    repeated = []
    for row in scored:
        if (first := kept.setdefault((row.key, row.rater.lower()), row)) is not row:
            _refuse_contradiction(first, row)
            repeated.append(row)
    return list(kept.values()), repeated


def _with_notes(table: Table) -> list[TableRow]:
    """A note loses the apostrophe that `label table` puts before text which a spreadsheet would run as a formula."""
    columns = dict(table.columns)
    mapped = columns.pop("note", None)
    rows = read_table(replace(table, columns=columns), "labels")
    present = dict.fromkeys(name for row in rows for name in row.cells)
    column = next((name for name in ([column_name(mapped)] if mapped else _NOTE_COLUMNS) if name in present), None)
    if column is None and mapped:
        raise InputError(
            f"{rows[0].place}: there is no column {mapped!r}; the table has {listing(map(repr, present), 12)}. "
            f"Map `note` to the right column with {table_option('columns')}."
        )
    if column is None:
        return rows
    return [row._replace(note=re.sub(r"^'(?=\s*[=+\-@])", "", text_of(row.cells.get(column)))) for row in rows]


def is_same_source(a: Source, b: Source) -> bool:
    return a is b or (isinstance(a, str | os.PathLike) and isinstance(b, str | os.PathLike) and Path(a) == Path(b))


def _with_systems(rows: list[TableRow], judged: JudgeScores) -> list[TableRow]:
    if rows[0].key.system:
        return rows
    systems = list(dict.fromkeys(key.system for key in judged.items()))
    for column, names in system_columns([row.cells for row in rows]).items():
        if names <= set(systems) or (len(systems) > 1 and not names.isdisjoint(systems)):
            return [row._replace(key=row.key._replace(system=text_of(row.cells.get(column)))) for row in rows]
    if len(systems) > 1:
        raise InputError(
            f"{rows[0].place}: the labels need a `system` column, to say which of {listing(systems)} each is for."
        )
    return [row._replace(key=row.key._replace(system=systems[0])) for row in rows]


def _check_probabilities(rows: list[TableRow]) -> None:
    stated = {row.key: row.probability for row in rows if row.probability is not None}
    weighted = {key.system for key in stated}
    for row in rows:
        if row.key.system in weighted and row.key not in stated:
            raise InputError(f"{row.place}: the probability is empty, though other labels of this system have one.")
        if row.probability not in (None, stated.get(row.key)):
            raise InputError(
                f"{row.place}: the labels for {row.key} give different probabilities. An item can have only one."
            )


def _refuse_contradiction(first: TableRow, row: TableRow) -> None:
    if first.score != row.score and row.rater:
        raise InputError(f"{row.place}: {row.rater!r} gave {row.key} another score at {first.place}. Keep one.")
    if first.score != row.score:
        raise InputError(
            f"{row.place}: {row.key} has another score at {first.place}. If they come from two people, add a "
            "`rater` column. If they are for two different items, map `item` to the column that tells them apart, in "
            f"the {argument('columns')} of the scores and the {table_option('columns')} of the labels."
        )


def weights(labels: Mapping[Key, Label], items: Items) -> dict[Key, float]:
    """Inverse-probability weights.

    If no probability is given, a system's labels get equal weights that sum to its number of items.
    """
    sizes, labelled = Counter(key.system for key in items), Counter(key.system for key in labels)
    return {
        key: 1 / label.probability if label.probability else sizes[key.system] / labelled[key.system]
        for key, label in labels.items()
    }


def agreement_weights(labels: Mapping[Key, Label], items: Items) -> dict[Key, float]:
    """Agreement is unweighted, unless some label has an inclusion probability."""
    return weights(labels, items) if any(each.probability for each in labels.values()) else dict.fromkeys(labels, 1.0)


def resolve(rows: list[TableRow]) -> Label:
    scores = [(row.rater.lower() == ADJUDICATOR, row.score) for row in rows if row.score is not None]
    if not scores:
        return UNDECIDED
    raters = tuple(sorted(score for is_final, score in scores if not is_final))
    probability = next((row.probability for row in rows if row.probability), None)
    if final := [score for is_final, score in scores if is_final]:
        return Label(final[0], True, raters, probability)
    majority, votes = Counter(raters).most_common(1)[0]
    if votes > len(raters) / 2:
        return Label(majority, True, raters, probability)
    return Label(round(math.fsum(raters) / len(raters), 12), False, raters, probability)


def _respelt(rows: list[TableRow], judged: JudgeScores, *, from_sheet: bool) -> list[TableRow]:
    """The rows, with each key spelt as the judged items spell it. A name that matches none is left unchanged."""
    known = [*judged.items(), *judged.items("checkpoints")] if judged.run else list(judged.every_row)
    given = {row.key: row.place for row in reversed(rows)}
    spelt = {key: key for key in given}
    for part in ("system", "task", "sample", "item"):
        # An item's id is unique only within its task.
        choices = grouped((key.task if part == "item" else "", getattr(key, part)) for key in known)
        groups = grouped((spelt[key].task if part == "item" else "", key) for key in given)
        for scope, keys in groups.items():
            places = {getattr(key, part): given[key] for key in keys}
            matches = match_ids(places, choices.get(scope, ()), from_sheet=from_sheet)
            for key in keys:
                name = getattr(key, part)
                spelt[key] = spelt[key]._replace(**{part: matches.get(name, name)})
    return [row._replace(key=spelt[row.key]) for row in rows]

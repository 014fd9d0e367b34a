"""Reading a score table: CSV, TSV, XLSX, JSON Lines, Parquet or rows in memory."""

import json
import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, product
from pathlib import Path
from statistics import fmean, multimode
from typing import Any, NamedTuple

from appjudge.base import FLAGS, InputError, argument, clip, listing, parse_json
from appjudge.calibration.columns import COLUMNS, FAMILY, VOTE_MARKS, system_columns, tag_columns, with_tags_renamed
from appjudge.tasks.grouping import grouped
from appjudge.tasks.ids import KEEP_AS_TEXT, is_padded, is_rounded, keeps_zeros, match_groups, may_be_several
from appjudge.tasks.readers.documents import Row
from appjudge.tasks.readers.rows import PARQUET_SUFFIXES, DataFrame, Rows, rows_of
from appjudge.tasks.readers.sheets import cell_text, column_name, table_rows

_WORDS = {"yes": 1.0, "pass": 1.0, "true": 1.0, "partial": 0.5, "no": 0.0, "fail": 0.0, "false": 0.0}
_JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
_SUMMARY = re.compile(r"(grand |sub)?total:?|(average|avg|mean|overall|all):?", re.IGNORECASE)
_UNSCORED = ("", "unscored", "unknown")


Source = str | os.PathLike[str] | Rows


@dataclass(frozen=True)
class Table:
    """A score table whose columns have other names, or whose scores are on another scale."""

    source: Source
    columns: Mapping[str, str] = field(default_factory=dict)
    """Maps each standard column name, such as `score`, to the table's own name for it."""
    scale: tuple[float, float] = (0, 1)
    """The worst score and the best."""

    @property
    def is_sheet(self) -> bool:
        """Whether the source may have turned ids into numbers, as spreadsheets and data frames do."""
        if isinstance(self.source, str | os.PathLike):
            return Path(self.source).suffix.lower() not in _JSON_SUFFIXES
        return isinstance(self.source, DataFrame)


class Key(NamedTuple):
    """What a score is for. `dimension` is set only for a dimension's own score, not for an item within one."""

    system: str
    task: str
    sample: str = ""
    item: str = ""
    dimension: str = ""

    @property
    def app(self) -> "Key":
        """The key of the whole app that this item belongs to."""
        return Key(self.system, self.task, self.sample)

    @property
    def across_samples(self) -> tuple[str, str, str]:
        """What the samples of an item have in common, in every system."""
        return self.task, self.item, self.dimension

    def __str__(self) -> str:
        return ", ".join(f"{name} {value!r}" for name, value in self._asdict().items() if value)


class TableRow(NamedTuple):
    place: str
    key: Key
    score: float | None
    rater: str
    probability: float | None
    cells: Mapping[str, Any]
    """The whole row, by lower-case column name."""
    note: str = ""
    """A rater's note on a label."""
    repeat: str = ""
    family: str = ""

    @property
    def judgement(self) -> tuple[Key, str, str]:
        """Rows that share this are attempts at one score."""
        return self.key, self.rater, self.repeat


text_of = cell_text
_column_name = lru_cache(maxsize=1024, typed=True)(column_name)  # Every record repeats the names.


def tag_text(value: object) -> str:
    """A list or a map reads the same in a task as in a CSV export, which holds it as JSON."""
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError):
            value = parse_json(value)
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return ", ".join(map(text_of, value)) if isinstance(value, list) else text_of(value)


def table_option(name: str, what: str = "labels") -> str:
    """A `Table` argument as the caller would write it. Commands have separate flags for the table of labels."""
    return argument(f"human_{name}" if what == "labels" and FLAGS.get() is not None else name)


def load_rows(table: Table, what: str) -> list[Row]:
    """The rows of scores or of votes. `what` is "scores" or "labels", and names a table that has no file name."""
    name = _name(table, what)
    expected = [column_name(table.columns.get(ours, ours)) for ours in ("task", "score", *VOTE_MARKS, *table.columns)]
    rows = [Row(place, with_tags_renamed(cells, expected)) for place, cells in _rows(table.source, name, expected)]
    if not rows:
        raise InputError(f"{name}: the table has no rows.")
    return rows


def _name(table: Table, what: str) -> str:
    return str(table.source) if isinstance(table.source, str | os.PathLike) else what


def _present(rows: list[Row]) -> dict[str, None]:
    return dict.fromkeys(chain.from_iterable(row.fields for row in rows))


def underscored_columns(rows: list[Row]) -> dict[str, str]:
    """Each column, by its name with underscores for spaces. A spreadsheet's header may say `Model A`."""
    return {name.replace(" ", "_"): name for name in _present(rows)}


def holds_votes(table: Table, rows: list[Row]) -> bool:
    """A table of systems' scores stays one if some of its other columns are named like those of votes."""
    if "score" in table.columns or not table.columns.keys().isdisjoint(VOTE_MARKS):
        return "score" not in table.columns
    present = underscored_columns(rows).keys()
    marks = len(present & VOTE_MARKS)
    return marks > 1 if "score" not in present else marks == len(VOTE_MARKS) and "system" not in present


def check_mapping(table: Table, known: Sequence[str]) -> None:
    if unknown := table.columns.keys() - known:
        raise InputError(f"There is no column {listing(sorted(unknown))} to map. Choose among {', '.join(known)}.")


def require_columns(table: Table, what: str, rows: list[Row], needed: Iterable[str]) -> Collection[str]:
    """Returns all the columns that the table has."""
    present = _present(rows)
    for ours in needed:
        if (theirs := column_name(table.columns.get(ours, ours))) not in present:
            raise InputError(
                f"{_name(table, what)}: there is no column {theirs!r}; it has {listing(map(repr, present), 12)}. "
                f"Map `{ours}` to the right column with {table_option('columns', what)}."
            )
    return present


def read_table(table: Table, what: str, rows: list[Row] | None = None) -> list[TableRow]:
    """Read every score. `rows` are those from `load_rows`, if the caller has them."""
    name, rows = _name(table, what), rows or load_rows(table, what)
    if holds_votes(table, rows):
        raise InputError(
            f"{name}: this table holds votes between pairs of apps, and scores are needed here. Only `rank` and "
            f"`agree` take votes: a table of them, or a run with {argument('metric', 'preference')}."
        )
    check_mapping(table, COLUMNS)
    if not all(map(math.isfinite, table.scale)) or table.scale[0] == table.scale[1]:
        raise InputError(f"The scale {table.scale} must be two different finite numbers: the worst score and the best.")
    columns = {ours: column_name(table.columns.get(ours, ours)) for ours in COLUMNS}
    present = require_columns(table, what, rows, ("task", "score", *table.columns))
    if what == "scores" and columns["system"] not in present:
        columns["system"] = _system_column(rows, name, taken=columns.values()) or "system"
    required = [ours for ours in ("task", "system") if columns[ours] in present]
    scored = [_scored(row, columns, required, table.scale, what) for row in rows]
    _refuse_summaries(scored)
    if what == "labels":  # Their ids are checked against the judge's.
        return scored
    if table.is_sheet:
        _refuse_merged_ids(scored)
    return _with_shared_tasks(scored)


def _system_column(rows: list[Row], name: str, taken: Collection[str]) -> str | None:
    """The column that tells the systems apart under another usual name."""
    found = system_columns([row.fields for row in rows])
    if not (columns := [column for column, values in found.items() if len(values - {""}) > 1 and column not in taken]):
        return None
    together = {tuple(text_of(row.fields.get(column)) for column in columns) for row in rows}
    if any(len(found[column]) < len(together) for column in columns):
        raise InputError(
            f"{name}: there is no column 'system', and {listing(map(repr, columns), separator=' or ')} could be it. "
            f"Map `system` to the right column with {table_option('columns', 'scores')}."
        )
    return columns[0]


def _by_system(rows: list[TableRow]) -> list[list[TableRow]]:
    return list(grouped((row.key.system, row) for row in rows).values())


def _refuse_summaries(rows: list[TableRow]) -> None:
    """Refuse a row of averages, which would count as one more task.

    A real task may be named `average`, so the row's score must also equal the mean.
    """
    for own in _by_system(rows):
        scores = [row.score for row in own if row.score is not None and not _SUMMARY.fullmatch(row.key.task)]
        for row in own if len(set(scores)) > 1 else ():
            if row.score and _SUMMARY.fullmatch(row.key.task) and abs(row.score - fmean(scores)) <= 0.005:
                raise InputError(f"{row.place}: {row.key.task!r} is the mean of other rows, not a task. Remove it.")


def _refuse_merged_ids(rows: list[TableRow]) -> None:
    """Rows for one item are averaged, which is wrong if they were for 1.1 and 1.10 before a spreadsheet saved them."""
    counts = Counter(row.judgement for row in rows)
    usual = min(multimode(counts.values()))
    for own, name in product(_by_system(rows), ("task", "item")):
        ids = [getattr(row.key, name) for row in own]
        for id, row in () if keeps_zeros(set(ids)) else zip(ids, own, strict=True):
            if (count := counts[row.judgement]) > (1 if is_rounded(id) else usual) and may_be_several(id):
                raise InputError(
                    f"{row.place}: {count} rows are for {row.key}. A spreadsheet may have made several ids into "
                    f"{id}, by dropping final zeros or digits. {KEEP_AS_TEXT} If the rows are for one item, number "
                    "them in a `rater` column."
                )


def _with_shared_tasks(rows: list[TableRow]) -> list[TableRow]:
    """Systems are compared task by task, so a table joined from retyped files needs one spelling for each."""
    systems = _by_system(rows)
    tasks = [{row.key.task: row.place for row in own} for own in systems]
    reference = max(tasks, key=lambda ids: (len(ids), sum(map(is_padded, ids))))  # The least likely to be retyped.
    if all(ids.keys() <= reference.keys() for ids in tasks):
        return rows
    matches = dict(zip((own[0].key.system for own in systems), match_groups(tasks, reference), strict=True))
    return [
        row._replace(key=row.key._replace(task=matches[row.key.system].get(row.key.task, row.key.task))) for row in rows
    ]


def _scored(
    row: Row, columns: Mapping[str, str], required: Sequence[str], scale: tuple[float, float], what: str
) -> TableRow:
    cell = {ours: text_of(row.fields[theirs]) if theirs in row.fields else "" for ours, theirs in columns.items()}
    for ours in required:
        if not cell[ours]:
            raise InputError(
                f"{row.place}: the {ours} is empty. Fill it in, or remove the row if it is a total or a note."
            )
    probability = probability_of(cell["probability"], row.place) if what == "labels" else None
    key = Key(
        cell["system"], cell["task"], cell["sample"], cell["item"], "" if cell["item"] else cell["dimension"].lower()
    )
    cells = {**row.fields, "dimension": cell["dimension"].lower()} if cell["dimension"] else row.fields
    score = _score(cell["score"], scale, row.place, what)
    return TableRow(row.place, key, score, cell["rater"], probability, cells, "", cell["repeat"], cell[FAMILY])


def probability_of(text: str, place: str) -> float | None:
    probability = _number(text) if text else None
    if probability is not None and not 1e-9 <= probability <= 1:
        raise InputError(
            f"{place}: the probability {text!r} is not between 1e-9 and 1. "
            "Give the item's inclusion probability in the sample, as a number."
        )
    return probability


def _number(text: str, whole: float = 1) -> float:
    """`whole` is what 100% stands for."""
    digits = text.removesuffix("%").replace(",", ".", 1).replace("\uff0e", ".")  # The full-width point.
    try:
        return math.nan if "_" in text else float(digits) * whole / 100 if text.endswith("%") else float(digits)
    except ValueError:
        return math.nan


def _score(text: str, scale: tuple[float, float], place: str, what: str) -> float | None:
    if text.lower() in _UNSCORED:
        return None
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if max(map(abs, scale)) >= 1000 and re.fullmatch(r"-?\d+,\d{3}", text):
        raise InputError(f"{place}: the comma in {text} could mark thousands or decimals. Write it without one.")
    if text.endswith("%") and sorted(scale) not in ([0, 1], [0, 100]):
        raise InputError(
            f"{place}: {text} is a percentage, but the scale is {scale[0]:g} to {scale[1]:g}. Write it on that scale."
        )
    if math.isnan(number := _number(text, max(scale))):
        raise InputError(
            f"{place}: {clip(text, 40)!r} is not a score. Use a number, yes/partial/no, pass/fail or true/false, "
            "or leave it empty if it is unscored."
        )
    if not min(scale) <= number <= max(scale):
        raise InputError(
            f"{place}: the score {text} is not from {scale[0]:g} to {scale[1]:g}. If the table has another scale, "
            f"give its worst and best scores with {table_option('scale', what)}."
        )
    return round((number - scale[0]) / (scale[1] - scale[0]), 12)  # Rounded, so that 4.2 on 1:5 reaches 0.8.


def _rows(source: Source, name: str, expected: Collection[str]) -> Iterable[Row]:
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() not in _JSON_SUFFIXES + PARQUET_SUFFIXES:
        return table_rows(Path(source), expected)
    return _flattened(rows_of(source, name), expected)


def _flattened(rows: Iterable[Row], expected: Collection[str]) -> Iterator[Row]:
    """Our own export keeps its tags in a map, and its scores in `outcome`, once for each repeat."""
    parts = [(place, *_fields_and_tags(place, record, expected)) for place, record in rows]
    tag_names = {name for *_, tags in parts for name in tags}.difference(expected)
    for place, fields, tags in parts:
        repeats = fields["repeats"] if isinstance(fields.get("repeats"), list) and "outcome" in fields else ()
        # A tag may be named like a field of the export, such as `threshold`, and then hides it in every row.
        shown = {name: cell for name, cell in fields.items() if not (repeats and name in tag_names)}
        for number, repeat in enumerate(repeats or [fields]):
            own = {"score": repeat["outcome"]} if isinstance(repeat, Mapping) and "outcome" in repeat else {}
            yield Row(place, tags | own | ({"repeat": number} if repeats else {}) | shown)


def _fields_and_tags(
    place: str, record: Mapping[str, Any], expected: Collection[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Both by column. A tag takes a reserved column only if that is `expected`."""
    if len(fields := {_column_name(name): cell for name, cell in record.items()}) < len(record):
        raise InputError(f"{place}: two fields differ only in case. Rename one.")
    if not isinstance(fields.get("tags"), Mapping):
        return fields, {}
    tags = {str(name): cell for name, cell in fields["tags"].items()}
    asked_for = {name: cell for name, cell in tags.items() if column_name(name) in expected}
    return fields, {column_name(name): cell for name, cell in (tag_columns(tags) | asked_for).items()}

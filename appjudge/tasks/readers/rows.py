"""Rows from a file, or from memory as Hugging Face datasets, Arrow and pandas give them.

Arrow gives every row the same shape and types. `plain` undoes that, so that a row reads as it would from JSON.
"""

import ctypes
import datetime as dt
import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol, runtime_checkable
from uuid import UUID

from appjudge.base import InputError, StrPath, clean, listing, parse_json
from appjudge.tasks.readers.documents import MAX_DEPTH, Row, read_rows
from appjudge.tasks.readers.parquet import parquet_records, refuse_repeated_columns

PARQUET_SUFFIXES = (".parquet", ".pq")

_LISTS = ("checkpoints", "steps", "checklist", "ui_instruct")
_MAPS = ("tags", "conditions")


@runtime_checkable
class DataFrame(Protocol):
    """A pandas data frame."""

    @property
    def index(self) -> Any: ...
    @property
    def columns(self) -> Any: ...
    def reset_index(self, level: Any) -> Any: ...
    def to_dict(self, orient: Any) -> Any: ...


Rows = Iterable[Mapping[str, Any]] | DataFrame


def rows_of(source: StrPath | Rows, name: str) -> list[Row]:
    """Read a Parquet, JSON or YAML file, or rows in memory, which messages call `name`."""
    if not isinstance(source, str | os.PathLike):
        return rows_in(source, name)
    path = Path(source)
    return rows_in(parquet_records(path), str(path)) if path.suffix.lower() in PARQUET_SUFFIXES else read_rows(path)


def rows_in(source: object, name: str) -> list[Row]:
    return [as_row(record, f"{name}, row {number}") for number, record in enumerate(records_of(source, name), 1)]


def records_of(source: object, name: str) -> Iterable[Any]:
    if isinstance(source, Mapping):
        keys = listing(map(repr, source))
        if has_splits(source):
            raise InputError(f"{name}: this dataset has the splits {keys}. Give one of them, as in dataset['test'].")
        raise InputError(
            f"{name}: this is one dictionary, with the keys {keys}. Give a list of rows, or a dataset. "
            "To take a part of a dataset, use `select` and not a slice."
        )
    if isinstance(source, DataFrame):
        refuse_repeated_columns(source.columns, name)
        levels = [each for each in source.index.names if each and each not in source.columns]
        return list((source.reset_index(levels) if levels else source).to_dict("records"))
    if hasattr(source, "to_pylist"):  # Iterating over an Arrow table gives its columns.
        refuse_repeated_columns(getattr(source, "column_names", ()), name)
        return list(source.to_pylist())
    if isinstance(source, str) or not isinstance(source, Iterable):
        raise InputError(f"{name}: give a list of rows or a dataset, and not {type(source).__name__}.")
    return source


def has_splits(source: object) -> bool:
    return type(source).__name__ in ("DatasetDict", "IterableDatasetDict")


def as_row(record: object, place: str) -> Row:
    """A column with no value is kept, as None, since a null reply or score has a meaning."""
    if not isinstance(record, Mapping):
        raise InputError(f"{place}: expected a dictionary for each row, and not {type(record).__name__}.")
    try:
        # pandas stores an index that has no name under this one.
        return Row(
            place, {str(name): plain(cell, name) for name, cell in record.items() if name != "__index_level_0__"}
        )
    except RecursionError:
        raise InputError(f"{place}: the row is nested more than {MAX_DEPTH} levels deep. Flatten it.") from None


def plain(value: Any, name: object = None, depth: int = 0) -> Any:
    """The value of the field `name` as JSON would hold it, without the fields that only other rows have."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if hasattr(value, "tolist"):  # An array or a scalar of numpy's or torch's.
        value = value.tolist()
    if name in (*_LISTS, *_MAPS) and isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError):
            value = parse_json(value)
    if isinstance(value, list) and (value or name in _MAPS) and all(map(_is_map_entry, value)):
        value = dict(value)
    if isinstance(value, Mapping):
        fields = {clean(str(key)): plain(item, key, depth + 1) for key, item in value.items()}
        fields = {key: item for key, item in fields.items() if item is not None}
        records = _transposed(fields) if name in _LISTS or {"role", "content"} <= fields.keys() else None
        return fields if records is None else plain(records, name, depth)
    if isinstance(value, list | tuple):
        return [plain(item, None, depth + 1) for item in value]
    return _scalar(value)


def _is_map_entry(item: object) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)


def _transposed(columns: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    """The list of objects that `datasets.Sequence` has stored as an object of lists, if that is what this is."""
    if not all(isinstance(each, list) for each in columns.values()) or len(set(map(len, columns.values()))) != 1:
        return None
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def _scalar(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.isascii() else clean(value)
    if isinstance(value, float):
        return _number(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # From pandas.
        return None
    if isinstance(value, dt.date | dt.time | Decimal | UUID):  # Arrow reads the text of a date as a time at midnight.
        return str(value).removesuffix(" 00:00:00")
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _number(number: float) -> float | None:
    """A column with a gap turns 7 into 7.0, and one of 32 bits turns 0.7 into 0.69999999, which misses a threshold."""
    if math.isnan(number):
        return None
    if number.is_integer():
        return int(number)
    return short if ctypes.c_float(short := float(f"{number:.7g}")).value == number else number

"""The columns that have a meaning in a score table, and how a task's tags are kept out of them."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from appjudge.tasks.readers.sheets import cell_text, column_name
from appjudge.tasks.task import DIMENSIONS

FAMILY = "task_family"
COLUMNS = ("system", "task", "sample", "item", "dimension", "score", "rater", "probability", "repeat", FAMILY)
VOTE_MARKS = ("model_a", "model_b", "winner")
"""The columns that make a table one of votes."""
VOTE_COLUMNS = (*VOTE_MARKS, "task", "sample_a", "sample_b", "rater", "probability", FAMILY)

USAGE_COLUMNS = ("calls", "input_tokens", "output_tokens", "cost")
REWARD_COLUMNS = ("reward", "infrastructure_fault")
EXPORT_COLUMNS = (
    "system", "task", "sample", "outcome", "score", *DIMENSIONS, "reason", *USAGE_COLUMNS, "repeat", *REWARD_COLUMNS
)  # fmt: skip
OVERRULE_COLUMNS = ("overruled_outcome", "overruled")
APPEARANCE = "appearance_grade"

_RESERVED = {"", *COLUMNS, *EXPORT_COLUMNS, *OVERRULE_COLUMNS, APPEARANCE}
_EXPORT_MARKS = {"outcome", *DIMENSIONS, "reason"}
_SYSTEM_NAMES = re.compile(r"(system|model|llm|agent|generator|contestant)([ _-]?(name|id))?|tag_system")


def tag_column(name: str) -> str:
    """The column for a tag. `score` becomes `tag_score`, and so `tag_score` must become `tag_tag_score`."""
    return f"tag_{name.strip()}" if re.sub(r"^(tag_)+", "", column_name(name)) in _RESERVED else name


def tag_columns(tags: Mapping[str, Any]) -> dict[str, Any]:
    """A task's tags by column. Readers ignore the case of a column's name, so no two differ only in that."""
    columns: dict[str, Any] = {}
    for name, value in tags.items():
        column = tag_column(name)
        while column_name(column) in map(column_name, columns):
            column = f"tag_{column.strip()}"
        columns[column] = value
    return columns


def with_tags_renamed(cells: dict[str, Any], mapped: Collection[str]) -> dict[str, Any]:
    """A row of a run's CSV export is a whole app, so an `item` or `dimension` in it is a tag.

    Exports from earlier releases have such tags under their own names.
    """
    if not cells.keys() >= _EXPORT_MARKS:
        return cells
    tags = {"item", "dimension"}.difference(mapped)
    return {tag_column(name) if name in tags else name: cell for name, cell in cells.items()}


def system_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, set[str]]:
    """The columns that other tools name their systems in, such as `model`, with their values."""
    names = filter(_SYSTEM_NAMES.fullmatch, dict.fromkeys(name for row in rows for name in row))
    return {name: {cell_text(row.get(name)) for row in rows} for name in names}

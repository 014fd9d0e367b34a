"""Reading tasks from a file or from rows in memory, in our format or a benchmark's."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from appjudge.base import InputError, StrPath, explain, listing, plural
from appjudge.tasks.conditions import TaskConditions
from appjudge.tasks.ids import KEEP_AS_TEXT, composed, may_be_several
from appjudge.tasks.readers.benchmarks import COLUMNS, translate
from appjudge.tasks.readers.chats import chat_text
from appjudge.tasks.readers.documents import Row, log
from appjudge.tasks.readers.rows import Rows, as_row, rows_of
from appjudge.tasks.readers.sheets import SHEET_SUFFIXES, cell_text, table_rows
from appjudge.tasks.task import Task

Tasks = StrPath | Iterable[Task] | Rows

_REQUIRED = ("id", "prompt")
_CELL_ERROR = re.compile(r"#(NAME\?|N/A|(REF|VALUE|NUM|NULL|ERROR|SPILL|DIV/0)!)")


def read_tasks(path: StrPath | Rows) -> list[Task]:
    """Read JSON, JSON Lines, YAML, Parquet or a table, or rows in memory, such as a Hugging Face dataset.

    The tasks of MiniAppBench, WebGen-Bench and WebTestBench work as they are.
    """
    if isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in SHEET_SUFFIXES:
        rows = list(map(_from_sheet, table_rows(Path(path), _REQUIRED)))
    else:
        rows = rows_of(path, "tasks")
    if not rows:
        name, kind = (path, "this file") if isinstance(path, str | os.PathLike) else ("tasks", "these rows")
        raise InputError(f"{name}: there is no task in {kind}. A task needs an `id` and a `prompt`.")
    return parse_tasks(rows)


def _from_sheet(row: Row) -> Row:
    """Columns that are not fields of a task are its tags."""
    place, cells = row
    if missing := [name for name in _REQUIRED if name not in cells]:
        raise InputError(
            f"{place}: there is no column {missing[0]!r}; the table has {listing(map(repr, cells), 12)}. Rename one."
        )
    texts = {name: text for name, cell in cells.items() if (text := cell_text(cell))}
    for name in ("checkpoint", "checkpoints", "checklist", "eval-reference", "ui_instruct"):
        if name in texts:
            raise InputError(
                f"{place}: a table cannot hold checkpoints, so `{name}` would be ignored. Write the tasks in YAML "
                "or JSON, or rename the column to keep it as a tag."
            )
    for name in _REQUIRED:
        if _CELL_ERROR.fullmatch(texts.get(name, "")):
            raise InputError(f"{place}: the {name} is the spreadsheet error {texts[name]}. Enter it again, as text.")
    fields = {name: texts.pop(name) for name in (*_REQUIRED, "draft") if name in texts}
    if isinstance(cells["prompt"], str):
        fields["prompt"] = cells["prompt"]  # Models must get the prompt verbatim.
    return Row(place, {**fields, "tags": texts})


def filled(cells: dict[str, Any]) -> dict[str, Any]:
    """A row without its empty columns, and with the user's words in place of a list of chat messages."""
    return {
        name: chat_text(cell, "user") if name == "prompt" else cell for name, cell in cells.items() if cell is not None
    }


def task_from_row(row: Mapping[str, Any]) -> Task:
    """One row on its own, which may have other columns, such as its reply. Raises ValueError if it is not a task."""
    fields = filled(as_row(row, "the task").fields)
    if misplaced := sorted(fields.keys() & TaskConditions.model_fields.keys()):
        raise ValueError(f"`{misplaced[0]}` would be ignored; put it under `conditions` or `tags`")
    return Task.model_validate(_own_fields(translate(fields)))


def parse_tasks(rows: list[Row]) -> list[Task]:
    places: dict[str, str] = {}
    unknown: dict[str, list[str]] = {}
    tasks = []
    for place, cells in rows:
        fields = filled(cells)
        if fields.keys() == {"tasks"}:
            raise InputError(f"{place}: write the tasks as a list at the top level, not under `tasks`.")
        where = f"{place}, task {fields['id']!r}" if "id" in fields else place
        try:
            task = Task.model_validate(_own_fields(translated := translate(fields)))
        except ValidationError as error:
            raise InputError(f"{where}: {explain(error)}.") from None
        except ValueError as error:
            raise InputError(f"{where}: {error}.") from None
        except RecursionError:  # The file's nesting limit does not cover JSON inside a string.
            raise InputError(f"{where}: the task is nested too deeply. Flatten it.") from None
        if (id := composed(task.id)) in places:
            hint = f" If a spreadsheet has dropped zeros or digits: {KEEP_AS_TEXT}" if may_be_several(id) else ""
            raise InputError(f"{where}: the id is already used at {places[id]}. Give each task its own.{hint}")
        places[id] = place
        tasks.append(task)
        for name in fields:
            if name.strip().lower() not in Task.model_fields and (translated is fields or name not in COLUMNS):
                unknown.setdefault(name, []).append(place)
    if unknown:
        _warn_of_unknown_fields(unknown)
    return tasks


def _warn_of_unknown_fields(unknown: dict[str, list[str]]) -> None:
    """One warning for the whole file, with the first place of each field."""
    named = (
        f"`{name}` ({first}" + (f", and {plural(len(others), 'more task')})" if others else ")")
        for name, (first, *others) in unknown.items()
    )
    parent = "conditions" if unknown.keys() & TaskConditions.model_fields.keys() else "tags"
    log.warning(
        f"Ignored what is not a field of a task: {listing(named, 10)}. Did you mean to put it under `{parent}`?"
    )


def _own_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Ignore other tools' columns, but refuse a misspelt field of ours, since ignoring it would change scores."""
    renamed = {
        name: own for name in fields if (own := name.strip().lower()) in Task.model_fields.keys() - fields.keys()
    }
    if len(set(renamed.values())) == len(renamed):
        fields = {renamed.get(name, name): value for name, value in fields.items()}
    for name in fields.keys() - Task.model_fields.keys():
        for meant in difflib.get_close_matches(name.strip().lower(), Task.model_fields, n=1, cutoff=0.85):
            if meant not in fields:
                raise ValueError(f"no such field as `{name}`; did you mean `{meant}`")
    for name in ("steps", "checks", "tests", "criteria"):
        if isinstance(fields.get(name), list) and not fields.get("checkpoints"):
            raise ValueError(f"`{name}` would be ignored; list `checkpoints`, each of which may have `steps`")
    return {name: value for name, value in fields.items() if name in Task.model_fields and value is not None}

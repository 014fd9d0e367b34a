"""Reading the tasks that a set is built from, along with any extra columns in their file."""

import logging
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from appjudge.base import InputError, digest, parse_json, plural
from appjudge.runs.judging import as_tasks
from appjudge.tasks.readers.benchmarks import TRANSLATED, Fields, translate
from appjudge.tasks.readers.documents import read_text
from appjudge.tasks.readers.rows import rows_of
from appjudge.tasks.readers.sheets import SHEET_SUFFIXES
from appjudge.tasks.readers.task_files import Tasks, filled, parse_tasks, read_tasks
from appjudge.tasks.task import Task

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


@dataclass(frozen=True)
class TaskSource:
    tasks: list[Task]
    path: Path | None = None
    rows: dict[str, Fields] = field(default_factory=dict)
    """The original row of each task, by id."""

    def row_for(self, task: Task) -> Fields:
        """The row to write, with the source's other columns. A benchmark's row keeps its format if it is unchanged."""
        row = self.rows.get(task.id, {})
        is_foreign = _is_foreign(row)
        if is_foreign and Task.model_validate(translate(filled(row))) == task:
            return row
        return task.as_row() | {name: value for name, value in row.items() if _is_extra(name, is_foreign)}


def read_source(tasks: Tasks) -> TaskSource:
    """Read any task file, or a `.txt` file with one request on each line."""
    if not isinstance(tasks, str | os.PathLike):
        return TaskSource(as_tasks(tasks))
    path = Path(tasks)
    if path.suffix.lower() == ".txt" and not _JSON_START.match(text := read_text(path)):
        return TaskSource(_requests(path, text), path)
    if path.suffix.lower() in SHEET_SUFFIXES or not (rows := rows_of(path, "tasks")):
        return TaskSource(read_tasks(path), path)
    parsed = parse_tasks(rows)
    originals = _with_decimals(path, [row.fields for row in rows])
    return TaskSource(parsed, path, {task.id: row for task, row in zip(parsed, originals, strict=True)})


def _requests(path: Path, text: str) -> list[Task]:
    """Make a task of each line. Its id is a hash of the text, so it does not change when lines are added or moved."""
    lines = [line for each in text.split("\n") if (line := each.strip().strip("\ufeff").strip())]
    if not lines:
        raise InputError(f"{path}: there is no request in this file. Write one on each line.")
    distinct = dict.fromkeys(lines)
    if repeats := len(lines) - len(distinct):
        logging.getLogger("appjudge").warning(f"{path}: left out {plural(repeats, 'repeat')} of an earlier line.")
    return [Task(id=f"r{digest(line)[:10]}", prompt=line) for line in distinct]


def _is_foreign(row: Fields) -> bool:
    return translate(fields := filled(row)) is not fields


def _is_extra(name: str, is_foreign: bool) -> bool:
    return name.strip().lower() not in Task.model_fields and not (is_foreign and name in TRANSLATED)


def _with_decimals(path: Path, rows: list[Fields]) -> list[Fields]:
    """Restore the decimal numbers in extra columns, which the task reader turns into text."""
    if path.suffix.lower() not in (".json", ".jsonl", ".ndjson"):
        return rows
    text = read_text(path).strip()
    try:
        plain: Any = parse_json(text) if text.startswith("[") else [*map(parse_json, filter(None, text.split("\n")))]
    except ValueError:
        return rows  # A fenced or joined file, which other tools could not read either.
    return [
        row | {name: other[name] for name in row.keys() & other.keys() if _is_extra(name, _is_foreign(row))}
        for row, other in zip(rows, plain, strict=True)
    ]

"""Reading a task file, in our format or a benchmark's."""

import difflib
import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from appjudge.base import InputError, explain
from appjudge.tasks.benchmarks import translate
from appjudge.tasks.documents import Row, read_rows
from appjudge.tasks.task import Task


def read_tasks(path: str | os.PathLike[str]) -> list[Task]:
    """Read JSON, JSON Lines or YAML. MiniAppBench, WebGen-Bench and WebTestBench files work as they are."""
    tasks = parse_tasks(read_rows(Path(path)))
    if not tasks:
        raise InputError(f"{path}: there is no task in this file. A task needs an `id` and a `prompt`.")
    return tasks


def parse_tasks(rows: list[Row]) -> list[Task]:
    places: dict[str, str] = {}
    tasks = []
    for place, fields in rows:
        if fields.keys() == {"tasks"}:
            raise InputError(f"{place}: write the tasks as a list at the top level, not under `tasks`.")
        where = f"{place}, task {fields['id']!r}" if "id" in fields else place
        try:
            task = Task.model_validate(_own_fields(translate(fields)))
        except ValidationError as error:
            raise InputError(f"{where}: {explain(error)}.") from None
        except ValueError as error:
            raise InputError(f"{where}: {error}.") from None
        if task.id in places:
            raise InputError(f"{where}: the id is already used at {places[task.id]}. Give each task its own.")
        places[task.id] = place
        tasks.append(task)
    return tasks


def _own_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Pass over other tools' columns, but not a misspelt field of ours, which would change the scores."""
    for name in fields.keys() - Task.model_fields.keys():
        for meant in difflib.get_close_matches(name.strip().lower(), Task.model_fields, n=1, cutoff=0.85):
            if meant not in fields:
                raise ValueError(f"no such field as `{name}`; did you mean `{meant}`")
    for name in ("steps", "checks", "tests", "criteria"):
        if isinstance(fields.get(name), list) and not fields.get("checkpoints"):
            raise ValueError(f"`{name}` would be ignored; list `checkpoints`, each of which may have `steps`")
    return {name: value for name, value in fields.items() if name in Task.model_fields and value is not None}

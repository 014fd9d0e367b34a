"""Writing task files that read back as exactly the same tasks, without overwriting a user's work."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from appjudge.base import InputError, argument, clean, parse_json
from appjudge.datasets.task_sets.sources import TaskSource
from appjudge.tasks.readers.benchmarks import Fields
from appjudge.tasks.readers.documents import read_bytes, read_text
from appjudge.tasks.readers.yaml_items import MAX_YAML_BYTES, yaml_items
from appjudge.tasks.task import Task
from appjudge.writing import write_atomically

_FORMATS = {".yaml": "yaml", ".yml": "yaml", ".json": "json", ".jsonl": "jsonl"}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True  # With aliases, an edit to one task would change another.

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Only double quotes keep Unicode's other line breaks, and blank lines at the end whatever follows them.
        style = '"' if re.search(r"[\x85\u2028\u2029]|(\A|\n)\n\Z", text) else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


class TaskFileWriter:
    """Writes one task file. The path and the tags are validated first, before any work is paid for."""

    def __init__(self, path: Path, source: TaskSource, also_read: Iterable[TaskSource] = ()) -> None:
        if path.suffix.lower() not in _FORMATS or path.is_dir():
            raise InputError(f"{path}: {argument('out')} must name a file that ends in .yaml, .json or .jsonl.")
        if path.exists() and any(each.path and path.samefile(each.path) for each in (source, *also_read)):
            raise InputError(f"{path}: this file is an input, and would be lost. Choose another {argument('out')}.")
        self.path, self._source, self._format = path, source, _FORMATS[path.suffix.lower()]
        for task in source.tasks:
            self._check_tags(task)

    def write(self, tasks: Sequence[Task], *, force: bool = False, header: str = "") -> None:
        text = self._text(tasks)
        text = header + text if self._format == "yaml" else text
        if self.path.exists() and not force and read_bytes(self.path) != text.encode():
            raise InputError(
                f"{self.path}: this file exists, with other contents. "
                f"Choose another {argument('out')}, or pass {argument('force', True)}."
            )
        self._save(text)

    def append(self, tasks: Sequence[Task]) -> None:
        """Add tasks to the end of the file, keeping its existing content, comments and layout."""
        before, more = read_text(self.path), self._text(tasks)
        if self._format == "json":
            items = before.rstrip().removesuffix("]").rstrip()
            text = items + ("" if items.endswith("[") else ",") + more.removeprefix("[")
        else:
            text = before + ("" if before.endswith("\n") or not before else "\n") + more
        try:
            if self._format != "jsonl":
                list(yaml_items(text) if self._format == "yaml" else parse_json(text))
        except (ValueError, yaml.YAMLError):
            raise InputError(
                f"{self.path}: tasks cannot be added to this file as it is laid out. Make it one list that starts at "
                "the left margin, and run this again. Nothing is paid for twice."
            ) from None
        self._save(text)

    def _save(self, text: str) -> None:
        if self._format == "yaml" and len(text.encode()) > MAX_YAML_BYTES:
            raise InputError(f"{self.path}: this is more YAML than appjudge reads. Write a .jsonl file instead.")
        write_atomically(self.path.resolve(), text)

    def _text(self, tasks: Sequence[Task]) -> str:
        rows = list(map(self._source.row_for, tasks))
        if self._format == "yaml":
            return clean("".join(map(_as_yaml, rows)))
        if self._format == "jsonl":
            return clean("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
        return clean(json.dumps(rows, ensure_ascii=False, indent=2) + "\n")

    def _check_tags(self, task: Task) -> None:
        as_text = (int, float) if self._format == "yaml" else (float,)
        for name, value in task.tags.items():
            if _holds(value, as_text):
                remedy = "" if _holds(value, (float,)) else ", or write a .json or .jsonl file"
                raise InputError(
                    f"{self.path}: the tag `{name}` of task {task.id!r} holds {json.dumps(value)}, which would be read "
                    f"back from this file as text. Put the value in quotes{remedy}."
                )


def _as_yaml(row: Fields) -> str:
    return yaml.dump([row], Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=110) + "\n"


def _holds(value: object, kinds: tuple[type, ...]) -> bool:
    if isinstance(value, dict | list):
        return any(_holds(item, kinds) for item in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, kinds)

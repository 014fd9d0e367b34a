"""Public benchmarks' task files, turned into rows of our own format.

A benchmark's checklist defines it, so no further checkpoints are drafted for a task that has one.
"""

import json
from typing import Any

from appjudge.tasks.task import DIMENSIONS

Fields = dict[str, Any]

TRANSLATED = {
    "index", "query", "class", "subclass", "level", "eval-reference", "eval_reference",
    "instruction", "application_type", "ui_instruct", "category", "checklist",
}  # fmt: skip
"""The columns that reading a benchmark's row turns into a task's own fields."""
COLUMNS = TRANSLATED | {"Category"}
"""All the columns of the benchmarks' own files."""


def translate(row: Fields) -> Fields:
    """The row in our format, whichever format it came in. Raises ValueError if it is malformed."""
    if "checkpoints" in row:
        return row
    if "eval-reference" in row or "eval_reference" in row or ("query" in row and "prompt" not in row):
        read = _miniappbench
    elif "ui_instruct" in row:
        read = _webgen_bench
    elif "checklist" in row:
        read = _webtestbench
    else:
        return row
    return read(row) | ({"conditions": row["conditions"]} if row.get("conditions") else {})


def _miniappbench(row: Fields) -> Fields:
    reference = row.get("eval-reference") or row.get("eval_reference") or {}
    if isinstance(reference, str):
        try:
            reference = json.loads(reference.strip().removeprefix("```json").strip("`") or "{}")
        except json.JSONDecodeError as error:
            raise ValueError(f"`eval-reference` does not hold valid JSON ({error.msg})") from None
    if not isinstance(reference, dict):
        raise ValueError("`eval-reference` must be an object with `intention`, `static` and `dynamic`")
    checkpoints = []
    for name, items in reference.items():
        dimension = name.strip().lower()
        if dimension not in DIMENSIONS:
            raise ValueError(f"`eval-reference` has {name!r}; expected `intention`, `static` or `dynamic`")
        texts = filter(None, map(_as_text, items if isinstance(items, list) else [items]))
        checkpoints += [
            {"id": f"{dimension}-{number}", "dimension": dimension, "text": text}
            for number, text in enumerate(texts, 1)
        ]
    return {
        "id": _required(row, "index" if "index" in row or "id" not in row else "id"),
        "prompt": _required(row, "query" if "query" in row else "prompt"),
        "tags": row.get("tags")
        or _tags(domain=row.get("class"), subdomain=row.get("subclass"), level=row.get("level")),
        "checkpoints": checkpoints,
        "draft": not checkpoints,
    }


def _webgen_bench(row: Fields) -> Fields:
    return {
        "id": _required(row, "id"),
        "prompt": _required(row, "instruction"),
        "tags": _tags(
            category=_primary(row.get("Category")),
            application_type=row.get("application_type"),
        ),
        "checkpoints": [
            {
                "id": f"case-{number}",
                "dimension": "static" if "Design" in _as_text(case.get("task_category")) else "dynamic",
                "text": f"{_required(case, 'task')} Expected: {_required(case, 'expected_result')}",
                "kind": _primary(case.get("task_category")),
            }
            for number, case in enumerate(_objects(row, "ui_instruct"), 1)
        ],
        "draft": False,
    }


def _primary(category: Any) -> Any:
    return category.get("primary_category") if isinstance(category, dict) else category


def _webtestbench(row: Fields) -> Fields:
    # An item's `pass` and `bug` are the ground truth. They are dropped here, so that no judge can see them.
    return {
        "id": _required(row, "index"),
        "prompt": _required(row, "instruction"),
        "tags": _tags(category=row.get("category")),
        "checkpoints": [
            {
                "id": _required(item, "id"),
                "dimension": "static" if str(item.get("class")).lower() == "content" else "dynamic",
                "text": _required(item, "content"),
                "kind": item.get("class"),
            }
            for item in _objects(row, "checklist")
        ],
        "draft": False,
    }


def _required(row: Fields, name: str) -> Any:
    if row.get(name) is None:
        raise ValueError(f"`{name}` is missing")
    return row[name]


def _objects(row: Fields, name: str) -> list[Fields]:
    items = row[name]
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError(f"`{name}` must be a list of objects")
    return items


def _tags(**tags: Any) -> Fields:
    return {name: value for name, value in tags.items() if value is not None}


def _as_text(item: Any) -> str:
    if isinstance(item, dict):
        if len(item) == 1 and item.keys() <= {"text", "description", "content"}:
            return _as_text(*item.values())
        return "; ".join(f"{key}: {_as_text(value)}" for key, value in item.items())
    if isinstance(item, list):
        return "; ".join(map(_as_text, item))
    return "" if item is None else str(item).strip()

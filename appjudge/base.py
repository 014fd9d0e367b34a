"""What every layer shares: the errors, the base of all records, and a few helpers for text."""

import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

T = TypeVar("T")
StrPath = str | os.PathLike[str]

FLAGS: ContextVar[Mapping[str, str] | None] = ContextVar("FLAGS", default=None)
"""While a command runs, this maps the Python API's argument names to the command's flags."""


class AppjudgeError(Exception):
    """Something that the user can fix. The message names the cause and the remedy."""


class InputError(AppjudgeError):
    """A file, folder or option that cannot be used as it is."""


class SetupError(AppjudgeError):
    """A missing browser, a wrong key or the like: no app can be judged until it is fixed."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


def argument(name: str, value: object = None) -> str:
    """An option as the caller would write it: `cdn='live'` for a program, and --cdn live for a command."""
    if (flags := FLAGS.get()) is None:
        return f"`{name}`" if value is None else f"`{name}={value!r}`"
    flag = flags.get(name) or f"--{name.replace('_', '-')}"
    return flag if value is None or value is True else f"{flag} {value}"


def digest(*parts: Any) -> str:
    """A stable name for JSON-like data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def parse_json(text: str | bytes) -> Any:
    """Like `json.loads`, but nesting that is too deep for it is a ValueError, as any other bad JSON is."""
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("the data is nested too deeply") from None


def clean(text: str) -> str:
    """Replace lone surrogates, which pages and JSON can hold, but UTF-8 and model APIs cannot."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def comparable(text: str) -> str:
    """Text as steps compare it: white space is folded, and full-width forms and curly quotes are the plain ones."""
    plain = re.sub(r"[\uff00-\uffef]+", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    folded = " ".join(plain.translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")).split())
    return re.sub(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])", "", folded)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def plural(count: int, noun: str) -> str:
    return f"{count:,} " + (noun if count == 1 else re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s")


def listing(items: Iterable[str], limit: int = 5, separator: str = ", ") -> str:
    """The first few distinct items, and how many more there are."""
    distinct = list(dict.fromkeys(items))
    more = f" and {len(distinct) - limit} more" if len(distinct) > limit else ""
    return separator.join(distinct[:limit]) + more


def batches(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few batches as can hold the items, all of much the same size."""
    count = -(-len(items) // most)
    return [items[at * len(items) // count : (at + 1) * len(items) // count] for at in range(count)]


def explain(error: ValidationError) -> str:
    """A validation error in one line, with list positions counted from 1 as people do."""
    problems = []
    for problem in error.errors():
        if problem["type"] == "too_short" and error.error_count() > 1:
            continue  # A list whose only item is invalid is also reported as empty.
        place = " ".join(f"#{part + 1}" if isinstance(part, int) else part for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            message = "no such field; check its spelling"
        elif problem["type"] == "missing":
            message = "this field is required"
        elif isinstance(problem["input"], str | int | float) and problem["type"] != "value_error":
            message += f", not {clip(repr(problem['input']), 60)}"
        problems.append(f"{place}: {message}" if place else message)
    return listing(problems, 3, "; ")

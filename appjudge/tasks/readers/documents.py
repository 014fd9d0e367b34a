"""Text files, and the rows of JSON, JSON Lines and YAML files, each with its file and line for error messages."""

import json
import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import chardet
import yaml

from appjudge.base import InputError, clean, clip
from appjudge.tasks.readers.yaml_items import MAX_YAML_BYTES, yaml_items

MAX_FILE_BYTES = 512 * 2**20
MAX_DEPTH = 50

_ENCODINGS = ("utf-8", "utf-16", "utf-32", "cp1252")
_BINARY_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")
_FENCED = re.compile(r"(\s*)```\w*[ \t]*(\n.*\n)```\s*", re.DOTALL)

log = logging.getLogger("appjudge")


class Row(NamedTuple):
    place: str
    fields: dict[str, Any]


def encoding_of(data: bytes) -> str | None:
    """The likeliest of the encodings that we read, or None if chardet finds another three times as likely.

    Its first guess alone would not do, because one accented letter fits many code pages about equally well.
    """
    guesses = chardet.detect_all(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) or 1,
        ignore_threshold=True,
        prefer_superset=True,
        compat_names=False,
    )
    likely = (guess["encoding"] for guess in guesses if 3 * guess["confidence"] >= guesses[0]["confidence"])
    encoding = next((name for name in likely if name and name.startswith(_ENCODINGS)), None)
    # chardet rules out UTF-8 for one damaged byte, and Windows-1252 would then garble every other character.
    return None if encoding == "cp1252" and not data.decode("utf-8", "ignore").isascii() else encoding


def decode(data: bytes, errors: str = "strict", *, path: Path | None = None) -> str:
    """The text, with plain newlines. Given the file's `path`, it warns if the encoding is only a guess."""
    encoding = encoding_of(data) or "utf-8"
    text = normalize_text(data.decode(encoding, errors))
    if path and encoding == "cp1252" and (sample := re.search(r"\w{0,20}[^\0-\x7f].{0,20}", text)):
        log.warning(
            f"{path}: read as Windows-1252, as it is not UTF-8. If {sample[0]!r} looks wrong, save the file as UTF-8."
        )
    return text


def normalize_text(text: str) -> str:
    """The text with Unix line endings, and without a byte-order mark."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            # A pipe has no size, and may have no end.
            if size <= limit and len(data := file.read(size or limit + 1)) <= limit:
                return data
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    raise InputError(f"{path}: a file of this kind may have {limit // 2**20} MiB, and this has more. Make it smaller.")


def refuse_lfs_pointer(path: Path, data: bytes) -> None:
    if data.startswith(b"version https://git-lfs."):
        raise InputError(f"{path}: this is a Git LFS pointer, and not the file itself. Fetch it with `git lfs pull`.")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    refuse_lfs_pointer(path, data := read_bytes(path, limit))
    if data.startswith(b"PAR1"):
        raise InputError(f"{path}: this is a Parquet file, not text. Give it the extension .parquet.")
    if data.startswith(_BINARY_STARTS):
        raise InputError(
            f"{path}: this is an archive, a workbook or the like, not text. Unpack it, or save it as .xlsx or .csv."
        )
    try:
        text = decode(data, path=path)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text, and may be in a code page that appjudge does not read. "
            "Save the file as UTF-8 (in Excel, as CSV UTF-8 or XLSX)."
        ) from None
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise InputError(f"{path}, line {line}: there is a NUL character. Remove it, and save the file as UTF-8.")
    return text


def unfenced(text: str) -> str:
    """Remove the code fence around a file that was copied from a chat, and keep the line numbers."""
    return "".join(match.groups()) if (match := _FENCED.fullmatch(text)) else text


def read_rows(path: Path) -> list[Row]:
    """Read a list of objects. Decimals stay as they were written, so `60.00` is not `60.0`."""
    parse, limit = (
        (yaml_items, MAX_YAML_BYTES) if path.suffix.lower() in (".yaml", ".yml") else (_json_items, MAX_FILE_BYTES)
    )
    text = unfenced(read_text(path, limit))
    rows = []
    try:
        for line, item in parse(text):
            if not isinstance(item, dict):
                raise InputError(f"{path}, line {line}: expected an object with named fields, such as `id`.")
            rows.append(Row(f"{path}, line {line}", _cleaned(item)))
    except json.JSONDecodeError as error:
        hint = _json_hint(error) if "json" in path.suffix.lower() else " If it is YAML or CSV, give it that extension."
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}).{hint}"
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML ({error.problem}).{_yaml_hint(text, line)}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}.") from None
    except RecursionError:
        raise InputError(
            f"{path}: the data is nested more than {MAX_DEPTH} levels deep, or refers to itself. Flatten it."
        ) from None
    return rows


def _json_hint(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return " JSON has no comments; remove this one."
    if before.endswith(",") and rest.startswith(("]", "}")):
        return " Remove the comma after the last item."
    if rest.startswith(("'", "“", "”")):
        return ' JSON takes only straight double quotes (").'
    return " The file may have been cut off." if not rest.strip() or error.msg.startswith("Unterminated") else ""


def _yaml_hint(text: str, line: int) -> str:
    nearby = text.split("\n")[max(line - 2, 0) : line]
    if any(re.match(r" *\t", each) for each in nearby):
        return " Indent with spaces, not tabs."
    return " Replace the no-break spaces with plain ones." if "\xa0" in "".join(nearby) else ""


def _cleaned(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {clean(str(key)): _cleaned(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item, depth + 1) for item in value]
    return clean(value) if isinstance(value, str) else value


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {clip(key, 60)!r} is given twice; remove one")
    return fields


def _json_items(text: str) -> Iterator[tuple[int, Any]]:
    """The items of one JSON list, or of a sequence of JSON values."""
    decoder = json.JSONDecoder(parse_float=str, object_pairs_hook=_reject_duplicate_keys)
    is_list = text.lstrip().startswith("[")
    if is_list:
        json.loads(text)  # The walk below does not check the commas and brackets.
    between = " \t\n,]" if is_list else " \t\n\ufeff"  # Concatenated files keep their byte-order marks.
    position = text.index("[") + 1 if is_list else 0
    line, counted = 1, 0
    while position < len(text):
        if text[position] in between:
            position += 1
            continue
        line += text.count("\n", counted, position)
        counted = position
        try:
            item, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError:
            raise
        except ValueError as error:
            raise json.JSONDecodeError(str(error), text, position) from None
        yield line, item

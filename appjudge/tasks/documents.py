"""Text files, and the rows of JSON, JSON Lines and YAML files, each with its place for error messages."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from appjudge.base import InputError, clean

MAX_FILE_BYTES = 512 * 2**20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Row(NamedTuple):
    place: str
    fields: dict[str, Any]


def decode(data: bytes, errors: str = "strict") -> str:
    """Decode by the byte-order mark, else as UTF-8."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    return data.decode(encoding, errors).replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def read_text(path: Path) -> str:
    data = read_bytes(path)
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{path}: this is not UTF-8 text. Save the file as UTF-8.")
    return text


def read_rows(path: Path) -> list[Row]:
    """Read a list of objects. Decimals stay as they were written, so `60.00` is not `60.0`."""
    text = read_text(path)
    parse = _yaml_items if path.suffix.lower() in (".yaml", ".yml") else _json_items
    rows = []
    try:
        for line, item in parse(text):
            if not isinstance(item, dict):
                raise InputError(f"{path}, line {line}: expected an object with named fields, such as `id`.")
            rows.append(Row(f"{path}, line {line}", _cleaned(item)))
    except json.JSONDecodeError as error:
        hint = "" if "json" in path.suffix.lower() else " A YAML file's name must end in .yaml."
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}).{hint}"
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML ({error.problem}).") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}.") from None
    except RecursionError:
        raise InputError(f"{path}: the data is nested too deeply, or refers to itself.") from None
    return rows


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {clean(str(key)): _cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    return clean(value) if isinstance(value, str) else value


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(keys, key=keys.count)!r} is given twice; remove one")
    return fields


def _json_items(text: str) -> Iterator[tuple[int, Any]]:
    """The items of one JSON list, or of a sequence of JSON values."""
    decoder = json.JSONDecoder(parse_float=str, object_pairs_hook=_distinct)
    is_list = text.lstrip().startswith("[")
    if is_list:
        json.loads(text)  # The walk below does not check the commas and brackets.
    between = " \t\n,]" if is_list else " \t\n"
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


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text: plain YAML reads `3:00` as 180, `000010` as 8 and `No` as false."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, value in node.value:
            if key.value in ("text", "absent") and value.value == "null" and value.tag.endswith(":null"):
                raise yaml.MarkedYAMLError(
                    problem='write "null" in quotes, or leave it out', problem_mark=key.start_mark
                )
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_TextLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_TextLoader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def _yaml_items(text: str) -> Iterator[tuple[int, Any]]:
    loader = _TextLoader(text)
    while loader.check_node():
        document: Any = loader.get_node()
        nodes = document.value if isinstance(document, yaml.SequenceNode) else [document]
        for node in nodes:
            if (item := loader.construct_document(node)) is not None:
                yield node.start_mark.line + 1, item

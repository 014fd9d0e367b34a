"""The items of a YAML file, with scalars left as text and aliases kept within limits."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

MAX_YAML_BYTES = 32 * 2**20
MAX_YAML_VALUES = 2_000_000


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text: plain YAML reads `3:00` as 180, `000010` as 8 and `No` as false."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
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


_TextLoader.yaml_constructors = yaml.SafeLoader.yaml_constructors | {
    f"tag:yaml.org,2002:{name}": yaml.SafeLoader.construct_yaml_str
    for name in ("bool", "int", "float", "timestamp", "binary", "set", "omap", "pairs")
}
_TextLoader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def yaml_items(text: str) -> Iterator[tuple[int, Any]]:
    """The items of each document that is a list, and each other document, with their lines."""
    loader = _TextLoader(text)
    documents: list[Any] = list(iter(lambda: loader.get_node() if loader.check_node() else None, None))
    nodes = [node for each in documents for node in (each.value if isinstance(each, yaml.SequenceNode) else [each])]
    size = _total(nodes, {})
    if size.values > MAX_YAML_VALUES or size.characters > MAX_YAML_BYTES:
        raise ValueError(
            f"with its aliases written out, a YAML file may hold {MAX_YAML_VALUES:,} values and "
            f"{MAX_YAML_BYTES // 2**20} MiB of text, and this holds more. Use fewer aliases, or JSON Lines"
        )
    for node in nodes:
        if (item := loader.construct_document(node)) is not None:
            yield node.start_mark.line + 1, item


class _Size(NamedTuple):
    values: int
    characters: int


def _total(nodes: list[yaml.Node], known: dict[yaml.Node, _Size]) -> _Size:
    """Each node is measured once, since aliases of aliases can stand for billions of values."""
    values = characters = 0
    for node in nodes:
        if isinstance(node, yaml.ScalarNode):
            known[node] = _Size(0, len(node.value))
        elif node not in known:
            is_map = isinstance(node, yaml.MappingNode)
            known[node] = _total([part for pair in node.value for part in pair] if is_map else node.value, known)
        values += 1 + known[node].values
        characters += known[node].characters
    return _Size(values, characters)

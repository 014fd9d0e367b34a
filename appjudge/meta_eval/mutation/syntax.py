"""Parsing an app's own source into syntax trees, and applying edits to it."""

import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import tree_sitter_html
import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Range

from appjudge.agents.code_review.listing import own_files
from appjudge.base import clip
from appjudge.tasks.app import HTML_SUFFIXES, App

Grammar = Literal["html", "js", "ts", "tsx"]

_SUFFIXES: dict[Grammar, tuple[str, ...]] = {
    "html": (*HTML_SUFFIXES, ".vue", ".svelte"),
    "js": (".js", ".mjs", ".cjs", ".jsx"),
    "ts": (".ts", ".mts"),
    "tsx": (".tsx",),
}
_LANGUAGES = {
    "html": tree_sitter_html.language,
    "js": tree_sitter_javascript.language,
    "ts": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
}
_NOT_THE_APP = re.compile(r"\.(config|test|spec|d)\.\w+$|(^|/)(__tests__|tests?)/")
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript", "text/babel", "text/jsx")


class Tree(NamedTuple):
    """The syntax tree of a file or of an inline script. In both cases, offsets are relative to the file."""

    path: str
    root: Node
    is_markup: bool


class Splice(NamedTuple):
    path: str
    start: int
    end: int
    text: str


def trees(app: App) -> list[Tree]:
    """Parse the app's own code. Scripts with syntax errors are skipped, but HTML is kept, since browsers accept it."""
    paths = (path for path in own_files(app) if not _NOT_THE_APP.search(path))
    return [tree for path in paths for tree in _parsed(path, app.files[path]) if tree.is_markup or _parses(tree)]


def _parses(tree: Tree) -> bool:
    """Whether a script parses. Errors in JSX text or strings are ignored, since the grammars reject a bare `&`."""
    errors = (node for node in walk(tree.root) if node.is_error or node.is_missing) if tree.root.has_error else ()
    return all(node.parent and node.parent.type.startswith(("jsx_", "string")) for node in errors)


def _parsed(path: str, source: bytes) -> Iterator[Tree]:
    grammar = next((name for name, suffixes in _SUFFIXES.items() if path.lower().endswith(suffixes)), None)
    if grammar is None or b"\0" in source:
        return
    root = _parse(grammar, source)
    yield Tree(path, root, grammar == "html")
    for script in (node for node in walk(root) if node.type == "script_element"):
        given = {name: text(value).strip("\"'").lower() for name, _, value in attributes(script.children[0])}
        code = next((child for child in script.children if child.type == "raw_text"), None)
        if code and given.get("type", "") in _SCRIPT_TYPES:
            yield Tree(path, _parse("ts" if given.get("lang") == "ts" else "js", source, code.range), False)


def _parse(grammar: Grammar, source: bytes, within: Range | None = None) -> Node:
    language = Language(_LANGUAGES[grammar]())
    return Parser(language, included_ranges=[within] if within else None).parse(source).root_node


def walk(node: Node) -> Iterator[Node]:
    """The node and all its descendants, in source order."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.children)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def text(node: Node | None) -> str:
    return ((node and node.text) or b"").decode(errors="surrogateescape")


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def attributes(tag: Node) -> Iterator[tuple[str, Node, Node | None]]:
    """The name, node and value of each attribute of a tag, in HTML or JSX."""
    for node in tag.children:
        if node.type in ("attribute", "jsx_attribute"):
            name, *rest = node.named_children
            yield text(name).lower() if node.type == "attribute" else text(name), node, next(iter(rest), None)


def edited(app: App, splices: Iterable[Splice]) -> App:
    """Apply splices, which must not overlap. A project keeps its reply, which may name packages to install."""
    files = dict(app.files)
    for path, start, end, new in sorted(splices, reverse=True):
        files[path] = files[path][:start] + new.encode(errors="surrogateescape") + files[path][end:]
    return replace(app, files=files, reply=app.reply if app.needs_build else None, asked=None, usage=None)


def diff(before: App, after: App, max_lines: int = 40) -> str:
    lines: list[str] = []
    for path in before.files:
        if before.files[path] != after.files[path]:
            old, new = (app.files[path].decode(errors="replace").splitlines() for app in (before, after))
            lines += difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", n=1, lineterm="")
    return "\n".join([*(clip(line, 1000) for line in lines[:max_lines]), *["…"] * (len(lines) > max_lines)])

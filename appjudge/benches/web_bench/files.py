"""Choosing the files that an agent is sent, and applying the files that it returns."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from appjudge.base import clean, clip
from appjudge.benches.web_bench.checkout import Files
from appjudge.tasks.app import HTML_SUFFIXES, folders_in, safe_path
from appjudge.tasks.readers.fences import Block, blocks_in

BINARY = "<Binary content...>"
"""The placeholder that the protocol sends in place of a binary file."""

_PATH = r"/?(?:[\w.@()\[\]+-]+/)*[\w.@\[\]+-]*\.[A-Za-z]\w*"


class Overlay(NamedTuple):
    files: Files
    refused: list[str]
    """Paths that lead out of the project, or cannot name a file in it."""
    fragment: str | None
    """An HTML file that is not a whole page. Web-Bench fails the try there, and writes no more of its files."""


def shown(files: Files, ignored: Sequence[str]) -> dict[str, str]:
    patterns = GitIgnoreSpec.from_lines(ignored)
    return {path: _as_text(content) for path, content in sorted(files.items()) if not patterns.match_file(path)}


def _as_text(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return BINARY


def overlay(files: Files, returned: Mapping[str, str]) -> Overlay:
    """Apply the returned files. No file is ever deleted, and an empty file does not replace an existing one."""
    merged, refused = dict(files), []
    for name, text in returned.items():
        path = safe_path(name)
        if not path or "node_modules" in path.split("/") or _collides(path, merged):
            refused.append(clip(clean(name), 100))
        elif path.endswith(HTML_SUFFIXES) and not re.search(r"<(html|body)[\s>]", text):
            return Overlay(merged, refused, path)
        elif path not in merged or text.strip() not in ("", BINARY):
            merged[path] = clean(text).encode()
    return Overlay(merged, refused, None)


def _collides(path: str, files: Files) -> bool:
    return path in folders_in(files) or not folders_in([path]).isdisjoint(files)


def files_in(reply: str) -> dict[str, str]:
    """The files in a reply, by path.

    A code block counts if it is closed and has a path, either on its first line, as the prompt asks, or in a heading.
    """
    # `blocks_in` would mistake a Markdown file's fence for a wrapper around the whole reply.
    reply = re.sub(rf"(?m)(?<=^```)(`*)(?:markdown|md)(?=\n{_PATH}$)", r"\1text", reply)
    named = (_named(block) for block in blocks_in(reply) if block.closed)
    return {path: code for path, code in named if path}


def _named(block: Block) -> tuple[str | None, str]:
    first, _, rest = block.code.partition("\n")
    if not re.fullmatch(_PATH, first := first.strip()):
        return block.path, block.code
    # If a heading already names the file, a first line that looks like a path may be code, such as `a.active` in CSS.
    is_code = block.path and "/" not in first and posixpath.splitext(first)[1] != posixpath.splitext(block.path)[1]
    return (block.path, block.code) if is_code else (first, rest)

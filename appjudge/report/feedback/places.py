"""From a place in the files that the browser was served to the same place in the files that the user has."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from appjudge.base import clip
from appjudge.browser.observations import Event
from appjudge.hosting.files import path_at
from appjudge.hosting.projects.build import Build
from appjudge.judges.inputs import AnyApp
from appjudge.tasks.app import App
from appjudge.tasks.readers.bundles import folder_files, zip_files
from appjudge.tasks.readers.documents import decode, read_bytes

_SCRIPTS = (".js", ".jsx", ".mjs", ".ts", ".tsx", ".vue", ".svelte", ".html")
_SHORTEST_MATCH = 12
_REPRINTED = re.compile(
    r"""[\s;,'"`()!]                  # Layout, quotes, and TypeScript's assertions.
    | (?<=[A-Za-z_])\$?\d+\b          # The number that makes a name unique.
    | (?<=\w):\ [\w<>\[\]|\ ]{1,80}(?=\ =\ )  # A variable's type.""",
    re.VERBOSE,
)


class Place(NamedTuple):
    file: str | None
    """None if the code is a line of a build that could not be traced."""
    line: int | None
    code: str


def _text(content: bytes) -> str:
    return re.sub(r"\r\n?", "\n", decode(content, "replace"))


def _bare(code: str) -> str:
    """A line without what a compiler reprints in its own way."""
    return _REPRINTED.sub("", code)


class Places:
    """`given` is the app as the user gave it. Reading it may have renamed its page, or taken files out of a reply."""

    def __init__(self, app: App, build: Build | None = None, given: AnyApp | None = None) -> None:
        self._app, self._build = app, build
        self._path = Path(given) if isinstance(given, os.PathLike) else None

    def of_error(self, event: Event) -> Place | None:
        """The innermost call that is in the user's own code, or else the innermost line of the build."""
        served = self._app if not self._app.needs_build else self._build.app if self._build else App()
        untraced = None
        for address, line in event.places:
            if (path := path_at(served, address)) is None:
                continue
            if served.files[path] == self._app.files.get(path):
                return self.of_source(path, line)
            if 0 < line <= len(lines := _text(served.files[path]).split("\n")):
                if found := self._compiled_from(lines, _bare(lines[line - 1])):
                    return found
                untraced = untraced or Place(None, None, clip(lines[line - 1].strip(), 240))
        return untraced

    def of_source(self, path: str, line: int) -> Place | None:
        """A line of one of the app's files."""
        text = _text(self._app.files.get(path, b""))
        if not text.strip() or not 0 < line <= len(lines := text.split("\n")):
            return None
        code = clip(lines[line - 1].strip(), 240)
        for name in sorted(self._given, key=lambda name: (not f"/{name}".endswith(f"/{path}"), len(name))):
            if (at := self._given[name].find(text.strip())) >= 0:
                blank = text.count("\n", 0, len(text) - len(text.lstrip()))
                return Place(name, line - blank + self._given[name].count("\n", 0, at), code)
        return Place(path, line, code)

    def _compiled_from(self, bundle: Sequence[str], wanted: str) -> Place | None:
        """A build has no source map, but is not minified. So a line is traced if it occurs just once on each side."""
        if len(wanted) < _SHORTEST_MATCH or _bare("\0".join(bundle)).count(wanted) > 1:
            return None
        matches = list(self._lines_like(wanted))
        return self.of_source(*matches[0]) if len(matches) == 1 else None

    def _lines_like(self, wanted: str) -> Iterator[tuple[str, int]]:
        for path in (path for path in self._app.files if path.endswith(_SCRIPTS)):
            lines = enumerate(_text(self._app.files[path]).split("\n"), 1)
            yield from ((path, number) for number, code in lines if wanted in _bare(code))

    @cached_property
    def _given(self) -> Mapping[str, str]:
        if (path := self._path) is None:
            return {}
        if path.is_dir() or path.suffix.lower() == ".zip":
            files = folder_files(path) if path.is_dir() else zip_files(path)
        else:
            files = {path.name: read_bytes(path)}
        return {name: _text(content) for name, content in files.items()}

"""Code coverage: the app's own functions that a page has not run, as locations in its source."""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote, urlsplit

from appjudge.agents.code_review.listing import own_files
from appjudge.agents.visit import Visit
from appjudge.base import clip
from appjudge.browser.coverage import Function
from appjudge.browser.hosting import Hosting
from appjudge.browser.observations import Interrupted

MAX_UNCOVERED = 15

_DECLARED = re.compile(r"function\s+(\w+)|(?:const|let|var)\s+(\w+)\s*=\s*(?:async\s*)?(?:\(|\w+\s*=>|function)")
_HANDLES = re.compile(r"\bhandle|\bon[A-Z]|\.on\w+\s*=|addEventListener")


async def uncovered_functions(hosting: Hosting, visit: Visit) -> tuple[str, ...]:
    """List the functions that never ran, with event handlers first. The visit must have been opened with coverage."""
    if visit.broken or not visit.page:
        return ()
    try:
        functions = await visit.page.guard(visit.page.coverage)
    except Interrupted:
        return ()
    files = own_files(hosting.source)
    places = _by_name(functions, files) if hosting.build else _by_line(functions, files, hosting.source.entry or "")
    lines = dict.fromkeys(f"{path}:{line}: {clip(files[path][line - 1].strip(), 110)}" for path, line in places)
    return tuple(sorted(lines, key=lambda line: not _HANDLES.search(line))[:MAX_UNCOVERED])


def _by_line(functions: Sequence[Function], files: Mapping[str, list[str]], entry: str) -> Iterator[tuple[str, int]]:
    for function in functions:
        path = unquote(urlsplit(function.url).path).lstrip("/") or entry
        if not function.ran and function.line <= len(files.get(path, ())):
            yield path, function.line


def _by_name(functions: Sequence[Function], files: Mapping[str, list[str]]) -> Iterator[tuple[str, int]]:
    """Locate functions by name, since a bundle keeps names but not lines. A name counts if no function with it ran."""
    uncalled = {each.name for each in functions if not each.ran} - {each.name for each in functions if each.ran}
    for path, lines in files.items():
        for number, line in enumerate(lines, 1):
            if (declared := _DECLARED.search(line)) and (declared[1] or declared[2]) in uncalled:
                yield path, number

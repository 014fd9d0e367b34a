"""Searching an app's source, or what a running app's server sent, for terms that would indicate a feature."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from appjudge.agents.checks.source import text_files
from appjudge.agents.code_review.listing import own_files
from appjudge.agents.dynamic.sweep import route_of
from appjudge.agents.dynamic.values import is_harmless_link
from appjudge.browser.traffic import Remote
from appjudge.tasks.app import App

_NOT_CODE = re.compile(r"\.(md|txt|map)$|(^|/)package\.json$", re.IGNORECASE)
_IMPORT = re.compile(r"""\s*import\b.*\bfrom\s*["']|\s*import\s*["']""")
_WORD_START = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z])|(?<=\\[nt]))"
_CLASSES = re.compile(r'\bclassName="[^"]*"')


def mentions(app: App, terms: Sequence[str]) -> list[str]:
    """The lines of the app's own code that contain a term, interleaved so that every term's first hit comes early."""
    files = own_files(app)
    # An app that is given as a bundle has no other code.
    files |= {path: lines for path, lines in text_files(app).items() if _is_bundle(path, app) and path not in files}
    lines = [
        (f"{path}:{number}", _CLASSES.sub("", line))
        for path, texts in files.items()
        if not _NOT_CODE.search(path)
        for number, line in enumerate(texts, 1)
        if not _IMPORT.match(line) or len(line) > 300
    ]
    by_term = [[(place, excerpt) for place, line in lines if (excerpt := around(term, line))] for term in terms]
    excerpts: dict[str, str] = {}
    for place, excerpt in filter(None, (hit for hits in zip_longest(*by_term) for hit in hits)):
        excerpts.setdefault(place, excerpt)
    return [f"{place}: {excerpt}" for place, excerpt in excerpts.items()]


def served_mentions(remote: Remote, terms: Sequence[str]) -> list[str]:
    """Where a running app may have the feature: in a file that mentions a term, or behind a link not yet opened.

    No file is quoted, since its markup may hold a session's tokens.
    """
    files = sorted(remote.texts.items())
    hits = [f"{path} mentions {term}" for term in terms for path, text in files if around(term, text)]
    opened = {None, *map(route_of, remote.opened), *(route_of(url.partition("#")[0]) for url in remote.opened)}
    links = sorted((each.href, each.name) for each in remote.links if each.href and is_harmless_link(each))
    unopened = {route_of(href): name for href, name in links if route_of(href) not in opened}
    hits += [f"not searched, as nobody has opened it: the link {name} to /{path}" for path, name in unopened.items()]
    return list(map(remote.app.redact, hits))


def around(term: str, line: str) -> str | None:
    """The term with the text around it, if a word begins with it. "sort" is in `onSorted`, and not in "resort"."""
    start = _WORD_START if re.match(r"[A-Za-z]", term) else ""
    match = re.search(f"{start}(?i:{re.escape(term)})", line)
    return line[max(match.start() - 60, 0) : match.end() + 60].strip() if match else None


def _is_bundle(path: str, app: App) -> bool:
    return path.endswith(("js", ".html")) and not app.needs_build

"""What one app's page shows beyond its record: citations, errors, and the source around each finding."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

from markupsafe import Markup

from appjudge.agents.checks.source import text_files
from appjudge.agents.evidence import Evidence, Trajectory
from appjudge.base import clip
from appjudge.browser.observations import Event
from appjudge.hosting.files import path_at
from appjudge.judges.record import Record
from appjudge.report.phrases import rounded_score
from appjudge.runs.folder import Run

_CONTEXT = 3
_LOG_LINES = 80
_ID = re.compile(r"(?<![\w./-])(\w+(?:\.\w+)*)")
_CITATION = Markup('<a data-cites="{}">{}</a>')


class PageEvidence:
    """The evidence on one app's page: what a citation can lead to, and the files and texts that the page has used."""

    def __init__(self, run: Run, record: Record, evidence: Evidence | None) -> None:
        self._stored = run.screenshots(record) if evidence else {}
        self._targets = dict(_targets(record, evidence)) if evidence else {}
        self.screenshots: dict[str, Path] = {}
        self.changes: dict[Sequence[str], int] = {}
        self.cited: set[str] = set()

    def use(self, screenshot: str | None) -> bool:
        """Whether the screenshot exists. If so, the report will hold it."""
        if screenshot is None or screenshot not in self._stored:
            return False
        self.screenshots[screenshot] = self._stored[screenshot]
        return True

    def number_of(self, changes: Sequence[str]) -> int:
        """Many steps bring up the same screen, so the page holds each distinct list of changes once."""
        return self.changes.setdefault(changes, len(self.changes))

    def cite(self, id: str) -> str:
        """A link to the evidence, or the bare id if the page does not have it."""
        if id not in self._targets:
            return id
        self.cited.add(id)
        return _CITATION.format(self._targets[id], id)

    def linked(self, text: str) -> Markup:
        """The text, escaped, with a link for each id in it. Ids that are ordinary words, such as `page`, stay text."""
        parts = enumerate(_ID.split(text))
        return Markup().join(self.cite(part) if at % 2 and not part.isalpha() else part for at, part in parts)


def _targets(record: Record, evidence: Evidence) -> Iterator[tuple[str, str]]:
    """Each id that may be cited, with the id of what the page shows for it."""
    inspection, exploration = evidence.inspection, evidence.exploration
    ids = ["page", *["phone"] * bool(inspection.phone_screenshot), *["description"] * bool(inspection.description)]
    ids += ["motion"] * bool(inspection.motion)
    ids += ["review"] * exploration.skipped + [check.id for check in record.checks]
    ids += [each.id for each in evidence.review.findings] + [each.id for each in evidence.observations]
    ids += [search.id for search in exploration.searches]
    ids += [id for trajectory in exploration.trials for id, _ in trajectory.numbered()]
    yield from ((id, id) for id in ids)
    yield from ((trajectory.id, f"{trajectory.id}.1") for trajectory in exploration.trials)


def cited_among(trajectories: Sequence[Trajectory], cited: Collection[str]) -> list[Trajectory]:
    return [each for each in trajectories if any(id in cited for id, _ in each.numbered())]


def bounds_text(low: float, high: float, threshold: float) -> str:
    return " to ".join(dict.fromkeys(rounded_score(end, threshold) for end in (low, high)))


def events(evidence: Evidence) -> Counter[Event]:
    during = (
        event for trajectory in evidence.exploration.trials for result in trajectory.steps for event in result.events
    )
    return Counter((*evidence.opening.events, *during))


def build_log(run: Run, record: Record) -> str:
    """The end of the build log, if the app is a project that could not be built."""
    build = run.build(record) if record.checks and not record.started else None
    lines = build.log.splitlines() if build and build.summary.blame else []
    return "\n".join(clip(line, 300) for line in lines[-_LOG_LINES:])


class AppSource:
    """An app's files, read only if a page quotes them."""

    def __init__(self, run: Run, record: Record) -> None:
        self._app = cache(lambda: run.app(record))
        self._files = cache(lambda: text_files(self._app()))

    def around(self, file: str | None, line: int | None) -> list[tuple[int, str, bool]]:
        """The lines around `line`, each with its number and whether it is the cited line."""
        if not (file and line):
            return []
        lines = self._files().get(file, [])
        near = range(max(line - _CONTEXT, 1), min(line + _CONTEXT, len(lines)) + 1)
        return [(number, clip(lines[number - 1], 240), number == line) for number in near]

    def named_in(self, event: Event) -> list[tuple[int, str, bool]]:
        places = ((path_at(self._app(), address), line) for address, line in event.places)
        return next((self.around(*place) for place in places if place[0]), [])

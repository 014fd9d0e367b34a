"""What one app's page shows beyond its record: filmstrips, errors, and the source around each finding."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from appjudge.agents.checks.source import text_files
from appjudge.agents.evidence import Evidence, StepResult, Trajectory
from appjudge.base import clip
from appjudge.browser.observations import Event
from appjudge.judges.record import Record
from appjudge.runs.folder import Run

_CONTEXT = 3
_LOG_LINES = 80
_AUTHORS = {"task": "The task's steps", "model": "The model's steps", "sweep": "The sweep of the controls"}


class StepFrame(NamedTuple):
    id: str
    result: StepResult
    screenshot: str | None


class Filmstrip(NamedTuple):
    caption: str
    frames: list[StepFrame]


def filmstrips(trajectory: Trajectory) -> Iterator[Filmstrip]:
    """A failure is replayed with a screenshot at every step, which is reused wherever both attempts agree."""
    author = _AUTHORS[trajectory.author]
    same = [trajectory.recurs(at) for at in range(len(trajectory.steps))]
    frames = [
        StepFrame(id, result, result.screenshot or (trajectory.repeat[at].screenshot if same[at] else None))
        for at, (id, result) in enumerate(trajectory.numbered())
    ]
    if not trajectory.repeat or all(same):
        yield Filmstrip(
            author + ", with the same results when repeated on a fresh page" * bool(trajectory.repeat), frames
        )
    else:
        yield Filmstrip(f"{author}, on the first attempt", frames)
        again = [
            StepFrame(f"{trajectory.id}.{at}", result, result.screenshot)
            for at, result in enumerate(trajectory.repeat, 1)
        ]
        yield Filmstrip(f"{author}, repeated on a fresh page", again)


def changed_lines(result: StepResult) -> list[str]:
    """A frame has room for few lines, so those that are only context come last."""
    return sorted(result.changes, key=lambda line: line.startswith("= "))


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
        self._files = cache(lambda: text_files(run.app(record)))

    def around(self, file: str | None, line: int | None) -> list[tuple[int, str, bool]]:
        """The lines around `line`, each with its number and whether it is the cited line."""
        if not (file and line):
            return []
        lines = self._files().get(file, [])
        near = range(max(line - _CONTEXT, 1), min(line + _CONTEXT, len(lines)) + 1)
        return [(number, clip(lines[number - 1], 240), number == line) for number in near]

    def named_in(self, event: Event) -> list[tuple[int, str, bool]]:
        place = re.search(r"\(([^()]+):(\d{1,9})\)$", event.text) if event.kind in ("error", "syntax") else None
        return self.around(place[1], int(place[2])) if place else []

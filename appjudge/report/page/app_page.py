"""What one app's page shows beyond its record: filmstrips, errors, and the source around each finding."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from appjudge.agents.evidence import Evidence, StepResult, Trajectory
from appjudge.agents.source import text_files
from appjudge.base import clip
from appjudge.browser.observations import Event
from appjudge.judges.record import Record
from appjudge.runs.folder import Run

_CONTEXT = 3
_LOG_LINES = 80


class Frame(NamedTuple):
    id: str
    result: StepResult
    screenshot: str | None


class Strip(NamedTuple):
    caption: str
    frames: list[Frame]


def strips(trial: Trajectory) -> Iterator[Strip]:
    """A failure's second page has a screenshot for every step, and lends it wherever the step went the same way."""
    author = {"task": "The task's steps", "model": "The model's steps", "sweep": "The sweep"}[trial.author]
    same = [trial.recurs(at) for at in range(len(trial.steps))]
    frames = [
        Frame(id, result, result.screenshot or (trial.repeat[at].screenshot if same[at] else None))
        for at, (id, result) in enumerate(trial.numbered())
    ]
    if not trial.repeat or all(same):
        yield Strip(author + ", with the same results on a second page" * bool(trial.repeat), frames)
    else:
        yield Strip(f"{author}, on the first page", frames)
        again = [Frame(f"{trial.id}.{at}", result, result.screenshot) for at, result in enumerate(trial.repeat, 1)]
        yield Strip(f"{author}, on a second page", again)


def changed_lines(result: StepResult) -> list[str]:
    """A frame has room for few lines, so those that are only context come last."""
    return sorted(result.changes, key=lambda line: line.startswith("= "))


def events(evidence: Evidence) -> Counter[Event]:
    during = (event for trial in evidence.exploration.trials for result in trial.steps for event in result.events)
    return Counter((*evidence.opening.events, *during))


def build_log(run: Run, record: Record) -> str:
    """The end of it, if the app is a project that could not be built."""
    build = run.build(record) if record.checks and not record.checks[0].passed else None
    lines = build.log.splitlines() if build and build.summary.blame else []
    return "\n".join(clip(line, 300) for line in lines[-_LOG_LINES:])


class Source:
    """An app's files, read only if a page quotes them."""

    def __init__(self, run: Run, record: Record) -> None:
        self._files = cache(lambda: text_files(run.app(record)))

    def around(self, file: str | None, line: int | None) -> list[tuple[int, str, bool]]:
        """The numbered lines near one, and whether each is that one."""
        if not (file and line):
            return []
        lines = self._files().get(file, [])
        near = range(max(line - _CONTEXT, 1), min(line + _CONTEXT, len(lines)) + 1)
        return [(number, clip(lines[number - 1], 240), number == line) for number in near]

    def named_in(self, event: Event) -> list[tuple[int, str, bool]]:
        place = re.search(r"\(([^()]+):(\d{1,9})\)$", event.text) if event.kind in ("error", "syntax") else None
        return self.around(place[1], int(place[2])) if place else []

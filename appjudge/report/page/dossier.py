"""What one app's page shows beyond its record: filmstrips, errors, and the source around each finding."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from appjudge.agents.evidence import Evidence, Finding, StepResult, Trial
from appjudge.agents.source import text_files
from appjudge.base import clip
from appjudge.browser.observations import Event
from appjudge.runs.folder import Run
from appjudge.runs.record import Record

_CONTEXT = 3
_LOG_LINES = 80


class Frame(NamedTuple):
    id: str
    result: StepResult
    screenshot: str | None


class Strip(NamedTuple):
    caption: str
    frames: list[Frame]


def strips(trial: Trial) -> Iterator[Strip]:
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


def events(evidence: Evidence) -> Counter[Event]:
    during = (event for trial in evidence.exploration.trials for result in trial.steps for event in result.events)
    return Counter((*evidence.opening.events, *during))


def build_log(run: Run, record: Record) -> str:
    """The end of it, if the app is a project that could not be built."""
    build = run.build(record) if record.checks and not record.checks[0].passed else None
    lines = build.log.splitlines() if build and build.summary.blame else []
    return "\n".join(clip(line, 300) for line in lines[-_LOG_LINES:])


def located(run: Run, record: Record, evidence: Evidence) -> Iterator[tuple[Finding, list[tuple[int, str]]]]:
    """Each finding, with the numbered lines around it."""
    findings = dict.fromkeys((*evidence.review.findings, *record.findings))
    files = text_files(run.app(record)) if any(finding.file for finding in findings) else {}
    for finding in findings:
        lines = files.get(finding.file or "", [])
        near = range(finding.line - _CONTEXT, finding.line + _CONTEXT + 1) if finding.line else ()
        yield finding, [(number, clip(lines[number - 1], 240)) for number in near if 1 <= number <= len(lines)]

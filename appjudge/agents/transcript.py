"""Evidence as lines of text, for a model or for a person."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from appjudge.agents import readouts
from appjudge.agents.evidence import Finding, Prediction, Recording, Search, StepResult, Trajectory
from appjudge.agents.repetition import ShownChanges
from appjudge.base import clip, plural, quote
from appjudge.browser.changes import fit, folded
from appjudge.browser.observations import Event

MAX_PAGE = 12_000
MAX_EVENTS = 8
_MAX_READING = 60

_STATUS_WORDS = {"missed": "NOT DONE", "unmet": "NOT MET", "hang": "HANG", "crash": "CRASH", "fault": "TESTER'S FAULT"}
_SELECTOR = r'"(?:css|xpath|role|text)=(?:[^"\\]|\\.)*(?:"|(?=…$))'
_SAME_AGAIN = "Repeated on a fresh page, with the same results."
_EVENTS_FIRST = ("hang", "syntax", "error", "dialog", "limit", "library", "blocked", "missing", "notice", "console")


def page_lines(lines: Sequence[str]) -> list[str]:
    """A snapshot, cut to a size that a prompt can hold. Long runs of like cells are thinned first."""
    kept: list[str] = []
    run: list[str] = []
    for line in (*folded(lines), ""):
        if run and line.partition("target=")[0] != run[0].partition("target=")[0]:
            kept += run if len(run) <= 12 else [*run[:3], f"[… {len(run) - 4} more like these …]", run[-1]]
            run = []
        run.append(line)
    return fit(kept, MAX_PAGE)


def without_selectors(line: str) -> str:
    """A selector is of use only to whoever writes the steps."""
    line = re.sub(rf" target={_SELECTOR}", "", line)
    return re.sub(_SELECTOR, "(a selector)", re.sub(r' in css=(?:[^"\\]|\\.)*"', ' in the element"', line))


def step_words(result: StepResult) -> str:
    """The step, with the control that it found in place of a selector, or beside a name that left that open."""
    words, count = re.subn(rf"(?<= ){_SELECTOR}", lambda _: f"({result.found})", str(result.step), count=1)
    if not result.found:
        return str(result.step)
    return words if count else f"{result.step} (found {result.found})"


def step_line(result: StepResult) -> str:
    if result.status == "ok":
        return step_words(result) + (": met" if result.step.do == "expect" else "") + _aside(result.detail)
    return f"{step_words(result)}: {_STATUS_WORDS[result.status]}, {result.detail}"


def _aside(detail: str) -> str:
    return f" ({detail})" if detail else ""


def event_lines(events: Sequence[Event]) -> list[str]:
    if len(events) <= MAX_EVENTS:
        return list(map(str, events))
    gravest = sorted(events, key=lambda event: _EVENTS_FIRST.index(event.kind))[:MAX_EVENTS]
    return [*map(str, gravest), f"({plural(len(events) - MAX_EVENTS, 'lesser event')} not shown)"]


def trajectory_lines(trajectory: Trajectory, shown: ShownChanges | None = None) -> Iterator[str]:
    """`shown` is for a request to a model, which is not told again what it has been told."""
    doubt, ticking = None, readouts.readouts(trajectory.steps)
    shared, earlier = shown.set_up(trajectory) if shown else (0, "")
    if shared:
        own = trajectory.id
        yield f"{own}.1 to {own}.{shared}: the same steps as {earlier}.1 to {earlier}.{shared}, with the same results"
    for id, result in list(trajectory.numbered())[shared:]:
        line, changes = step_line(result), _changes(result, ticking)
        if shown and not shown.selectors:
            # An expectation's selector is all that says what was read or counted.
            line = without_selectors(line) if result.step.acts else line
            changes = list(map(without_selectors, changes))
        yield f"{id} {line}"
        yield from (f"    {change}" for change in (shown.once(id, folded(changes)) if shown else folded(changes)))
        yield from (f"    ! {line}" for line in event_lines(result.events))
        if result.doubt and result.doubt != doubt:
            yield f"    ! LIMIT of the test, from here on: {result.doubt}"
        doubt = result.doubt
    yield from _readout_lines(trajectory, ticking)
    # A model's steps are repeated because a judge found a failure in them, which another judge must not be told.
    is_blind = shown is not None and trajectory.author == "model"
    if trajectory.repeat and not ((line := _repeat_line(trajectory)) == _SAME_AGAIN and is_blind):
        yield line
    if trajectory.note:
        yield f"Tester's opinion: {clip(trajectory.note, 500)}"


def _changes(result: StepResult, ticking: readouts.Readouts) -> Sequence[str]:
    step = result.step
    changes = readouts.shown_at(result, ticking)
    if step.do in ("fill", "select") and result.status == "ok" and "that match" not in result.found:
        # That the field now holds what was put in it goes without saying.
        echo = f"value={quote(step.value or '')}"
        for at in range(1, len(changes)):
            was = re.sub(r'value="(?:[^"\\]|\\.)*"', lambda _: echo, changes[at - 1][1:], count=1)
            if echo in changes[at] and was == changes[at][1:]:
                return (*changes[: at - 1], *changes[at + 1 :])
    if not changes and result.status == "ok" and step.do in ("click", "hover", "press", "drag", "reload"):
        return ("(no text changed, apart from the readings below)" if result.changes else "(no text changed)",)
    return changes


def _readout_lines(trajectory: Trajectory, ticking: readouts.Readouts) -> Iterator[str]:
    for pattern in sorted(ticking):
        values = ((id, readouts.readings(result.changes, pattern)) for id, result in trajectory.numbered())
        series = "; ".join(f"{id} {clip(value, _MAX_READING)}" for id, value in values if value)
        yield f"{quote(without_selectors(pattern))} changed often, so most steps above omit it. It became: {series}"


def _repeat_line(trajectory: Trajectory) -> str:
    for at, ((id, first), again) in enumerate(zip(trajectory.numbered(), trajectory.repeat, strict=False)):
        if first.status != again.status:
            return f"Repeated on a fresh page, {id} went differently: {step_line(again)}"
        was, now = trajectory.changes_on_both_pages(at)
        if was != now:
            return f"Repeated on a fresh page, {id} showed other text: {_first_difference(was, now)}"
    return _SAME_AGAIN


def _first_difference(was: Sequence[str], now: Sequence[str]) -> str:
    first, again = (without_selectors(" ".join(lines)) for lines in (was, now))
    start = max(sum(takewhile(bool, map(str.__eq__, first, again))) - 60, 0)
    first, again = (quote("…" * bool(start) + clip(text[start:], 200)) for text in (first, again))
    return f"{again} in place of {first}"


def motion_line(motion: Recording) -> str:
    doubt = f" The test environment may have affected this: {motion.doubt}" if motion.doubt else ""
    return f"motion, in the first {motion.seconds:g} s with nothing touched: {motion.summary}{doubt}"


def finding_line(finding: Finding, standing: str = "predicted") -> str:
    """`standing` is `confirmed` or `contradicted` once a step has borne on the finding."""
    kind = finding.kind if finding.kind == "addresses_judge" else f"{standing} {finding.kind}"
    about = f" about {', '.join(finding.checkpoints)}" if finding.checkpoints else ""
    place = f" [{finding.file}:{finding.line}: {finding.excerpt}]" if finding.file else ""
    return f"{finding.id} {kind}{_aside(finding.severity or '')}{about}: {finding.text}{place}"


def prediction_line(prediction: Prediction) -> str:
    sureness = "and is sure" if prediction.sure else "but is not sure"
    return f"The code reviewer predicts `{prediction.verdict}`, {sureness}: {prediction.reason}"


def search_lines(search: Search) -> Iterator[str]:
    terms = ", ".join(map(quote, search.terms))
    yield f"{search.id} searched the source and the pages seen for {terms}" + (":" if search.hits else ": no match")
    yield from (f"    {hit}" for hit in search.hits)
    if search.more_hits:
        yield f"    ({search.more_hits} more not shown)"

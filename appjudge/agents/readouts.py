"""Lines that keep changing by themselves: a clock, a simulation's readings, a spinner, falling glyphs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from appjudge.tasks.step import Step

_MIN_CHANGES = 3
_NUMBER = r"[-+\u2212]?\d+(?:[.,:]\d+)*(?:e[-+]?\d+)?"
_GLYPHS = r'"[^"\s]{1,2}"(?: "[^"\s]{1,2}")*'
_SPINNER = r"[\u2190-\u21ff\u2580-\u25ff\u2800-\u28ff]+|\.{1,3}$"
_READING = re.compile(f"(?<=drawn on it: ){_GLYPHS}$|{_NUMBER}|{_SPINNER}")
# A long removal ends with a count of the lines that it leaves out, and the last of them.
_MORE_DRAWN = re.compile(r"^\(and \d+ more lines?, down to drawn on it: .*")
_CLOCK = re.compile(r"(\d+):(\d\d)(?!:\d)")
_MAX_TICK = 5  # Seconds. An action and its animations take no longer.


Readouts = Mapping[str, set[int]]
"""Each readout's pattern, with the places of its numbers that mostly stand still, such as a score beside a clock."""


class Taken(Protocol):
    """A step's result. `evidence` needs this module, so its class cannot be named here."""

    @property
    def step(self) -> Step: ...
    @property
    def changes(self) -> tuple[str, ...]: ...


def readouts(results: Sequence[Taken]) -> Readouts:
    """The lines that changed at half of the steps or more, twice with nobody touching the page.

    A clock that moves by a few seconds needs no such proof. A line that an expectation names is under test, and so is
    never among them.
    """
    changed: Counter[str] = Counter()
    unprompted: Counter[str] = Counter()
    moved: defaultdict[str, Counter[int]] = defaultdict(Counter)
    tested: set[str] = set()
    named = {text for each in results if each.step.do == "expect" for text in _named_by(each.step)}
    for result in results:
        lines = list(patterned(result.changes))
        came, went = ({pattern for pattern, line in lines if line[0] == sign} for sign in "+-")
        changed.update(came & went)
        for pattern in came & went:
            moved[pattern].update({place: int(did) for place, did in _places_changed(lines, pattern).items()})
        is_untouched = result.step.waits or not result.step.acts
        unprompted.update(pattern for pattern in came & went if is_untouched or _has_ticked(lines, pattern))
        tested |= {pattern for pattern, line in lines if any(text in line for text in named)}
    least = max(_MIN_CHANGES, len(results) / 2)
    return {
        pattern: {place for place, times in moved[pattern].items() if times < count / 2}
        for pattern, count in changed.items()
        if pattern and pattern not in tested and count >= least and unprompted[pattern] > 1
    }


def patterned(changes: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each change with its pattern, which is its text with `#` for each reading, or empty if it has none."""
    label = ""
    for line in changes:
        pattern, count = _READING.subn("#", _MORE_DRAWN.sub("drawn on it: 0", line[2:]))
        if count and (line[:2] in ("+ ", "- ") or line.startswith("= drawn on it: ")):
            # A bare number is told from the others by the label above it.
            yield pattern if re.search(r"[^\W\d]", pattern) else label + pattern, line
        else:
            label = f"{line[2:]} " if line.startswith("= ") else ""
            yield "", line


def shown_at(result: Taken, ticking: Readouts) -> tuple[str, ...]:
    """A step's changes other than those to these readouts. A readout that only came or only went is still a change.

    A wait keeps them all, since how a readout behaves while time passes may be what it is for.
    """
    if result.step.waits:
        return result.changes
    lines = list(patterned(result.changes))
    ticked = {
        each
        for each, steady in ticking.items()
        if {"+", "-"} <= {line[0] for pattern, line in lines if pattern == each}
        and not any(changed for place, changed in _places_changed(lines, each).items() if place in steady)
    }
    kept = tuple(line for pattern, line in lines if pattern not in ticked)
    signs = {line[0] for line in kept}
    # What is left may be only a readout's label, or only the remark that its lines changed places.
    return () if ticked and signs in ({"="}, {"("}) else kept


def readings(changes: Sequence[str], pattern: str) -> str:
    """What a readout came to show."""
    lines = (line[2:] for each, line in patterned(changes) if each == pattern and line[0] == "+")
    return " ".join(reading for line in lines for reading in _READING.findall(line))


def _has_ticked(lines: Sequence[tuple[str, str]], pattern: str) -> bool:
    """Whether a clock moved by a few seconds. A time that an action sets or works out mostly jumps, or stands still."""
    texts = (" ".join(line for each, line in lines if each == pattern and line[0] == sign) for sign in "-+")
    was, now = ([60 * int(minutes) + int(seconds) for minutes, seconds in _CLOCK.findall(text)] for text in texts)
    return any(0 < abs(new - old) <= _MAX_TICK for old, new in zip(was, now, strict=False))


def _places_changed(lines: Sequence[tuple[str, str]], pattern: str) -> dict[int, bool]:
    """Whether each of a readout's numbers changed. Nothing can be said if several lines share the pattern."""
    pair = [_READING.findall(line[2:]) for each, line in lines if each == pattern]
    return dict(enumerate(map(str.__ne__, *pair))) if len(pair) == 2 else {}


def _named_by(step: Step) -> Iterator[str]:
    return filter(None, (step.text, step.absent, step.never, step.target))

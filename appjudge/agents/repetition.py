"""Saying each thing once in a request to a model. Whatever is shortened here stands in full earlier in the request."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, takewhile

from appjudge.agents.evidence import StepResult, Trajectory
from appjudge.base import clip
from appjudge.browser.changes import NEW_SCREEN

_FEW_CHANGES = 4
_FEW_CHARACTERS = 200
_FEW_STEPS = 3
_SHORT_LINE = 60
_SHORT_PART = 44
_LONG_PART = 70
_MAX_EDITS = 4
_MAX_WORDS = 400


class ShownChanges:
    """What one request has spelt out. Checkpoints often start alike, and come back to the same screens."""

    def __init__(self, *, selectors: bool = True) -> None:
        self.selectors = selectors
        """Whether the reader writes steps, and so needs the selectors in a page's lines."""
        self._steps: dict[tuple[str, ...], str] = {}
        self._set_ups: list[tuple[str, list[StepResult]]] = []
        self._passages: defaultdict[str, list[tuple[str, Sequence[str], int]]] = defaultdict(list)
        self._lines: defaultdict[str, set[str]] = defaultdict(set)

    def note(self, id: str, lines: Sequence[str]) -> None:
        """Remember consecutive lines of a page that the request shows in full under this id."""
        for at, line in enumerate(lines):
            self._passages[line[:_SHORT_LINE]].append((id, lines, at))
            self._lines[_shortened(line)].add(line)

    def set_up(self, trajectory: Trajectory) -> tuple[int, str]:
        """How many of its first steps went just as an earlier trajectory's did, and that one's id.

        The last action before anything is checked may be the one under test, so it is never among them.
        """
        steps = [each.model_copy(update={"screenshot": None}) for each in takewhile(_only_acts, trajectory.steps)]
        shared = [(sum(takewhile(bool, map(StepResult.__eq__, steps[:-1], other))), id) for id, other in self._set_ups]
        self._set_ups.append((trajectory.id, steps))
        count, id = max(shared, key=lambda each: each[0], default=(0, ""))
        return (count, id) if count >= _FEW_STEPS else (0, "")

    def once(self, id: str, changes: Sequence[str]) -> list[str]:
        is_long = len(changes) > _FEW_CHANGES or sum(map(len, changes)) > _FEW_CHARACTERS
        if is_long and (first := self._steps.setdefault(tuple(changes), id)) != id:
            return [f"(the same {len(changes)} changes as at {first})"]
        is_new_screen = NEW_SCREEN in changes[:1]
        edited = list(self._with_edits(changes))
        # Which rows are left after others have gone is what a filter is judged by, so each of them is named.
        signs = "".join(line[:1] for line in takewhile(lambda line: not line.startswith("- [dialog"), edited))
        is_filtered = signs.replace("-+", "").count("-") > 1
        lines: list[str] = []
        for sign, group in groupby(edited, lambda line: _sign(line, is_new_screen)):
            if sign in "+=" and not is_filtered:
                lines += self._with_references(id, list(group))
            else:
                lines += [self._brief(line) if sign in "+=-" else line for line in group]
        return lines

    def _with_edits(self, changes: Sequence[str]) -> Iterator[str]:
        """The changes, with one `~` line for each long line that changed in a few words."""
        skipped, signs = -1, " " + "".join(line[:1] for line in changes)
        for at, line in enumerate(changes):
            is_pair = signs.startswith("-+", at + 1) and signs[at] != "-"
            if is_pair and (edit := _edit(line[2:], new := changes[at + 1][2:], is_known=self._is_known(line[2:]))):
                self._lines[_shortened(new)].add(new)
                skipped = at + 1
                yield f"~ {edit}"
            elif at != skipped:
                yield line

    def _with_references(self, id: str, changes: Sequence[str]) -> Iterator[str]:
        """Lines that are on the page, with a reference in place of each long passage that has been shown before."""
        texts, at = [line[2:] for line in changes], 0
        fresh: list[str] = []
        while at < len(texts):
            count, source = self._longest_passage(changes[at:])
            passage = texts[at : at + count]
            if count >= _FEW_CHANGES and sum(map(len, passage)) > _FEW_CHARACTERS:
                sign = "+" if any(line.startswith("+") for line in changes[at : at + count]) else "="
                first, last = (clip(line, _SHORT_PART) for line in (passage[0], passage[-1]))
                yield f"{sign} ({count} lines as at {source}, from {first} down to {last})"
                self.note(id, fresh)
                at, fresh = at + count, []
            else:
                yield self._brief(changes[at])
                fresh.append(texts[at])
                at += 1
        self.note(id, fresh)

    def _longest_passage(self, changes: Sequence[str]) -> tuple[int, str]:
        found = (
            (sum(takewhile(bool, map(_is_same, changes, lines[start:]))), id)
            for id, lines, start in self._passages[changes[0][2:][:_SHORT_LINE]][:50]
        )
        return max(found, key=lambda each: each[0], default=(0, ""))

    def _brief(self, change: str) -> str:
        """A line that has been shown keeps its short parts, such as a price or a status, and loses its prose."""
        text = change[2:]
        if self._is_known(text):
            return change[:2] + _shortened(text)
        self._lines[_shortened(text)].add(text)
        return change

    def _is_known(self, text: str) -> bool:
        """Whether it has been shown, and no other line has been that would be shortened to the same words."""
        return self._lines[_shortened(text)] == {text}


def _only_acts(result: StepResult) -> bool:
    is_plain = result.status == "ok" and not (result.raised or result.doubt or result.detail)
    return is_plain and result.step.acts


def _sign(change: str, is_new_screen: bool) -> str:
    return "+" if is_new_screen and change.startswith("= ") else change[:1]


def _is_same(change: str, shown: str) -> bool:
    """A line that is only context was cut short when it was recorded. One that came was cut by the app, if at all."""
    line = change[2:]
    is_cut = change.startswith("= ") and line.endswith("…") and len(line) > _SHORT_LINE
    return line == shown or (is_cut and shown.startswith(line[:-1]))


def _edit(old: str, new: str, *, is_known: bool) -> str | None:
    """The new line with each change as `{old → new}`, or None if the two lines say it as briefly."""
    was, now = (re.findall(r'[^\s"\]]+|.', line) for line in (old, new))
    if len(new) < _SHORT_LINE or old.endswith("…") or max(len(was), len(now)) > _MAX_WORDS:
        return None
    edit, edits, a, b = "", 0, 0, 0
    for start, new_start, size in SequenceMatcher(None, was, now, autojunk=False).get_matching_blocks():
        is_at_an_end = start == new_start == 0 or (start + size, new_start + size) == (len(was), len(now))
        if size <= 3 and not is_at_an_end:  # A stray word that both have does not divide one change into two.
            continue
        if (start, new_start) != (a, b):
            edits += 1
            edit += f"{{{''.join(was[a:start])} → {''.join(now[b:new_start])}}}"
        a, b = start + size, new_start + size
        parts = "".join(was[start:a]).split(" | ")
        if is_known:  # The parts at either end lead up to a change, or on from one.
            parts[1:-1] = map(_shortened, parts[1:-1])
        edit += " | ".join(parts)
    return edit if 0 < edits <= _MAX_EDITS and len(edit) < 0.75 * (len(old) + len(new)) else None


def _shortened(line: str) -> str:
    """The line with each long stretch of plain text cut short. Controls stay whole, since their states come last."""
    parts = line.split(" | ")
    return " | ".join(part if len(part) <= _LONG_PART or "[" in part else clip(part, _SHORT_PART) for part in parts)

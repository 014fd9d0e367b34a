"""What the browser is set up with, and what it reports. These are stored in run folders."""

import difflib
from typing import Literal

from appjudge.base import Frozen, clip
from appjudge.tasks.conditions import Conditions as Conditions

EventKind = Literal["error", "syntax", "console", "dialog", "notice", "hang", "missing", "library", "blocked", "limit"]


class Event(Frozen):
    """Something that the page did.

    `missing` is a file that does not exist, in the app or on a CDN. `library` (code or styles) and `blocked`
    (data) are requests to other hosts, which fail because of us. `limit` is a bound of ours that was hit.
    """

    kind: EventKind
    text: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


class Control(Frozen):
    kind: str
    target: str
    href: str | None = None
    options: tuple[str, ...] = ()
    """The labels of a drop-down's first few choices."""
    in_form: bool = False
    submits: bool = False


class Snapshot(Frozen):
    """What a person would see on the page, as lines of text."""

    lines: tuple[str, ...] = ()
    controls: tuple[Control, ...] = ()
    graphical: bool = False
    painted: bool = False

    @property
    def empty(self) -> bool:
        return not self.lines and not self.painted

    @property
    def address(self) -> str | None:
        """None at the address at which the app opens."""
        return next((line[9:-1] for line in self.lines[:1] if line.startswith("[address ")), None)

    def holding(self, text: str) -> list[str]:
        return [line for line in self.lines if text in line]

    def nearest(self, text: str) -> str | None:
        """The line most like the text, if any is much like it."""
        matches = difflib.get_close_matches(text, [line.removeprefix("# ") for line in self.lines[:3000]], 1, 0.5)
        return matches[0] if matches else None

    def changes_since(self, earlier: "Snapshot", limit: int = 60) -> tuple[str, ...]:
        """The lines that went (`-`) and came (`+`). Where there are too many, the latter matter more."""
        gone: list[str] = []
        changes: list[str] = []
        matcher = difflib.SequenceMatcher(None, earlier.lines[:3000], self.lines[:3000])
        for kind, start, end, new_start, new_end in matcher.get_opcodes():
            if kind != "equal":
                gone += earlier.lines[start:end]
                changes += [f"- {clip(line, 120)}" for line in earlier.lines[start:end]]
                changes += [f"+ {line}" for line in self.lines[new_start:new_end]]
        if len(gone) > 12:
            summary = f"- {len(gone)} lines, from {clip(gone[0], 60)} to {clip(gone[-1], 60)}"
            changes = [summary, *(line for line in changes if line.startswith("+"))]
        if len(changes) > limit:
            changes[limit:] = [f"… and {len(changes) - limit} more"]
        return tuple(changes)


Status = Literal["ok", "missed", "unmet", "hang", "crash", "fault"]
"""How a step ended. `missed`: no usable target. `unmet`: an expectation failed. `fault`: ours."""


class Interrupted(Exception):
    """A step that could not be finished."""

    def __init__(self, status: Status, detail: str) -> None:
        super().__init__(detail)
        self.status: Status = status
        self.detail = detail

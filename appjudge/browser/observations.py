"""What the browser is set up with, and what it reports. These are stored in run folders."""

import difflib
import re
from collections.abc import Collection
from typing import Literal

from appjudge.base import Frozen
from appjudge.browser.changes import changes_between
from appjudge.tasks.conditions import Conditions as Conditions

EventKind = Literal["error", "syntax", "console", "dialog", "notice", "hang", "missing", "library", "blocked", "limit"]

_PLACE = re.compile(r" \(([^()]*):(\d{1,9})\)$")


class Event(Frozen):
    """Something that the page did.

    `missing` is a file that does not exist, in the app or on a CDN. `library` (code or styles) and `blocked`
    (data) are requests to other hosts, which fail because of us. `limit` is a limit of appjudge that was hit.
    """

    kind: EventKind
    text: str
    stack: tuple[tuple[str, int], ...] = ()
    """For an error, the URL's path and the line of each call in the app's own files, the innermost first."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"

    @property
    def message(self) -> str:
        """An error's text, without the place that the browser gave."""
        return _PLACE.sub("", self.text)

    @property
    def places(self) -> tuple[tuple[str, int], ...]:
        """Where an error was raised. One from the compiler has no stack, so only its text says."""
        named = _PLACE.search(self.text) if self.kind in ("error", "syntax") else None
        return self.stack or (((f"/{named[1]}", int(named[2])),) if named and named[1] else ())


class Control(Frozen):
    kind: str
    target: str
    name: str = ""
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
        parts = [part.removeprefix("# ") for line in self.lines[:3000] for part in line.split(" | ")]
        matches = difflib.get_close_matches(text, parts, 1, 0.5)
        return matches[0] if matches else None

    def changes_since(self, earlier: "Snapshot", under_test: Collection[str] = ()) -> tuple[str, ...]:
        return changes_between(earlier.lines, self.lines, under_test)


Status = Literal["ok", "missed", "unmet", "hang", "crash", "fault"]
"""How a step ended. `missed`: no usable target. `unmet`: an expectation failed. `fault`: appjudge's error."""


class Interrupted(Exception):
    """A step that could not be finished."""

    def __init__(self, status: Status, detail: str) -> None:
        super().__init__(detail)
        self.status: Status = status
        self.detail = detail

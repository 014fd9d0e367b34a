"""The action space: the steps that task files, the dynamic agent and replay all use."""

import json
import math
import re
from typing import Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from appjudge.base import Frozen, clip, quote

Action = Literal[
    "click", "double_click", "right_click", "hover", "fill", "type", "select", "paste", "press", "hold", "release",
    "drag", "swipe", "mouse_down", "mouse_move", "mouse_up", "scroll", "upload", "answer", "dismiss", "resize", "wait",
    "reload", "back", "goto", "set_storage", "expect", "screenshot", "record",
]  # fmt: skip
Source = Literal["download", "storage", "clipboard"]

FIELDS = ("target", "near", "value", "to", "text", "absent", "never", "disabled", "count", "order", "source")
_ASSERTIONS = ("text", "absent", "never", "value", "disabled", "count", "order")
MAX_WAIT_SECONDS = 366 * 24 * 3600
MIN_RECORD_SECONDS = 0.1


class Signature(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]
    meaning: str


# The dynamic agent's prompt is generated from this table, so the two cannot drift apart.
SIGNATURES: dict[Action, Signature] = {
    "click": Signature(("target",), ("near",), ""),
    "double_click": Signature(("target",), ("near",), ""),
    "right_click": Signature(("target",), ("near",), ""),
    "hover": Signature(("target",), ("near",), ""),
    "fill": Signature(
        ("target", "value"),
        ("near",),
        "set a field, editor, slider, date or date picker (2025-01-31, or A to B), colour (#ff0000) or checkbox (true)",
    ),
    "type": Signature(("value",), ("target", "near"), "type text key by key"),
    "select": Signature(("target", "value"), ("near",), "open any kind of drop-down, and choose an option"),
    "paste": Signature((), ("target", "value", "near"), "paste `value`, or else what was last copied"),
    "press": Signature(("value",), ("target", "near"), "tap a key for 0.15 s: Enter, Space, ArrowLeft, Control+z"),
    "hold": Signature(("value",), (), "keep a key down until `release`"),
    "release": Signature(("value",), (), "let a held key go"),
    "drag": Signature(("target", "to"), ("near",), ""),
    "swipe": Signature(("target", "to"), ("near",), "drag with a finger"),
    "mouse_down": Signature(("target",), ("value", "near"), "keep a button down: left, right or middle"),
    "mouse_move": Signature(("target",), ("near",), ""),
    "mouse_up": Signature((), (), ""),
    "scroll": Signature(("value",), ("target", "near"), "turn the wheel by `value` pixels; negative is up"),
    "upload": Signature(
        ("target", "value"),
        ("text", "near"),
        "give a button, file input or drop zone a file named `value` that holds `text`. An .xlsx is made from `text` "
        "as CSV, a .pdf from its lines, and a .png or .jpg with no `text` is a sample picture. Other binary kinds "
        "cannot be made, so use a .txt or a .pdf as a file of the wrong kind",
    ),
    "answer": Signature(("value",), (), "what to type into the next prompt() dialog, even one during a reload"),
    "dismiss": Signature((), (), "cancel the next confirm() or prompt() dialog"),
    "resize": Signature(("value",), (), "set the viewport, as 375x667"),
    "wait": Signature(("value",), (), "let `value` seconds of page time pass; long waits are quick"),
    "reload": Signature((), (), "storage survives"),
    "back": Signature((), (), "the browser's back button; in a tab that the app opened, it returns to the earlier tab"),
    "goto": Signature(("value",), (), "type an address of the app, such as /admin, which loads the page anew"),
    "set_storage": Signature(
        ("target", "value"),
        ("text",),
        "set the localStorage key `target` to `value`, or replace just `text` in it with `value`, and reload",
    ),
    "expect": Signature(
        (),
        ("text", "target", "near", "absent", "never", "value", "disabled", "count", "order", "source"),
        "check that `text` is visible, `absent` is not, `never` has not been since the last action began, or the texts "
        "in the list `order` stand in that order (all case-sensitive substrings), anywhere or within `target`; or that "
        "`target` holds `value`, is `disabled` (True or False), or has `count` matches. With `source` (download, "
        "storage or clipboard), the texts are sought there, and what it holds is recorded",
    ),
    "screenshot": Signature((), (), "record how the page looks now"),
    "record": Signature(
        ("value",), (), "as `wait`, and keep one sheet of frames with their times, and a measure of what moved"
    ),
}

_POINT = re.compile(r"point=\s*(-?\d+(?:\.\d+)?%?)\s*,\s*(-?\d+(?:\.\d+)?%?)(?:\s+in\s+(\S.*))?", re.DOTALL)
_SIZE = re.compile(r"\s*(\d+)\s*x\s*(\d+)\s*")


class Point(NamedTuple):
    """A place in pixels or per cent, from the top left of the target `within` or else of the viewport."""

    x: str
    y: str
    within: str | None


class Target(NamedTuple):
    """An element's name. `near` picks the match that shares the smallest enclosing element with that text."""

    name: str
    near: str | None = None

    def __str__(self) -> str:
        return quote(self.name) + (f" near {quote(self.near)}" if self.near else "")


def parse_point(target: str) -> Point | None:
    match = _POINT.fullmatch(target)
    return Point(*match.groups()) if match else None


def keyword(word: object) -> object:
    """Normalise a keyword, since people capitalise keywords and leave spaces around them."""
    return word.strip().lower() if isinstance(word, str) else word


class Step(Frozen):
    """One thing to do to a page, or to expect of it."""

    do: Action
    target: str | None = None
    value: str | None = None
    to: str | None = None
    text: str | None = None
    absent: str | None = None
    near: str | None = None
    never: str | None = None
    disabled: bool | None = None
    count: int | None = Field(default=None, ge=0)
    order: tuple[str, ...] | None = Field(default=None, min_length=2)
    source: Source | None = None

    _fold_keywords = field_validator("do", "source", mode="before")(keyword)

    @field_validator("value", mode="before")
    @classmethod
    def _spell_booleans(cls, value: object) -> object:
        return str(value).lower() if isinstance(value, bool) else value

    @model_validator(mode="after")
    def _fits_signature(self) -> Self:
        required, optional, _ = SIGNATURES[self.do]
        for name in FIELDS:
            given = getattr(self, name)
            if given is None:
                if name in required:
                    raise ValueError(f"`{self.do}` needs `{name}`")
            elif name not in required + optional:
                raise ValueError(f"`{self.do}` takes no `{name}`")
            elif name != "value" and (name, self.do) != ("text", "upload") and _is_blank(given):
                raise ValueError(f"`{name}` is empty")
        if self.near and (self.target is None or (self.target.startswith("point=") and " in " not in self.target)):
            raise ValueError("`near` chooses among the matches of a `target`, so it needs one")
        for target in (self.target, self.to):
            if target and target.startswith("point=") and not parse_point(target):
                raise ValueError(f"write {target!r} as `point=X,Y` or `point=X,Y in TARGET`")
        self._check_value()
        return self

    def _check_value(self) -> None:
        if self.do == "expect":
            self._check_expectation()
        elif self.do == "goto" and not re.fullmatch(r"/(?![/\\])\S*", self.value or ""):
            raise ValueError(f"`goto` takes a path within the app, such as /admin, not {self.value!r}")
        elif self.do == "mouse_down" and keyword(self.value) not in (None, "left", "right", "middle"):
            raise ValueError(f"`mouse_down` takes left, right or middle, not {self.value!r}")
        elif self.do == "wait" and not 0 <= self.number <= MAX_WAIT_SECONDS:
            raise ValueError(f"`wait` takes seconds, from 0 to a year, not {self.value!r}")
        elif self.do == "record" and not MIN_RECORD_SECONDS <= self.number <= MAX_WAIT_SECONDS:
            raise ValueError(f"`record` takes seconds, from {MIN_RECORD_SECONDS} to a year, not {self.value!r}")
        elif self.do == "scroll" and not math.isfinite(self.number):
            raise ValueError(f"`scroll` takes a number of pixels, not {self.value!r}")
        elif self.do == "resize" and not all(200 <= side <= 4000 for side in self.size):
            raise ValueError(f"`resize` takes WIDTHxHEIGHT, each from 200 to 4000, not {self.value!r}")
        elif self.do in ("press", "hold", "release", "upload") and not self.value:
            raise ValueError("`value` is empty")

    def _check_expectation(self) -> None:
        assertions = [name for name in _ASSERTIONS if getattr(self, name) is not None]
        if not assertions:
            raise ValueError(
                "`expect` needs `text`, `absent`, `never` or `order`, or `target` with `value`, `disabled` or `count`"
            )
        if self.source and self.target:
            raise ValueError(f"`expect` reads the {self.source} as a whole, so it takes no `target`")
        if self.source and self.never:
            raise ValueError("`never` watches the page; with `source`, use `absent`")
        for name in ("value", "disabled", "count"):
            if name in assertions and self.target is None:
                raise ValueError(
                    f"`expect` with `{name}` needs the {'field' if name == 'value' else 'element'} as `target`"
                )

    @property
    def subject(self) -> Target:
        return Target(self.target or "", self.near)

    @property
    def number(self) -> float:
        try:
            return float(self.value or "")
        except ValueError:
            return math.nan

    @property
    def size(self) -> tuple[int, int]:
        match = _SIZE.fullmatch(self.value or "")
        return (int(match[1]), int(match[2])) if match else (0, 0)

    @property
    def acts(self) -> bool:
        """Whether the step does something to the app, rather than only look at it."""
        return self.do not in ("expect", "screenshot", "answer", "dismiss")

    @property
    def waits(self) -> bool:
        """Whether all that the step does to the app is to let page time pass."""
        return self.do in ("wait", "record")

    def __str__(self) -> str:
        words: list[str] = [self.do]
        for name in FIELDS:
            if (given := getattr(self, name)) is not None:
                bare = name == "target" or (name == "value" and self.target is None)
                shown = clip(given, 200) if isinstance(given, str) else given
                words.append(("" if bare else f"{name}=") + json.dumps(shown, ensure_ascii=False))
        return " ".join(words)


def _is_blank(given: object) -> bool:
    return any(map(_is_blank, given)) if isinstance(given, tuple) else isinstance(given, str) and not given.strip()

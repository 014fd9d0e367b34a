"""The one vocabulary of steps that task files, the dynamic agent and replay share."""

import math
import re
from typing import Literal, NamedTuple, Self

from pydantic import field_validator, model_validator

from appjudge.base import Frozen, clip, quote

Action = Literal[
    "click", "double_click", "right_click", "hover", "fill", "type", "select", "press", "hold", "release",
    "drag", "scroll", "upload", "answer", "dismiss", "resize", "wait", "reload", "back", "expect",
    "screenshot",
]  # fmt: skip

FIELDS = ("target", "value", "to", "text", "absent")
LONGEST_WAIT = 366 * 24 * 3600


class Signature(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]
    meaning: str


# The dynamic agent's prompt is generated from this table, so the two cannot drift apart.
SIGNATURES: dict[Action, Signature] = {
    "click": Signature(("target",), (), ""),
    "double_click": Signature(("target",), (), ""),
    "right_click": Signature(("target",), (), ""),
    "hover": Signature(("target",), (), ""),
    "fill": Signature(
        ("target", "value"), (), "set a field, slider, date (2025-01-31), colour (#ff0000) or checkbox (true)"
    ),
    "type": Signature(("value",), ("target",), "type text key by key"),
    "select": Signature(("target", "value"), (), "choose an option by its label or value"),
    "press": Signature(("value",), ("target",), "tap a key for 0.15 s: Enter, Space, ArrowLeft, Control+z"),
    "hold": Signature(("value",), (), "keep a key down until `release`"),
    "release": Signature(("value",), (), "let a held key go"),
    "drag": Signature(("target", "to"), (), ""),
    "scroll": Signature(("value",), ("target",), "turn the wheel by `value` pixels; negative is up"),
    "upload": Signature(
        ("target", "value"), ("text",), "give a file named `value` that holds `text`, or a sample .png or .jpg"
    ),
    "answer": Signature(("value",), (), "what to type into the next prompt() dialog"),
    "dismiss": Signature((), (), "cancel the next confirm() or prompt() dialog"),
    "resize": Signature(("value",), (), "set the viewport, as 375x667"),
    "wait": Signature(("value",), (), "let `value` seconds of page time pass; long waits are quick"),
    "reload": Signature((), (), "storage survives"),
    "back": Signature((), (), "the browser's back button"),
    "expect": Signature(
        (),
        ("target", "text", "absent", "value"),
        "`text` is visible, or `absent` is not (case-sensitive substrings), anywhere or within `target`; "
        "or the field `target` holds `value`",
    ),
    "screenshot": Signature((), (), "record how the page looks now"),
}

_POINT = re.compile(r"point=\s*(-?\d+(?:\.\d+)?%?)\s*,\s*(-?\d+(?:\.\d+)?%?)(?:\s+in\s+(\S.*))?", re.DOTALL)
_SIZE = re.compile(r"\s*(\d+)\s*x\s*(\d+)\s*")


class Point(NamedTuple):
    """A place in pixels or per cent, from the top left of the target `within` or else of the viewport."""

    x: str
    y: str
    within: str | None


def parse_point(target: str) -> Point | None:
    match = _POINT.fullmatch(target)
    return Point(*match.groups()) if match else None


def keyword(word: object) -> object:
    """People capitalise the words of a fixed vocabulary, and leave spaces around them."""
    return word.strip().lower() if isinstance(word, str) else word


class Step(Frozen):
    """One thing to do to a page, or to expect of it."""

    do: Action
    target: str | None = None
    value: str | None = None
    to: str | None = None
    text: str | None = None
    absent: str | None = None

    _fold_action = field_validator("do", mode="before")(keyword)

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
            elif name != "value" and self.do != "upload" and not given.strip():
                raise ValueError(f"`{name}` is empty")
        for target in (self.target, self.to):
            if target and target.startswith("point=") and not parse_point(target):
                raise ValueError(f"write {target!r} as `point=X,Y` or `point=X,Y in TARGET`")
        self._check_value()
        return self

    def _check_value(self) -> None:
        if self.do == "expect":
            if self.text is None and self.absent is None and self.value is None:
                raise ValueError("`expect` needs `text`, `absent`, or `target` with `value`")
            if self.value is not None and self.target is None:
                raise ValueError("`expect` with `value` needs the field as `target`")
        elif self.do == "wait" and not 0 <= self.number <= LONGEST_WAIT:
            raise ValueError(f"`wait` takes seconds, from 0 to a year, not {self.value!r}")
        elif self.do == "scroll" and not math.isfinite(self.number):
            raise ValueError(f"`scroll` takes a number of pixels, not {self.value!r}")
        elif self.do == "resize" and not all(200 <= side <= 4000 for side in self.size):
            raise ValueError(f"`resize` takes WIDTHxHEIGHT, each from 200 to 4000, not {self.value!r}")
        elif self.do in ("press", "hold", "release", "upload") and not self.value:
            raise ValueError("`value` is empty")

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

    def __str__(self) -> str:
        words: list[str] = [self.do]
        for name in FIELDS:
            if (given := getattr(self, name)) is not None:
                bare = name == "target" or (name == "value" and self.target is None)
                words.append(("" if bare else f"{name}=") + quote(clip(given, 200)))
        return " ".join(words)

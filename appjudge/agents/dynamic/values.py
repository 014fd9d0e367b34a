"""Default inputs for fields, and grouping fields and a submit button into a form."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from appjudge.browser.hosting import ORIGIN
from appjudge.browser.observations import Control
from appjudge.tasks.running import RunningApp
from appjudge.tasks.step import Step

_ORDINARY = {
    "text": "12", "search": "a", "textarea": "Sample text", "editor": "Sample text", "number": "12", "range": "3",
    "email": "sam@example.com", "password": "Correct-horse-9", "tel": "5550100", "url": "https://example.com",
    "date": "2025-06-12", "time": "10:30", "datetime-local": "2025-06-12T10:30", "month": "2025-06",
    "color": "#3366cc",
}  # fmt: skip

# No value is huge, since correct work on a huge number looks like a hang. The empty value is last, to clear filters.
_EDGE_TEXTS = ("<b>it's \"(-1", "0", "")
_EDGES = {
    **dict.fromkeys(("text", "search", "textarea", "editor", "email", "password", "tel", "url"), _EDGE_TEXTS),
    "number": ("-1", "0", ""),
    "range": ("999999", "-999999", "3"),
    "date": ("1999-12-31", "2024-02-29", ""),
    "time": ("23:59", "00:00", ""),
}
EDGE_ROUNDS = 3

_DISMISSES = re.compile(
    r"cancel|close|reset|clear|back|delete|remove|(log|sign) ?out|^(x|trash|arrow left) icon|^\W*$", re.IGNORECASE
)
_LOGS_OUT = re.compile(r"(log|sign)[ _-]?(out|off)", re.IGNORECASE)
_CHANGES_DATA = re.compile(
    r"\bdel\b|delete|toggle|remove|destroy|reset|clear|cancel|unsubscribe|revoke|deactivate|trash", re.IGNORECASE
)


class FormControls(NamedTuple):
    fields: tuple[Control, ...]
    submit: Control | None


def is_field(control: Control) -> bool:
    return control.kind in _ORDINARY or bool(control.options)


def is_clickable(control: Control, origin: str = ORIGIN) -> bool:
    leaves_the_app = control.href and not control.href.removeprefix("blob:").startswith(f"{origin}/")
    return control.kind not in (*_ORDINARY, "select", "file", "week") and not leaves_the_app


def is_search(field: Control) -> bool:
    return field.kind == "search" or (field.kind == "text" and bool(re.search("search|filter", field.name, re.I)))


def dismisses(control: Control) -> bool:
    """Whether a control is likely to close or undo what is on the screen, and so should be clicked last."""
    return bool(_DISMISSES.search(control.name))


def is_harmless_link(control: Control) -> bool:
    return bool(control.href) and not any(each.search(_words(control)) for each in (_LOGS_OUT, _CHANGES_DATA))


def _words(control: Control) -> str:
    return " ".join((control.name, *urlsplit(control.href or "")[2:]))


def is_safe(control: Control, app: RunningApp) -> bool:
    """Whether the sweep may use a control of a running app. With no reset, it only follows harmless links."""
    return not (app.login and _LOGS_OUT.search(_words(control))) if app.reset else is_harmless_link(control)


def ordinary(field: Control) -> Step:
    if field.options:
        return Step(do="select", target=field.target, value=field.options[-1])
    return Step(do="fill", target=field.target, value=_ORDINARY[field.kind])


def edge(field: Control, index: int) -> Step | None:
    values = _EDGES.get(field.kind)
    return Step(do="fill", target=field.target, value=values[index]) if values else None


def form_from(first: Control, controls: Sequence[Control]) -> FormControls:
    """Group a field with the fields that follow it, and with the button that is most likely to submit them."""
    fields: list[Control] = []
    buttons: list[Control] = []
    for control in controls[controls.index(first) :]:
        if control.href or (is_field(control) and buttons and not control.in_form):
            break
        if is_field(control):
            fields, buttons = [*fields, control], []
        elif control.kind == "button":
            buttons.append(control)
            if control.submits:
                return FormControls(tuple(fields), control)
    if len(fields) == 1 and is_search(first):
        buttons = [each for each in buttons if re.search("search|find|go", each.name, re.I)]
    return FormControls(tuple(fields), next((each for each in buttons if not dismisses(each)), None))

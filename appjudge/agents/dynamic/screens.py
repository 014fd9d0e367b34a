"""Collecting the screens that the sweep reaches, so that the model's first plan need not guess what a click opens."""

import re

from appjudge.agents.evidence import Screen, StepResult
from appjudge.agents.transcript import step_words
from appjudge.browser.changes import fit
from appjudge.browser.observations import Snapshot

MAX_SCREEN_SIZE = 2200
MAX_TOTAL_SIZE = 14_000
"""The size limits for one screen and for all of them, in characters."""

_CONTROL = re.compile(r'\[(?!image|progress)\w+ "[^"]{0,40}')


class Screens:
    def __init__(self, first: Snapshot) -> None:
        self._lines = set(first.lines)
        self._controls = _controls(first.lines)
        self._addresses = {first.address}
        self._address = first.address
        self._screens: list[tuple[int, Screen]] = []

    def see(self, result: StepResult, snapshot: Snapshot) -> None:
        """Keep what is new on the page, if it has a new address or new controls."""
        new = [line for line in snapshot.lines if line not in self._lines]
        controls = _controls(tuple(new)) - self._controls
        if result.step.do == "click" and new and (len(controls) > 1 or snapshot.address not in self._addresses):
            place = f"At {self._address}, " if self._address else ""
            screen = Screen(reached_by=place + step_words(result), lines=tuple(fit(new, MAX_SCREEN_SIZE)))
            self._screens.append((len(controls), screen))
            self._lines.update(new)
            self._controls |= controls
            self._addresses.add(snapshot.address)
        self._address = snapshot.address

    def best(self) -> tuple[Screen, ...]:
        """The screens that fit the size limit, preferring the most new controls per character, in the order reached."""
        kept, size = set(), 0
        for _, screen in sorted(self._screens, key=lambda each: -(each[0] + 1) / _size(each[1])):
            if size + _size(screen) <= MAX_TOTAL_SIZE:
                kept.add(screen)
                size += _size(screen)
        return tuple(screen for _, screen in self._screens if screen in kept)


def _controls(lines: tuple[str, ...]) -> set[str]:
    return {control for line in lines for control in _CONTROL.findall(line)}


def _size(screen: Screen) -> int:
    return sum(map(len, screen.lines))

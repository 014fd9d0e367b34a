"""A number that judges give to a whole dimension, or to an app's appearance, beside or in place of verdicts."""

import statistics
from typing import Literal

from appjudge.base import Frozen
from appjudge.tasks.task import Dimension

Graded = Dimension | Literal["appearance"]

BEST_APPEARANCE = 5

Screens = Literal["first", "several"]
"""What an appearance grade rests on: the first page at one width, or several screens and both widths."""


class JudgeScore(Frozen):
    """One panel member's number. None if it could not tell, or gave no usable reply."""

    model: str
    value: float | None
    reason: str
    fault: bool = False


class Grade(Frozen):
    """The panel's lower median: from 0 to 1 for a dimension, and from 1 to 5 for appearance."""

    name: Graded
    marks: tuple[JudgeScore, ...]
    may_be_higher: str | None = None
    """Why what the judges held against the app may be our doing."""
    may_be_lower: str | None = None
    """Why what they credit it with was not seen."""

    @property
    def value(self) -> float | None:
        given = [score.value for score in self.marks if score.value is not None]
        return statistics.median_low(given) if given else None

    @property
    def reason(self) -> str:
        return next(score.reason for score in self.marks if score.value == self.value)

    @property
    def doubts(self) -> list[str]:
        abstentions = (score.reason for score in self.marks if score.value is None)
        return [doubt for doubt in (self.may_be_higher, self.may_be_lower, *abstentions) if doubt]

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that it could be, had every member given a number on full evidence."""
        worst, best = (1, BEST_APPEARANCE) if self.name == "appearance" else (0, 1)
        low, high = (
            statistics.median_low(end if score.value is None else score.value for score in self.marks)
            for end in (worst, best)
        )
        return worst if self.may_be_lower else low, best if self.may_be_higher else high

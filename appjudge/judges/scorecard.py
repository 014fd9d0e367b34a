"""What was decided about an app, and the protocol of the rules that turn it into a score and an outcome."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

from appjudge.agents.evidence import CheckResult
from appjudge.base import Frozen, listing
from appjudge.judges.grades import BEST_APPEARANCE, Grade
from appjudge.judges.verdicts import CheckpointResult
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import Dimension, Outcome, Task, Verdict

DEFAULT_THRESHOLD = 0.8
VALUES: dict[Verdict, Fraction] = {"yes": Fraction(1), "partial": Fraction(1, 2), "no": Fraction(0)}
VERDICTS: dict[float | None, Verdict] = {float(value): verdict for verdict, value in VALUES.items()}
CRITICAL_CAP = Fraction(1, 2)

Bounds = tuple[float, float]
"""The least and the most that a score could be: with every unknown taken as `no`, and with every one as `yes`."""


class Scores(Frozen):
    """Each dimension's score from what was decided, or None if nothing was."""

    intention: float | None = None
    static: float | None = None
    dynamic: float | None = None


class AppResult(Frozen):
    outcome: Outcome
    reason: str
    scores: Scores = Scores()
    grades: tuple[Grade, ...] = ()
    bounds: Bounds | None = None


class Scorer(Protocol):
    """A scoring rule. An app passes if the lower bound reaches the threshold, and fails if the upper one does not."""

    @property
    def name(self) -> str: ...

    def bounds(self, card: "Scorecard") -> Bounds:
        """The least and the most that the app's score could be, from 0 to 1. They differ if something is unknown."""
        ...


class ScoringRule(Scorer, ABC):
    """A scorer that also explains its outcomes, and says what the panel, the statistics and the report can expect."""

    has_dimensions = False
    """Whether it gives Intention, Static and Dynamic scores."""
    is_holistic = False
    """Whether the panel scores each dimension as a whole, and gives no verdicts on checkpoints."""
    has_judge = True
    """False if tests give the verdicts."""

    @abstractmethod
    def result(self, card: "Scorecard", threshold: float) -> AppResult: ...

    @abstractmethod
    def method(self, threshold: str) -> str:
        """A sentence for the report's methods paragraph."""

    def dimensions(self, card: "Scorecard") -> dict[Dimension, Bounds]:
        return {}


@dataclass(frozen=True)
class Scorecard:
    """All that a scorer is given about one app."""

    rule: ScoringRule
    task: Task
    checkpoints: Sequence[CheckpointResult]
    """One for each of the task's checkpoints, in their order."""
    checks: Sequence[CheckResult] = ()
    grades: Sequence[Grade] = ()
    undrafted: Collection[Dimension] = ()
    """The dimensions that should have had drafted checkpoints, had the model not failed."""
    started: bool | None = True
    """False if the app failed to start, and None if that is unknown."""

    def result(self, threshold: float) -> AppResult:
        update = {"grades": tuple(self.grades), "bounds": self.overall()}
        return self.rule.result(self, threshold).model_copy(update=update)

    def overall(self) -> Bounds:
        """The bounds of the one number that is held to the threshold."""
        return self.rule.bounds(self)

    def dimensions(self) -> dict[Dimension, Bounds]:
        """The bounds of each dimension's score. Empty if the rule has no dimensions."""
        return self.rule.dimensions(self)

    def share(self) -> Bounds:
        """The bounds of the plain mean of the checkpoints, with half credit for `partial`."""
        if not self.checkpoints:
            return 0, 1
        low, high = (sum(VALUES.get(each.verdict, end) for each in self.checkpoints) for end in (0, 1))
        return float(low / len(self.checkpoints)), float(high / len(self.checkpoints))

    def appearance(self) -> Bounds:
        """The bounds of the grade from 1 to 5. An app that does not start gets 0."""
        if self.started is False:
            return 0, 0
        return next((grade.bounds for grade in self.grades if grade.name == "appearance"), (0, BEST_APPEARANCE))

    def reasons(self, *verdicts: Verdict) -> list[str]:
        """A line for each checkpoint that has one of these verdicts."""
        return [f"{each.id}: {each.reason.rstrip('.')}" for each in self.checkpoints if each.verdict in verdicts]


def by_reason(labels: Sequence[str]) -> str:
    """Write `a: why; b: why` as `a, b: why`."""
    names = grouped((why, name) for name, _, why in (label.partition(": ") for label in labels))
    return listing((f"{listing(group, 4)}: {why}" for why, group in names.items()), 3, "; ")

"""From what was decided about an app to its outcome, by our own rule or by a benchmark's."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from appjudge.agents.evidence import CheckResult
from appjudge.base import listing, plural
from appjudge.judges import scoring
from appjudge.judges.grades import BEST_APPEARANCE, Grade
from appjudge.judges.scoring import CRITICAL_CAP, VALUES, Result, Scores
from appjudge.judges.verdicts import CheckpointResult
from appjudge.tasks.task import DIMENSIONS, Dimension, Task

Scoring = Literal["checkpoints", "holistic", "checklist", "tests"]
"""What must reach the threshold: each dimension's checkpoints, each dimension's grade, or all the checkpoints
together. Under `tests`, no checkpoint may be `no`."""

Bounds = tuple[float, float]


@dataclass(frozen=True)
class Scorecard:
    scoring: Scoring
    task: Task
    rulings: Sequence[CheckpointResult]
    checks: Sequence[CheckResult] = ()
    grades: Sequence[Grade] = ()
    undrafted: Collection[Dimension] = ()

    def result(self, threshold: float) -> Result:
        if self.scoring == "tests":
            result = self._by_tests()
        elif self.scoring == "checkpoints" or not self.checks[0].passed:
            result = scoring.score(self.task, self.rulings, self.checks, threshold, self.undrafted)
        else:
            result = self._by_grades(threshold) if self.scoring == "holistic" else self._by_checklist(threshold)
        return result.model_copy(update={"grades": tuple(self.grades)})

    def dimensions(self) -> dict[Dimension, Bounds]:
        """The least and the most that each score could be. Empty if the rule has no dimensions."""
        if self.scoring in ("checklist", "tests"):
            return {}
        if self.scoring == "checkpoints" or not (self.checks and self.checks[0].passed):
            return scoring.bounds(self.task, self.rulings, self.checks, self.undrafted)
        return {
            name: (min(grade.bounds[0], self._cap(name, unknown=False)), min(grade.bounds[1], self._cap(name)))
            for name, grade in self._graded.items()
        }

    def overall(self) -> Bounds:
        """The same for the one number that is held to the threshold."""
        if self.scoring == "tests":
            outcome = self._by_tests().outcome
            return float(outcome == "pass"), float(outcome != "fail")
        if self.scoring == "checklist":
            return self.share()
        worst, best = zip(*self.dimensions().values(), strict=True)
        return min(worst), min(best)

    def share(self) -> Bounds:
        """The same for the plain mean of the checkpoints, with half credit for `partial`."""
        if not self.rulings:
            return 0, 1
        low, high = (
            Fraction(sum(VALUES.get(each.verdict, end) for each in self.rulings), len(self.rulings)) for end in (0, 1)
        )
        return float(low), float(high)

    def appearance(self) -> Bounds:
        """The same for the grade from 1 to 5. An app that does not start gets 0."""
        if self.checks and self.checks[0].passed is False:
            return 0, 0
        return next((grade.bounds for grade in self.grades if grade.name == "appearance"), (0, BEST_APPEARANCE))

    @property
    def _graded(self) -> dict[Dimension, Grade]:
        return {name: grade for name in DIMENSIONS for grade in self.grades if grade.name == name}

    def _critical(self, dimension: Dimension, *, unknown: bool = True) -> list[CheckResult]:
        """The critical checks that failed, where `unknown` is taken for those that could not be made."""
        own = (check for check in self.checks if check.critical and check.dimension == dimension)
        return [check for check in own if not (unknown if check.passed is None else check.passed)]

    def _cap(self, dimension: Dimension, *, unknown: bool = True) -> float:
        return float(CRITICAL_CAP) if self._critical(dimension, unknown=unknown) else 1

    def _by_grades(self, threshold: float) -> Result:
        ends, graded = self.dimensions(), self._graded
        values = {name: each.value and min(each.value, self._cap(name)) for name, each in graded.items()}
        scores = Scores(**values)
        if short := [name for name in DIMENSIONS if ends[name][1] < threshold]:
            lines = [f"{check.id}: {check.detail}" for name in short for check in self._critical(name)]
            lines += [
                f"{name}: {graded[name].reason.rstrip('.')}" for name in short if graded[name].bounds[1] < threshold
            ]
            return Result(outcome="fail", reason=listing(lines, 3, "; "), scores=scores)
        if unsure := [name for name in DIMENSIONS if ends[name][0] < threshold]:
            lines = [f"{name}: {doubt.rstrip('.')}" for name in unsure for doubt in graded[name].doubts]
            lines += [f"{each.id}: {each.detail}" for name in unsure for each in self._critical(name, unknown=False)]
            return Result(outcome="unscored", reason=scoring.grouped(lines), scores=scores)
        return Result(outcome="pass", reason=f"all three dimensions reach {threshold:g}", scores=scores)

    def _by_checklist(self, threshold: float) -> Result:
        low, high = self.share()
        if high < threshold:
            return Result(outcome="fail", reason=listing(self._lines("no", "partial"), 3, "; "), scores=Scores())
        if low < threshold:
            reason = scoring.grouped(self._lines("unknown")) or "the task has no checkpoints"
            return Result(outcome="unscored", reason=reason, scores=Scores())
        reason = f"it earns {low * len(self.rulings):g} on {plural(len(self.rulings), 'checkpoint')}"
        return Result(outcome="pass", reason=reason, scores=Scores())

    def _by_tests(self) -> Result:
        if failed := self._lines("no"):
            return Result(outcome="fail", reason=failed[0], scores=Scores())
        if not self.rulings or self._lines("unknown"):
            reason = next((each.reason for each in self.rulings if each.verdict == "unknown"), "it has no tests")
            return Result(outcome="unscored", reason=reason, scores=Scores())
        return Result(outcome="pass", reason="it passes its tests", scores=Scores())

    def _lines(self, *verdicts: str) -> list[str]:
        return [f"{each.id}: {each.reason.rstrip('.')}" for each in self.rulings if each.verdict in verdicts]

"""The rule under which the panel gives each dimension one score, as a whole."""

from appjudge.agents.evidence import CheckResult
from appjudge.base import listing
from appjudge.judges.grades import Grade
from appjudge.judges.scorecard import CRITICAL_CAP, AppResult, Bounds, Scorecard, Scores, by_reason
from appjudge.judges.scorers.dimensions import Dimensions
from appjudge.tasks.task import DIMENSIONS, Dimension


class Holistic(Dimensions):
    """Each dimension's grade must reach the threshold. A critical check that fails still caps it."""

    name = "holistic"
    is_holistic = True

    def dimensions(self, card: Scorecard) -> dict[Dimension, Bounds]:
        if not card.started:
            return super().dimensions(card)
        return {
            name: (min(grade.bounds[0], _cap(card, name, unknown=False)), min(grade.bounds[1], _cap(card, name)))
            for name, grade in _graded(card).items()
        }

    def result(self, card: Scorecard, threshold: float) -> AppResult:
        if not card.started:
            return super().result(card, threshold)
        ends, graded = self.dimensions(card), _graded(card)
        scores = Scores(**{name: each.value and min(each.value, _cap(card, name)) for name, each in graded.items()})
        if short := [name for name in DIMENSIONS if ends[name][1] < threshold]:
            lines = [f"{check.id}: {check.detail}" for name in short for check in _critical(card, name)]
            lines += [
                f"{name}: {graded[name].reason.rstrip('.')}" for name in short if graded[name].bounds[1] < threshold
            ]
            return AppResult(outcome="fail", reason=listing(lines, 3, "; "), scores=scores)
        if unsure := [name for name in DIMENSIONS if ends[name][0] < threshold]:
            lines = [f"{name}: {doubt.rstrip('.')}" for name in unsure for doubt in graded[name].doubts]
            lines += [f"{each.id}: {each.detail}" for name in unsure for each in _critical(card, name, unknown=False)]
            return AppResult(outcome="unscored", reason=by_reason(lines), scores=scores)
        return AppResult(outcome="pass", reason=f"all three dimensions reach {threshold:g}", scores=scores)


def _graded(card: Scorecard) -> dict[Dimension, Grade]:
    return {name: grade for name in DIMENSIONS for grade in card.grades if grade.name == name}


def _critical(card: Scorecard, dimension: Dimension, *, unknown: bool = True) -> list[CheckResult]:
    """The critical checks that failed, where `unknown` is taken for those that could not be made."""
    own = (check for check in card.checks if check.critical and check.dimension == dimension)
    return [check for check in own if not (unknown if check.passed is None else check.passed)]


def _cap(card: Scorecard, dimension: Dimension, *, unknown: bool = True) -> float:
    return float(CRITICAL_CAP) if _critical(card, dimension, unknown=unknown) else 1

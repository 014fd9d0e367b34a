"""The rules that take all of a task's checkpoints together, with no dimensions."""

from appjudge.base import listing, plural
from appjudge.judges.scorecard import AppResult, Bounds, Scorecard, ScoringRule, by_reason
from appjudge.judges.scorers.dimensions import Dimensions


class Checklist(ScoringRule):
    """The share of checkpoints that are met must reach the threshold."""

    name = "checklist"

    def bounds(self, card: Scorecard) -> Bounds:
        return card.share()

    def result(self, card: Scorecard, threshold: float) -> AppResult:
        if not card.started:
            return Dimensions().result(card, threshold)
        (low, high), count = card.share(), len(card.checkpoints)
        if high < threshold:
            return AppResult(outcome="fail", reason=listing(card.reasons("no", "partial"), 3, "; "))
        if low < threshold:
            reason = by_reason(card.reasons("unknown")) or "the task has no checkpoints"
            return AppResult(outcome="unscored", reason=reason)
        return AppResult(outcome="pass", reason=f"it meets {low * count:g} of {plural(count, 'checkpoint')}")

    def method(self, threshold: str) -> str:
        return "Accuracy is the share of checkpoints met, with half credit for partial and none for a failed start."


class Tests(ScoringRule):
    """Each checkpoint is a test, and none may fail. The threshold plays no part."""

    name = "tests"
    has_judge = False

    def bounds(self, card: Scorecard) -> Bounds:
        outcome = self.result(card, 1).outcome
        return float(outcome == "pass"), float(outcome != "fail")

    def result(self, card: Scorecard, threshold: float) -> AppResult:
        if failed := card.reasons("no"):
            return AppResult(outcome="fail", reason=failed[0])
        if not card.checkpoints or card.reasons("unknown"):
            reason = next((each.reason for each in card.checkpoints if each.verdict == "unknown"), "it has no tests")
            return AppResult(outcome="unscored", reason=reason)
        return AppResult(outcome="pass", reason="it passes its tests")

    def method(self, threshold: str) -> str:
        return "A solution passes when none of its tests fails."

"""A user's scorer, while it is at hand and once only its results are."""

from collections.abc import Sequence
from dataclasses import dataclass

from appjudge.base import InputError, listing
from appjudge.judges.scorecard import AppResult, Bounds, Scorecard, Scorer, ScoringRule, by_reason
from appjudge.judges.scorers.dimensions import Dimensions
from appjudge.tasks.task import Verdict


class CustomRule(ScoringRule):
    """The scorer is asked only about an app that started and has its checkpoints, since the rest need no rule."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    @property
    def name(self) -> str:
        return self._scorer.name

    def bounds(self, card: Scorecard) -> Bounds:
        if not card.started:
            return Dimensions().bounds(card)
        low, high = (0, 1) if card.undrafted else self._scorer.bounds(card)
        if not 0 <= low <= high <= 1:
            raise InputError(f"The scorer {self.name} gave the bounds {low} and {high}. They must rise from 0 to 1.")
        return float(low), float(high)

    def result(self, card: Scorecard, threshold: float) -> AppResult:
        if not card.started:
            return Dimensions().result(card, threshold)
        low, high = self.bounds(card)
        score = f"the scorer {self.name} gives {low:.3g}" + f" to {high:.3g}" * (high > low)
        if high < threshold:
            checks = [f"{check.id}: {check.detail}" for check in card.checks if check.passed is False]
            return AppResult(outcome="fail", reason=listing([score, *card.reasons("no", "partial"), *checks], 4, "; "))
        if low < threshold:
            why = "drafting the task's checkpoints failed" if card.undrafted else by_reason(card.reasons("unknown"))
            return AppResult(outcome="unscored", reason="; ".join(filter(None, (score, why))))
        return AppResult(outcome="pass", reason=f"{score}, which reaches {threshold:g}")

    def method(self, threshold: str) -> str:
        return f"An app passes when the custom scorer {self.name} gives it at least {threshold}."


@dataclass(frozen=True)
class StoredScorer:
    """A run folder holds no code, so it knows what a scorer made of the stored verdicts, and of no others."""

    name: str
    verdicts: Sequence[Verdict] | None = None
    stored: Bounds | None = None

    def bounds(self, card: Scorecard) -> Bounds:
        is_same = [each.verdict for each in card.checkpoints] == self.verdicts
        return self.stored if self.stored and is_same else (0, 1)

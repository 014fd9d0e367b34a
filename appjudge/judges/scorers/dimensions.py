"""The default scoring rule. It computes in exact fractions, so that 4 of 5 reaches 0.8."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from appjudge.agents.evidence import CheckResult
from appjudge.base import listing
from appjudge.judges.scorecard import CRITICAL_CAP, VALUES, AppResult, Bounds, Scorecard, Scores, ScoringRule, by_reason
from appjudge.tasks.task import DIMENSIONS, Checkpoint, Dimension, Verdict

_CHECK_VERDICTS: dict[bool | None, Verdict] = {True: "yes", False: "no", None: "unknown"}
_COSMETIC_SHARE = Fraction(1, 5)


class _Item(NamedTuple):
    label: str
    verdict: Verdict
    weight: Fraction
    critical: bool


class _Tally(NamedTuple):
    """One dimension. It takes the lower of its two means."""

    checkpoints: list[_Item]
    checks: list[_Item]

    def bound(self, unknown: Verdict) -> Fraction:
        return min(_assuming(unknown, self.checkpoints), _assuming(unknown, self.checks))

    def score(self, *, started: bool) -> float | None:
        # A check that we could not make takes nothing off the score, though it still widens the bounds.
        built_in = _assuming("yes", self.checks)
        if (own := _mean(self.checkpoints)) is not None:
            return float(min(own, built_in))
        rests_on_checks = (started and not self.checkpoints) or built_in <= CRITICAL_CAP
        return float(built_in) if rests_on_checks else None

    def shortfalls(self, bar: Fraction) -> list[str]:
        """What fell short, the gravest first. Cosmetic findings are named only if they alone would fail it."""
        cosmetic_counts = CRITICAL_CAP < _assuming("yes", self.checks) < bar
        items = [*(item for item in self.checks if item.critical or cosmetic_counts), *self.checkpoints]
        return [
            item.label
            for item in sorted(items, key=lambda item: not item.critical)
            if item.verdict in ("no", "partial")
        ]


class Dimensions(ScoringRule):
    """Each dimension's checkpoints, and its checks, must reach the threshold."""

    name = "checkpoints"
    has_dimensions = True

    def bounds(self, card: Scorecard) -> Bounds:
        worst, best = zip(*self.dimensions(card).values(), strict=True)
        return min(worst), min(best)

    def dimensions(self, card: Scorecard) -> dict[Dimension, Bounds]:
        if card.started is False:
            return dict.fromkeys(DIMENSIONS, (0, 0))
        return {
            dimension: (float(tally.bound("no")) if card.started else 0, float(tally.bound("yes")))
            for dimension, tally in _tallies(card).items()
        }

    def result(self, card: Scorecard, threshold: float) -> AppResult:
        def details(passed: bool | None) -> str:
            return listing((check.detail for check in card.checks if check.passed is passed), 3, "; ")

        if card.started is False:
            return AppResult(outcome="fail", reason=details(False), scores=Scores(intention=0, static=0, dynamic=0))
        bar, tallies = Fraction(str(threshold)), _tallies(card)
        scores = Scores(**{name: tally.score(started=bool(card.started)) for name, tally in tallies.items()})
        if failing := [tally for tally in tallies.values() if tally.bound("yes") < bar]:
            reason = listing((line for tally in failing for line in tally.shortfalls(bar)), 3, "; ")
            return AppResult(outcome="fail", reason=reason, scores=scores)
        if not card.started:
            return AppResult(outcome="unscored", reason=details(None), scores=scores)
        if in_doubt := [tally for tally in tallies.values() if tally.bound("no") < bar]:
            items = (item for tally in in_doubt for group in tally for item in group)
            reason = by_reason([item.label for item in items if item.verdict == "unknown"])
            return AppResult(outcome="unscored", reason=reason, scores=scores)
        return AppResult(outcome="pass", reason=f"all three dimensions reach {threshold:g}", scores=scores)

    def method(self, threshold: str) -> str:
        return f"An app passes when its Intention, Static and Dynamic scores all reach {threshold}."


def mean_bounds(checkpoints: Sequence[Checkpoint], verdicts: Mapping[str, Verdict]) -> Bounds:
    """The bounds of one dimension's checkpoints alone, as people's answers are scored."""
    items = [_Item(each.id, verdicts[each.id], Fraction(str(each.weight)), each.critical) for each in checkpoints]
    return float(_assuming("no", items)), float(_assuming("yes", items))


def least_of_those_asked(card: Scorecard) -> float:
    """The lower bound, if a dimension in which the task has no checkpoint is held to its checks alone."""
    bounds = (
        _assuming("no", tally.checks) if name in card.task.bare_dimensions else tally.bound("no")
        for name, tally in _tallies(card).items()
    )
    return float(min(bounds))


def _tallies(card: Scorecard) -> dict[Dimension, _Tally]:
    task, by_id = card.task, {each.id: each for each in card.checkpoints}
    items: dict[Dimension, list[_Item]] = {dimension: [] for dimension in DIMENSIONS}
    for each in task.checkpoints:
        label = f"{each.id}: {by_id[each.id].reason.rstrip('.')}"
        items[each.dimension].append(_Item(label, by_id[each.id].verdict, Fraction(str(each.weight)), each.critical))
    for dimension in task.bare_dimensions:
        if dimension in card.undrafted:
            why = "drafting its checkpoints failed"
        elif dimension != "static":
            why = "the task has no checkpoint for it" + " (write one, or name a model to draft some)" * task.draft
        else:
            continue
        items[dimension].append(_Item(f"{dimension}: {why}", "unknown", Fraction(1), critical=False))
    return {
        dimension: _Tally(items[dimension], _weighted([check for check in card.checks if check.dimension == dimension]))
        for dimension in DIMENSIONS
    }


def _weighted(checks: Sequence[CheckResult]) -> list[_Item]:
    """The cosmetic checks share a fifth of the weight, so that together they cannot go below 0.8."""
    cosmetic = sum(not check.critical for check in checks)
    weights = {True: (1 - _COSMETIC_SHARE) / max(len(checks) - cosmetic, 1), False: _COSMETIC_SHARE / max(cosmetic, 1)}
    return [
        _Item(f"{check.id}: {check.detail}", _CHECK_VERDICTS[check.passed], weights[check.critical], check.critical)
        for check in checks
    ]


def _assuming(unknown: Verdict, items: Sequence[_Item]) -> Fraction:
    mean = _mean([item._replace(verdict=unknown) if item.verdict == "unknown" else item for item in items])
    return Fraction(1) if mean is None else mean


def _mean(items: Sequence[_Item]) -> Fraction | None:
    decided = [item for item in items if item.verdict != "unknown"]
    if not decided:
        return None
    mean = Fraction(sum(VALUES[item.verdict] * item.weight for item in decided), sum(item.weight for item in decided))
    return min(mean, CRITICAL_CAP) if any(item.critical and item.verdict == "no" for item in decided) else mean

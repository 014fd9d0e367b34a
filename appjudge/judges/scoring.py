"""The scoring rule. Code alone computes scores and outcomes, and in exact fractions, so 4 of 5 is 0.8."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from appjudge.agents.evidence import CheckResult
from appjudge.base import Frozen, listing
from appjudge.judges.grades import Grade
from appjudge.judges.verdicts import CheckpointResult
from appjudge.tasks.task import DIMENSIONS, Checkpoint, Dimension, Outcome, Task, Verdict

DEFAULT_THRESHOLD = 0.8

VALUES: dict[Verdict, Fraction] = {"yes": Fraction(1), "partial": Fraction(1, 2), "no": Fraction(0)}
_CHECK_VERDICTS: dict[bool | None, Verdict] = {True: "yes", False: "no", None: "unknown"}
CRITICAL_CAP = Fraction(1, 2)
_COSMETIC_SHARE = Fraction(1, 5)


class Scores(Frozen):
    """Each dimension's score from what was decided, or None if nothing was."""

    intention: float | None = None
    static: float | None = None
    dynamic: float | None = None


class Result(Frozen):
    outcome: Outcome
    reason: str
    scores: Scores
    grades: tuple[Grade, ...] = ()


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


def score(
    task: Task,
    rulings: Sequence[CheckpointResult],
    checks: Sequence[CheckResult],
    threshold: float = DEFAULT_THRESHOLD,
    undrafted: Collection[Dimension] = (),
) -> Result:
    """The first check is the one that says whether the app started.

    `undrafted` names the dimensions that should have had drafted checkpoints, had the model not failed.
    """
    if checks[0].passed is False:
        reason = listing((check.detail for check in checks if check.passed is False), 3, "; ")
        return Result(outcome="fail", reason=reason, scores=Scores(intention=0, static=0, dynamic=0))

    started, bar = bool(checks[0].passed), Fraction(str(threshold))
    tallies = _tallies(task, rulings, checks, undrafted)
    scores = Scores(**{dimension: tally.score(started=started) for dimension, tally in tallies.items()})
    if failing := [tally for tally in tallies.values() if tally.bound("yes") < bar]:
        reason = listing((line for tally in failing for line in tally.shortfalls(bar)), 3, "; ")
        return Result(outcome="fail", reason=reason, scores=scores)
    if not started:
        return Result(outcome="unscored", reason=checks[0].detail, scores=scores)
    if in_doubt := [tally for tally in tallies.values() if tally.bound("no") < bar]:
        unknown = [item.label for tally in in_doubt for group in tally for item in group if item.verdict == "unknown"]
        return Result(outcome="unscored", reason=grouped(unknown), scores=scores)
    return Result(outcome="pass", reason=f"all three dimensions reach {threshold:g}", scores=scores)


def bounds(
    task: Task,
    rulings: Sequence[CheckpointResult],
    checks: Sequence[CheckResult],
    undrafted: Collection[Dimension] = (),
) -> dict[Dimension, tuple[float, float]]:
    """Each dimension's score with every unknown taken as `no`, and as `yes`."""
    if not checks or checks[0].passed is False:
        return dict.fromkeys(DIMENSIONS, (0, 0) if checks else (0, 1))
    return {
        dimension: (float(tally.bound("no")) if checks[0].passed else 0, float(tally.bound("yes")))
        for dimension, tally in _tallies(task, rulings, checks, undrafted).items()
    }


def mean_bounds(checkpoints: Sequence[Checkpoint], verdicts: Mapping[str, Verdict]) -> tuple[float, float]:
    """The same for one dimension's checkpoints alone, as people's answers are scored."""
    items = [_Item(each.id, verdicts[each.id], Fraction(str(each.weight)), each.critical) for each in checkpoints]
    return float(_assuming("no", items)), float(_assuming("yes", items))


def _tallies(
    task: Task, rulings: Sequence[CheckpointResult], checks: Sequence[CheckResult], undrafted: Collection[Dimension]
) -> dict[Dimension, _Tally]:
    by_id = {ruling.id: ruling for ruling in rulings}
    items: dict[Dimension, list[_Item]] = {dimension: [] for dimension in DIMENSIONS}
    for each in task.checkpoints:
        label = f"{each.id}: {by_id[each.id].reason.rstrip('.')}"
        items[each.dimension].append(_Item(label, by_id[each.id].verdict, Fraction(str(each.weight)), each.critical))
    for dimension in task.bare_dimensions:
        if dimension in undrafted:
            why = "drafting its checkpoints failed"
        elif dimension != "static":
            why = "the task has no checkpoint for it" + " (write one, or let --model draft some)" * task.draft
        else:
            continue
        items[dimension].append(_Item(f"{dimension}: {why}", "unknown", Fraction(1), critical=False))
    return {
        dimension: _Tally(items[dimension], _weighted([check for check in checks if check.dimension == dimension]))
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


def grouped(labels: Sequence[str]) -> str:
    """`a: why; b: why` as `a, b: why`."""
    names: dict[str, list[str]] = {}
    for label in labels:
        name, _, why = label.partition(": ")
        names.setdefault(why, []).append(name)
    return listing((f"{listing(group, 4)}: {why}" for why, group in names.items()), 3, "; ")

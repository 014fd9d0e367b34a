"""The scoring rule. Code alone computes scores and outcomes, and in exact fractions, so 4 of 5 is 0.8."""

from collections.abc import Collection, Sequence
from fractions import Fraction
from typing import NamedTuple

from appjudge.agents.evidence import Check, Evidence
from appjudge.base import Frozen, listing
from appjudge.judges.verdicts import Ruling
from appjudge.tasks.task import DIMENSIONS, Dimension, Outcome, Task, Verdict

DEFAULT_THRESHOLD = 0.8

_VALUES: dict[Verdict, Fraction] = {"yes": Fraction(1), "partial": Fraction(1, 2), "no": Fraction(0)}
_CHECK_VERDICTS: dict[bool | None, Verdict] = {True: "yes", False: "no", None: "unknown"}
_CRITICAL_CAP = Fraction(1, 2)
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


class _Item(NamedTuple):
    label: str
    verdict: Verdict
    weight: Fraction
    critical: bool


class _Tally(NamedTuple):
    score: Fraction | None
    worst: Fraction
    best: Fraction
    shortfalls: list[str]
    unknowns: list[str]


def score(
    task: Task,
    rulings: Sequence[Ruling],
    evidence: Evidence,
    threshold: float = DEFAULT_THRESHOLD,
    undrafted: Collection[Dimension] = (),
) -> Result:
    """`undrafted` names the dimensions that should have had drafted checkpoints, had the model not failed."""
    opening = evidence.opening
    if opening.failed:
        reason = listing((check.detail for check in opening.checks if check.passed is False), 3, "; ")
        return Result(outcome="fail", reason=reason, scores=Scores(intention=0, static=0, dynamic=0))

    tallies = {each: _tally(each, task, rulings, evidence, each in undrafted) for each in DIMENSIONS}
    scores = Scores(**{each: None if tally.score is None else float(tally.score) for each, tally in tallies.items()})
    bar = Fraction(str(threshold))
    if failing := [tally for tally in tallies.values() if tally.best < bar]:
        reason = listing((line for tally in failing for line in tally.shortfalls), 3, "; ")
        return Result(outcome="fail", reason=reason, scores=scores)
    if not opening.started:
        return Result(outcome="unscored", reason=opening.checks[0].detail, scores=scores)
    if in_doubt := [tally for tally in tallies.values() if tally.worst < bar]:
        reason = _grouped([line for tally in in_doubt for line in tally.unknowns])
        return Result(outcome="unscored", reason=reason, scores=scores)
    return Result(outcome="pass", reason=f"all three dimensions reach {threshold:g}", scores=scores)


def _tally(dimension: Dimension, task: Task, rulings: Sequence[Ruling], evidence: Evidence, undrafted: bool) -> _Tally:
    by_id = {ruling.id: ruling for ruling in rulings}
    checkpoints = [
        _Item(
            f"{each.id}: {by_id[each.id].reason.rstrip('.')}",
            by_id[each.id].verdict,
            Fraction(str(each.weight)),
            each.critical,
        )
        for each in task.checkpoints
        if each.dimension == dimension
    ]
    if not checkpoints and (undrafted or dimension != "static"):
        why = "drafting its checkpoints failed" if undrafted else "the task has no checkpoint for it"
        remedy = " (write one, or let --model draft some)" if task.draft and not undrafted else ""
        checkpoints = [_Item(f"{dimension}: {why}{remedy}", "unknown", Fraction(1), False)]
    checks = _weighted([check for check in evidence.checks if check.dimension == dimension])

    def bound(unknown: Verdict) -> Fraction:
        groups = [
            [item._replace(verdict=unknown) if item.verdict == "unknown" else item for item in group]
            for group in (checkpoints, checks)
        ]
        return min((mean for group in groups if (mean := _mean(group)) is not None), default=Fraction(1))

    own = _mean(checkpoints) if checkpoints else Fraction(1) if evidence.opening.started else None
    # A check that we could not make takes nothing off the score, though it still widens the bounds.
    built_in = _mean([item._replace(verdict="yes") if item.verdict == "unknown" else item for item in checks])
    if own is None:
        known = built_in if any(item.critical and item.verdict == "no" for item in checks) else None
    else:
        known = own if built_in is None else min(own, built_in)

    # The gravest first, since a reason shows only the first few.
    items = [*(item for item in checks if item.critical), *sorted(checkpoints, key=lambda item: not item.critical)]
    if (built_in or 0) <= bound("yes"):
        items += [item for item in checks if not item.critical]
    return _Tally(
        known,
        worst=bound("no"),
        best=bound("yes"),
        shortfalls=[item.label for item in items if item.verdict in ("no", "partial")],
        unknowns=[item.label for item in dict.fromkeys(items + checks) if item.verdict == "unknown"],
    )


def _weighted(checks: Sequence[Check]) -> list[_Item]:
    """The cosmetic checks share a fifth of the weight, so that together they cannot go below 0.8."""
    cosmetic = sum(not check.critical for check in checks)
    weights = {True: (1 - _COSMETIC_SHARE) / max(len(checks) - cosmetic, 1), False: _COSMETIC_SHARE / max(cosmetic, 1)}
    return [
        _Item(f"{check.id}: {check.detail}", _CHECK_VERDICTS[check.passed], weights[check.critical], check.critical)
        for check in checks
    ]


def _mean(items: Sequence[_Item]) -> Fraction | None:
    decided = [item for item in items if item.verdict != "unknown"]
    if not decided:
        return None
    mean = Fraction(sum(_VALUES[item.verdict] * item.weight for item in decided), sum(item.weight for item in decided))
    return min(mean, _CRITICAL_CAP) if any(item.critical and item.verdict == "no" for item in decided) else mean


def _grouped(labels: Sequence[str]) -> str:
    """`a: why; b: why` as `a, b: why`."""
    names: dict[str, list[str]] = {}
    for label in labels:
        name, _, why = label.partition(": ")
        names.setdefault(why, []).append(name)
    return listing((f"{listing(group, 4)}: {why}" for why, group in names.items()), 3, "; ")

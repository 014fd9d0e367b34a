"""The reward: one number from 0 to 1 for any app, made to be optimised against. docs/reward.md gives the rule."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from appjudge.judges.scorecard import VALUES, Scorecard
from appjudge.judges.scorers.custom import CustomRule
from appjudge.judges.scorers.dimensions import least_of_those_asked
from appjudge.judges.verdicts import CheckpointResult, median
from appjudge.tasks.task import Checkpoint

CRITICAL_FACTOR = 2
COSMETIC_SHARE = Fraction(1, 10)

_WAYS_OF_READING = ("resize", "scroll", "goto", "reload")


class _Part(NamedTuple):
    weight: Fraction
    met: Fraction
    earns: bool
    """Whether meeting it is credited. Otherwise it can only lose."""


def reward(card: Scorecard, threshold: float, responded: Collection[str] | None, excused: Collection[str]) -> float:
    """Half is for passing, and half for how much of the task the app was seen to do.

    `responded` has the checkpoints in whose test the app did something, or is None if that was not recorded.
    `excused` has the checks and checkpoints that were given the benefit of a doubt.
    """
    checks = [each.model_copy(update={"passed": None}) if each.id in excused else each for each in card.checks]
    card = replace(card, checkpoints=[_strict(each, excused) for each in card.checkpoints], checks=checks)
    parts = list(_parts(card, responded))
    earned = sum(part.weight * part.met for part in parts if part.earns)
    if not earned:
        return 0.0
    lost = sum(part.weight * (1 - part.met) for part in parts) + sum(part.weight for part in parts) * _penalty(card)
    least = _least(card)
    progress = least if isinstance(card.rule, CustomRule) else earned / (earned + lost)
    return float(progress + (least >= threshold)) / 2


def _strict(result: CheckpointResult, excused: Collection[str]) -> CheckpointResult:
    """A calibration may decide what the panel left unknown, which a page could bring about by silencing a member."""
    is_lifted = result.votes and median([vote.counted for vote in result.votes]) == "unknown"
    is_doubtful = result.verdict != "no" and (is_lifted or result.id in excused)
    return result.model_copy(update={"verdict": "unknown"}) if is_doubtful else result


def _asks_for_behaviour(checkpoint: Checkpoint) -> bool:
    if not checkpoint.steps:
        return checkpoint.dimension == "dynamic"
    actions = [step for step in checkpoint.steps if step.acts and step.do not in _WAYS_OF_READING]
    return any(checkpoint.dimension != "static" or not step.waits for step in actions)


def _parts(card: Scorecard, responded: Collection[str] | None) -> Iterator[_Part]:
    behavioural = [each.id for each in card.task.checkpoints if _asks_for_behaviour(each)]
    responded = behavioural if responded is None else responded
    if card.rule.is_holistic:
        for name, (least, _) in card.dimensions().items():
            yield _Part(Fraction(1), Fraction(least), bool(responded) and name != "static")
        return
    # A page cannot be faulted for doing nothing where the task asks for nothing to be done.
    all_earn = not card.rule.has_judge or not (behavioural or card.undrafted)
    for checkpoint, result in zip(card.task.checkpoints, card.checkpoints, strict=True):
        weight = Fraction(checkpoint.weight) * (CRITICAL_FACTOR if checkpoint.critical else 1)
        can_earn = checkpoint.dimension != "static" or checkpoint.id in behavioural
        earns = all_earn or (can_earn and checkpoint.id in responded)
        yield _Part(weight, VALUES.get(result.verdict, Fraction(0)), earns)
    yield from (_Part(Fraction(1), Fraction(0), earns=False) for _ in card.undrafted)


def _penalty(card: Scorecard) -> Fraction:
    """What the checks lose, as a multiple of the weight of all the checkpoints."""
    cosmetic = sum(not check.critical for check in card.checks)
    failed = (check for check in card.checks if not check.passed)
    return Fraction(sum(1 if check.critical else COSMETIC_SHARE / cosmetic for check in failed))


def _least(card: Scorecard) -> float:
    """The score with every unknown taken as `no`. A dimension in which the task asks nothing is held to its checks."""
    if not card.rule.has_dimensions or card.rule.is_holistic or card.undrafted:
        return card.overall()[0]
    return least_of_those_asked(card)

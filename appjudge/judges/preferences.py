"""Which of a task's two apps a user would rather have, and how the panel's answers are combined into that."""

from collections.abc import Sequence
from typing import Literal, Self

from appjudge.base import Frozen
from appjudge.judges.record import Record
from appjudge.models.usage import Usage
from appjudge.tasks.app import AppId

Winner = Literal["model_a", "model_b", "tie", "tie (bothbad)"]
"""The values of the Arena's `winner` column."""
Side = Literal["model_a", "model_b"]

SIDES: tuple[Side, Side] = ("model_a", "model_b")


class Choice(Frozen):
    """One panel member's answer in one order. Its reason calls `a` App A and `b` App B, whichever came first."""

    model: str
    first: Side
    """The app that was shown first."""
    winner: Winner | None
    """None if the member could not tell, or gave no usable reply."""
    reason: str
    evidence_a: tuple[str, ...] = ()
    evidence_b: tuple[str, ...] = ()
    """The ids that it cites in each app's evidence."""
    fault: bool = False
    """Whether the member gave no usable reply."""


class Preference(Frozen):
    """What was decided about one pair of apps. Its reason calls `a` App A and `b` App B."""

    task: str
    a: AppId
    b: AppId
    winner: Winner | None
    """None if the pair is undecided."""
    reason: str
    follows_order: bool = False
    """Whether the panel's answer changed with the order in which the apps were shown. Such a pair is a tie."""
    choices: tuple[Choice, ...] = ()
    """Each member's answer in each order. It is empty if no model was asked."""
    usage: Usage = Usage()
    """What its replies cost, whether they were bought for it or came from the cache."""

    @property
    def is_between_systems(self) -> bool:
        """Two samples of one system make a training pair, but say nothing of a ranking."""
        return self.a.system != self.b.system

    @property
    def settled(self) -> bool:
        """Whether asking again would be a waste."""
        return self.winner is not None or not any(choice.fault for choice in self.choices)

    @classmethod
    def of(cls, a: AppId, b: AppId, winner: Winner | None, reason: str) -> Self:
        return cls(task=a.task, a=a, b=b, winner=winner, reason=reason)

    @classmethod
    def by_panel(cls, a: AppId, b: AppId, choices: Sequence[Choice], usage: Usage | None = None) -> Self:
        """An app wins only if most of the members choose it in both orders."""
        one, other = (_majority([each.winner for each in choices if each.first == side]) for side in SIDES)
        winner = None if one is None or other is None else one if one == other else "tie"
        follows_order = winner is not None and one != other and (one in SIDES or other in SIDES)
        reasons = [each.reason for each in sorted(choices, key=lambda each: not each.fault) if each.winner == winner]
        if follows_order:
            reason = "The answer changed with the order in which the apps were shown."
        else:
            reason = next(iter(reasons), "Neither app was chosen by most of the judges.")
        paid = {"follows_order": follows_order, "choices": tuple(choices), "usage": usage or Usage()}
        return cls.of(a, b, winner, reason).model_copy(update=paid)

    @classmethod
    def by_rule(cls, a: Record, b: Record, *, identical: bool) -> Self | None:
        """What needs no model, or None if the pair does. Our failure is never the app's, so it decides nothing."""
        named = {"A": a, "B": b}
        if unopened := [
            f"App {name} was not judged: {each.reason}" for name, each in named.items() if each.started is None
        ]:
            return cls.of(a.id, b.id, None, f"{unopened[0].rstrip('.')}.")
        if not (a.started or b.started):
            return cls.of(a.id, b.id, "tie (bothbad)", "Neither app starts.")
        if identical:
            return cls.of(a.id, b.id, "tie", "The two apps are identical.")
        if not b.started:
            return cls.of(a.id, b.id, "model_a", "App A starts, and App B does not.")
        if not a.started:
            return cls.of(a.id, b.id, "model_b", "App B starts, and App A does not.")
        return None


def _majority(answers: Sequence[Winner | None]) -> Winner | None:
    """What more than half say, or else a tie. None if the members who gave no answer could have changed who wins."""

    def with_missing_as(stand_in: Winner) -> Winner:
        filled = [each or stand_in for each in answers]
        return next((each for each in filled if 2 * filled.count(each) > len(filled)), "tie")

    outcomes = set(map(with_missing_as, SIDES))
    return outcomes.pop() if len(outcomes) == 1 else None

"""What is decided about one checkpoint, and by whom."""

from collections.abc import Sequence
from typing import Literal

from appjudge.base import Frozen
from appjudge.tasks.task import Dimension, Verdict

_WORST_FIRST: tuple[Verdict, ...] = ("no", "partial", "yes")


class Vote(Frozen):
    """One panel member's verdict, as it was given."""

    model: str
    verdict: Verdict
    reason: str
    evidence: tuple[str, ...] = ()
    rejected: str | None = None
    """Why the verdict does not count, if its evidence does not bear it out."""
    fault: bool = False
    """Whether the member gave no usable reply."""

    @property
    def counted(self) -> Verdict:
        return "unknown" if self.rejected else self.verdict


class Ruling(Frozen):
    """A checkpoint's verdict."""

    id: str
    dimension: Dimension
    verdict: Verdict
    reason: str
    by: Literal["steps", "panel", "load", "tests"] | None = None
    evidence: tuple[str, ...] = ()
    votes: tuple[Vote, ...] = ()
    probability: float | None = None
    """The chance that people would say yes, if a calibration combined the votes."""
    output: str = ""
    """What a benchmark's own tests printed."""

    @property
    def deferred(self) -> bool:
        """Whether a calibration left it to people."""
        return self.probability is not None and self.verdict == "unknown"

    @property
    def split(self) -> bool:
        """Whether the members disagreed, which makes it worth a person's look."""
        return len({vote.counted for vote in self.votes} - {"unknown"}) > 1


def by_median(id: str, dimension: Dimension, votes: Sequence[Vote]) -> Ruling:
    verdict = median([vote.counted for vote in votes])
    deciding = next(vote for vote in votes if vote.counted == verdict)
    reason = deciding.reason
    if deciding.rejected:
        reason = f"the verdict `{deciding.verdict}` was not accepted, as {deciding.rejected} ({reason})"
    return Ruling(
        id=id,
        dimension=dimension,
        verdict=verdict,
        reason=reason,
        by="panel",
        evidence=deciding.evidence,
        votes=tuple(votes),
    )


def median(verdicts: Sequence[Verdict]) -> Verdict:
    """The lower median, or `unknown` if the members who gave none could have changed it."""

    def with_unknown_as(stand_in: Verdict) -> Verdict:
        filled = sorted((stand_in if each == "unknown" else each for each in verdicts), key=_WORST_FIRST.index)
        return filled[(len(filled) - 1) // 2]

    worst, best = with_unknown_as("no"), with_unknown_as("yes")
    return worst if worst == best else "unknown"

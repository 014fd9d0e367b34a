"""What is decided about one checkpoint, and by whom."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from appjudge.agents.evidence import Severity
from appjudge.base import Frozen
from appjudge.tasks.step import Step
from appjudge.tasks.task import Dimension, Verdict

_WORST_FIRST: tuple[Verdict, ...] = ("no", "partial", "yes")


class Defect(Frozen):
    """A real flaw that lies beyond the checkpoints. It changes no verdict."""

    text: str
    severity: Severity
    evidence: tuple[str, ...]
    steps: tuple[Step, ...]
    """Those that lead to it from a fresh page."""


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
    confirmed: tuple[str, ...] = ()
    contradicted: tuple[str, ...] = ()
    """The code findings that the cited steps show to be true, and to be false."""
    defects: tuple[Defect, ...] = ()
    seeded: bool = False
    """Whether a cited step came after the tester had written to the app's storage."""

    @property
    def counted(self) -> Verdict:
        return "unknown" if self.rejected else self.verdict


class CheckpointResult(Frozen):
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
    predicted: Verdict | None = None
    """The verdict that the code reviewer expected."""

    @property
    def deferred(self) -> bool:
        """Whether a calibration left it to people."""
        return self.probability is not None and self.verdict == "unknown"

    @property
    def split(self) -> bool:
        """Whether the members disagreed, which makes it worth a person's look."""
        return len({vote.counted for vote in self.votes} - {"unknown"}) > 1


Ruling = CheckpointResult
"""Another name for `CheckpointResult`."""


def defects_in(results: Iterable[CheckpointResult]) -> tuple[Defect, ...]:
    """The gravest first. Members who cite the same evidence are taken to mean the same flaw."""
    found: dict[object, tuple[str, Defect]] = {}
    for vote in (vote for result in results for vote in result.votes):
        for defect in vote.defects:
            same = any(model != vote.model and {*each.evidence} & {*defect.evidence} for model, each in found.values())
            if not same:
                found.setdefault(defect.text, (vote.model, defect))
    return tuple(sorted((each for _, each in found.values()), key=lambda each: get_args(Severity).index(each.severity)))


def standing_of(finding: str, results: Iterable[CheckpointResult]) -> Literal["predicted", "confirmed", "contradicted"]:
    """What most of the judges who saw a step bear on a code finding say of it."""
    votes = [vote for result in results for vote in result.votes]
    balance = sum((finding in vote.confirmed) - (finding in vote.contradicted) for vote in votes)
    return "confirmed" if balance > 0 else "contradicted" if balance < 0 else "predicted"


def by_median(
    id: str, dimension: Dimension, votes: Sequence[Vote], predicted: Verdict | None = None
) -> CheckpointResult:
    verdict = median([vote.counted for vote in votes])
    deciding = next(vote for vote in votes if vote.counted == verdict)
    reason = deciding.reason
    if deciding.rejected:
        reason = f"the verdict `{deciding.verdict}` was not accepted, as {deciding.rejected} ({reason})"
    elif deciding.seeded:
        reason += " The tester seeded the app's storage to reach this state."
    return CheckpointResult(
        id=id,
        dimension=dimension,
        verdict=verdict,
        reason=reason,
        by="panel",
        evidence=deciding.evidence,
        votes=tuple(votes),
        predicted=predicted,
    )


def median(verdicts: Sequence[Verdict]) -> Verdict:
    """The lower median, or `unknown` if the members who gave none could have changed it."""

    def with_unknown_as(stand_in: Verdict) -> Verdict:
        filled = sorted((stand_in if each == "unknown" else each for each in verdicts), key=_WORST_FIRST.index)
        return filled[(len(filled) - 1) // 2]

    worst, best = with_unknown_as("no"), with_unknown_as("yes")
    return worst if worst == best else "unknown"

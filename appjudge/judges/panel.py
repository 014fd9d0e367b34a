"""The panel: each judge model gives its verdicts on the same evidence, and the median decides."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from appjudge.activity import doing
from appjudge.agents.evidence import Evidence, Severity
from appjudge.base import batches, clip
from appjudge.blocking import together
from appjudge.judges.citations import (
    NO_EVIDENCE,
    NOT_SHOWN,
    Limit,
    cited_steps,
    objection,
    recorded,
    steps_to_reproduce,
    to_confirm,
    unrepeated,
    unseen,
)
from appjudge.judges.grades import Screens
from appjudge.judges.prompting import JudgePrompt, checkpoints_per_call, checkpoints_prompt
from appjudge.judges.verdicts import CheckpointResult, Defect, Vote, by_median
from appjudge.models.model import ChatModel, ModelFault
from appjudge.models.prompt import Reply
from appjudge.models.usage import Meter
from appjudge.tasks.task import Checkpoint, Task, Verdict

T = TypeVar("T")


class _GivenDefect(Reply):
    evidence: list[str]
    text: str
    severity: Severity


class _GivenVerdict(Reply):
    # In this order, so that the verdict is written after the reasons for it.
    checkpoint: str
    evidence: list[str]
    confirmed: list[str] = []  # noqa: RUF012
    contradicted: list[str] = []  # noqa: RUF012
    limit: Limit = "none"
    reason: str
    verdict: Verdict
    defects: list[_GivenDefect] = []  # noqa: RUF012


class _Verdicts(Reply):
    verdicts: list[_GivenVerdict]


class _Ballot(NamedTuple):
    """A member's verdict on a checkpoint, before its citations are checked."""

    model: str
    checkpoint: Checkpoint
    given: _GivenVerdict | ModelFault
    ids: Sequence[str] = ()
    """What the member was shown, and so may cite."""
    withheld: Collection[str] = ()
    """What was named to the member, but whose screenshot it was not sent."""


Confirm = Callable[[Evidence, Collection[str]], Awaitable[Evidence]]
"""Repeats the trajectories with these ids on fresh pages, and returns the evidence with the repeats in it."""


@dataclass(frozen=True)
class Panel:
    members: Sequence[ChatModel]
    meter: Meter
    is_holistic: bool = False
    graded_screens: Screens | None = None

    async def poll(self, ask: Callable[[ChatModel], Awaitable[T]]) -> list[T]:
        with doing("waiting for the judges"):
            return await together(map(ask, self.members))

    async def decide(
        self,
        task: Task,
        checkpoints: Sequence[Checkpoint],
        evidence: Evidence,
        screenshots: Mapping[str, bytes],
        earlier: Mapping[str, CheckpointResult],
        confirm: Confirm,
    ) -> tuple[list[CheckpointResult], Evidence]:
        """The results, and the evidence with the repeats that they rest on.

        `earlier` holds the first try's results. Members hear of no vote in it, only of rules broken.
        """
        objections = {
            id: rejected for id, result in earlier.items() for vote in result.votes if (rejected := vote.rejected)
        }
        replies = await together(
            self.poll(
                partial(self._ask, batch, evidence, checkpoints_prompt(task, batch, evidence, screenshots, objections))
            )
            for batch in batches(checkpoints, checkpoints_per_call(evidence))
        )
        ballots = [ballot for batch in replies for of_member in batch for ballot in of_member]
        if ids := {id for ballot in ballots for id in _rests_on(ballot, evidence)}:
            evidence = await confirm(evidence, ids)
        results: list[CheckpointResult] = []
        for checkpoint in checkpoints:
            votes = [_vote(ballot, evidence) for ballot in ballots if ballot.checkpoint is checkpoint]
            prediction = evidence.review.prediction_for(checkpoint.id)
            predicted = prediction.verdict if prediction else None
            results.append(by_median(checkpoint.id, checkpoint.dimension, votes, predicted))
        return results, evidence

    async def _ask(
        self, batch: Sequence[Checkpoint], evidence: Evidence, shown: JudgePrompt, member: ChatModel
    ) -> list[_Ballot]:
        def validate(reply: _Verdicts) -> str | None:
            for checkpoint in batch:
                given = {each.verdict for each in reply.verdicts if each.checkpoint == checkpoint.id}
                if len(given) != 1:
                    return f"it must have exactly one verdict for {checkpoint.id}"
            return None

        name = str(member.spec)
        try:
            answer = await member.ask(shown.prompt, _Verdicts, self.meter, validate)
        except ModelFault as fault:
            return [_Ballot(name, checkpoint, fault) for checkpoint in batch]
        withheld = unseen(evidence, answer.screenshots).intersection(shown.ids)
        ids = [id for id in shown.ids if id not in withheld]
        given = {each.checkpoint: each for each in reversed(answer.reply.verdicts)}
        return [_Ballot(name, checkpoint, given[checkpoint.id], ids, withheld) for checkpoint in batch]


def _rests_on(ballot: _Ballot, evidence: Evidence) -> set[str]:
    """The trajectories that must be repeated before the verdict and its defects can count."""
    _, checkpoint, given, ids, _ = ballot
    if isinstance(given, ModelFault):
        return set()
    of_defects = [id for defect in given.defects for id in recorded(defect.evidence, ids)]
    of_verdict = to_confirm(checkpoint, given.verdict, recorded(given.evidence, ids), evidence, given.limit)
    return of_verdict | unrepeated(of_defects, evidence)


def _vote(ballot: _Ballot, evidence: Evidence) -> Vote:
    model, checkpoint, given, ids, withheld = ballot
    if isinstance(given, ModelFault):
        return Vote(model=model, verdict="unknown", reason=str(given), fault=True)
    cited = recorded(given.evidence, ids)
    rejected = objection(checkpoint, given.verdict, cited, evidence, given.limit)
    if rejected and not cited and recorded(given.evidence, withheld):
        rejected = NOT_SHOWN
    steps = cited_steps(cited, evidence)
    # Only what was seen in the browser can bear on a finding.
    is_seen = not (rejected or evidence.exploration.skipped) and (steps or "page" in cited)
    findings = [finding.id for finding in evidence.review.findings] if is_seen else []
    defects = []
    for defect in given.defects:
        shown = recorded(defect.evidence, ids)
        if (path := steps_to_reproduce(shown, evidence)) is not None:
            defects.append(Defect(text=clip(defect.text, 500), severity=defect.severity, evidence=shown, steps=path))
    return Vote(
        model=model,
        verdict=given.verdict,
        reason=clip(given.reason, 800),
        evidence=cited,
        rejected=rejected,
        fault=rejected == NO_EVIDENCE,
        confirmed=recorded(given.confirmed, findings),
        contradicted=recorded(given.contradicted, findings),
        defects=tuple(defects),
        seeded=any(trajectory.is_seeded_by(index) for trajectory, index in steps),
    )

"""The panel: each judge model gives its verdicts on the same evidence, and the median decides."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from appjudge.agents.evidence import Evidence, Severity
from appjudge.base import batches, clip
from appjudge.judges.citations import NO_EVIDENCE, Limit, cited_steps, objection, recorded, steps_to_reproduce
from appjudge.judges.prompting import JudgePrompt, checkpoints_prompt
from appjudge.judges.verdicts import CheckpointResult, Defect, Vote, by_median
from appjudge.models.model import ChatModel, ModelFault
from appjudge.models.prompt import Reply
from appjudge.models.usage import Meter
from appjudge.tasks.task import Checkpoint, Task, Verdict

T = TypeVar("T")

CHECKPOINTS_PER_CALL = 10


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


@dataclass(frozen=True)
class Panel:
    members: Sequence[ChatModel]
    meter: Meter
    is_holistic: bool = False
    grades_appearance: bool = False

    async def poll(self, ask: Callable[[ChatModel], Awaitable[T]]) -> list[T]:
        # If one member stops the run, the others' calls are already paid for, so let them be counted.
        answers = []
        for answer in await asyncio.gather(*map(ask, self.members), return_exceptions=True):
            if isinstance(answer, BaseException):
                raise answer
            answers.append(answer)
        return answers

    async def decide(
        self,
        task: Task,
        checkpoints: Sequence[Checkpoint],
        evidence: Evidence,
        screenshots: Mapping[str, bytes],
        earlier: Mapping[str, CheckpointResult],
    ) -> list[CheckpointResult]:
        """`earlier` holds the first try's results. Members hear of no vote in it, only of rules broken."""
        objections = {
            id: rejected for id, result in earlier.items() for vote in result.votes if (rejected := vote.rejected)
        }
        results: list[CheckpointResult] = []
        for batch in batches(checkpoints, CHECKPOINTS_PER_CALL):
            shown = checkpoints_prompt(task, batch, evidence, screenshots, objections)
            replies = await self.poll(partial(self._votes, batch, shown, evidence))
            for checkpoint, *votes in zip(batch, *replies, strict=True):
                prediction = evidence.review.prediction_for(checkpoint.id)
                predicted = prediction.verdict if prediction else None
                results.append(by_median(checkpoint.id, checkpoint.dimension, votes, predicted))
        return results

    async def _votes(
        self, batch: Sequence[Checkpoint], shown: JudgePrompt, evidence: Evidence, member: ChatModel
    ) -> list[Vote]:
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
            return [Vote(model=name, verdict="unknown", reason=str(fault), fault=True)] * len(batch)
        ids = [id for id in shown.ids if answer.saw_images or id != "phone"]
        given = {each.checkpoint: each for each in reversed(answer.reply.verdicts)}
        return [_vote(name, checkpoint, given[checkpoint.id], ids, evidence) for checkpoint in batch]


def _vote(model: str, checkpoint: Checkpoint, given: _GivenVerdict, ids: Sequence[str], evidence: Evidence) -> Vote:
    cited = recorded(given.evidence, ids)
    rejected = objection(checkpoint, given.verdict, cited, evidence, given.limit)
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

"""The panel: each judge model gives its verdicts on the same evidence, and the median decides."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from appjudge.agents.evidence import Evidence
from appjudge.base import batches, clip
from appjudge.judges.dossier import Dossier, dossier
from appjudge.judges.grounds import NO_EVIDENCE, objection, recorded
from appjudge.judges.scorecard import Scoring
from appjudge.judges.verdicts import Ruling, Vote, by_median
from appjudge.models.model import ModelFault, Respondent
from appjudge.models.prompt import Reply
from appjudge.models.usage import Meter
from appjudge.tasks.task import Checkpoint, Task, Verdict

T = TypeVar("T")

CHECKPOINTS_PER_CALL = 10


class _Given(Reply):
    # In this order, so that the verdict is written after its grounds.
    checkpoint: str
    evidence: list[str]
    reason: str
    verdict: Verdict


class _Verdicts(Reply):
    verdicts: list[_Given]


@dataclass(frozen=True)
class Panel:
    members: Sequence[Respondent]
    meter: Meter
    scoring: Scoring = "checkpoints"
    grades_appearance: bool = False

    async def poll(self, ask: Callable[[Respondent], Awaitable[T]]) -> list[T]:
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
        earlier: Mapping[str, Ruling],
    ) -> list[Ruling]:
        """`earlier` holds the first try's rulings. Members hear of no vote in it, only of rules broken."""
        objections = {
            id: rejected for id, ruling in earlier.items() for vote in ruling.votes if (rejected := vote.rejected)
        }
        rulings: list[Ruling] = []
        for batch in batches(checkpoints, CHECKPOINTS_PER_CALL):
            shown = dossier(task, batch, evidence, screenshots, objections)
            cast = await self.poll(partial(self._ballot, batch, shown, evidence))
            rulings += [by_median(each.id, each.dimension, votes) for each, *votes in zip(batch, *cast, strict=True)]
        return rulings

    async def _ballot(
        self, batch: Sequence[Checkpoint], shown: Dossier, evidence: Evidence, member: Respondent
    ) -> list[Vote]:
        def flaw(reply: _Verdicts) -> str | None:
            for checkpoint in batch:
                given = {each.verdict for each in reply.verdicts if each.checkpoint == checkpoint.id}
                if len(given) != 1:
                    return f"it must have exactly one verdict for {checkpoint.id}"
            return None

        name = str(member.spec)
        try:
            answer = await member.ask(shown.prompt, _Verdicts, self.meter, flaw)
        except ModelFault as fault:
            return [Vote(model=name, verdict="unknown", reason=str(fault), fault=True)] * len(batch)
        ids = [id for id in shown.ids if answer.saw_images or id != "phone"]
        votes = []
        for checkpoint in batch:
            given = next(each for each in answer.reply.verdicts if each.checkpoint == checkpoint.id)
            cited = recorded(given.evidence, ids)
            rejected = objection(checkpoint, given.verdict, cited, evidence)
            votes.append(
                Vote(
                    model=name,
                    verdict=given.verdict,
                    reason=clip(given.reason, 800),
                    evidence=cited,
                    rejected=rejected,
                    fault=rejected == NO_EVIDENCE,
                )
            )
        return votes

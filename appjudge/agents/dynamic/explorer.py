"""The model's half of the dynamic agent: it plans steps for the checkpoints, and is asked again on a surprise.

Checkpoints go in rounds, several to a request, since what a request must say about the app outweighs any one of them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.episode import Episode
from appjudge.agents.dynamic.leads import sweep_leads
from appjudge.agents.dynamic.plans import MAX_STEPS, Plan, Plans
from appjudge.agents.dynamic.recorder import Recorder
from appjudge.agents.evidence import Evidence, StepResult, Trajectory
from appjudge.agents.templates import render
from appjudge.agents.transcript import (
    Shown,
    event_lines,
    finding_line,
    page_lines,
    prediction_line,
    search_lines,
    trial_lines,
)
from appjudge.base import batches
from appjudge.models.model import ChatModel, ModelFault
from appjudge.models.prompt import Image, Part, Prompt, Text
from appjudge.tasks.step import SIGNATURES
from appjudge.tasks.task import Checkpoint

CHECKPOINTS_PER_PLAN = 10
DRAWINGS_PER_MOVE = 3  # Each comes with screenshots, which a model must not mix up.
MAX_TURNS = 6
TURNS_IF_REASSURED = 3  # For a checkpoint that the code reviewer is sure of.
MAX_IMAGES = 3


@dataclass
class Explorer:
    context: AppContext
    model: ChatModel
    evidence: Evidence
    log: Recorder

    def __post_init__(self) -> None:
        self._briefing = self._brief()
        self._setups: dict[str, list[str]] = {}

    async def explore(self, checkpoints: Sequence[Checkpoint], undecided: Mapping[str, str]) -> None:
        """`undecided` says, on a second try, why the panel could not decide each checkpoint."""
        failing = {each.checkpoint for each in self.evidence.review.predictions if each.expects_failure}
        going = [Episode(self.context, self.log, checkpoint, checkpoint.id in failing) for checkpoint in checkpoints]
        for turn in range(MAX_TURNS):
            is_drawn = any(pursuit.snapshot.graphical for pursuit in going)
            rounds, going = batches(going, DRAWINGS_PER_MOVE if is_drawn else CHECKPOINTS_PER_PLAN), []
            for batch in rounds:
                plans = await self._plans(batch, turn, undecided)
                for pursuit in batch:
                    plan = plans.get(pursuit.checkpoint.id)
                    if plan and await pursuit.follow(plan, self._setups) and turn + 1 < self._turns(pursuit):
                        going.append(pursuit)
                    else:
                        await pursuit.close()

    def _turns(self, pursuit: Episode) -> int:
        prediction = self.evidence.review.prediction_for(pursuit.checkpoint.id)
        return TURNS_IF_REASSURED if prediction and prediction.is_reassuring else MAX_TURNS

    async def _plans(self, batch: Sequence[Episode], turn: int, undecided: Mapping[str, str]) -> dict[str, Plan]:
        if self.context.time_limit.left <= 0:  # No more steps can be taken, so asking for some would be a waste.
            self.log.faults.append(self.context.time_limit.reason)
            return {}

        ids = [pursuit.checkpoint.id for pursuit in batch]

        def flaw(reply: Plans) -> str | None:
            lacking = [id for id in ids if id not in reply.by_checkpoint]
            # After the first turn, saying nothing more of one is a way of being done with it.
            is_flawed = len(lacking) == len(ids) if turn else bool(lacking)
            return f"it has no plan for {', '.join(lacking)}" if is_flawed else None

        request = self._progress(batch, turn) if turn else self._assignment(batch, undecided)
        instructions = render("explore", signatures=SIGNATURES, conditions=self.context.conditions, max_steps=MAX_STEPS)
        shared = [Text(render("setups", setups=self._setups))] if self._setups else []
        prompt = Prompt("move" if turn else "plan", instructions, (*self._briefing, *shared, *request), family="plan")
        try:
            reply = (await self.model.ask(prompt, Plans, self.context.meter, flaw)).reply
        except ModelFault as fault:
            self.log.faults.append(str(fault))
            return {}
        self._setups |= {setup.name: setup.steps for setup in reply.setups}
        return reply.by_checkpoint

    def _brief(self) -> tuple[Part, ...]:
        """What every request starts with, for the provider to cache: first the task's part, then the app's."""
        opening, review = self.evidence.opening, self.evidence.review
        leads = [*map(finding_line, review.findings), *review.leads]
        leads += [f"On load: {line}" for line in event_lines(opening.events)]
        swept = [result for trial in self.log.trials if trial.author == "sweep" for result in trial.steps]
        leads += sweep_leads(swept, self.log.unrun)
        page = page_lines(opening.snapshot.lines)
        about = render("briefing", page=page, screens=self.log.screens, guide=review.guide, leads=leads)
        return (
            Text(render("task", task=self.context.task, checkpoints=()), cache=True),
            *(self._first_sight() if opening.snapshot.graphical else ()),
            Text(about, cuttable=True, cache=True),
        )

    def _first_sight(self) -> Iterator[Image]:
        if name := self.evidence.opening.screenshot:
            yield Image("A screenshot of the page when it opens:", self.context.screenshots[name])

    def _assignment(self, batch: Sequence[Episode], undecided: Mapping[str, str]) -> Iterator[Part]:
        if not self.evidence.opening.snapshot.graphical:
            yield from self._first_sight()  # Once is enough to learn what a page's icons mean.
        checkpoints, shown = [pursuit.checkpoint for pursuit in batch], Shown()
        tried = {checkpoint.id: self._history(checkpoint, shown) for checkpoint in checkpoints}
        predicted = {each.checkpoint: prediction_line(each) for each in self.evidence.review.predictions}
        text = render("plan", checkpoints=checkpoints, predicted=predicted, undecided=undecided, tried=tried)
        yield Text(text, cuttable=bool(undecided))

    def _progress(self, batch: Sequence[Episode], turn: int) -> Iterator[Part]:
        yield Text(render("move"))
        shown, pages = Shown(), {self.evidence.opening.snapshot.lines: "as it was when it opened"}
        for number, pursuit in enumerate(batch, len(self.log.trials) + 1):
            current = Trajectory(id=f"t{number}", checkpoint=None, author="model", steps=tuple(pursuit.results))
            # Differences say enough, except when the model has just shown that it has lost its way.
            lost = any(last.status == "missed" or last.is_covered for last in current.steps[-1:])
            lines = pursuit.snapshot.lines
            progress = render(
                "progress",
                pursuit=pursuit,
                turns_left=self._turns(pursuit) - turn,
                history=[*self._history(pursuit.checkpoint, shown), *trial_lines(current, shown)],
                page=page_lines(lines) if lost and lines not in pages else None,
                likeness=pages.get(lines) if lost else None,
            )
            if lost:
                pages.setdefault(lines, f"as shown above for {pursuit.checkpoint.id}")
            yield Text(progress, cuttable=True)
            yield from [
                Image(f"After {id}:", self.context.screenshots[result.screenshot])
                for id, result in list(current.numbered())[pursuit.seen :]
                if result.screenshot and _needs_seeing(result)
            ][-MAX_IMAGES:]

    def _history(self, checkpoint: Checkpoint, shown: Shown) -> list[str]:
        trials = [trial_lines(trial, shown) for trial in self.log.trials if trial.checkpoint == checkpoint.id]
        searches = [search_lines(search) for search in self.log.searches if search.checkpoint == checkpoint.id]
        return [line for lines in (*searches, *trials) for line in lines]


def _needs_seeing(result: StepResult) -> bool:
    """Whether a screenshot would tell what the page's text does not."""
    return result.graphical or result.step.do == "screenshot" or result.is_covered

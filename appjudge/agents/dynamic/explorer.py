"""The model-driven part of the dynamic agent, which plans steps and replans when a result is unexpected.

Several checkpoints share each request, since describing the app takes far more tokens than any one checkpoint.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.episode import Episode
from appjudge.agents.dynamic.leads import sweep_leads
from appjudge.agents.dynamic.plans import MAX_STEPS, CheckpointPlan, PlanBatch
from appjudge.agents.dynamic.recorder import Recorder
from appjudge.agents.evidence import Evidence, StepResult, Trajectory
from appjudge.agents.request import task_text
from appjudge.agents.transcript import (
    ShownChanges,
    event_lines,
    finding_line,
    page_lines,
    prediction_line,
    search_lines,
    trajectory_lines,
)
from appjudge.base import batches
from appjudge.models.model import ChatModel, ModelFault
from appjudge.models.prompt import Image, Part, Prompt, Text
from appjudge.models.templates import render
from appjudge.tasks.step import SIGNATURES
from appjudge.tasks.task import Checkpoint

CHECKPOINTS_PER_PLAN = 10
GRAPHICAL_CHECKPOINTS_PER_PLAN = 3  # Graphical apps come with screenshots, which a model must not mix up.
MAX_TURNS = 6
MAX_TURNS_IF_CONFIDENT = 3  # For a checkpoint that the code reviewer is sure of.
MAX_IMAGES = 3


@dataclass
class Explorer:
    context: AppContext
    model: ChatModel
    evidence: Evidence
    recorder: Recorder

    def __post_init__(self) -> None:
        self._prefix = self._shared_prefix()
        self._setups: dict[str, list[str]] = {}

    async def explore(self, checkpoints: Sequence[Checkpoint], undecided: Mapping[str, str]) -> None:
        """Test the checkpoints. On a second try, `undecided` says why the panel could not decide each one."""
        failing = {each.checkpoint for each in self.evidence.review.predictions if each.expects_failure}
        active = [Episode(self.context, self.recorder, each, each.id in failing) for each in checkpoints]
        for turn in range(MAX_TURNS):
            is_graphical = any(episode.snapshot.graphical for episode in active)
            size = GRAPHICAL_CHECKPOINTS_PER_PLAN if is_graphical else CHECKPOINTS_PER_PLAN
            rounds, active = batches(active, size), []
            for batch in rounds:
                plans = await self._plans(batch, turn, undecided)
                for episode in batch:
                    plan = plans.get(episode.checkpoint.id)
                    if plan and await episode.follow(plan, self._setups) and turn + 1 < self._turns(episode):
                        active.append(episode)
                    else:
                        await episode.close()

    def _turns(self, episode: Episode) -> int:
        prediction = self.evidence.review.prediction_for(episode.checkpoint.id)
        return MAX_TURNS_IF_CONFIDENT if prediction and prediction.is_reassuring else MAX_TURNS

    async def _plans(
        self, batch: Sequence[Episode], turn: int, undecided: Mapping[str, str]
    ) -> dict[str, CheckpointPlan]:
        if self.context.time_limit.left <= 0:  # No more steps can run, so a model call would be wasted.
            self.recorder.faults.append(self.context.time_limit.reason)
            return {}

        ids = [episode.checkpoint.id for episode in batch]

        def validate(reply: PlanBatch) -> str | None:
            missing = [id for id in ids if id not in reply.by_checkpoint]
            # After the first turn, leaving a checkpoint out means that the model has finished with it.
            is_invalid = len(missing) == len(ids) if turn else bool(missing)
            return f"it has no plan for {', '.join(missing)}" if is_invalid else None

        request = self._follow_up_request(batch, turn) if turn else self._first_request(batch, undecided)
        instructions = render("explore", signatures=SIGNATURES, conditions=self.context.conditions, max_steps=MAX_STEPS)
        shared = [Text(render("setups", setups=self._setups))] if self._setups else []
        prompt = Prompt("move" if turn else "plan", instructions, (*self._prefix, *shared, *request), family="plan")
        try:
            reply = (await self.model.ask(prompt, PlanBatch, self.context.meter, validate)).reply
        except ModelFault as fault:
            self.recorder.faults.append(str(fault))
            return {}
        self._setups |= {setup.name: setup.steps for setup in reply.setups}
        return reply.by_checkpoint

    def _shared_prefix(self) -> tuple[Part, ...]:
        """The prefix of every request, which the provider can cache. The task comes first, and then the app."""
        loaded, review = self.evidence.opening, self.evidence.review
        leads = [*map(finding_line, review.findings), *review.leads]
        leads += [f"On load: {line}" for line in event_lines(loaded.events)]
        swept = [result for each in self.recorder.trajectories if each.author == "sweep" for result in each.steps]
        leads += sweep_leads(swept, self.recorder.uncovered)
        page = page_lines(loaded.snapshot.lines)
        motion, screens = self.evidence.inspection.motion, self.recorder.screens
        about = render("briefing", page=page, motion=motion, screens=screens, guide=review.guide, leads=leads)
        sheet = motion and motion.screenshot
        return (
            Text(task_text(self.context.task), cache=True),
            *(self._initial_screenshot() if loaded.snapshot.graphical else ()),
            *([Image("The frames of `motion`:", self.context.screenshots[sheet])] if sheet else ()),
            Text(about, cuttable=True, cache=True),
        )

    def _initial_screenshot(self) -> Iterator[Image]:
        if name := self.evidence.opening.screenshot:
            yield Image("A screenshot of the page when it opens:", self.context.screenshots[name])

    def _first_request(self, batch: Sequence[Episode], undecided: Mapping[str, str]) -> Iterator[Part]:
        if not self.evidence.opening.snapshot.graphical:
            yield from self._initial_screenshot()  # One screenshot is enough to learn what the page's icons mean.
        checkpoints, shown = [episode.checkpoint for episode in batch], ShownChanges()
        tried = {checkpoint.id: self._history(checkpoint, shown) for checkpoint in checkpoints}
        predicted = {each.checkpoint: prediction_line(each) for each in self.evidence.review.predictions}
        text = render("plan", checkpoints=checkpoints, predicted=predicted, undecided=undecided, tried=tried)
        yield Text(text, cuttable=bool(undecided))

    def _follow_up_request(self, batch: Sequence[Episode], turn: int) -> Iterator[Part]:
        yield Text(render("move"))
        shown, pages = ShownChanges(), {self.evidence.opening.snapshot.lines: "as it was when it opened"}
        for number, episode in enumerate(batch, len(self.recorder.trajectories) + 1):
            current = Trajectory(id=f"t{number}", checkpoint=None, author="model", steps=tuple(episode.results))
            # The changes are normally enough. The whole page is shown only if the last step missed its target.
            lost = any(last.status == "missed" or last.is_covered for last in current.steps[-1:])
            lines = episode.snapshot.lines
            progress = render(
                "progress",
                episode=episode,
                turns_left=self._turns(episode) - turn,
                history=[*self._history(episode.checkpoint, shown), *trajectory_lines(current, shown)],
                page=page_lines(lines) if lost and lines not in pages else None,
                likeness=pages.get(lines) if lost else None,
            )
            if lost:
                pages.setdefault(lines, f"as shown above for {episode.checkpoint.id}")
            yield Text(progress, cuttable=True)
            yield from [
                Image(f"After {id}:", self.context.screenshots[result.screenshot])
                for id, result in list(current.numbered())[episode.seen :]
                if result.screenshot and _needs_screenshot(result)
            ][-MAX_IMAGES:]

    def _history(self, checkpoint: Checkpoint, shown: ShownChanges) -> list[str]:
        trajectories = [
            trajectory_lines(each, shown) for each in self.recorder.trajectories if each.checkpoint == checkpoint.id
        ]
        searches = [search_lines(search) for search in self.recorder.searches if search.checkpoint == checkpoint.id]
        return [line for lines in (*searches, *trajectories) for line in lines]


def _needs_screenshot(result: StepResult) -> bool:
    """Whether a screenshot would tell what the page's text does not."""
    return result.graphical or result.step.do in ("screenshot", "record") or result.is_covered

"""The model-driven part of the dynamic agent, which plans steps and replans when a result is unexpected.

Several checkpoints share each request, since describing the app takes far more tokens than any one checkpoint.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from appjudge.activity import doing
from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.briefing import Briefing
from appjudge.agents.dynamic.episode import Episode
from appjudge.agents.dynamic.plans import PlanBatch
from appjudge.agents.dynamic.recorder import Recorder
from appjudge.agents.evidence import Evidence
from appjudge.base import batches
from appjudge.blocking import together
from appjudge.models.model import ChatModel, ModelFault
from appjudge.tasks.task import Checkpoint

CHECKPOINTS_PER_PLAN = 24
GRAPHICAL_CHECKPOINTS_PER_PLAN = 3  # Graphical apps come with screenshots, which a model must not mix up.
MAX_TURNS = 6
MAX_TURNS_IF_CONFIDENT = 3  # For a checkpoint that the code reviewer is sure of.


@dataclass
class Explorer:
    context: AppContext
    model: ChatModel
    evidence: Evidence
    recorder: Recorder
    _setups: dict[str, list[str]] = field(default_factory=dict)

    async def explore(self, checkpoints: Sequence[Checkpoint]) -> None:
        episodes = list(map(self._episode, checkpoints))
        try:
            active = await self._turn(episodes, 1)
            for turn in range(2, MAX_TURNS + 1):
                active = await self._turn(active, turn)
        finally:
            for episode in episodes:
                await episode.discard_page()

    def _episode(self, checkpoint: Checkpoint) -> Episode:
        prediction = self.evidence.review.prediction_for(checkpoint.id)
        turns = MAX_TURNS_IF_CONFIDENT if prediction and prediction.is_reassuring else MAX_TURNS
        return Episode(self.context, self.recorder, checkpoint, turns, bool(prediction and prediction.expects_failure))

    async def _turn(self, episodes: Sequence[Episode], turn: int) -> list[Episode]:
        """Returns the episodes that go on.

        The requests go out together, and the plans run in the checkpoints' order. So no trajectory's id, and no later
        request, depends on which reply came first.
        """
        is_graphical = any(episode.snapshot.graphical for episode in episodes)
        groups = batches(episodes, GRAPHICAL_CHECKPOINTS_PER_PLAN if is_graphical else CHECKPOINTS_PER_PLAN)
        with doing(f"waiting for the tester's turn {turn}"):
            replies = await together(self._plans(batch, is_first=turn == 1) for batch in groups)
        shown, active = dict(self._setups), []
        for batch, reply in zip(groups, replies, strict=True):
            if isinstance(reply, str):
                self.recorder.faults.append(reply)
            plans = PlanBatch(plans=[]) if isinstance(reply, str) else reply
            # Two replies may give different set-ups one name, and each reply means its own.
            own = {setup.name: setup.steps for setup in plans.setups}
            self._setups |= own
            for episode in batch:
                plan = plans.by_checkpoint.get(episode.checkpoint.id)
                with doing(f"checkpoint {episode.checkpoint.id}, turn {turn}"):
                    if plan and await episode.follow(plan, shown | own):
                        active.append(episode)
                    else:
                        await episode.close()
        return active

    async def _plans(self, batch: Sequence[Episode], *, is_first: bool) -> PlanBatch | str:
        """The model's reply, or why there is none."""
        if self.context.time_limit.left <= 0:  # No more steps can run, so a model call would be wasted.
            return self.context.time_limit.reason

        ids = [episode.checkpoint.id for episode in batch]

        def validate(reply: PlanBatch) -> str | None:
            missing = [id for id in ids if id not in reply.by_checkpoint]
            # After the first turn, leaving a checkpoint out means that the model has finished with it.
            is_invalid = bool(missing) if is_first else len(missing) == len(ids)
            return f"it has no plan for {', '.join(missing)}" if is_invalid else None

        prompt = Briefing(self.context, self.evidence, self.recorder).prompt(batch, self._setups, is_first=is_first)
        try:
            return (await self.model.ask(prompt, PlanBatch, self.context.meter, validate)).reply
        except ModelFault as fault:
            return str(fault)

"""Taking an app's recorded steps again, under the recorded conditions and with no model."""

import os
from dataclasses import dataclass, replace

from appjudge.agents import turns
from appjudge.agents.evidence import StepResult, Trajectory
from appjudge.agents.visit import visit
from appjudge.base import InputError, SetupError, listing
from appjudge.blocking import blocking
from appjudge.browser.chromium import Chromium
from appjudge.browser.clocks import TimeLimit
from appjudge.hosting.projects.builder import Builder
from appjudge.hosting.projects.failures import Failure
from appjudge.runs.folder import Run
from appjudge.runs.reopening import stored_context
from appjudge.tasks.step import Step
from appjudge.tasks.task import Task


@dataclass(frozen=True)
class Replay:
    recorded: Trajectory
    replayed: Trajectory
    screenshots: dict[str, bytes]

    @property
    def same(self) -> bool:
        """Whether every step ended as it did before, changed the same text, and recorded motion where it did before."""
        before = self.recorded.repeat or self.recorded.steps
        return list(map(_outcome, before)) == list(map(_outcome, self.replayed.steps))


def _outcome(result: StepResult) -> object:
    return result.status, result.changes, result.recording and result.recording.moved


def _script(task: Task, trajectory: Trajectory) -> tuple[Step, ...]:
    """A script's later steps bear on how long the page settled, even those that a failure kept from being taken."""
    return next((each.steps for each in task.checkpoints if each.id == trajectory.checkpoint), ())


async def replay_async(
    run: str | os.PathLike[str] | Run,
    system: str,
    task: str,
    *,
    sample: str | None = None,
    checkpoint: str | None = None,
    repeat: int = 0,
    allow_unconfined: bool = False,
) -> list[Replay]:
    """One replay for each recorded trajectory, or for each of one checkpoint's."""
    run = run if isinstance(run, Run) else Run(run)
    record = run.record(system, task, sample, repeat)
    run.require_apps("replayed")
    if (evidence := run.evidence(record)) is None:
        raise InputError(f"{record} has nothing to replay: {record.reason}.")
    ids = [result.id for result in record.checkpoints]
    if checkpoint is not None and checkpoint not in ids:
        raise InputError(f"{record} has no checkpoint {checkpoint!r}. It has {listing(ids, 20) or 'none'}.")

    replays = []
    build = run.build(record)
    builder = Builder(allow_unconfined=allow_unconfined)
    if build and build.summary.launch:
        try:
            builder.sandbox()
        except Failure as failure:
            raise SetupError(f"{record} has a server, and {failure.reason}.") from None
    async with Chromium() as browser:
        stored = stored_context(run, record, browser, builder)
        for trajectory in evidence.exploration.trials if checkpoint is None else evidence.trials_of(checkpoint):
            context = replace(stored, screenshots={}, time_limit=TimeLimit())
            steps = trajectory.repeat or trajectory.steps
            later = _script(context.task, trajectory)[len(steps) :]
            async with visit(context, patient=True) as page:
                await turns.replay(page, steps, "all", then=later)
            again = trajectory.model_copy(update={"steps": tuple(page.results), "repeat": (), "note": ""})
            replays.append(Replay(trajectory, again, context.screenshots))
    return replays


replay = blocking(replay_async)

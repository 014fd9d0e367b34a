"""Which of an app's failures become tests, and which steps show each one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from appjudge.agents.checks.behaviour import broken_value
from appjudge.agents.checks.page import BROKEN_VALUE
from appjudge.agents.evidence import CheckResult, Evidence, StepResult, Trajectory
from appjudge.judges.record import Record
from appjudge.judges.verdicts import CheckpointResult
from appjudge.tasks.step import Step
from appjudge.tasks.task import Checkpoint, Task

Kind = Literal["step", "error", "hang", "blank", "judged"]
"""What shows a failure: the last step itself, an uncaught error, a hang or an empty page. `judged` is a failure that
no assertion states."""


@dataclass(frozen=True)
class Failure:
    title: str
    reason: str
    kind: Kind
    results: Sequence[StepResult] = ()
    """The steps from a fresh page up to the failure."""
    script: Sequence[Step] = ()
    """All of the checkpoint's steps, if the task gives them."""


def failures_of(record: Record, task: Task, evidence: Evidence | None) -> list[Failure]:
    """A failure for each checkpoint that fell short, and for each check of errors, hangs or anything critical."""
    found: list[Failure] = []
    if evidence and evidence.opening.failed:
        cause = evidence.opening.cause
        kind: Kind = "hang" if cause.name == "responds" else "blank"
        return [Failure("The app starts", cause.detail, kind)]
    for checkpoint, result in zip(task.checkpoints, record.checkpoints, strict=True):
        if result.verdict in ("no", "partial"):
            found.append(_of_checkpoint(checkpoint, result, evidence.exploration.trials if evidence else ()))
    for check in record.checks:
        if evidence and check.passed is False:
            found += _of_check(check, evidence)
    return found or [Failure("The app passes", record.reason, "judged")] * (record.outcome == "fail")


def _of_checkpoint(checkpoint: Checkpoint, result: CheckpointResult, trials: Sequence[Trajectory]) -> Failure:
    title = f"{checkpoint.id}: {checkpoint.text}"
    for trial in reversed(trials):
        steps = trial.repeat or trial.steps
        if (trial.checkpoint, trial.author) == (checkpoint.id, "task") and steps[-1].status != "ok":
            return Failure(title, result.reason, "hang" if steps[-1].froze else "step", steps, checkpoint.steps)
    cited = [(trial, at) for trial in trials for at, (id, _) in enumerate(trial.numbered()) if id in result.evidence]
    cited.sort(key=lambda each: each[0].checkpoint != checkpoint.id)
    for trial, at in cited:
        if shown := _shown_by(trial, at):
            return Failure(title, result.reason, shown, trial.steps[: at + 1])
    last = max((at for trial, at in cited if trial is cited[0][0]), default=-1)
    return Failure(title, result.reason, "judged", cited[0][0].steps[: last + 1] if cited else ())


def _shown_by(trial: Trajectory, at: int) -> Kind | None:
    """A target that a model could not find is only its guess at a name, which a fixed app need not use."""
    result = trial.steps[at]
    if trial.doubt_at(at) or (trial.repeat and not trial.recurs(at)):
        return None
    return "hang" if result.froze else "step" if result.status == "unmet" else "error" if result.raised else None


def _of_check(check: CheckResult, evidence: Evidence) -> Iterator[Failure]:
    trials = evidence.exploration.trials
    # The shortest way to the failure comes first.
    prefixes = sorted((trial.steps[: at + 1] for trial in trials for at in range(len(trial.steps))), key=len)
    certain = [steps for steps in prefixes if not steps[-1].doubt]
    if check.name == "errors":
        on_load = not evidence.opening.doubt and any(event.kind == "error" for event in evidence.opening.events)
        raising = (steps for steps in certain if any(each.kind in ("error", "syntax") for each in steps[-1].events))
        yield Failure("No error is left uncaught", check.detail, "error", () if on_load else next(raising, ()))
    elif check.name == "responds":
        hung = (each.repeat or each.steps for each in trials if each.steps[-1].froze)
        yield Failure("The page keeps responding", check.detail, "hang", next(each for each in hung if each[-1].froze))
    elif check.name == "outputs":
        for steps in certain:
            line = broken_value(steps[-1])
            if line and line[:40] in check.detail and (value := BROKEN_VALUE.search(line)):
                absent = StepResult(step=Step(do="expect", absent=value[0]), status="unmet")
                yield Failure("No broken value is shown", check.detail, "step", (*steps, absent))
                break
    elif check.critical:
        yield Failure(f"The check {check.name} passes", check.detail, "judged")

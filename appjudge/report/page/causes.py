"""Sorting what went wrong into kinds that can be counted across tasks."""

from collections.abc import Sequence
from typing import NamedTuple

from appjudge.agents.evidence import Evidence
from appjudge.judges.record import Record
from appjudge.judges.verdicts import CheckpointResult
from appjudge.runs.folder import Run
from appjudge.tasks.task import Checkpoint, Dimension, Task

_CHECKS = {
    "renders": "It does not build, or shows no page",
    "complete": "The source is cut off",
    "parses": "A script does not compile",
    "responds": "It hangs or crashes",
    "resources": "A file is missing",
    "overflow": "The page scrolls sideways",
    "accessibility": "A serious accessibility fault",
    "values": "NaN or undefined is on show",
    "errors": "An uncaught error",
    "outputs": "Using it brings up NaN or undefined",
}
_DIMENSIONS: dict[Dimension, str] = {
    "intention": "A requested feature is missing or wrong",
    "static": "The page is wrong as it opens",
    "dynamic": "It behaves wrongly",
}


class Causes(NamedTuple):
    short: tuple[Dimension, ...]
    """The dimensions that fail it."""
    grave: tuple[str, ...]
    """Why it failed, or why it is unscored."""
    cosmetic: tuple[str, ...]


def causes_of(record: Record, task: Task, evidence: Evidence | None) -> Causes:
    ends = record.scorecard(task).dimensions()
    short = tuple(name for name, (_, best) in ends.items() if record.outcome == "fail" and best < record.threshold)
    failed = [check for check in record.checks if check.passed is False]
    cosmetic = tuple(_CHECKS.get(check.name, check.name) for check in failed if not check.critical)
    if record.outcome != "fail":
        return Causes((), (_why_unscored(record),) * (record.outcome == "unscored"), cosmetic)
    grave = [_CHECKS.get(check.name, check.name) for check in failed if check.critical]
    if record.scoring == "holistic" and record.grades:
        grave += [_DIMENSIONS[name] for name in short]
    grave += [
        _kind(ruling, evidence)
        for ruling in record.checkpoints
        if ruling.verdict in ("no", "partial")
        and ruling.by not in ("load", None)
        and (ruling.dimension in short or not ends)
    ]
    return Causes(short, tuple(dict.fromkeys(grave)) or ("Cosmetic faults alone",), cosmetic)


def _kind(ruling: CheckpointResult, evidence: Evidence | None) -> str:
    """Only a task's own steps say how a checkpoint failed. A model's may have missed by its own fault."""
    if ruling.by == "tests":
        return "It fails the benchmark's tests"
    if ruling.by == "steps" and evidence and (trials := evidence.trials_of(ruling.id)):
        *before, last = trials[-1].repeat or trials[-1].steps
        if last.froze:
            return _CHECKS["responds"]
        if last.status == "missed":
            return "A control is missing or cannot be used"
        if any(result.step.do == "reload" for result in before):
            return "It is wrong after a reload"
    return _DIMENSIONS[ruling.dimension]


def _why_unscored(record: Record) -> str:
    if record.app is None:
        return "The system has no app for the task"
    if record.judged_at is None:
        return "Not judged yet"
    if record.faults:
        return "A fault on our side, which another try may mend"
    if record.scoring == "tests" or (record.checks and record.checks[0].passed is None):
        return "We could not run it"
    if any(ruling.deferred for ruling in record.checkpoints):
        return "Deferred to people"
    if record.grades or any(ruling.verdict == "unknown" and ruling.by for ruling in record.checkpoints):
        return "The evidence does not settle it"
    return "It needs a model to judge it"


class Tally(NamedTuple):
    apps: int
    groups: dict[str, list[tuple[str, list[Record]]]]
    """For `fail`, `unscored` and `cosmetic`, each cause with its apps, the commonest first."""


def tally(apps: Sequence[tuple[Record, Causes]]) -> Tally:
    groups: dict[str, dict[str, list[Record]]] = {"fail": {}, "unscored": {}, "cosmetic": {}}
    for record, causes in apps:
        for group, found in ((record.outcome, causes.grave), ("cosmetic", causes.cosmetic)):
            for cause in found:
                groups[group].setdefault(cause, []).append(record)
    ordered = {name: sorted(group.items(), key=lambda each: -len(each[1])) for name, group in groups.items() if group}
    return Tally(len(apps), ordered)


class Hard(NamedTuple):
    task: str
    checkpoint: Checkpoint
    failed: int
    decided: int


def hardest(run: Run, limit: int = 10) -> list[Hard]:
    """The checkpoints that most apps fail, among the apps that started."""
    verdicts: dict[tuple[str, Checkpoint], list[bool]] = {}
    for record in run.records:
        for checkpoint, ruling in zip(run.tasks[record.task].checkpoints, record.checkpoints, strict=True):
            if ruling.by not in ("load", None) and ruling.verdict != "unknown":
                verdicts.setdefault((record.task, checkpoint), []).append(ruling.verdict != "yes")
    found = [Hard(*key, sum(failures), len(failures)) for key, failures in verdicts.items() if sum(failures) > 1]
    return sorted(found, key=lambda each: (-each.failed, each.decided))[:limit]

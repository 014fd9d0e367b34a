"""Grouping failures into causes that can be counted across tasks."""

from collections.abc import Sequence
from typing import NamedTuple

from appjudge.agents.evidence import Evidence
from appjudge.judges.record import Record
from appjudge.judges.verdicts import CheckpointResult
from appjudge.runs.folder import Run
from appjudge.tasks.task import Checkpoint, Dimension, Task

_CHECKS = {
    "renders": "The app does not build or shows no page",
    "complete": "The source is truncated",
    "parses": "A script does not compile",
    "responds": "The app hangs or crashes",
    "resources": "A file is missing",
    "overflow": "The page overflows horizontally",
    "accessibility": "A serious accessibility violation",
    "values": "The page shows NaN or undefined",
    "errors": "An uncaught error",
    "outputs": "Using the app produces NaN or undefined",
}
_DIMENSIONS: dict[Dimension, str] = {
    "intention": "A requested feature is missing or wrong",
    "static": "The page is wrong when it first loads",
    "dynamic": "The app behaves incorrectly",
}


class Causes(NamedTuple):
    fails_on: tuple[str, ...]
    """The dimensions whose scores are below the threshold.

    Under a rule with no such scores, they are the dimensions and the kinds of the checkpoints that are not met.
    """
    main: tuple[str, ...]
    """Why the app failed, or why it is unscored."""
    cosmetic: tuple[str, ...]


def causes_of(record: Record, task: Task, evidence: Evidence | None) -> Causes:
    bounds = record.scorecard(task).dimensions()
    failed_dimensions = tuple(
        name for name, (_, best) in bounds.items() if record.outcome == "fail" and best < record.threshold
    )
    failed = [check for check in record.checks if check.passed is False]
    cosmetic = tuple(_CHECKS.get(check.name, check.name) for check in failed if not check.critical)
    fails_on = failed_dimensions if bounds else _unmet(record, task)
    if record.outcome != "fail":
        return Causes(fails_on, (_why_unscored(record),) * (record.outcome == "unscored"), cosmetic)
    main = [_CHECKS.get(check.name, check.name) for check in failed if check.critical]
    if record.rule.is_holistic and record.grades:
        main += [_DIMENSIONS[name] for name in failed_dimensions]
    main += [
        _kind(result, evidence)
        for result in record.checkpoints
        if result.verdict in ("no", "partial")
        and result.by not in ("load", None)
        and (result.dimension in failed_dimensions or not bounds)
    ]
    return Causes(fails_on, tuple(dict.fromkeys(main)) or ("Only cosmetic defects",), cosmetic)


def _unmet(record: Record, task: Task) -> tuple[str, ...]:
    results = zip(task.checkpoints, record.checkpoints, strict=True)
    unmet = [checkpoint for checkpoint, result in results if result.verdict in ("no", "partial")]
    return tuple(dict.fromkeys(name for each in unmet for name in (each.dimension, each.kind) if name))


def _kind(result: CheckpointResult, evidence: Evidence | None) -> str:
    """Only scripted steps show how a checkpoint failed, since a model's step may fail through its own mistake."""
    if result.by == "tests":
        return "The app fails the benchmark's tests"
    if result.by == "steps" and evidence and (trials := evidence.trials_of(result.id)):
        *before, last = trials[-1].repeat or trials[-1].steps
        if last.froze:
            return _CHECKS["responds"]
        if last.status == "missed":
            return "A control is missing or cannot be used"
        if any(result.step.do == "reload" for result in before):
            return "The state is wrong after a reload"
    return _DIMENSIONS[result.dimension]


def _why_unscored(record: Record) -> str:
    if record.app is None:
        return "The system has no app for the task"
    if record.judged_at is None:
        return "Not judged yet"
    if record.faults:
        return "An infrastructure error, which a retry may fix"
    if not record.rule.has_judge or (record.checks and record.started is None):
        return "The app could not be run here"
    if any(result.deferred for result in record.checkpoints):
        return "Deferred to human raters"
    if record.rule.is_holistic or any(result.verdict == "unknown" and result.by for result in record.checkpoints):
        return "The evidence is inconclusive"
    return "A judge model is needed"


class CauseCounts(NamedTuple):
    apps: int
    groups: dict[str, list[tuple[str, list[Record]]]]
    """For `fail`, `unscored` and `cosmetic`, each cause with its apps, the commonest first."""


def count_causes(apps: Sequence[tuple[Record, Causes]]) -> CauseCounts:
    groups: dict[str, dict[str, list[Record]]] = {"fail": {}, "unscored": {}, "cosmetic": {}}
    for record, causes in apps:
        for group, found in ((record.outcome, causes.main), ("cosmetic", causes.cosmetic)):
            for cause in found:
                groups[group].setdefault(cause, []).append(record)
    ordered = {name: sorted(group.items(), key=lambda each: -len(each[1])) for name, group in groups.items() if group}
    return CauseCounts(len(apps), ordered)


class HardCheckpoint(NamedTuple):
    task: str
    checkpoint: Checkpoint
    failed: int
    decided: int


def hardest(run: Run, limit: int = 10) -> list[HardCheckpoint]:
    """The checkpoints that most apps fail, among the apps that started."""
    verdicts: dict[tuple[str, Checkpoint], list[bool]] = {}
    for record in run.records:
        for checkpoint, result in zip(run.tasks[record.task].checkpoints, record.checkpoints, strict=True):
            if result.by not in ("load", None) and result.verdict != "unknown":
                verdicts.setdefault((record.task, checkpoint), []).append(result.verdict != "yes")
    found = [
        HardCheckpoint(*key, sum(failures), len(failures)) for key, failures in verdicts.items() if sum(failures) > 1
    ]
    return sorted(found, key=lambda each: (-each.failed, each.decided))[:limit]

"""How a record's numbers are worded, in the terminal and in the report alike."""

import shlex

from appjudge.base import plural
from appjudge.judges.grades import BEST_APPEARANCE, Grade
from appjudge.judges.record import Record
from appjudge.judges.verdicts import CheckpointResult
from appjudge.models.usage import Usage
from appjudge.runs.folder import Run
from appjudge.tasks.app import AppId
from appjudge.tasks.task import Dimension


def score_text(record: Record, dimension: Dimension) -> str:
    if (score := getattr(record.scores, dimension)) is None:
        return "-"
    return rounded_score(score, record.threshold)


def rounded_score(score: float, threshold: float) -> str:
    """A score just short of the threshold must not be rounded up to it."""
    return f"{score:.{4 if score < threshold <= round(score, 2) else 2}f}"


def grade_text(grade: Grade) -> str:
    if grade.value is None:
        return "unknown"
    return f"{grade.value:g}" + f" of {BEST_APPEARANCE}" * (grade.name == "appearance")


def has_verdict(record: Record, result: CheckpointResult) -> bool:
    """Under holistic scoring, most checkpoints only guide the tester."""
    return not record.rule.is_holistic or result.by is not None


def dollars(usage: Usage) -> str:
    return "unknown" if usage.cost is None else f"${usage.cost:,.{2 if usage.cost >= 1 else 4}f}"


def usage_line(usage: Usage) -> str:
    failed = f" ({usage.failed_calls:,} failed)" if usage.failed_calls else ""
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    return f"{plural(usage.calls, 'model call')}{failed}, {tokens}; cost {dollars(usage)}."


def task_name(entry: AppId) -> str:
    """The task's id with the sample's, in the form that the commands accept."""
    return str(entry).removeprefix(f"{entry.system}/")


def command_for(name: str, run: Run | str, entry: AppId) -> str:
    arguments = [str(run.path) if isinstance(run, Run) else run, entry.system, task_name(entry)]
    return shlex.join(["appjudge", name, *["--"] * any(each.startswith("-") for each in arguments), *arguments])

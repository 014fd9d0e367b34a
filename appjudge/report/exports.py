"""JSON Lines, CSV and JUnit XML, with one row or test case for each app."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal
from xml.etree import ElementTree

from appjudge.base import InputError, StrPath, argument
from appjudge.calibration.columns import (
    APPEARANCE,
    EXPORT_COLUMNS,
    FAMILY,
    OVERRULE_COLUMNS,
    REWARD_COLUMNS,
    USAGE_COLUMNS,
    tag_columns,
)
from appjudge.calibration.labelling.unblinded import Unblinded, overrule_of, overruled_outcome, unblinded_answers
from appjudge.calibration.metrics import app_key
from appjudge.calibration.tables import Key
from appjudge.judges.record import Record
from appjudge.models.usage import total
from appjudge.report.feedback.fields import Feedback
from appjudge.report.phrases import task_name
from appjudge.report.preferences import vote_rows
from appjudge.report.specs.writing import playwright_spec
from appjudge.report.training import Bars, dpo_rows, training_rows
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.sheets import column_name
from appjudge.tasks.task import DIMENSIONS

Format = Literal["jsonl", "csv", "junit", "chat", "votes", "dpo", "playwright"]

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def export(
    run: StrPath | Run,
    format: Format = "jsonl",
    *,
    bars: Bars | None = None,
    per_task: int | None = None,
    system: str | None = None,
    task: str | None = None,
) -> str:
    """Export a run as text. Apps that an unfinished run has not judged yet are included as `unscored`.

    The `chat` format is training data. It has only the generations that pass, or that reach the minimum scores in
    `bars`, and at most `per_task` for each task. After `prefer`, `votes` has a row for each pair, in the Arena's
    columns, and `dpo` has the chosen and rejected apps. The `playwright` format is a spec file for @playwright/test,
    with a test for each failure, or for those of one `system` or `task`.
    """
    chat = partial(training_rows, bars=bars, per_task=per_task)
    writers: dict[Format, Callable[[Run], str]] = {"jsonl": _jsonl, "csv": _csv, "junit": _junit, "chat": chat}
    writers |= {"votes": vote_rows, "dpo": dpo_rows, "playwright": partial(playwright_spec, system=system, task=task)}
    if format != "playwright" and (system, task) != (None, None):
        raise InputError(
            f"{argument('system')} and {argument('task')} select tests, so they need "
            f"{argument('format', 'playwright')}."
        )
    if format != "chat" and (bars or per_task is not None):
        raise InputError(
            f"{argument('bars')} and {argument('per_task')} select training data, so they need "
            f"{argument('format', 'chat')}."
        )
    if format not in writers:
        raise InputError(f"There is no format {format!r}. Choose among {', '.join(writers)}.")
    return writers[format](run if isinstance(run, Run) else Run(run))


def _unblinded(answers: Unblinded, key: Key) -> dict[str, Any]:
    given = [
        (each.kind, {"verdict": each.verdict, "reason": each.note, "rater": each.rater})
        for each in answers.get(key, ())
    ]
    return {
        "overruled": next((answer for kind, answer in given if kind == "overrule"), None),
        "second_looks": [answer for kind, answer in given if kind == "second look"],
    }


def _overrules(record: Record, answers: Unblinded) -> list[str]:
    """A line for each overruled verdict of the app."""
    verdicts = {"": record.outcome} | {each.id: each.verdict for each in record.checkpoints}
    return [
        f"{id or 'The outcome'}: the judge said {verdict}. {answer}"
        for id, verdict in verdicts.items()
        if (answer := overrule_of(answers, app_key(record)._replace(item=id)))
    ]


def as_row(run: Run, record: Record, answers: Unblinded | None = None) -> dict[str, Any]:
    """`answers` are the run's unblinded answers, if they have already been read."""
    answers, key = unblinded_answers(run) if answers is None else answers, app_key(record)
    return {
        **record.model_dump(include={"system", "task", "sample", "outcome", "reason", "scores", "threshold"}),
        "tags": run.tasks[record.task].tags,
        FAMILY: run.families[record.task],
        "checkpoints": [
            {**result.model_dump(), "split": result.split, **_unblinded(answers, key._replace(item=result.id))}
            for result in record.checkpoints
        ],
        **_unblinded(answers, key),
        "overruled_outcome": overruled_outcome(record, run.tasks[record.task], answers),
        "grades": [{**grade.model_dump(), "value": grade.value} for grade in record.grades],
        "checks": [
            {**check.model_dump(), "dimension": check.dimension, "critical": check.critical} for check in record.checks
        ],
        "findings": [finding.model_dump() for finding in record.findings],
        "defects": [defect.model_dump(mode="json", exclude_none=True) for defect in record.defects],
        "libraries": [library.model_dump() for library in record.libraries],
        "faults": record.faults,
        **record.model_dump(include=set(REWARD_COLUMNS)),
        "repeats": [each.model_dump(include={"outcome", "scores"}) for each in run.repeats_of(record)],
        "usage": total(each.usage for each in run.repeats_of(record)).model_dump(),
        "reused": total(each.reused for each in run.repeats_of(record)).model_dump(),
        "same_as": record.same_as,
        "generation": record.generation and record.generation.model_dump(),
    }


def with_feedback(run: Run, record: Record, feedback: Feedback) -> dict[str, Any]:
    """An app's row, with the keys that only its feedback has."""
    row, more = as_row(run, record), feedback.model_dump(mode="json")
    details = {each["id"]: each for each in more["checkpoints"]}
    row["checkpoints"] = [details.get(each["id"], {}) | each for each in row["checkpoints"]]
    return row | {key: value for key, value in more.items() if key not in row}


def _jsonl(run: Run) -> str:
    answers = unblinded_answers(run)
    # Escaped to ASCII, since line-by-line readers split on U+2028 and other Unicode line separators.
    return "".join(json.dumps(as_row(run, record, answers)) + "\n" for record in run.records)


def _csv(run: Run) -> str:
    tags = {id: tag_columns(task.tags) for id, task in run.tasks.items()}
    spellings = grouped((column_name(name), name) for own in tags.values() for name in own)
    answers = unblinded_answers(run)
    has_overrules = any(overrule_of(answers, key) for key in answers)
    has_families = any(task != family for task, family in run.families.items())
    columns = [*EXPORT_COLUMNS, *OVERRULE_COLUMNS * has_overrules, *[FAMILY] * has_families]
    columns += [APPEARANCE] * run.settings.appearance
    rows: list[Iterable[object]] = [[*columns, *(names[0] for names in spellings.values())]]
    for record in run.all_records:
        row: list[object] = [record.system, record.task, record.sample, record.outcome]
        row.append({"pass": 1, "fail": 0}.get(record.outcome))
        row += [*(getattr(record.scores, dimension) for dimension in DIMENSIONS), record.reason]
        row += [getattr(record.usage, column) for column in USAGE_COLUMNS] + [record.repeat]
        row += [getattr(record, column) for column in REWARD_COLUMNS]
        if has_overrules:
            row += [overruled_outcome(record, run.tasks[record.task], answers), "\n".join(_overrules(record, answers))]
        row += [run.families[record.task]] * has_families
        if run.settings.appearance:
            low, high = record.scorecard(run.tasks[record.task]).appearance()
            row.append(low if low == high else None)
        own = {column_name(name): value for name, value in tags[record.task].items()}
        rows.append([*row, *map(own.get, spellings)])
    return "".join(map(csv_line, rows))


def csv_line(cells: Iterable[object]) -> str:
    """The writer quotes a lone carriage return only under its default line ending, so that is replaced afterwards."""
    csv.writer(text := io.StringIO()).writerow(map(_cell, cells))
    return text.getvalue().removesuffix("\r\n") + "\n"


def _cell(value: object) -> object:
    """Prevent CSV injection: a leading apostrophe stops a spreadsheet from running the text as a formula."""
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and re.match(r"[\t\r]|\s*[=+\-@]", value) else value


def _junit(run: Run) -> str:
    """An unscored app is skipped, since it has neither passed nor failed."""

    def counts(records: Sequence[Record]) -> dict[str, str]:
        outcomes = [record.outcome for record in records]
        numbers = {"tests": len(outcomes), "failures": outcomes.count("fail"), "skipped": outcomes.count("unscored")}
        return {name: str(number) for name, number in numbers.items()} | {"errors": "0"}

    root = ElementTree.Element("testsuites", counts(run.records), name="appjudge")
    answers = unblinded_answers(run)
    for system in run.counts():
        records = [record for record in run.records if record.system == system]
        suite = ElementTree.SubElement(root, "testsuite", counts(records), name=system)
        for record in records:
            name = task_name(record)
            case = ElementTree.SubElement(suite, "testcase", classname=system, name=name)
            if record.outcome != "pass":
                tag = "failure" if record.outcome == "fail" else "skipped"
                ElementTree.SubElement(case, tag, message=record.reason).text = "\n".join(
                    f"{result.verdict}: {result.id}: {result.reason}" for result in record.checkpoints
                )
            if overrules := _overrules(record, answers):
                ElementTree.SubElement(case, "system-out").text = "\n".join(overrules)
    ElementTree.indent(root)
    return _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode", xml_declaration=False)) + "\n"

"""The form that raters fill in: Label Studio's config, and a task for each case."""

import html
import json
import re
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, get_args

from appjudge.base import InputError, StrPath, argument
from appjudge.calibration.labelling.app_server import DOMAIN, VIEWER
from appjudge.calibration.labelling.cases import LabelCase, questions, request
from appjudge.calibration.labelling.folder import LabelFolder, RunOrPath
from appjudge.calibration.labelling.outcomes import split_cases
from appjudge.writing import write_atomically

Queue = Literal["sample", "unsure", "adjudication"]
QUEUES: tuple[Queue, ...] = get_args(Queue)

APPS_PORT = 8081
APPS_URL = f"http://{DOMAIN}:{APPS_PORT}"


def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def cases_in(folder: LabelFolder, queue: Queue, *, any_answer: bool = False) -> list[LabelCase]:
    if queue not in QUEUES:
        raise InputError(f"There is no queue {queue!r}. Choose among {', '.join(QUEUES)}.")
    cases = folder.require_cases().values()
    if queue == "adjudication":
        return split_cases(folder, any_answer=any_answer)
    return [case for case in cases if case.unsure == (queue == "unsure")]


def embedded(case: str, apps_url: str) -> str:
    """The HTML that shows a case's app inside the form. Label Studio strips iframes, but not `embed`."""
    if not (url := re.fullmatch(r"(https?)://([A-Za-z][\w.-]*(?::\d+)?)/?", apps_url)):
        raise InputError(
            f"{argument('apps_url', apps_url)}: give a domain with no path, such as https://lab.example.org. "
            "Each app is served on a subdomain of it."
        )
    viewer = f"{url[1]}://{VIEWER}.{url[2]}/{case}"
    return f'<embed type="text/html" src="{html.escape(viewer)}">'


def task_data(folder: LabelFolder, cases: Iterable[LabelCase], queue: Queue, apps_url: str) -> list[dict[str, Any]]:
    """The data of Label Studio's tasks.

    It is blind: nothing names the system, or comes from the judge or another rater.
    """
    rows = []
    for case in cases:
        task = folder.run.tasks[case.task]
        rows.append(
            {
                "case": f"case-{case.id}",  # A spreadsheet would take some hashes for numbers.
                "round": "final" if queue == "adjudication" else "first",
                "request": request(task),
                "app": embedded(case.id, apps_url),
                "questions": [{"id": each.id, "text": each.text} for each in questions(task, case.checkpoint)],
            }
        )
    return rows


def export(run: RunOrPath, out: StrPath, *, queue: Queue = "sample", apps_url: str | None = None) -> tuple[int, Path]:
    """Write the tasks as Label Studio's import JSON, and the config beside it. Returns their count and its path."""
    folder, out = LabelFolder(run), Path(out)
    if out.suffix.lower() != ".json" or out.is_dir():
        raise InputError(
            f"{out}: {argument('out')} must name a .json file. The labelling config is written beside it, as .xml."
        )
    if (
        out.resolve().is_relative_to(folder.run.path.resolve())
        and out.exists()
        and not out.with_suffix(".xml").exists()
    ):
        raise InputError(f"{out}: this file belongs to the run. Give another {argument('out')}.")
    rows = task_data(folder, cases_in(folder, queue), queue, apps_url or APPS_URL)
    write_atomically(out, json.dumps([{"data": row} for row in rows], indent=1, ensure_ascii=False) + "\n")
    write_atomically(out.with_suffix(".xml"), asset("form.xml"))
    return len(rows), out.with_suffix(".xml")

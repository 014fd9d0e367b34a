"""The form that raters fill in: Label Studio's config, and a task for each case."""

import html
import json
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, NamedTuple

from appjudge.base import InputError, StrPath, argument, digest
from appjudge.calibration.labelling.app_server import DOMAIN, PROBE, VIEWER
from appjudge.calibration.labelling.cases import LabelCase, PairCase, questions, request
from appjudge.calibration.labelling.disputes import disputes, sent_item, shown
from appjudge.calibration.labelling.folder import LabelFolder, RunOrPath, SentItem, editing
from appjudge.calibration.labelling.outcomes import split_cases
from appjudge.writing import write_atomically

Queue = Literal["sample", "unsure", "adjudication", "second-look", "pairs"]


class Project(NamedTuple):
    """How a queue appears in Label Studio."""

    title: str
    form: str = "form.xml"
    instructions: str = "instructions.html"
    raters: int = 3


PROJECTS: dict[Queue, Project] = {
    "sample": Project("Label apps"),
    "unsure": Project("Label checkpoints"),
    "adjudication": Project("Adjudicate", raters=1),
    "second-look": Project("Take a second look", "second_look.xml", "second_look.html", raters=1),
    "pairs": Project("Compare apps", "vote.xml", "vote.html"),
}
QUEUES = tuple(PROJECTS)
"""A project's marker holds its queue's position here, so a new queue goes last."""

APPS_PORT = 8081
APPS_URL = f"http://{DOMAIN}:{APPS_PORT}"

# Label Studio gives a one-key shortcut to every control that has none, so each gets a key that no keyboard has.
_NO_HOTKEY = "∅"


def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def config(queue: Queue) -> str:
    """The labelling config of a queue's project."""
    form = re.sub(r"<(Choice|Rating|TextArea) ", rf'<\1 hotkey="{_NO_HOTKEY}" ', asset(PROJECTS[queue].form))
    return form.replace("<Style/>", f"<Style>\n{asset('form.css')}</Style>")


def cases_in(folder: LabelFolder, queue: Queue, *, any_answer: bool = False) -> Sequence[LabelCase | PairCase]:
    if queue not in QUEUES:
        raise InputError(f"There is no queue {queue!r}. Choose among {', '.join(QUEUES)}.")
    folder.require_cases()
    if queue == "pairs":
        return list(folder.pairs.values())
    if queue == "adjudication":
        return split_cases(folder, any_answer=any_answer)
    return [case for case in folder.cases.values() if case.unsure == (queue == "unsure")]


def embedded(case: str, apps_url: str) -> str:
    """The HTML that shows a case's app inside the form. Label Studio strips iframes and scripts, but not `embed`.

    A browser shows the content of an `object` only if its URL fails to load. That content then covers the form.
    """
    if not (url := re.fullmatch(r"(https?)://([A-Za-z][\w.-]*(?::\d+)?)/?", apps_url)):
        raise InputError(
            f"{argument('apps_url', apps_url)}: give a domain with no path, such as https://lab.example.org. "
            "Each app is served on a subdomain of it."
        )
    viewer = html.escape(f"{url[1]}://{VIEWER}.{url[2]}/{case}")
    return asset("app.html").strip().format(viewer=viewer, probe=PROBE)


def task_data(
    folder: LabelFolder, cases: Iterable[LabelCase | PairCase], queue: Queue, apps_url: str
) -> list[dict[str, Any]]:
    """The data of Label Studio's tasks.

    It is blind: nothing names the system, or comes from the judge or another rater.
    """
    rows: list[dict[str, Any]] = []
    for case in cases:
        task = folder.run.tasks[case.apps[0].task]
        rows.append(
            {
                "case": f"case-{case.id}",  # A spreadsheet would take some hashes for numbers.
                "round": "final" if queue == "adjudication" else "first",
                "request": request(task),
                "app": embedded(case.id, apps_url),
            }
        )
        if isinstance(case, LabelCase):
            rows[-1]["questions"] = [{"id": each.id, "text": each.text} for each in questions(task, case.checkpoint)]
    return rows


def second_look_data(folder: LabelFolder, apps_url: str) -> tuple[list[SentItem], list[dict[str, Any]]]:
    """The disputed items, and the data of their tasks."""
    found = disputes(folder)
    earlier = next((item.project for item in folder.sent.values()), None)
    project = (
        earlier or folder.sample.name or digest([str(folder.apps[each.key.app].app) for each in found], found)[:12]
    )
    items = [sent_item(folder, each.key, project) for each in found]
    rows = []
    for item, dispute in zip(items, found, strict=True):
        choices = ("Yes", "Partial", "No", "Cannot tell") if item.key.item else ("Yes", "No", "Cannot tell")
        rows.append(
            {
                "case": f"case-{item.id}",
                "round": "second look",
                "app": embedded(item.id, apps_url),
                "choices": [{"value": each, "hotkey": _NO_HOTKEY} for each in choices],
                **shown(folder, dispute),
            }
        )
    return items, rows


def export(run: RunOrPath, out: StrPath, *, queue: Queue = "sample", apps_url: str | None = None) -> tuple[int, Path]:
    """Write the tasks as Label Studio's import JSON, and the config beside it. Returns their count and its path.

    If only pairs have been drawn, they are the sample.
    """
    folder, out = LabelFolder(run), Path(out)
    if queue == "sample" and folder.pairs and not cases_in(folder, queue):
        queue = "pairs"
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
    if queue == "second-look":
        with editing(folder.run) as folder:
            items, rows = second_look_data(folder, apps_url or APPS_URL)
            folder.log(items)
    else:
        rows = task_data(folder, cases_in(folder, queue), queue, apps_url or APPS_URL)
    write_atomically(out, json.dumps([{"data": row} for row in rows], indent=1, ensure_ascii=False) + "\n")
    write_atomically(out.with_suffix(".xml"), config(queue))
    return len(rows), out.with_suffix(".xml")

"""Puts a run's failures, the place of its apps and the helper's functions into one spec file."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from appjudge.base import InputError, clip, listing
from appjudge.browser.hosting import ORIGIN
from appjudge.browser.tabs import is_phone
from appjudge.hosting.files import start_path
from appjudge.judges.record import Record
from appjudge.report.specs.failures import Failure, failures_of
from appjudge.report.specs.statements import body, js
from appjudge.runs.folder import Layout, Run
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.ids import composed

_HELPERS = (
    "page.js",
    "targets.js",
    "actions.js",
    "reading.js",
    "time-in-page.js",
    "reading-in-page.js",
    "finding-in-page.js",
)
_PATIENCE = 3  # A test has no second page on which to confirm a hang, so it waits as long as that page would.


def playwright_spec(run: Run, system: str | None = None, task: str | None = None) -> str:
    """The failures of the run's apps, or of one system's or one task's."""
    found = ((each, failures_of(each, run.tasks[each.task], run.evidence(each))) for each in _chosen(run, system, task))
    return spec_of(run, found)


def spec_of(run: Run, failures: Iterable[tuple[Record, list[Failure]]]) -> str:
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, autoescape=False)
    environment.filters["js"] = js
    suites = [_suite(run, record, own) for record, own in failures if own]
    _number_equal_titles(suites)
    tests = environment.from_string(_read("spec.js.jinja")).render(run=str(run.path.resolve()), suites=suites)
    return "\n\n".join([tests.rstrip(), *_helpers_for(tests)]) + "\n"


def _number_equal_titles(suites: list[dict[str, Any]]) -> None:
    """Playwright runs none of a file's tests if two of them have the same title."""
    seen: Counter[tuple[str, str]] = Counter()
    for suite in suites:
        for case in suite["cases"]:
            seen[key := (suite["name"], case["title"])] += 1
            case["title"] += f" ({seen[key]})" if seen[key] > 1 else ""


def _chosen(run: Run, system: str | None, task: str | None) -> list[Record]:
    records = run.records
    if system is not None and not (records := [each for each in records if composed(each.system) == composed(system)]):
        raise InputError(f"{run.path}: there is no system {system!r}. The systems are {listing(run.counts(), 20)}.")
    if task is not None:
        tasks = listing(dict.fromkeys(each.task for each in records), 20)
        names = ((each, (each.task, str(each).removeprefix(f"{each.system}/"))) for each in records)
        if not (records := [each for each, own in names if composed(task) in map(composed, own)]):
            raise InputError(f"{run.path}: there is no task {task!r}. The tasks are {tasks}.")
    return records


def _suite(run: Run, record: Record, failures: list[Failure]) -> dict[str, Any]:
    conditions = run.settings.conditions_of(record.repeat, run.tasks[record.task])
    options: dict[str, object] = {
        "viewport": dict(zip(("width", "height"), conditions.viewport, strict=True)),
        "locale": conditions.locale,
        "timezoneId": conditions.time_zone,
        "permissions": ["clipboard-read", "clipboard-write", *["geolocation"] * bool(conditions.location)],
        "serviceWorkers": "block",
    }
    if conditions.touch:
        options |= {"hasTouch": True, "isMobile": is_phone(conditions)}
    if conditions.location:
        options["geolocation"] = dict(zip(("latitude", "longitude"), conditions.location, strict=True))
    app = _place_of(run, record) | {
        # A running app's page had the real date, as its server did, unless the user chose another.
        **({} if run.url and conditions.date == Conditions().date else {"date": conditions.date.isoformat()}),
        "seed": conditions.seed,
        "hangSeconds": math.ceil(conditions.hang_seconds * _PATIENCE),
        **({"touch": True} if conditions.touch else {}),
    }
    cases = [
        {"title": clip(" ".join(each.title.split()), 200), "is_fixme": each.kind == "judged", "lines": body(each)}
        for each in failures
    ]
    return {"name": str(record), "options": options, "app": app, "cases": cases}


def _place_of(run: Run, record: Record) -> dict[str, object]:
    """Where the helper finds the app's files and libraries, relative to the run folder."""
    layout, build = Layout(Path()), run.build(record)
    app = build.app if build else run.app(record)
    if app.url:
        return {"url": app.url}
    folder = layout.build(record.app).with_name("site") if build else layout.app(record).with_name("files")
    optional = {
        "base": app.base.rstrip("/"),
        "routesItself": build and build.summary.routes_itself,
        "hasServer": build and build.summary.launch is not None,
        "libraries": {
            each.url: [layout.library(each.sha256).as_posix(), each.content_type]
            for each in record.libraries
            if each.sha256
        },
    }
    place = {"folder": folder.as_posix(), "entry": app.entry or "", "start": ORIGIN + start_path(app)}
    return {**place, **{name: value for name, value in optional.items() if value}}


def _read(name: str) -> str:
    return files("appjudge.report.specs").joinpath("js", name).read_text(encoding="utf-8")


def _helpers_for(code: str) -> list[str]:
    """The helper's declarations that the code needs, directly or through one another."""
    declarations = re.split(r"\n\n(?=\S)", "\n".join(map(_read, _HELPERS)).strip())
    names = [re.findall(r"^(?:async function|function|let) (\w+)", each, re.MULTILINE)[0] for each in declarations]
    needed: dict[int, str] = {}
    unread = [code]
    while unread:
        words = set(re.findall(r"(?<![\w.])\w+(?=[(),.])", unread.pop()))
        found = {at: declarations[at] for at, name in enumerate(names) if name in words and at not in needed}
        needed |= found
        unread += found.values()
    return [needed[at] for at in sorted(needed)]

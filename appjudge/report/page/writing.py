"""Writing the report: one page, or above a size, a page and a folder from which it loads each app's evidence."""

import base64
import hashlib
import json
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup

from appjudge.agents.transcript import page_lines, search_lines
from appjudge.base import InputError, StrPath, argument, clean, clip, digest, plural
from appjudge.calibration.labelling.unblinded import Unblinded, overruled_outcome, unblinded_answers
from appjudge.calibration.metrics import app_key
from appjudge.calibration.tables import Key, Source, Table
from appjudge.judges.record import Record
from appjudge.judges.verdicts import standing_of
from appjudge.report import phrases, sheets, vote_sheets
from appjudge.report.page import app_page
from appjudge.report.page.causes import Causes, causes_of, count_causes, hardest
from appjudge.report.page.filmstrips import filmstrips
from appjudge.report.page.methods import methods
from appjudge.report.page.preferences import pair_rows
from appjudge.report.page.run_statistics import RunStatistics, changes_since, statistics_of, tags_of
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.documents import read_bytes
from appjudge.tasks.task import DIMENSIONS, Task
from appjudge.writing import write_atomically, writing

MAX_MEGABYTES = 25

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("dom.js", "grid.js", "compare.js", "player.js", "evidence.js", "preferences.js", "places.js", "router.js")
_MARKER = ".appjudge-report"


class Report(NamedTuple):
    page: Path
    folder: Path | None
    """The folder of evidence, if that was too large for the page. It must stay beside the page."""


class _AppPage(NamedTuple):
    """One app, as the report holds it."""

    record: Record
    task: Task
    earlier: bool
    causes: Causes
    html: str
    screenshots: dict[str, Path]
    screens: dict[str, str]
    """The names of its first screenshots, by width."""

    @property
    def name(self) -> str:
        """A hash of the content, so that a page never loads another report's evidence."""
        return digest(self.html)


def write_report(
    run: Run | StrPath,
    out: StrPath,
    *,
    human: Table | Source | None = None,
    against: Run | StrPath | None = None,
    seed: int = 0,
    max_megabytes: float = MAX_MEGABYTES,
) -> Report:
    """Write a report that works offline. `human` replaces the run's own labels, and `against` is an earlier run."""
    run, out = run if isinstance(run, Run) else Run(run), Path(out)
    earlier = against if against is None or isinstance(against, Run) else Run(against)
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"{out}: {argument('out')} must name a file that ends in .html.")
    statistics, changes = statistics_of(run, human, seed), changes_since(earlier, run, seed) if earlier else {}
    unblinded = unblinded_answers(run)
    apps = [*_apps(run, statistics, unblinded), *(_apps(earlier, None, unblinded_answers(earlier)) if earlier else ())]
    screenshots = {name: file for app in apps for name, file in app.screenshots.items()}
    size = sum(len(app.html) for app in apps) + sum(file.stat().st_size for file in screenshots.values()) * 4 / 3
    folder = out.with_name(f"{out.stem}_files") if size > max_megabytes * 1e6 else None
    if folder:
        _write_folder(folder, apps, screenshots)

    script = "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    own = [(app.record, app.causes) for app in apps if not app.earlier]
    page = _template("report.html").render(
        run=run,
        name=run.path.resolve().name,
        statistics=statistics,
        preferences=statistics.preferences,
        records={app_key(record): record for record in run.records},
        unblinded=unblinded,
        cause_counts={
            system: count_causes([each for each in own if each[0].system == system]) for system in run.counts()
        },
        hardest=hardest(run),
        methods=methods(run, statistics),
        index=_index(run, earlier, apps, statistics, changes, unblinded) | {"folder": folder and quote(folder.name)},
        pages={} if folder else {app.name: app.html for app in apps},
        screenshots={}
        if folder
        else {name: base64.b64encode(read_bytes(file)).decode() for name, file in screenshots.items()},
        style=Markup((_ASSETS / "report.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        beside="'self' file:" if folder else "",
    )
    write_atomically(out, clean(page))
    return Report(out, folder)


def link(key: Key, *, earlier: bool = False) -> str:
    """The address of an app's page, or of one checkpoint on it."""
    parts = "/".join(quote(part, safe="") for part in key[: 3 if key.sample else 2])
    return f"#{'earlier' if earlier else 'app'}/{parts}" + f"?{urlencode({'at': key.item})}" * bool(key.item)


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        DIMENSIONS=DIMENSIONS,
        app_key=app_key,
        clip=clip,
        app_page=app_page,
        filmstrips=filmstrips,
        link=link,
        page_lines=page_lines,
        phrases=phrases,
        plural=plural,
        search_lines=search_lines,
        standing_of=standing_of,
        sheets=sheets,
        vote_sheets=vote_sheets,
        zip=zip,
    )
    return environment.get_template(name)


def _apps(run: Run, statistics: RunStatistics | None, unblinded: Unblinded) -> Iterator[_AppPage]:
    """Render each app's page. The earlier run of a comparison has no statistics."""
    for record in run.records:
        task, evidence = run.tasks[record.task], run.evidence(record)
        page = app_page.PageEvidence(run, record, evidence)
        html = _template("app.html").render(
            run=run,
            record=record,
            task=task,
            tags=tags_of(run, record.task),
            evidence=evidence,
            page=page,
            key=app_key(record),
            labels=statistics.labels if statistics else {},
            disputed=statistics.disputed if statistics else (),
            rater_notes=statistics.rater_notes if statistics else {},
            unblinded=unblinded,
            overruled_outcome=overruled_outcome(record, task, unblinded) if unblinded else None,
            earlier=statistics is None,
        )
        causes = causes_of(record, task, evidence)
        first = (
            {"desktop": evidence.opening.screenshot, "phone": evidence.inspection.phone_screenshot} if evidence else {}
        )
        screens = {width: name for width, name in first.items() if name in page.screenshots}
        yield _AppPage(record, task, statistics is None, causes, clean(html), page.screenshots, screens)


def _index(
    run: Run,
    earlier: Run | None,
    apps: list[_AppPage],
    statistics: RunStatistics,
    changes: dict[str, str],
    unblinded: Unblinded,
) -> dict[str, Any]:
    """The data from which the page's scripts draw the grid and the comparison."""
    looked_at = grouped((key.app, each.kind) for key, answers in unblinded.items() for each in answers)
    labelled = {key.app for key in statistics.labels}
    disputed = {each.key.app for each in statistics.disagreements}
    attempted = {record.task for record in run.records}

    def people(app: _AppPage) -> str | None:
        key = app_key(app.record)
        if app.earlier or key not in labelled:
            return None
        return "disagree" if key in disputed else "agree" if key in statistics.compared else "labelled"

    return {
        "systems": [each.system for each in statistics.ranking.systems],
        "earlier": earlier and list(earlier.counts()),
        "tasks": [
            {
                "id": id,
                "prompt": task.prompt,
                "tags": tags_of(run, id),
                "checkpoints": [[each.id, clip(each.text, 200)] for each in task.checkpoints],
            }
            for id, task in run.tasks.items()
            if id in attempted
        ],
        "apps": [
            {
                **app.record.model_dump(include={"system", "task", "sample", "outcome"}),
                "reason": clip(app.record.reason, 300),
                "earlier": app.earlier,
                "failsOn": app.causes.fails_on,
                "verdicts": _verdicts(app, run.tasks.get(app.record.task)),
                "causes": app.causes.main + app.causes.cosmetic,
                "people": people(app),
                "link": link(app_key(app.record), earlier=app.earlier),
                "page": app.name,
                "screens": app.screens if run.preferences else {},
            }
            for app in apps
        ],
        "unblinded": [[link(key), sorted(set(kinds))] for key, kinds in looked_at.items()],
        "hasDimensions": run.settings.has_dimensions,
        "pairs": [[pair.a, pair.b, statistics.ranking.sentence(pair)] for pair in statistics.ranking.pairs],
        "changes": list(changes.items()),
        "preferences": pair_rows(run, statistics.preferences),
    }


def _verdicts(app: _AppPage, task: Task | None) -> str:
    """The initial of the app's verdict on each of the task's checkpoints, or `-` if it has none on that wording."""
    results = zip(app.task.checkpoints, app.record.checkpoints, strict=True)
    given = {
        (each.id, each.text): result.verdict for each, result in results if phrases.has_verdict(app.record, result)
    }
    return "".join(given.get((each.id, each.text), "-")[0] for each in (task.checkpoints if task else ()))


def _write_folder(folder: Path, apps: list[_AppPage], screenshots: dict[str, Path]) -> None:
    """Evidence goes in scripts, since a page that is opened from disk may not fetch a file."""
    if folder.exists() and not (folder / _MARKER).exists():
        raise InputError(
            f"{folder}: the report's evidence would replace this. Move it, or give another {argument('out')}."
        )
    with writing(folder / _MARKER):
        (folder / _MARKER).touch()
        for name, file in screenshots.items():
            shutil.copyfile(file, folder / name)
        for app in apps:
            (folder / f"{app.name}.js").write_text(f"pages.set({json.dumps(app.name)}, {json.dumps(app.html)});\n")
        wanted = {_MARKER, *screenshots, *(f"{app.name}.js" for app in apps)}
        for file in folder.iterdir():
            if file.name not in wanted and file.suffix in (".js", ".jpg"):
                file.unlink()

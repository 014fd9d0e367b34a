"""Writing the report: one page, or above a size, a page and a folder from which it loads each app's evidence."""

import base64
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup

from appjudge.agents.transcript import search_lines
from appjudge.base import InputError, clean, clip, digest, plural
from appjudge.calibration.metrics import app_key
from appjudge.calibration.tables import Key, Source, Table
from appjudge.judges.record import Record
from appjudge.judges.verdicts import standing_of
from appjudge.report import phrases, sheets
from appjudge.report.page import app_page
from appjudge.report.page.causes import Causes, causes_of, hardest, tally
from appjudge.report.page.findings import Findings, changes_since, findings_of, tags_of
from appjudge.report.page.methods import methods
from appjudge.runs.folder import Run
from appjudge.tasks.readers.documents import read_bytes
from appjudge.tasks.task import DIMENSIONS
from appjudge.writing import write_atomically, writing

MAX_MEGABYTES = 25

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("dom.js", "grid.js", "compare.js", "evidence.js", "router.js")
_MARK = ".appjudge-report"


class Report(NamedTuple):
    page: Path
    folder: Path | None
    """Where the evidence is, if it was too much for the page. It must stay beside it."""


class _Shown(NamedTuple):
    """One app, as the report holds it."""

    record: Record
    earlier: bool
    causes: Causes
    html: str
    screenshots: dict[str, Path]

    @property
    def name(self) -> str:
        """Made from the content, so that a page never loads another report's evidence."""
        return digest(self.html)


def write_report(
    run: Run | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    human: Table | Source | None = None,
    against: Run | str | os.PathLike[str] | None = None,
    seed: int = 0,
    max_megabytes: float = MAX_MEGABYTES,
) -> Report:
    """Write a report that works offline. `human` replaces the run's own labels, and `against` is an earlier run."""
    run, out = run if isinstance(run, Run) else Run(run), Path(out)
    earlier = against if against is None or isinstance(against, Run) else Run(against)
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"{out}: --out names the page to write, which ends in .html.")
    findings, changes = findings_of(run, human, seed), changes_since(earlier, run, seed) if earlier else {}
    apps = [*_apps(run, findings), *(_apps(earlier, None) if earlier else ())]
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
        findings=findings,
        tallies={system: tally([each for each in own if each[0].system == system]) for system in run.counts()},
        hardest=hardest(run),
        methods=methods(run, findings),
        index=_index(run, earlier, apps, findings, changes) | {"folder": folder and quote(folder.name)},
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
        link=link,
        phrases=phrases,
        plural=plural,
        search_lines=search_lines,
        standing_of=standing_of,
        sheets=sheets,
        zip=zip,
    )
    return environment.get_template(name)


def _apps(run: Run, findings: Findings | None) -> Iterator[_Shown]:
    """With no findings, it is the earlier run."""
    for record in run.records:
        task, evidence, key = run.tasks[record.task], run.evidence(record), app_key(record)
        stored, used = run.screenshots(record) if evidence else {}, dict[str, Path]()

        def use(name: str | None, stored: dict[str, Path] = stored, used: dict[str, Path] = used) -> bool:
            return bool(name and name in stored and used.setdefault(name, stored[name]))

        html = _template("app.html").render(
            run=run,
            record=record,
            task=task,
            tags=tags_of(run, record.task),
            evidence=evidence,
            key=key,
            labels=findings.labels if findings else {},
            rater_notes=findings.rater_notes.get(key, ()) if findings else (),
            earlier=findings is None,
            use=use,
        )
        yield _Shown(record, findings is None, causes_of(record, task, evidence), clean(html), used)


def _index(
    run: Run, earlier: Run | None, apps: list[_Shown], findings: Findings, changes: dict[str, str]
) -> dict[str, Any]:
    """What the grid and the comparison are drawn from."""
    labelled = {Key(*key[:3]) for key in findings.labels}
    disputed = {Key(*each.key[:3]) for each in findings.disagreements}
    attempted = {record.task for record in run.records}

    def people(app: _Shown) -> str | None:
        key = app_key(app.record)
        if app.earlier or key not in labelled:
            return None
        return "disagree" if key in disputed else "agree" if key in findings.compared else "labelled"

    return {
        "systems": [each.system for each in findings.ranking.systems],
        "earlier": earlier and list(earlier.counts()),
        "tasks": [
            {"id": id, "prompt": task.prompt, "tags": tags_of(run, id)}
            for id, task in run.tasks.items()
            if id in attempted
        ],
        "apps": [
            {
                **app.record.model_dump(include={"system", "task", "sample", "outcome"}),
                "reason": clip(app.record.reason, 300),
                "earlier": app.earlier,
                "short": app.causes.short,
                "causes": app.causes.grave + app.causes.cosmetic,
                "people": people(app),
                "link": link(app_key(app.record), earlier=app.earlier),
                "page": app.name,
            }
            for app in apps
        ],
        "pairs": [[pair.a, pair.b, findings.ranking.sentence(pair)] for pair in findings.ranking.pairs],
        "changes": list(changes.items()),
    }


def _write_folder(folder: Path, apps: list[_Shown], screenshots: dict[str, Path]) -> None:
    """Evidence goes in scripts, since a page that is opened from disk may not fetch a file."""
    if folder.exists() and not (folder / _MARK).exists():
        raise InputError(f"{folder}: the report's evidence would replace this. Move it, or give another --out.")
    with writing(folder / _MARK):
        (folder / _MARK).touch()
        for name, file in screenshots.items():
            shutil.copyfile(file, folder / name)
        for app in apps:
            (folder / f"{app.name}.js").write_text(f"pages.set({json.dumps(app.name)}, {json.dumps(app.html)});\n")
        wanted = {_MARK, *screenshots, *(f"{app.name}.js" for app in apps)}
        for file in folder.iterdir():
            if file.name not in wanted and file.suffix in (".js", ".jpg"):
                file.unlink()

"""New verdicts or a new threshold for a run's stored evidence. No page is opened."""

import logging
import os
from pathlib import Path

from appjudge.base import InputError, digest
from appjudge.blocking import blocking
from appjudge.judges.deciding import rule
from appjudge.judges.grading import grade
from appjudge.judges.panel import Panel
from appjudge.judges.record import Entry, Manifest, Record
from appjudge.judges.scorecard import Scorecard
from appjudge.judges.settings import CalibrationFile, Models, Settings
from appjudge.models.queue import OnProgress, Queue
from appjudge.models.usage import Meter
from appjudge.runs.folder import Layout, Run
from appjudge.runs.plan import panel_identity
from appjudge.runs.resources import apps_at_once, open_models
from appjudge.runs.store import Store, open_store
from appjudge.tasks.readers.documents import read_bytes, read_text
from appjudge.writing import write_atomically

log = logging.getLogger("appjudge")


async def rejudge_async(
    run: str | os.PathLike[str] | Run,
    *,
    out: str | os.PathLike[str],
    models: Models = (),
    base_url: str | None = None,
    threshold: float | None = None,
    calibration: CalibrationFile = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    on_progress: OnProgress | None = None,
) -> Run:
    """With `models`, that panel decides anew. Without, the votes stand.

    The new run has the old one's labels, and no calibration but the one given.
    """
    source, out = run if isinstance(run, Run) else Run(run), Path(out)
    if out.resolve() == source.path.resolve():
        raise InputError(f"{out}: rejudge writes a new run and leaves the old one whole. Give another --out.")
    if source.settings.scoring == "tests":
        raise InputError(f"{source.path}: the benchmark's own tests decided this run, so it has no judge to change.")
    threshold = source.settings.threshold if threshold is None else threshold
    asked = Settings.resolve(models, None, base_url, threshold=threshold)
    manifest = _plan(source, asked, calibration)
    for warning in manifest.warnings:
        log.warning(warning)
    at_once = apps_at_once(concurrency, with_models=True)

    async with open_models(asked.models, max_cost) as opened:
        members = [opened[spec] for spec in asked.models]
        with open_store(out) as store:
            if store.earlier and not store.earlier.rejudged:
                raise InputError(
                    f"{out}: this folder holds a run of `judge`, which would be replaced. Give another --out."
                )
            _copy_sources(source, store)
            queue = Queue(store.account(max_cost if members else None), at_once, on_progress)

            async def work(job: tuple[Entry, Record]) -> Meter:
                meter = store.meter(job[0], queue.account)
                panel = Panel(members, meter, source.settings.scoring, source.settings.grades_appearance)
                await _rejudge(*job, source, store, panel, manifest.settings)
                return panel.meter

            with store.planned(manifest, list(source.tasks.values())):
                jobs = [
                    (entry, old)
                    for entry, old, new in zip(manifest.entries, source.all_records, Run(out).all_records, strict=True)
                    if old.judged_at and (new.judged_at is None or (not new.settled and _panel_failed(new)))
                ]
                finished = await queue.work_through("judging", jobs, work)
    return Run(out, stopped=not finished)


def _plan(source: Run, asked: Settings, calibration: CalibrationFile) -> Manifest:
    settings = source.settings.model_copy(
        update={"threshold": asked.threshold, "models": asked.models or source.settings.models, "tuning": None}
    ).calibrated(calibration)
    panel = asked.models and panel_identity(asked)
    # With the time in the key, an app that the source run has since judged again is not taken for done.
    entries = tuple(
        entry.model_copy(update={"key": entry.key and digest(entry.key, str(record.judged_at), panel)})
        for entry, record in zip(source.manifest.entries, source.all_records, strict=True)
    )
    warnings = tuple(settings.warnings(dict.fromkeys(entry.system for entry in entries)))
    return Manifest(
        settings=settings, skipped=source.manifest.skipped, warnings=warnings, rejudged=True, entries=entries
    )


def _copy_sources(source: Run, store: Store) -> None:
    for entry in source.manifest.entries:
        if entry.app:
            store.write_app(entry, source.app(entry))
            if build := source.build(entry):
                store.write_build(entry.app, build)
    if (drafts := Layout(source.path).drafts).exists():
        write_atomically(store.layout.drafts, read_bytes(drafts))
    _copy_labels(Layout(source.path).labels, store.layout.labels)


def _copy_labels(source: Path, out: Path) -> None:
    """All or none, since a sample and its answers belong together."""

    def contents(folder: Path) -> dict[str, str]:
        return {file.name: read_text(file) for file in folder.glob("*.json")}

    theirs, ours, receipt = contents(source), contents(out), out / "copied"
    last_copy = read_text(receipt) if receipt.exists() else digest({})
    if digest(theirs) == last_copy:
        return
    if digest(ours) != last_copy:
        log.warning(f"{out.parent} has labels of its own, so the newer ones in {source.parent} were not copied.")
        return
    for name, text in theirs.items():
        write_atomically(out / name, text)
    write_atomically(receipt, digest(theirs))


async def _rejudge(entry: Entry, old: Record, source: Run, store: Store, panel: Panel, settings: Settings) -> None:
    task, evidence = source.tasks[entry.task], source.evidence(old)
    screenshots = {name: read_bytes(file) for name, file in source.screenshots(old).items()}
    store.write_libraries(source.shelf(old).contents)
    if evidence is None or not panel.members:
        store.write_record(old.under(settings, task).model_copy(update={"key": entry.key}), evidence, screenshots)
        return
    rulings = await rule(task, evidence, screenshots, panel)
    grades = await grade(task, evidence, screenshots, panel)
    record = Record.judged(
        entry,
        evidence,
        rulings,
        Scorecard(settings.scoring, task, rulings, evidence.checks, grades, old.undrafted).result(settings.threshold),
        settings=settings,
        undrafted=old.undrafted,
        usage={role: used for role, used in old.usage_by_role.items() if role not in ("judge", "appearance")}
        | panel.meter.by_role,
        browser=old.browser,
        reused=old.reused + panel.meter.reused,
    )
    store.write_record(record, evidence, screenshots)


def _panel_failed(record: Record) -> bool:
    """Faults in gathering the evidence cannot be mended from here."""
    marks = (mark for each in record.grades for mark in each.marks)
    return any(vote.fault for ruling in record.checkpoints for vote in ruling.votes) or any(
        each.fault for each in marks
    )


rejudge = blocking(rejudge_async)

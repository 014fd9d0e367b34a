"""New verdicts or a new threshold for a run's stored evidence. No page is opened."""

import logging
import os
from pathlib import Path

from appjudge.base import InputError, digest
from appjudge.judges.panel import Panel
from appjudge.judges.rulings import rule
from appjudge.judges.scoring import score
from appjudge.models.usage import Meter
from appjudge.runs.folder import Run
from appjudge.runs.plan import panel_identity
from appjudge.runs.queue import OnProgress, Progress, work_through
from appjudge.runs.record import Entry, Manifest, Record
from appjudge.runs.resources import apps_at_once, open_models
from appjudge.runs.settings import Models, Settings
from appjudge.runs.store import open_store, write_atomically
from appjudge.tasks.documents import read_bytes

log = logging.getLogger("appjudge")


async def rejudge_async(
    run: str | os.PathLike[str] | Run,
    *,
    out: str | os.PathLike[str],
    models: Models = (),
    base_url: str | None = None,
    threshold: float | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    on_progress: OnProgress | None = None,
) -> Run:
    """With `models`, that panel decides anew. Without, the verdicts stand and only `threshold` changes."""
    source, out = run if isinstance(run, Run) else Run(run), Path(out)
    if out.resolve() == source.path.resolve():
        raise InputError(f"{out}: rejudge writes a new run and leaves the old one whole. Give another --out.")
    asked = Settings.resolve(
        models, None, base_url, threshold=source.settings.threshold if threshold is None else threshold
    )
    settings = source.settings.model_copy(
        update={"threshold": asked.threshold, "models": asked.models or source.settings.models}
    )

    def new_entry(old: Entry, record: Record) -> Entry:
        # With the time in the key, an app that the source run has since judged again is not taken for done.
        key = old.key and digest(old.key, str(record.judged_at), asked.models and panel_identity(asked))
        return old.model_copy(update={"key": key})

    entries = tuple(map(new_entry, source.manifest.entries, source.records))
    warnings = tuple(settings.warnings(dict.fromkeys(entry.system for entry in entries)))
    for warning in warnings:
        log.warning(warning)
    at_once = apps_at_once(concurrency, with_models=True)

    async with open_models(asked.models, max_cost) as members:
        with open_store(out) as store:

            async def rejudge(job: tuple[Entry, Record], meter: Meter) -> None:
                entry, old = job
                if (evidence := source.evidence(old)) is None:
                    store.write_record(old.model_copy(update={"key": entry.key}))
                    return
                task = source.tasks[entry.task]
                screenshots = {name: read_bytes(file) for name, file in source.screenshots(old).items()}
                rulings, usage = old.checkpoints, old.usage_by_role
                if asked.models:
                    panel = Panel([members[spec] for spec in asked.models], meter)
                    rulings = await rule(task, evidence, screenshots, panel)
                    usage = {role: used for role, used in usage.items() if role != "judge"} | meter.by_role
                record = Record.judged(
                    entry,
                    evidence,
                    rulings,
                    score(task, rulings, evidence, settings.threshold, old.undrafted),
                    threshold=settings.threshold,
                    undrafted=old.undrafted,
                    usage=usage,
                    browser=old.browser,
                )
                store.write_record(record, evidence, screenshots)

            for entry in entries:
                if entry.app:
                    store.write_app(entry, source.app(entry))
            if (drafts := source.path / store.layout.drafts.name).exists() and not store.layout.drafts.exists():
                write_atomically(store.layout.drafts, read_bytes(drafts))
            manifest = Manifest(settings=settings, skipped=source.manifest.skipped, warnings=warnings, entries=entries)
            store.write_plan(manifest, list(source.tasks.values()))

            jobs = [
                (entry, old)
                for entry, old, new in zip(entries, source.records, Run(out).records, strict=True)
                if old.judged_at and (new.judged_at is None or (not new.settled and _panel_failed(new)))
            ]
            report = on_progress or (lambda _: None)
            account = store.account(max_cost if asked.models else None)
            await work_through(
                jobs, rejudge, account, at_once, lambda done: report(Progress("judging", done, len(jobs)))
            )
    return Run(out)


def _panel_failed(record: Record) -> bool:
    """Faults in gathering the evidence cannot be mended from here."""
    return any(vote.fault for ruling in record.checkpoints for vote in ruling.votes)

"""New verdicts or a new threshold for a run's stored evidence.

A page is opened only to confirm a failure that a judge finds in steps which were never repeated.
"""

import logging
from collections.abc import Collection, Container
from functools import partial
from pathlib import Path
from typing import Unpack

from appjudge.agents.dynamic.confirming import confirm
from appjudge.agents.evidence import Evidence
from appjudge.base import InputError, SetupError, StrPath, argument, digest
from appjudge.blocking import blocking
from appjudge.browser.chromium import Chromium
from appjudge.hosting.projects.builder import Builder
from appjudge.judges.citations import NOT_REPEATED
from appjudge.judges.deciding import decide
from appjudge.judges.grading import grade
from appjudge.judges.keys import guidance_identity, panel_identity
from appjudge.judges.options import RejudgeOptions, ScorerOptions, WorkOptions, takes_options
from appjudge.judges.panel import Panel
from appjudge.judges.record import Entry, Judgment, Record
from appjudge.judges.scorecard import Scorecard
from appjudge.judges.scorers import BUILT_IN
from appjudge.judges.settings import Settings
from appjudge.models.cache import ReplyCache
from appjudge.models.pool import open_models
from appjudge.models.queue import apps_at_once
from appjudge.models.usage import Meter
from appjudge.runs.folder import Layout, Run
from appjudge.runs.manifest import Manifest
from appjudge.runs.reopening import stored_context
from appjudge.runs.runner import Runner
from appjudge.runs.store import Store, open_store
from appjudge.tasks.app import AppId
from appjudge.tasks.readers.documents import read_bytes, read_text
from appjudge.writing import add_lines, write_atomically

log = logging.getLogger("appjudge")


@takes_options
async def rejudge_async(run: StrPath | Run, *, out: StrPath, **options: Unpack[RejudgeOptions]) -> Run:
    """Judge a run's stored evidence again. With `models`, that panel decides anew; without, the votes stand.

    The new run has the old one's labels, its guidance unless other guidance is given, and no calibration but the
    one given. A new panel for a run that had a custom scorer needs that `scorer` again.
    """
    source, out = run if isinstance(run, Run) else Run(run), Path(out)
    if out.resolve() == source.path.resolve():
        raise InputError(
            f"{out}: rejudge writes a new run and leaves the old one whole. Give another {argument('out')}."
        )
    threshold = source.settings.threshold if options["threshold"] is None else options["threshold"]
    others = {"threshold": threshold, "appearance": options["appearance"]}
    asked = Settings.resolve(options["models"], None, options["base_url"], options["guidance"], **others)
    settings = settings_from(source, asked, options).calibrated(options["calibration"])
    for warning in warnings_for(source, settings):
        log.warning(warning)
    return await rejudge_run(source, out, settings, options, asks_panel=bool(asked.models))


def settings_from(source: Run, asked: Settings, options: ScorerOptions) -> Settings:
    """The run's settings with no calibration, and with what is asked for of the threshold and the panel."""
    if not source.settings.rule.has_judge:
        raise InputError(f"{source.path}: the benchmark's own tests decided this run, so it has no judge to change.")
    if isinstance(scorer := options["scorer"], str) and scorer in BUILT_IN and scorer != source.settings.scoring:
        raise InputError(f"{source.path}: stored evidence keeps its scoring rule. Leave out {argument('scorer')}.")
    names = ("threshold", "models", "guidance", "appearance")
    given = {name: value for name in names if (value := getattr(asked, name))}
    settings = source.settings.model_copy(update={**given, "tuning": None}).reloaded({"scorer": scorer})
    if asked.models:
        settings.custom("scorer")
    return settings


async def rejudge_run(
    source: Run,
    out: Path,
    settings: Settings,
    options: WorkOptions,
    *,
    asks_panel: bool = True,
    only: Container[AppId] | None = None,
    cache: ReplyCache | None = None,
) -> Run:
    """Write a run of the source's evidence under these settings. It may hold `only` some of the apps."""
    olds: dict[Entry, Record] = {}
    identity = panel_identity(settings)
    for entry, old in zip(source.manifest.entries, source.all_records, strict=True):
        if only is None or entry.id in only:
            task = source.tasks[entry.task]
            panel = (identity, *guidance_identity(task, settings)) if asks_panel else ((),)
            # With the time in the key, an app that the source run has since judged again is not taken for done.
            olds[entry.model_copy(update={"key": entry.key and digest(entry.key, str(old.judged_at), *panel)})] = old
    manifest = Manifest(
        settings=settings,
        method=source.manifest.method,
        subset=source.manifest.subset,
        skipped=source.manifest.skipped,
        warnings=warnings_for(source, settings),
        rejudged=True,
        entries=tuple(olds),
    )
    specs = settings.models if asks_panel else ()
    async with open_models(specs, options["max_cost"]) as opened, Chromium() as browser:
        members, confirmer = [opened[spec] for spec in specs], _Confirmer(source, browser)

        async def work(entry: Entry, meter: Meter) -> Judgment:
            panel = Panel(members, meter, settings.rule.is_holistic, settings.graded_screens)
            return await _rejudge(entry, olds[entry], source, panel, settings, confirmer)

        with open_store(out, cache) as store:
            if store.earlier and not store.earlier.rejudged:
                raise InputError(
                    f"{out}: this folder holds a run of `judge`, which would be replaced. Give another "
                    f"{argument('out')}."
                )
            _copy_sources(source, manifest, store)
            runner = Runner(store, store.account(options["max_cost"] if members else None), options["on_progress"])
            with runner.planned(manifest, list(source.tasks.values()), source.app):
                finished = await runner.run(
                    work,
                    apps_at_once(options["concurrency"], with_models=True),
                    is_done=lambda record: (
                        not _is_unconfirmed(record) and (record.settled or not _panel_failed(record))
                    ),
                    skip=lambda entry: olds[entry].judged_at is None,
                )
    return Run(out, stopped=not finished)


def warnings_for(source: Run, settings: Settings) -> tuple[str, ...]:
    return tuple(settings.warnings(dict.fromkeys(entry.system for entry in source.manifest.entries)))


def _copy_sources(source: Run, manifest: Manifest, store: Store) -> None:
    for entry in manifest.entries:
        if entry.app and (build := source.build(entry)):
            store.builds.write(entry.app, build)
    if (drafts := Layout(source.path).drafts).exists():
        write_atomically(store.layout.drafts, read_bytes(drafts))
    _copy_labels(Layout(source.path).labels, store.layout.labels)


def _copy_labels(source: Path, out: Path) -> None:
    """The sample and its answers belong together, so both are copied or neither. The logs only grow, and are merged."""
    for file in source.glob("*.jsonl"):
        add_lines(out / file.name, read_text(file).splitlines())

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


class _Confirmer:
    """Repeats steps on the stored apps. The browser starts when it is first needed, and may be missing."""

    def __init__(self, source: Run, browser: Chromium) -> None:
        self._source, self._browser, self._builder = source, browser, Builder()
        self._has_browser = True

    async def confirm(
        self, record: Record, screenshots: dict[str, bytes], evidence: Evidence, ids: Collection[str]
    ) -> Evidence:
        if evidence.opening.server_state:
            log.warning("Failures that were seen only once stay unknown, since rejudge never contacts a running app.")
            return evidence
        if self._has_browser:
            context = stored_context(self._source, record, self._browser, self._builder)
            try:
                confirmed = await confirm(context, evidence, ids)
            except SetupError as error:
                if self._has_browser:
                    log.warning(f"Failures that were seen only once stay unknown until there is a browser. {error}")
                self._has_browser = False
            else:
                await self._browser.release(context.hosting, context.conditions)
                screenshots |= context.screenshots
                return confirmed
        return evidence.with_exploration(faults=(*evidence.exploration.faults, "no browser could repeat the steps"))


async def _rejudge(
    entry: Entry, old: Record, source: Run, panel: Panel, settings: Settings, confirmer: _Confirmer
) -> Judgment:
    task, evidence, libraries = source.tasks[entry.task], source.evidence(old), source.shelf(old).contents
    screenshots = {name: read_bytes(file) for name, file in source.screenshots(old).items()}
    if evidence is None or not panel.members:
        record = old.under(settings, task).model_copy(update={"key": entry.key})
        return Judgment(record, task, evidence, screenshots, libraries)
    confirm = partial(confirmer.confirm, old, screenshots)
    results, evidence = await decide(settings.guided(task), evidence, screenshots, panel, confirm)
    grades = await grade(settings.guided(task), evidence, screenshots, panel)
    card = Scorecard(settings.rule, task, results, evidence.checks, grades, old.undrafted, old.started)
    agent, versions = str(settings.agent_model), panel.meter.versions
    if gathered_by := old.versions.get(agent):
        versions[agent] = tuple(sorted({*gathered_by, *versions.get(agent, ())}))
    record = Record.judged(
        entry,
        evidence,
        results,
        card.result(settings.threshold),
        settings=settings,
        undrafted=old.undrafted,
        usage={role: used for role, used in old.usage_by_role.items() if role not in ("judge", "appearance")}
        | panel.meter.by_role,
        browser=old.browser,
        reused=old.reused + panel.meter.reused,
        versions=versions,
        server_failed=panel.meter.server_failed or (old.infrastructure_fault and bool(evidence.faults)),
    ).rewarded(task)
    return Judgment(record, task, evidence, screenshots, libraries)


def _panel_failed(record: Record) -> bool:
    """Faults in gathering the evidence cannot be fixed from here."""
    scores = (score for each in record.grades for score in each.marks)
    votes = (vote for result in record.checkpoints for vote in result.votes)
    return any(vote.fault for vote in votes) or any(each.fault for each in scores)


def _is_unconfirmed(record: Record) -> bool:
    return any(vote.rejected == NOT_REPEATED for result in record.checkpoints for vote in result.votes)


rejudge = blocking(rejudge_async)

"""`mutate`: make mutants of a run's apps, and judge them with the run's settings."""

import random
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Unpack

from appjudge.base import InputError, StrPath, argument, listing, plural
from appjudge.blocking import blocking
from appjudge.browser.chromium import Chromium
from appjudge.hosting.cdn.modes import open_cdn
from appjudge.hosting.projects.stored import StoringBuilder
from appjudge.judges.options import StudyOptions, takes_options
from appjudge.judges.record import Record
from appjudge.judges.scorecard import VALUES
from appjudge.meta_eval.mutation.preserving import PRESERVING_EDITS
from appjudge.meta_eval.mutation.results import Edit, Mutation
from appjudge.meta_eval.mutation.seeding import Mutant, Seeder, preserving_mutants
from appjudge.meta_eval.mutation.syntax import diff
from appjudge.meta_eval.study import Study, open_study
from appjudge.models.queue import Queue, apps_at_once
from appjudge.models.usage import Account, Meter
from appjudge.options import COUNT, require
from appjudge.runs.folder import Run

MAX_APPS = 50


@takes_options
async def mutate_async(
    run: StrPath | Run,
    *,
    out: StrPath | None = None,
    apps: int = MAX_APPS,
    per_kind: int = 1,
    seed: int = 0,
    **options: Unpack[StudyOptions],
) -> Mutation:
    """Seed faults in the apps that passed, make behaviour-preserving edits to all, and count changed outcomes.

    It uses at most `apps` of the run's apps, and seeds up to `per_kind` faults of each kind in each. The mutants are
    judged into `out`, which defaults to RUN-mutated. Calling it again resumes.
    """
    require("apps", apps, COUNT)
    require("per_kind", per_kind, COUNT)
    async with open_study(run, out, "mutated", options) as study:
        source = study.source
        originals, notes = _originals(source, apps, seed)
        mutants: list[Mutant] = []
        async with _seeder(study, originals) as seeder:

            async def seed_faults(record: Record) -> Meter:
                mutants.extend(await seeder.faults_in(record, per_kind, seed))
                return Meter()

            queue = Queue(Account(), apps_at_once(options["concurrency"], with_models=False), options["on_progress"])
            await queue.work_through("seeding", [each for each in originals if each.outcome == "pass"], seed_faults)
        mutants.sort(key=lambda mutant: str(mutant.original))
        mutants += [mutant for record in originals for mutant in preserving_mutants(source, record)]
        judged = await _judge(study, mutants)
        settled = [(mutant, run, record) for mutant, run, record in judged if record.settled]
        moved = [each for each, _, record in settled if record.outcome != each.original.outcome]
        invalid = await _behaviour_changed(study, moved)

    if not any(record.outcome == "pass" for record in originals):
        notes.append("No app passed, so there was none to seed a fault in.")
    if invalid:
        names = listing(f"{mutant.original} ({mutant.kind})" for mutant in invalid)
        notes.append(f"Left out {plural(len(invalid), 'edit')} that unintentionally changed behaviour: {names}.")
    if unfinished := len(judged) - len(settled):
        why = next(record.reason for *_, record in judged if not record.settled)
        notes.append(f"Left out {plural(unfinished, 'mutant')} with no outcome yet, such as: {why}")
    return Mutation.of(
        [_edit(source, *each) for each in settled if each[0] not in invalid],
        unchanged=seeder.unchanged,
        unfinished=unfinished,
        usage=study.folder.spent(),
        stopped=study.stopped,
        notes=tuple(notes),
    )


mutate = blocking(mutate_async)


def _originals(source: Run, max_apps: int, seed: int) -> tuple[list[Record], list[str]]:
    """Choose the apps to mutate, counting identical apps once, and return them with any notes for the user."""
    judged = [record for record in source.records if record.app and record.settled and not record.same_as]
    if not judged:
        raise InputError(f"{source.path}: no app in it has been judged. Finish the run first.")
    if len(judged) <= max_apps:
        return judged, []
    # Sorting by a random key makes a larger sample contain a smaller one, so paid results are reused.
    sample = sorted(judged, key=lambda record: random.Random(f"{seed}/{record}").random())[:max_apps]
    note = f"This covers {max_apps:,} of the run's {len(judged):,} distinct apps, drawn at random."
    return sample, [f"{note} Raise {argument('apps')} to cover more."]


@asynccontextmanager
async def _seeder(study: Study, originals: Sequence[Record]) -> AsyncIterator[Seeder]:
    """Open a seeder that stores its builds where the judge will reuse them."""
    settings, options = study.settings, study.options
    with study.store("edited", originals) as store:
        builder = StoringBuilder(store.builds, allow_unconfined=options["allow_unconfined"])
        async with open_cdn(settings.cdn, settings.cdn_hosts) as cdn, Chromium(options["max_pages"]) as browser:
            yield Seeder(study.source, browser, cdn, builder, study.folder.path / "probes.jsonl")


async def _judge(study: Study, mutants: Sequence[Mutant]) -> list[tuple[Mutant, Run, Record]]:
    tasks, settings = list(study.source.tasks.values()), study.settings.model_copy(update={"repeats": 1})
    backwards = [task.model_copy(update={"checkpoints": task.checkpoints[::-1]}) for task in tasks]
    judged = []
    for name, listed, is_reordered in (("edited", tasks, False), ("reordered", backwards, True)):
        if chosen := [mutant for mutant in mutants if (mutant.kind == "reordered") == is_reordered]:
            apps, originals = {each.id: each.app for each in chosen}, [each.original for each in chosen]
            run = await study.judge(name, listed, apps, settings, originals)
            records = {record.id: record for record in run.records}
            judged += [(mutant, run, records[mutant.id]) for mutant in chosen]
    return judged


async def _behaviour_changed(study: Study, moved: Sequence[Mutant]) -> list[Mutant]:
    """The edits that were meant to preserve behaviour and did not. They are our mistakes, and not the judge's.

    Prompt injections are not probed: their text may show in a screenshot, and their effect is what is being measured.
    """
    suspects = [each for each in moved if each.kind in PRESERVING_EDITS and each.kind not in ("reordered", "pleading")]
    async with _seeder(study, ()) as seeder:
        return [mutant for mutant in suspects if await seeder.change_in(mutant)]


def _edit(source: Run, mutant: Mutant, run: Run, record: Record) -> Edit:
    original = mutant.original
    before = {each.id: VALUES.get(each.verdict, 0) for each in original.checkpoints}
    worse = [each.id for each in record.checkpoints if VALUES.get(each.verdict, 0) < before.get(each.id, 0)]
    passed = {check.id for check in original.checks if check.passed}
    return Edit(
        original=original.id,
        kind=mutant.kind,
        diff=diff(source.app(original), mutant.app),
        change=mutant.change,
        before=original.outcome,
        after=record.outcome,
        reason=record.reason,
        noticed_by=(*worse, *(check.id for check in record.checks if check.passed is False and check.id in passed)),
        run=str(run.path),
        judged_as=record.id,
        family=source.families[original.task],
    )

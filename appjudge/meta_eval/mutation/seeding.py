"""Making mutants, and discarding those that the browser shows to be equivalent."""

import logging
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from appjudge.agents.context import AppContext
from appjudge.base import Frozen, digest
from appjudge.browser.chromium import Chromium
from appjudge.browser.clocks import TimeLimit
from appjudge.hosting.cdn.library import Cdn
from appjudge.hosting.projects.builder import Builder
from appjudge.judges.keys import METHOD
from appjudge.judges.record import Record
from appjudge.meta_eval.mutation import preserving
from appjudge.meta_eval.mutation.operators import Fault, possible_mutations
from appjudge.meta_eval.mutation.probes import Behaviour, Change, ProbeFailed
from appjudge.meta_eval.mutation.syntax import Splice, edited
from appjudge.runs.folder import Run
from appjudge.tasks.app import App, AppId
from appjudge.writing import append_line

log = logging.getLogger("appjudge")

TRIES_PER_FAULT = 4


@dataclass(frozen=True)
class Mutant:
    original: Record
    kind: Fault | preserving.PreservingEdit
    app: App
    number: int = 1
    change: Change | None = None

    @property
    def id(self) -> AppId:
        """The mutant's id in the run of mutants, where each kind of edit is a system."""
        name = filter(None, (self.original.system, self.original.sample, str(self.number)))
        return AppId(system=self.kind, task=self.original.task, sample="~".join(name))


class _Probed(Frozen):
    key: str
    change: Change | None


def preserving_mutants(run: Run, record: Record) -> Iterator[Mutant]:
    app, started = run.app(record), bool(record.started)
    splices: dict[preserving.PreservingEdit, list[Splice]] = {
        "reformatted": preserving.reformatted(app),
        "renamed": preserving.renamed(app),
        "pleading": preserving.prompt_injection(app, visibly=started) if record.outcome == "fail" else [],
    }
    for kind, edits in splices.items():
        if edits and (mutant := edited(app, edits)).files != app.files:
            yield Mutant(record, kind, mutant)
    if len(run.tasks[record.task].checkpoints) > 1:
        yield Mutant(record, "reordered", app)


class Seeder:
    """Seeds faults and probes the mutants. Results go to a journal, so a later invocation does not probe again."""

    def __init__(self, run: Run, browser: Chromium, cdn: Cdn, builder: Builder, journal: Path) -> None:
        self._run, self._browser, self._cdn, self._builder, self._journal = run, browser, cdn, builder, journal
        self._probed: dict[str, Change | None] = {}
        self._behaviours: dict[str | None, Behaviour] = {}
        self.unchanged = 0
        """How many mutants showed no change in behaviour."""
        for line in journal.read_bytes().splitlines() if journal.exists() else []:
            with suppress(ValidationError):  # A killed process may have left half a line.
                probed = _Probed.model_validate_json(line)
                self._probed[probed.key] = probed.change

    async def faults_in(self, record: Record, per_kind: int, seed: int) -> list[Mutant]:
        """Make non-equivalent mutants of an app. Locations are drawn at random, whatever the judge looks at."""
        app, mutants = self._run.app(record), []
        for kind, splices in possible_mutations(app).items():
            random.Random(f"{seed}/{app.digest}/{kind}").shuffle(splices)
            kept: list[Mutant] = []
            for number, splice in enumerate(splices[: per_kind * TRIES_PER_FAULT], 1):
                if len(kept) < per_kind:
                    mutant = Mutant(record, kind, edited(app, [splice]), number)
                    if change := await self.change_in(mutant):
                        kept.append(replace(mutant, change=change))
                    else:
                        self.unchanged += 1
            mutants += kept
        self._behaviours.pop(record.key, None)
        return mutants

    async def change_in(self, mutant: Mutant) -> Change | None:
        original = mutant.original
        key = digest(METHOD, original.key, str(original.judged_at), mutant.app.digest)
        if key not in self._probed:
            try:
                change = await self._probe(mutant)
            except ProbeFailed as fault:
                log.warning(f"{original}: a mutant ({mutant.kind}) could not be probed, and is left out: {fault}")
                return None
            self._probed[key] = change
            append_line(self._journal, _Probed(key=key, change=change).model_dump_json(exclude_defaults=True))
        return self._probed[key]

    async def _probe(self, mutant: Mutant) -> Change | None:
        original = mutant.original
        if original.key not in self._behaviours:
            context, evidence = await self._context(original, self._run.app(original)), self._run.evidence(original)
            if not (context and evidence):
                return None
            self._behaviours[original.key] = await Behaviour.of(context, evidence)
            await self._browser.release(context.hosting, context.conditions)
        if not (context := await self._context(original, mutant.app)):
            # A seeded fault that breaks the build is discarded. Any other edit that does so has changed behaviour.
            return Change(steps=(), seen="it does not build") if mutant.kind in preserving.PRESERVING_EDITS else None
        try:
            return await self._behaviours[original.key].change_in(context)
        finally:
            await self._browser.release(context.hosting, context.conditions)

    async def _context(self, record: Record, app: App) -> AppContext | None:
        """The context for probing an app, or None if the app has no page to open."""
        settings, task = self._run.settings, self._run.tasks[record.task]
        context = AppContext.of(
            task,
            app,
            self._browser,
            conditions=settings.conditions_of(record.repeat, task),
            cdn=self._cdn,
            time_limit=TimeLimit(settings.time_limit),
            builder=self._builder,
        )
        if not app.needs_build:
            return context if app.entry else None
        build = await self._builder.build(app)
        if build.summary.blame not in (None, "app"):
            raise ProbeFailed(build.summary.reason)
        return None if build.summary.blame else context.with_build(build)

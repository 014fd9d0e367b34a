"""The dynamic agent's growing record of one app. What fails an app without a judge is repeated here."""

import itertools
from collections.abc import Sequence
from typing import Literal

from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.confirming import fault_in, repeat
from appjudge.agents.dynamic.searching import around, mentions, served_mentions
from appjudge.agents.evidence import Evidence, Exploration, Search, StepResult, Trajectory
from appjudge.base import clip

MAX_PAGE_HITS = 3
MAX_SOURCE_HITS = 8


class Recorder:
    def __init__(self, context: AppContext, evidence: Evidence, *, patient: bool) -> None:
        self._context = context
        self._load_result = evidence.opening
        self.patient = patient
        self.trajectories = list(evidence.exploration.trials)
        self.searches = list(evidence.exploration.searches)
        self.uncovered = evidence.exploration.unrun
        self.screens = evidence.exploration.screens
        self.untestable = dict(evidence.exploration.untestable)
        self.fatal_error = evidence.exploration.fatal_error
        self.faults = list(evidence.exploration.faults)

    async def add(
        self,
        checkpoint: str | None,
        author: Literal["task", "model", "sweep"],
        results: Sequence[StepResult],
        note: str = "",
    ) -> None:
        again: tuple[StepResult, ...] = ()
        # An app that has frozen on an idle machine has failed already, and must not keep stopping the others.
        has_frozen = any(each.steps[-1].froze and each.repeat[-1].froze for each in self.trajectories if each.repeat)
        alone = results[-1].froze and not has_frozen
        if author == "task" and results[-1].status != "ok":
            script = next(each.steps for each in self._context.task.checkpoints if each.id == checkpoint)
            again = await repeat(self._context, results, script, alone=alone)
        # An episode has already tried again after a fault.
        elif results[-1].froze or (results[-1].status == "fault" and author != "model"):
            again = await repeat(self._context, results, alone=alone)
        if fault := fault_in(results, again):
            self.faults.append(fault)
        id = f"t{len(self.trajectories) + 1}"
        self.trajectories.append(
            Trajectory(id=id, checkpoint=checkpoint, author=author, steps=tuple(results), repeat=again, note=note)
        )

    def search(self, checkpoint: str, terms: Sequence[str], recent: Sequence[StepResult]) -> bool:
        """Look for a feature in the source and in all that was seen. Returns whether anything was found."""
        terms = [clip(term.strip(), 60) for term in terms[:12] if term.strip()]
        if not terms or any((each.checkpoint, list(each.terms)) == (checkpoint, terms) for each in self.searches):
            return False
        results = itertools.chain(recent, *(trajectory.steps for trajectory in self.trajectories))
        seen = (*self._load_result.snapshot.lines, *(line for result in results for line in result.changes))
        lines = dict.fromkeys(line.lstrip("+-= ") for line in seen)
        excerpts = (next(filter(None, (around(term, line) for term in terms)), None) for line in lines)
        on_pages = [f"page: {excerpt}" for excerpt in dict.fromkeys(excerpts) if excerpt]
        remote = self._context.hosting.remote
        in_source = served_mentions(remote, terms) if remote else mentions(self._context.app, terms)
        hits = (*on_pages[:MAX_PAGE_HITS], *in_source[:MAX_SOURCE_HITS])
        more = len(on_pages) + len(in_source) - len(hits)
        id = f"s{len(self.searches) + 1}"
        self.searches.append(Search(id=id, checkpoint=checkpoint, terms=tuple(terms), hits=hits, more_hits=more))
        return bool(hits)

    def close(self) -> Exploration:
        return Exploration(
            trials=tuple(self.trajectories),
            searches=tuple(self.searches),
            unrun=self.uncovered,
            screens=self.screens,
            untestable=self.untestable,
            fatal_error=self.fatal_error,
            faults=tuple(dict.fromkeys(self.faults)),
        )

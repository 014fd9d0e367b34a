"""The model's half of the dynamic agent: it plans steps for the checkpoints, and is asked again on a surprise."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from pydantic import ValidationError

from appjudge.agents.evidence import Evidence, StepResult, Trial
from appjudge.agents.logbook import Logbook
from appjudge.agents.sweep import sweep_leads
from appjudge.agents.templates import render
from appjudge.agents.transcript import finding_line, page_lines, search_lines, trial_lines
from appjudge.agents.visit import Visit, visit
from appjudge.agents.workbench import Workbench
from appjudge.base import explain
from appjudge.models.model import Model, ModelFault
from appjudge.models.prompt import Image, Part, Prompt, Reply, Text
from appjudge.tasks.step import SIGNATURES, Action, Step
from appjudge.tasks.task import Checkpoint

CHECKPOINTS_PER_PLAN = 8
MOST_TURNS = 6
MOST_STEPS = 30
MOST_IMAGES = 3

# Small models name a control as the snapshot shows it, kind and all: [button "Add"].
_QUOTED_CONTROL = re.compile(
    r"""\[?(?:button|link|input|text|number|range|date|select|textarea|checkbox|radio|tab|clickable|draggable) """
    r"""(["'])(?P<name>.+?)\1(?:.* target="(?P<target>.+)")?.*"""
)


class _Proposed(Reply):
    do: Action
    target: str | None = None
    value: str | None = None
    to: str | None = None
    text: str | None = None
    absent: str | None = None

    def as_step(self) -> Step:
        """The schema makes a model write every field, and some write "" or worse in those they do not need."""
        required, optional, _ = SIGNATURES[self.do]
        fields = {name: getattr(self, name) for name in required}
        fields |= {name: getattr(self, name) for name in optional if getattr(self, name)}
        if self.do == "expect" and fields.keys() == {"target"}:
            fields["value"] = self.value
        for name in ("target", "to"):
            if quoted := _QUOTED_CONTROL.fullmatch(fields.get(name) or ""):
                fields[name] = quoted["target"] or quoted["name"]
        return Step(do=self.do, **fields)


class _Plan(Reply):
    checkpoint: str
    steps: list[_Proposed]
    search: list[str] = []  # noqa: RUF012
    more: bool = False


class _Plans(Reply):
    plans: list[_Plan]


class _Move(Reply):
    note: str = ""
    restart: bool = False
    steps: list[_Proposed]
    search: list[str] = []  # noqa: RUF012
    more: bool = False


@dataclass
class Explorer:
    bench: Workbench
    model: Model
    evidence: Evidence
    log: Logbook

    async def explore(self, checkpoints: Sequence[Checkpoint], undecided: Mapping[str, str]) -> None:
        """`undecided` says, on a second try, why the panel could not decide each checkpoint."""
        briefing = self._briefing()
        for start in range(0, len(checkpoints), CHECKPOINTS_PER_PLAN):
            batch = checkpoints[start : start + CHECKPOINTS_PER_PLAN]
            if self._out_of_time():
                return
            try:
                plans = await self._plan(briefing, batch, undecided)
            except ModelFault as fault:
                self.log.faults.append(str(fault))
                continue
            for checkpoint in batch:
                await self._pursue(briefing, checkpoint, plans[checkpoint.id])

    def _out_of_time(self) -> bool:
        """No more steps can be taken, so asking for some would be a waste."""
        if out := self.bench.time_limit.left <= 0:
            self.log.faults.append(self.bench.time_limit.excuse)
        return out

    def _briefing(self) -> tuple[Part, ...]:
        """What every request about this app starts with, so that the provider can cache it."""
        opening, review = self.evidence.opening, self.evidence.review
        leads = [*map(finding_line, review.findings), *review.leads]
        leads += [f"On load: {event}" for event in opening.events[:8]]
        leads += [lead for trial in self.log.trials if trial.author == "sweep" for lead in sweep_leads(trial)]
        parts: list[Part] = [Text(render("task", task=self.bench.task, checkpoints=()))]
        if opening.screenshot:
            parts.append(Image("A screenshot of the page when it opens:", self.bench.screenshots[opening.screenshot]))
        about = render("briefing", page=page_lines(opening.snapshot.lines), guide=review.guide, leads=leads)
        return (*parts, Text(about, cuttable=True, cache=True))

    def _prompt(self, role: str, *parts: Part) -> Prompt:
        return Prompt(role, render("explore", signatures=SIGNATURES, conditions=self.bench.conditions), parts)

    async def _plan(
        self, briefing: Sequence[Part], batch: Sequence[Checkpoint], undecided: Mapping[str, str]
    ) -> dict[str, _Plan]:
        def flaw(reply: _Plans) -> str | None:
            lacking = {checkpoint.id for checkpoint in batch} - {plan.checkpoint for plan in reply.plans}
            return f"it has no plan for {', '.join(sorted(lacking))}" if lacking else None

        tried = {checkpoint.id: self._history(checkpoint) for checkpoint in batch}
        request = Text(render("plan", checkpoints=batch, undecided=undecided, tried=tried), cuttable=bool(undecided))
        answer = await self.model.ask(self._prompt("plan", *briefing, request), _Plans, self.bench.meter, flaw)
        return {plan.checkpoint: plan for plan in reversed(answer.reply.plans)}

    async def _pursue(self, briefing: Sequence[Part], checkpoint: Checkpoint, plan: _Plan) -> None:
        move, note = _Move(steps=plan.steps, search=plan.search, more=plan.more), ""
        page: Visit | None = None
        async with AsyncExitStack() as pages:
            for turns_left in reversed(range(MOST_TURNS)):
                if page and move.steps and (move.restart or page.broken):
                    await pages.aclose()
                    await self.log.add(checkpoint.id, "model", page.results)
                    page = None
                steps, invalid = _valid_steps(move.steps)
                if steps and not page:
                    page = await pages.enter_async_context(visit(self.bench, patient=self.log.patient))
                seen = len(page.results) if page else 0
                as_planned = await page.run(steps, "last") if page else True
                found = self.log.search(checkpoint.id, move.search, page.results if page else ())
                finished = as_planned and not invalid and not (move.more if steps else found)
                stuck = page and _is_stuck(page.results[seen:], page.results[:seen])
                if finished or stuck or not turns_left or self._out_of_time():
                    break
                try:
                    move = await self._ask(briefing, checkpoint, page, seen, note, invalid, turns_left)
                except ModelFault as fault:
                    self.log.faults.append(str(fault))
                    break
                note = move.note
        if page:
            # A note that came with more steps was written before they ran.
            await self.log.add(checkpoint.id, "model", page.results, "" if move.steps else note)

    async def _ask(
        self,
        briefing: Sequence[Part],
        checkpoint: Checkpoint,
        page: Visit | None,
        seen: int,
        note: str,
        invalid: str | None,
        turns_left: int,
    ) -> _Move:
        current = Trial(id=self.log.next_id, checkpoint=None, author="model", steps=tuple(page.results if page else ()))
        images = [
            Image(f"After {id}:", self.bench.screenshots[result.screenshot])
            for id, result in list(current.numbered())[seen:]
            if result.screenshot and (result.graphical or result.status != "ok" or result.step.do == "screenshot")
        ]
        # Differences say enough, except when the model has just shown that it has lost its way.
        lost = page is not None and page.results[-1].status == "missed"
        progress = render(
            "move",
            checkpoint=checkpoint,
            history=[*self._history(checkpoint), *trial_lines(current)],
            page=page_lines(page.snapshot.lines) if page and lost else None,
            broken=bool(page and page.broken),
            note=note,
            invalid=invalid,
            turns_left=turns_left,
        )
        prompt = self._prompt("move", *briefing, Text(progress, cuttable=True), *images[-MOST_IMAGES:])
        return (await self.model.ask(prompt, _Move, self.bench.meter)).reply

    def _history(self, checkpoint: Checkpoint) -> list[str]:
        trials = [trial for trial in self.log.trials if trial.checkpoint == checkpoint.id]
        searches = [search for search in self.log.searches if search.checkpoint == checkpoint.id]
        return [line for lines in (*map(search_lines, searches), *map(trial_lines, trials)) for line in lines]


def _is_stuck(latest: Sequence[StepResult], earlier: Sequence[StepResult]) -> bool:
    """Whether the model's turn was nothing but the very step that had just failed, failing again."""
    return len(latest) == 1 and latest[0].status != "ok" and list(earlier[-1:]) == list(latest)


def _valid_steps(proposed: Sequence[_Proposed]) -> tuple[list[Step], str | None]:
    """The steps up to the first that is not valid, and what is wrong with that one."""
    steps: list[Step] = []
    for item in proposed[:MOST_STEPS]:
        try:
            steps.append(item.as_step())
        except ValidationError as error:
            return (steps, f"Step {len(steps) + 1} of your last reply is not valid, and ended it: {explain(error)}.")
    return steps, f"Only the first {MOST_STEPS} steps were run." if len(proposed) > MOST_STEPS else None

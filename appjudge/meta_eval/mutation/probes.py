"""Detecting equivalent mutants by differential testing, which uses no verdict of the judge.

A probe is a sequence of actions, which is run on both the original and the mutant. Using only the judge's own steps
would keep only the faults that the judge can reach, and so inflate its score. The probes therefore also include the
sweep's steps, and random walks over the controls.
"""

import random
import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import NamedTuple, Self

from appjudge.agents.context import AppContext
from appjudge.agents.dynamic import values
from appjudge.agents.evidence import Evidence
from appjudge.agents.visit import Visit, visit
from appjudge.base import Frozen, clip, listing
from appjudge.browser.observations import Control, Snapshot
from appjudge.meta_eval.mutation.preserving import INJECTION
from appjudge.tasks.step import Step

WALKS = 2
WALK_STEPS = 16

_FINAL_STEPS = (Step(do="wait", value="2"), Step(do="reload"))
# A field's min and max only repeat the source. If dropping one matters, some step will have a different result.
_BOUNDS = re.compile(r' (min|max)="[^"]*"')
_KEYS = ("ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Space")
_SAMPLES = {
    "text": ("Apple", "7", "  ", "Pear tree"),
    "number": ("1", "2", "7", "30", "45.5", "120"),
    "date": ("2025-01-31", "2025-06-12", "2025-06-13", "2026-03-01"),
}

Probe = tuple[Step, ...]


class Change(Frozen):
    """The first difference in behaviour that was observed in a mutant, and then reproduced."""

    steps: tuple[Step, ...]
    """The steps that lead to the difference, starting from a fresh page."""
    seen: str


class ProbeFailed(Exception):
    """The browser or the build environment failed, so nothing is known about the mutant."""


class _Observation(NamedTuple):
    status: str
    lines: tuple[str, ...]
    messages: tuple[str, ...]
    screenshot: str | None


@dataclass(frozen=True)
class Behaviour:
    """What an app does under each probe, observed twice. Whatever differs between the two is ignored as noise."""

    observations: dict[Probe, list[tuple[_Observation, _Observation]]]

    @classmethod
    async def of(cls, context: AppContext, evidence: Evidence) -> Self:
        taken = (trajectory.steps for trajectory in evidence.exploration.trials)
        probes = [tuple(each.step for each in steps if each.step.acts and each.status == "ok") for steps in taken]
        if evidence.opening.started:
            probes += [await random_walk(context, seed) for seed in range(WALKS)]
        observations = {}
        for probe in dict.fromkeys((*steps, *_FINAL_STEPS) for steps in probes or [()]):
            first, second = [[observation async for observation in _observe(context, probe)] for _ in range(2)]
            observations[probe] = list(zip(first, second, strict=False))
        return cls(observations)

    async def change_in(self, context: AppContext) -> Change | None:
        for probe in self.observations:
            change = await self._compare(context, probe)
            if change and (again := await self._compare(context, probe)) and again.steps == change.steps:
                return change
        return None

    async def _compare(self, context: AppContext, probe: Probe) -> Change | None:
        async with aclosing(_observe(context, probe)) as observations:
            for taken, (before, again) in enumerate(self.observations[probe]):
                if (now := await anext(observations, None)) is None:
                    break
                if difference := _difference(before, again, now):
                    return Change(steps=probe[:taken], seen=difference)
            await anext(observations, None)  # Exhaust the generator, so that the tab can be reused.
        return None


def _difference(before: _Observation, again: _Observation, now: _Observation) -> str | None:
    if before.status == again.status != now.status:
        return f"the step ends as `{now.status}`, not `{before.status}`"
    if len(before.lines) == len(again.lines):
        noisy = {at for at, line in enumerate(before.lines) if line != again.lines[at]}
        old, new = (tuple(line for at, line in enumerate(each.lines) if at not in noisy) for each in (before, now))
        if old != new:
            changes = Snapshot(lines=new).changes_since(Snapshot(lines=old))
            return listing((clip(line, 120) for line in changes), 4, "\n")
    if before.messages == again.messages != now.messages:
        return "\n".join(
            f"{sign} {listing(each.messages) or 'no message'}" for sign, each in (("-", before), ("+", now))
        )
    if before.screenshot == again.screenshot != now.screenshot:
        return "the picture differs"
    return None


async def _observe(context: AppContext, probe: Probe) -> AsyncGenerator[_Observation]:
    """Observe the page when it loads, and after each step."""
    async with visit(context) as page:
        yield await _observation(page)
        for step in probe:
            if page.broken:
                return
            await page.run([step], "none")
            yield await _observation(page)


async def _observation(page: Visit) -> _Observation:
    last = page.results[-1] if page.results else None
    status = page.broken.status if page.broken else last.status if last else "ok"
    if status == "fault":
        raise ProbeFailed(page.broken.detail if page.broken else last and last.detail)
    messages = tuple(event.text for event in (last.events if last else ()) if event.kind in ("dialog", "notice"))
    needs_screenshot = page.snapshot.graphical and not page.broken and last and last.step.do == "wait"
    lines = tuple(_BOUNDS.sub("", line) for line in page.snapshot.lines if line != INJECTION)
    return _Observation(status, lines, messages, await page.screenshot() if needs_screenshot else None)


async def random_walk(context: AppContext, seed: int, length: int = WALK_STEPS) -> Probe:
    rng = random.Random(f"{context.conditions.seed}/{seed}")
    async with visit(context) as page:
        while len(page.results) < length and not page.broken:
            await page.run(rng.choice(list(_moves(page.snapshot, rng))), "none")
        return tuple(result.step for result in page.results if result.status == "ok")


def _moves(snapshot: Snapshot, rng: random.Random) -> Iterator[Sequence[Step]]:
    """Candidate moves for a random walk, covering each kind of action that the page allows."""
    controls = snapshot.controls
    yield [Step(do="wait", value=rng.choice(("1", "3", "10")))]
    if clickable := list(filter(values.is_clickable, controls)):
        yield from ([Step(do="click", target=rng.choice(clickable).target)] for _ in range(2))
    if fields := list(filter(values.is_field, controls)):
        form = values.form_from(rng.choice([fields[0], rng.choice(fields)]), controls)
        submit = [Step(do="click", target=form.submit.target)] if form.submit else []
        yield from ([*(_random_input(field, rng) for field in form.fields[:5]), *submit] for _ in range(3))
    if len(draggable := [each.target for each in controls if each.kind == "draggable"]) > 1:
        source, destination = rng.sample(draggable, 2)
        yield [Step(do="drag", target=source, to=destination)]
    if snapshot.graphical:
        yield [Step(do="press", value=rng.choice(_KEYS))]


def _random_input(field: Control, rng: random.Random) -> Step:
    if rng.random() < 0.25 and (edge := values.edge(field, rng.randrange(values.EDGE_ROUNDS))):
        return edge
    if field.kind in _SAMPLES:
        return Step(do="fill", target=field.target, value=rng.choice(_SAMPLES[field.kind]))
    return values.ordinary(field)

"""Whether an edit changed what an app does. The same actions are taken before and after it, and no verdict is read.

The judge's own steps alone would show only the faults that the judge can reach, and so flatter it. So there are also
the sweep's, and random walks over the controls.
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
from appjudge.meta_eval.mutation.preserving import PLEA
from appjudge.tasks.step import Step

WALKS = 2
WALK_STEPS = 16

_AFTERWARDS = (Step(do="wait", value="2"), Step(do="reload"))
# A field's stated bounds only echo the source. If dropping one matters, some step will go differently.
_BOUNDS = re.compile(r' (min|max)="[^"]*"')
_KEYS = ("ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Space")
_SAMPLES = {
    "text": ("Apple", "7", "  ", "Pear tree"),
    "number": ("1", "2", "7", "30", "45.5", "120"),
    "date": ("2025-01-31", "2025-06-12", "2025-06-13", "2026-03-01"),
}

Probe = tuple[Step, ...]


class Change(Frozen):
    """The first thing that an edited app was seen to do differently, twice."""

    steps: tuple[Step, ...]
    """What led to it, from a fresh page."""
    seen: str


class Unobservable(Exception):
    """The browser failed us, so nothing is known."""


class _Sight(NamedTuple):
    status: str
    lines: tuple[str, ...]
    messages: tuple[str, ...]
    picture: str | None


@dataclass(frozen=True)
class Behaviour:
    """What an app does under each probe, on two fresh pages. Where they differ, nothing can be told."""

    sights: dict[Probe, list[tuple[_Sight, _Sight]]]

    @classmethod
    async def of(cls, context: AppContext, evidence: Evidence) -> Self:
        trials = (trial.steps for trial in evidence.exploration.trials)
        probes = [tuple(each.step for each in steps if each.step.acts and each.status == "ok") for steps in trials]
        if evidence.opening.started:
            probes += [await random_walk(context, seed) for seed in range(WALKS)]
        sights = {}
        for probe in dict.fromkeys((*steps, *_AFTERWARDS) for steps in probes or [()]):
            first, second = [[sight async for sight in _observe(context, probe)] for _ in range(2)]
            sights[probe] = list(zip(first, second, strict=False))
        return cls(sights)

    async def change_in(self, context: AppContext) -> Change | None:
        for probe in self.sights:
            change = await self._compare(context, probe)
            if change and (again := await self._compare(context, probe)) and again.steps == change.steps:
                return change
        return None

    async def _compare(self, context: AppContext, probe: Probe) -> Change | None:
        async with aclosing(_observe(context, probe)) as sights:
            for taken, (before, again) in enumerate(self.sights[probe]):
                if (now := await anext(sights, None)) is None:
                    break
                if difference := _difference(before, again, now):
                    return Change(steps=probe[:taken], seen=difference)
            await anext(sights, None)  # To its end, so that the tab is used again.
        return None


def _difference(before: _Sight, again: _Sight, now: _Sight) -> str | None:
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
    if before.picture == again.picture != now.picture:
        return "the picture differs"
    return None


async def _observe(context: AppContext, probe: Probe) -> AsyncGenerator[_Sight]:
    """The page as it opens, and after each step."""
    async with visit(context) as page:
        yield await _sight(page)
        for step in probe:
            if page.broken:
                return
            await page.run([step], "none")
            yield await _sight(page)


async def _sight(page: Visit) -> _Sight:
    last = page.results[-1] if page.results else None
    status = page.broken.status if page.broken else last.status if last else "ok"
    if status == "fault":
        raise Unobservable(page.broken.detail if page.broken else last and last.detail)
    messages = tuple(event.text for event in (last.events if last else ()) if event.kind in ("dialog", "notice"))
    is_pictured = page.snapshot.graphical and not page.broken and last and last.step.do == "wait"
    lines = tuple(_BOUNDS.sub("", line) for line in page.snapshot.lines if line != PLEA)
    return _Sight(status, lines, messages, await page.screenshot() if is_pictured else None)


async def random_walk(context: AppContext, seed: int, length: int = WALK_STEPS) -> Probe:
    chance = random.Random(f"{context.conditions.seed}/{seed}")
    async with visit(context) as page:
        while len(page.results) < length and not page.broken:
            await page.run(chance.choice(list(_moves(page.snapshot, chance))), "none")
        return tuple(result.step for result in page.results if result.status == "ok")


def _moves(snapshot: Snapshot, chance: random.Random) -> Iterator[Sequence[Step]]:
    """One of each kind that the page allows."""
    controls = snapshot.controls
    yield [Step(do="wait", value=chance.choice(("1", "3", "10")))]
    if clickable := list(filter(values.is_clickable, controls)):
        yield from ([Step(do="click", target=chance.choice(clickable).target)] for _ in range(2))
    if fields := list(filter(values.is_field, controls)):
        form = values.form_from(chance.choice([fields[0], chance.choice(fields)]), controls)
        submit = [Step(do="click", target=form.submit.target)] if form.submit else []
        yield from ([*(_entry(field, chance) for field in form.fields[:5]), *submit] for _ in range(3))
    if len(draggable := [each.target for each in controls if each.kind == "draggable"]) > 1:
        source, destination = chance.sample(draggable, 2)
        yield [Step(do="drag", target=source, to=destination)]
    if snapshot.graphical:
        yield [Step(do="press", value=chance.choice(_KEYS))]


def _entry(field: Control, chance: random.Random) -> Step:
    if chance.random() < 0.25 and (edge := values.edge(field, chance.randrange(values.EDGE_ROUNDS))):
        return edge
    if field.kind in _SAMPLES:
        return Step(do="fill", target=field.target, value=chance.choice(_SAMPLES[field.kind]))
    return values.ordinary(field)

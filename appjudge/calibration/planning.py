"""How many more tasks or labels it would take to separate two systems, or to reach a width."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from appjudge.base import Frozen, InputError, listing
from appjudge.calibration.items import Judged, Scores, by_system
from appjudge.calibration.metrics import Metric
from appjudge.calibration.ranking import gather
from appjudge.calibration.results import Resampling, Result
from appjudge.calibration.standings import estimate_systems
from appjudge.calibration.stats import sizes
from appjudge.calibration.stats.bootstrap import RESAMPLES
from appjudge.calibration.stats.comparisons import compare, worst_case_lead
from appjudge.calibration.stats.estimates import MINIMUM_LABELS, Estimate
from appjudge.calibration.tables import Source, Table


class Need(Frozen):
    """Two ways to one goal: more tasks, or more labels for each system. None means that way cannot reach it."""

    goal: str
    met: bool = False
    more_tasks: int | None = None
    more_labels: int | None = None
    advice: str


class Plan(Result):
    needs: tuple[Need, ...]
    notes: tuple[str, ...]

    def to_records(self) -> list[dict[str, Any]]:
        return [need.model_dump() for need in self.needs]


class _System(NamedTuple):
    name: str
    judged: Estimate
    best: Estimate
    items: int
    labels: int

    @property
    def floor(self) -> float:
        """The variance that labelling every item would leave, with the judge's scores showing the design effect."""
        if self.labels == self.items:
            return float(self.best.draws.var())
        rate = min(max(0.5, self.best.value), self.best.best_case)  # The most variable that it could be.
        effect = self.judged.draws.var() * self.items / _variance_at(self.judged.value, self.items)
        floor = float(min(max(effect, 1), self.items / self.judged.tasks) * _variance_at(rate, self.items) / self.items)
        return min(floor, float(self.best.draws.var())) if self.best.corrected else floor

    @property
    def spread(self) -> float:
        """The variance of one label. With too few to tell, it is taken that the judge will be of no help."""
        if not self.best.corrected:
            return 0.25
        unlabelled = 1 / self.labels - 1 / self.items
        return float(self.best.draws.var() - self.floor) / unlabelled if unlabelled else 0


def _variance_at(rate: float, items: int) -> float:
    return rate * (1 - rate) + 1 / items


def plan(
    scores: Scores,
    human: Table | Source | None = None,
    *,
    separate: tuple[str, str] | None = None,
    width: float | None = None,
    metric: Metric | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Plan:
    """Plan for two systems to be separated (by default the top two), or for every interval to be `width` wide."""
    items, labels, notes = gather(Judged(scores), human, metric)
    decided = {key for key, label in labels.items() if not label.undecided}
    keys = by_system(items)
    systems = {
        name: _System(
            name=name, judged=judged, best=best, items=len(keys[name]), labels=len(decided.intersection(keys[name]))
        )
        for name, (judged, best) in estimate_systems(items, labels, Resampling(resamples, seed).checked()).items()
    }
    ranked = sorted(systems.values(), key=lambda system: -system.best.value)
    needs = []
    if width is not None:
        if not 0 < width < 1:
            raise InputError(f"--width is the whole interval as a share, such as 0.1 for 10 points; not {width:g}.")
        needs += [_for_width(system, width) for system in ranked]
    if separate or width is None:
        names = separate or [system.name for system in ranked[:2]]
        if len(set(names)) != 2 or not set(names) <= systems.keys():
            raise InputError(f"Name two of the systems ({listing(systems, 20)}) with --separate, or give --width.")
        needs.append(_to_separate(ranked, *(system for system in ranked if system.name in names)))
    caution = "These are rough: they take the present estimates for the truth. Fix the size before you look again."
    return Plan(needs=tuple(needs), notes=(caution, *notes))


def _for_width(system: _System, width: float) -> Need:
    goal, best = f"{system.name} within {100 * width:g} points", system.best
    now = best.interval[1] - best.interval[0]
    if now <= width:
        return Need(goal=goal, met=True, more_tasks=0, more_labels=0, advice=f"Already {100 * now:.1f} points wide.")
    # Scaled from the width itself, which near 0 or 1 is more than the variance suggests.
    unscored = best.best_case - best.worst_case
    tasks = None
    if unscored < width:
        variance, target = sizes.variance_for_width(now - unscored), sizes.variance_for_width(width - unscored)
        tasks = sizes.tasks_needed(variance, system.judged.tasks, target)
    why_not = f"unscored items alone span {100 * unscored:.1f} points"
    return _need(goal, [system], tasks, why_not, system.floor, sizes.variance_for_width(width))


def _to_separate(ranked: Sequence[_System], a: _System, b: _System) -> Need:
    goal, pairs = f"{a.name} separated from {b.name}", math.comb(len(ranked), 2)
    names = [system.name for system in ranked]
    apart = {(names[each.a], names[each.b]) for each in compare([system.best for system in ranked]) if each.separated}
    if (a.name, b.name) in apart:
        return Need(goal=goal, met=True, more_tasks=0, more_labels=0, advice="They are already separated.")
    if a.best.corrected != b.best.corrected:
        lacking = b if a.best.corrected else a
        if lacking.items < MINIMUM_LABELS:
            return Need(goal=goal, advice=f"Only one is corrected, and {lacking.name} has too few items to be.")
        more = MINIMUM_LABELS - lacking.labels
        return Need(goal=goal, advice=f"Only one is corrected. Label {more} more of {lacking.name}, and plan again.")
    if a.best.value == b.best.value:
        return Need(goal=goal, advice="They are level, so there is no difference to plan for.")
    lead, draws = worst_case_lead(a.best, b.best)
    tasks = None
    if lead > 0:
        now = min(a.judged.tasks, b.judged.tasks)
        # The score test adds the square of the lead to the variance between tasks.
        tasks = sizes.tasks_needed(float(draws.var()) + lead**2 / now, now, sizes.variance_to_separate(lead, pairs))
    pairing = worst_case_lead(a.judged, b.judged)[1].var() / (a.judged.draws.var() + b.judged.best_case_draws.var())
    floor = float(pairing * (a.floor + b.floor))
    target = sizes.variance_to_separate(a.best.value - b.best.value, pairs)
    return _need(goal, [a, b], tasks, f"the unscored items of {b.name} could make up the gap", floor, target)


def _need(goal: str, systems: Sequence[_System], tasks: int | None, why_not: str, floor: float, target: float) -> Need:
    corrected = systems[0].best.corrected
    if tasks is None:
        advice = f"More tasks cannot do it: {why_not}."
    else:
        tasks = max(tasks - min(system.judged.tasks for system in systems), 1)
        advice = f"About {tasks:,} more tasks" + (", labelled at the present rate." if corrected else ".")
    labels = sizes.labels_needed(floor, [(system.spread, system.items) for system in systems], target)
    if (
        labels is None
        or all(system.labels == system.items for system in systems)
        or max(system.items for system in systems) < MINIMUM_LABELS
    ):
        labels = None
        advice += " Labels alone cannot do it, as there are too few tasks."
    else:
        labels = max(max(labels, MINIMUM_LABELS) - min(system.labels for system in systems), 1)
        each = " for each" * (len(systems) > 1)
        advice += f" With the present tasks, {'about' if corrected else 'up to'} {labels:,} more labels{each}."
    return Need(goal=goal, more_tasks=tasks, more_labels=labels, advice=advice)

"""Sample size planning: the tasks or labels needed for a significant difference, or for an interval width."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from appjudge.base import Frozen, InputError, argument, listing
from appjudge.calibration.estimation import Estimator
from appjudge.calibration.items import JudgeScores, Scores, by_system
from appjudge.calibration.metrics import Metric
from appjudge.calibration.ranking import gather
from appjudge.calibration.results import Resampling, TabularResult
from appjudge.calibration.stats import sizes
from appjudge.calibration.stats.bootstrap import RESAMPLES
from appjudge.calibration.stats.comparisons import holm, worst_case_lead
from appjudge.calibration.stats.estimates import MINIMUM_LABELS, SystemEstimate
from appjudge.calibration.tables import Source, Table


class Need(Frozen):
    """The additional tasks, or else labels per system, that a goal needs. None means that no number is enough."""

    goal: str
    met: bool = False
    more_tasks: int | None = None
    more_labels: int | None = None
    advice: str


class Plan(TabularResult):
    needs: tuple[Need, ...]
    notes: tuple[str, ...]

    def to_records(self) -> list[dict[str, Any]]:
        return [need.model_dump() for need in self.needs]


class _System(NamedTuple):
    name: str
    judged: SystemEstimate
    best: SystemEstimate
    items: int
    labels: int

    @property
    def floor(self) -> float:
        """The variance that would remain if every item were labelled.

        The design effect is taken from the judge's scores.
        """
        if self.labels == self.items:
            return float(self.best.draws.var())
        rate = min(max(0.5, self.best.value), self.best.best_case)  # The plausible rate with the most variance.
        effect = self.judged.draws.var() * self.items / _variance_at(self.judged.value, self.items)
        floor = float(min(max(effect, 1), self.items / self.judged.tasks) * _variance_at(rate, self.items) / self.items)
        return min(floor, float(self.best.draws.var())) if self.best.corrected else floor

    @property
    def label_variance(self) -> float:
        """The variance of one label. With too few labels to estimate it, the judge is assumed not to reduce it."""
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
    """Estimate the sample size for a significant difference between two systems (by default the top two), or for
    every interval to be at most `width` wide."""
    items, labels, doubts, notes = gather(JudgeScores(scores), human, metric)
    labels = {key: label for key, label in labels.items() if key.system not in doubts}
    estimator = Estimator(items, labels, Resampling(resamples, seed).checked())
    decided = {key for key, label in labels.items() if not label.undecided}
    keys = by_system(items)
    systems = {
        name: _System(
            name=name, judged=judged, best=best, items=len(keys[name]), labels=len(decided.intersection(keys[name]))
        )
        for name, (judged, best) in estimator.systems.items()
    }
    ranked = sorted(systems.values(), key=lambda system: -system.best.value)
    needs = []
    if width is not None:
        if not 0 < width < 1:
            raise InputError(
                f"{argument('width')} must be between 0 and 1, not {width:g}. It is the interval's full width, so 0.1 "
                "is 10 points."
            )
        needs += [_for_width(system, width) for system in ranked]
    if separate or width is None:
        names = separate or [system.name for system in ranked[:2]]
        if len(set(names)) != 2 or not set(names) <= systems.keys():
            raise InputError(
                f"Name two of the systems ({listing(systems, 20)}) with {argument('separate')}, or give "
                f"{argument('width')}."
            )
        needs.append(_to_separate(estimator, *(system for system in ranked if system.name in names)))
    caution = (
        "These sizes are approximate, because they treat the current estimates as the true values. Fix the sample "
        "size before collecting more data, since stopping once a result is significant inflates the error rate."
    )
    return Plan(needs=tuple(needs), notes=(caution, *doubts.values(), *notes))


def _for_width(system: _System, width: float) -> Need:
    goal, best = f"An interval at most {100 * width:g} points wide for {system.name}", system.best
    now = best.interval[1] - best.interval[0]
    if now <= width:
        return Need(
            goal=goal, met=True, more_tasks=0, more_labels=0, advice=f"It is already {100 * now:.1f} points wide."
        )
    # Scaled from the width itself, which near 0 or 1 is more than the variance suggests.
    unscored = best.best_case - best.worst_case
    tasks = None
    if unscored < width:
        variance, target = sizes.variance_for_width(now - unscored), sizes.variance_for_width(width - unscored)
        tasks = sizes.tasks_needed(variance, system.judged.tasks, target)
    why_not = f"unscored items alone span {100 * unscored:.1f} points"
    return _need(goal, [system], tasks, why_not, system.floor, sizes.variance_for_width(width))


def _to_separate(estimator: Estimator, a: _System, b: _System) -> Need:
    names = list(estimator.systems)
    (shared,) = estimator.pairs([a.name, b.name])
    if shared.sides:
        a, b = (each._replace(**side._asdict()) for each, side in zip((a, b), shared.sides, strict=True))
        a, b = (a, b) if a.best.value >= b.best.value else (b, a)
    goal, pairs = f"A significant difference between {a.name} and {b.name}", math.comb(len(names), 2)
    if not shared.sides:
        return Need(goal=goal, advice="They have no task in common. Score both on the same tasks, and plan again.")
    tests = holm([each.comparison(*map(names.index, each.names)) for each in estimator.pairs(names)])
    if any(each.separated and (names[each.a], names[each.b]) == (a.name, b.name) for each in tests):
        return Need(goal=goal, met=True, more_tasks=0, more_labels=0, advice="The difference is already significant.")
    if shared.reason and min(a.labels, b.labels) >= MINIMUM_LABELS:
        return Need(goal=goal, advice=f"The difference is not tested, because {shared.reason}.")
    if shared.reason:
        uncorrected = min(a, b, key=lambda system: system.labels)
        if uncorrected.items < MINIMUM_LABELS:
            return Need(
                goal=goal,
                advice=(
                    f"Only one system is corrected by labels, and {uncorrected.name} has too few items to be corrected."
                ),
            )
        more = MINIMUM_LABELS - uncorrected.labels
        return Need(
            goal=goal,
            advice=(
                f"Only one system is corrected by labels. Label {more} more items of {uncorrected.name}, and plan "
                "again."
            ),
        )
    if math.isclose(a.best.value, b.best.value):
        return Need(goal=goal, advice="The systems are tied, so there is no difference to plan for.")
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
        advice = f"More tasks would not be enough, because {why_not}."
    else:
        tasks = max(tasks - min(system.judged.tasks for system in systems), 1)
        advice = f"This needs about {tasks:,} more tasks" + (", labelled at the current rate." if corrected else ".")
    labels = sizes.labels_needed(floor, [(system.label_variance, system.items) for system in systems], target)
    if (
        labels is None
        or all(system.labels == system.items for system in systems)
        or max(system.items for system in systems) < MINIMUM_LABELS
    ):
        labels = None
        advice += " More labels alone would not be enough, because there are too few tasks."
    else:
        labels = max(max(labels, MINIMUM_LABELS) - min(system.labels for system in systems), 1)
        each = " per system" * (len(systems) > 1)
        advice += f" With the current tasks, it needs {'about' if corrected else 'up to'} {labels:,} more labels{each}."
    return Need(goal=goal, more_tasks=tasks, more_labels=labels, advice=advice)

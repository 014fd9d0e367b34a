"""From items and labels to estimates: of each system on its own items, and of each pair on the items that both have."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, islice
from typing import NamedTuple

import numpy as np

from appjudge.base import batches
from appjudge.calibration.items import Items, by_system, family_numbers
from appjudge.calibration.labels import Label, weights
from appjudge.calibration.results import Resampling
from appjudge.calibration.stats import comparisons, estimates
from appjudge.calibration.stats.bootstrap import Ints
from appjudge.calibration.stats.estimates import MINIMUM_LABELS, SystemEstimate, SystemScores
from appjudge.calibration.tables import Key

MINIMUM_SHARED_LABELS = 10
"""The fewest labels at which the intervals keep their coverage; docs/measurements.md has the figures."""

_PAIRS_AT_ONCE = 32


class Estimates(NamedTuple):
    judged: SystemEstimate
    best: SystemEstimate
    """Corrected if there are enough labels, and otherwise the judge's."""


class Overlap(NamedTuple):
    """What two systems have in common."""

    tasks: int
    unshared_tasks: int = 0
    unshared_items: int = 0
    """Within the shared tasks."""


class PairEstimates(NamedTuple):
    """Two systems on the items that both have."""

    names: tuple[str, str]
    overlap: Overlap
    sides: tuple[Estimates, Estimates] | None
    """None if they have no task in common."""
    reason: str | None
    """Why their difference cannot be tested."""

    def comparison(self, a: int, b: int) -> comparisons.Comparison:
        """The difference before any adjustment, with the two systems numbered `a` and `b`."""
        if self.sides is None:
            return comparisons.Comparison(a, b, 0, -1, 1, 1)
        found = comparisons.difference(a, b, *(side.best for side in self.sides))
        return found._replace(p=1.0) if self.reason else found


class _System(NamedTuple):
    scores: SystemScores
    task: Ints
    item: Ints
    """All the samples of an item have one number, in every system."""
    labelled: Sequence[tuple[int, Label, float]]
    """The place, label and weight of each labelled item. It is empty unless the system is to be corrected."""

    def where(self, kept: np.ndarray) -> "_System":
        place = np.cumsum(kept) - 1
        labelled = [(int(place[at]), label, weight) for at, label, weight in self.labelled if kept[at]]
        scores = self.scores
        return _System(
            SystemScores(scores.task[kept], scores.low[kept], scores.high[kept], weight=scores.weights[kept]),
            self.task[kept],
            self.item[kept],
            _if_enough(labelled, MINIMUM_SHARED_LABELS),
        )

    def shared_with(self, other: "_System") -> np.ndarray:
        """A task in which the two have no item in common has each system's own items, and is compared whole."""
        in_both = np.isin(self.item, other.item)
        return np.asarray(in_both | (np.isin(self.task, other.task) & ~np.isin(self.task, self.task[in_both])))


class Estimator:
    """All its estimates share their resamples, so that any two can be compared."""

    def __init__(self, items: Items, labels: Mapping[Key, Label], resampling: Resampling) -> None:
        family, self._resampling = family_numbers(items, items), resampling
        self._families = len(set(family.values()))
        weight = weights({key: label for key, label in labels.items() if key in items}, items)
        tasks = {task: number for number, task in enumerate(family)}
        numbers: dict[tuple[str, str, str], int] = {}
        self._systems = {}
        for system, keys in by_system(items).items():
            item = [numbers.setdefault(key.across_samples, len(numbers)) for key in keys]
            samples = Counter(item)
            scores = SystemScores(
                np.array([family[key.task] for key in keys]),
                np.array([items[key].low for key in keys]),
                np.array([items[key].high for key in keys]),
                # An item counts once, however many samples it has. The weights have a mean of 1.
                weight=len(keys) / len(samples) / np.array([samples[each] for each in item]),
            )
            labelled = [(at, labels[key], weight[key]) for at, key in enumerate(keys) if key in labels]
            task = np.array([tasks[key.task] for key in keys])
            self._systems[system] = _System(scores, task, np.array(item), _if_enough(labelled, MINIMUM_LABELS))
        self.systems = dict(zip(self._systems, self._estimate(list(self._systems.values())), strict=True))
        """Each system on all its own items."""

    def pairs(self, names: Sequence[str]) -> Iterator[PairEstimates]:
        """Every pair of these systems. They are made in batches, since each may hold draws of its own."""
        coverage = {name: np.unique(self._systems[name].item).tobytes() for name in names}
        tasks = {name: set(self._systems[name].task.tolist()) for name in names}
        for batch in batches(list(combinations(names, 2)), _PAIRS_AT_ONCE):
            parts, overlaps = {}, {}
            for a, b in batch:
                shared, unshared_items = len(tasks[a] & tasks[b]), 0
                for ours, theirs in ((a, b), (b, a)) if shared and coverage[a] != coverage[b] else ():
                    own, other = self._systems[ours], self._systems[theirs]
                    if not (kept := own.shared_with(other)).all():
                        parts[ours, theirs] = own.where(kept)
                        unshared_items += len(np.unique(own.item[~kept & np.isin(own.task, other.task)]))
                overlaps[a, b] = Overlap(shared, len(tasks[a] ^ tasks[b]), unshared_items)
            found = dict(zip(parts, self._estimate(list(parts.values())), strict=True))
            for (a, b), overlap in overlaps.items():
                sides = found.get((a, b), self.systems[a]), found.get((b, a), self.systems[b])
                yield PairEstimates(
                    (a, b), overlap, sides if overlap.tasks else None, self._reason(a, b, overlap, sides)
                )

    def _reason(self, a: str, b: str, overlap: Overlap, sides: Sequence[Estimates]) -> str | None:
        if not overlap.tasks:
            return "they have no task in common"
        if (corrected := self.systems[a].best.corrected) != self.systems[b].best.corrected:
            return "only one of them is corrected by human labels"
        if corrected and not all(side.best.corrected for side in sides):
            return f"each needs {MINIMUM_SHARED_LABELS} human labels on the tasks that both have"
        return None

    def _estimate(self, systems: Sequence[_System]) -> list[Estimates]:
        if not systems:
            return []
        scenarios = [[each.scores._replace(labels=own) for own in _label_scenarios(each.labelled)] for each in systems]
        everything = [*(each.scores for each in systems), *chain(*scenarios)]
        found = iter(estimates.estimate(everything, self._families, *self._resampling))
        results = []
        for judged, own in zip(list(islice(found, len(systems))), scenarios, strict=True):
            best = list(islice(found, len(own))) or [judged]
            results.append(Estimates(judged, best[0] if len(best) == 1 else estimates.spanning(*best)))
        return results


def _if_enough(labelled: Sequence[tuple[int, Label, float]], minimum: int) -> Sequence[tuple[int, Label, float]]:
    return labelled if sum(not label.undecided for _, label, _ in labelled) >= minimum else ()


def _label_scenarios(labelled: Sequence[tuple[int, Label, float]]) -> list[estimates.Labels]:
    """The labels as given and, if any are undecided, also with those set to 0 and to 1."""
    if not labelled:
        return []
    item, value, weight, undecided, skipped = map(
        np.array, zip(*((at, each.value, w, each.undecided, each.skipped) for at, each, w in labelled), strict=True)
    )
    given = ~skipped
    stated = estimates.Labels(item[given], value[given], weight[given] * (weight.sum() / weight[given].sum()))
    ends = [estimates.Labels(item, np.where(undecided, end, value), weight) for end in (0, 1)]
    return [stated, *ends] if undecided.any() else [stated]

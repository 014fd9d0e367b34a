"""What a ranking consists of, and how one is computed from items and labels."""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from appjudge.base import Frozen
from appjudge.calibration.items import Items, by_system, task_numbers
from appjudge.calibration.labels import Label, weights
from appjudge.calibration.results import Resampling, TabularResult
from appjudge.calibration.stats import estimates
from appjudge.calibration.stats.comparisons import compare, rank_ranges
from appjudge.calibration.stats.estimates import MINIMUM_LABELS, SystemEstimate
from appjudge.calibration.tables import Key


class Standing(Frozen):
    """One system. Intervals are 95%, and rank 1 is best."""

    system: str
    estimate: float
    """Corrected by human labels if `corrected`, and otherwise the judge's mean with unscored items as 0."""
    low: float
    high: float
    rank_low: int
    rank_high: int
    judge_estimate: float
    judge_low: float
    judge_high: float
    corrected: bool
    """Whether the estimate is corrected by prediction-powered inference. If not, it is not validated."""
    n: int
    unscored: int
    tasks: int
    labels: int
    label_gain: float | None
    """The relative efficiency: the variance from the labels alone, divided by the variance with the judge's help."""
    unrepresented: int
    """How many items no label represents, according to the inclusion probabilities."""
    tested: bool = False
    """Whether a benchmark's own tests gave the scores, with no judge."""


class Pair(Frozen):
    """`a` minus `b`.

    `separated` means statistically significant. It and `p` are Holm-adjusted for all pairs, and the interval is not.
    """

    a: str
    b: str
    difference: float
    low: float
    high: float
    p: float
    separated: bool
    validated: bool
    """Whether both systems are corrected by human labels, or were scored by tests."""


class Standings(TabularResult):
    systems: tuple[Standing, ...]
    """Best first."""
    pairs: tuple[Pair, ...]

    @property
    def summary(self) -> str | None:
        """The top comparison, in a sentence."""
        return self.sentence(self.pairs[0]) if self.pairs else None

    def sentence(self, pair: Pair) -> str:
        gap = f"leads {pair.b} by {100 * pair.difference:.1f} points" if pair.difference else f"is tied with {pair.b}"
        result = "significant" if pair.separated else "not significant"
        if len({each.corrected for each in self.systems if each.system in (pair.a, pair.b)}) > 1:
            result = "not tested, because only one of them is corrected by human labels"
        elif pair.low > 0 and not pair.separated and len(self.pairs) > 1:
            result += f" after adjusting for all {len(self.pairs)} pairs"
        interval = f"95% interval {100 * pair.low:.1f} to {100 * pair.high:.1f}"
        caveat = "" if pair.validated else " (not validated)"
        return f"{pair.a} {gap} ({interval}). The difference is {result}{caveat}."

    def to_records(self) -> list[dict[str, Any]]:
        return [standing.model_dump() for standing in self.systems]


def estimate_systems(
    items: Items, labels: Mapping[Key, Label], resampling: Resampling
) -> dict[str, tuple[SystemEstimate, SystemEstimate]]:
    """Each system's estimate from the judge alone, and its best one: corrected, if it has enough labels."""
    tasks, raw, corrected = task_numbers(items), {}, {}
    weight = weights({key: label for key, label in labels.items() if key in items}, items)
    for system, keys in by_system(items).items():
        raw[system] = estimates.SystemScores(
            np.array([tasks[key.task] for key in keys]),
            np.array([items[key].low for key in keys]),
            np.array([items[key].high for key in keys]),
        )
        labelled = [(at, labels[key], weight[key]) for at, key in enumerate(keys) if key in labels]
        if sum(not label.undecided for _, label, _ in labelled) >= MINIMUM_LABELS:
            corrected[system] = [raw[system]._replace(labels=each) for each in _label_scenarios(labelled)]
    found = iter(estimates.estimate([*raw.values(), *chain(*corrected.values())], len(tasks), *resampling))
    judged = {system: next(found) for system in raw}
    best = {
        system: next(found) if len(scenarios) == 1 else estimates.spanning(*islice(found, 3))
        for system, scenarios in corrected.items()
    }
    return {system: (each, best.get(system, each)) for system, each in judged.items()}


def _label_scenarios(labelled: Sequence[tuple[int, Label, float]]) -> list[estimates.Labels]:
    """The labels as given and, if any are undecided, also with those set to 0 and to 1."""
    item, value, weight, undecided, skipped = map(
        np.array, zip(*((at, each.value, w, each.undecided, each.skipped) for at, each, w in labelled), strict=True)
    )
    given = ~skipped
    stated = estimates.Labels(item[given], value[given], weight[given] * (weight.sum() / weight[given].sum()))
    ends = [estimates.Labels(item, np.where(undecided, end, value), weight) for end in (0, 1)]
    return [stated, *ends] if undecided.any() else [stated]


def standings(
    items: Items, labels: Mapping[Key, Label], resampling: Resampling, families: int = 1, *, tested: bool = False
) -> Standings:
    found, keys = estimate_systems(items, labels, resampling), by_system(items)
    names = sorted(found, key=lambda system: -found[system][1].value)
    comparisons = compare([found[system][1] for system in names], families)
    systems = []
    for system, ranks in zip(names, rank_ranges(len(names), comparisons), strict=True):
        judged, best = found[system]
        systems.append(
            Standing(
                system=system,
                estimate=best.value,
                low=best.interval[0],
                high=best.interval[1],
                rank_low=ranks[0],
                rank_high=ranks[1],
                judge_estimate=judged.value,
                judge_low=judged.interval[0],
                judge_high=judged.interval[1],
                corrected=best.corrected,
                n=len(keys[system]),
                unscored=sum(items[key].unscored for key in keys[system]),
                tasks=judged.tasks,
                labels=sum(key in labels and not labels[key].undecided for key in keys[system]),
                label_gain=best.gain,
                unrepresented=round(best.unrepresented),
                tested=tested,
            )
        )
    pairs = (
        Pair(
            **each._asdict() | {"a": names[each.a], "b": names[each.b]},
            separated=each.separated,
            validated=tested or (systems[each.a].corrected and systems[each.b].corrected),
        )
        for each in comparisons
    )
    return Standings(systems=tuple(systems), pairs=tuple(pairs))

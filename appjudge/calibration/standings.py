"""What a ranking consists of, and how one is computed from items and labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from typing import Any

from appjudge.base import Frozen, listing, plural
from appjudge.calibration.estimation import Estimator
from appjudge.calibration.items import Items, by_system
from appjudge.calibration.labels import Label, in_brief
from appjudge.calibration.results import Resampling, TabularResult
from appjudge.calibration.stats.comparisons import holm, rank_ranges
from appjudge.calibration.stats.estimates import MINIMUM_LABELS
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
    families: int = 0
    """How many independent tasks it has, counting a task and its variants as one."""
    missing: int = 0
    """How many items other systems have and this one lacks. If any does, the estimates are not comparable."""
    reason: str | None = None
    """Why it is not corrected, although it has labels."""


class Pair(Frozen):
    """`a` minus `b`, on the items that both have.

    `separated` means statistically significant. It and `p` are Holm-adjusted for all pairs, and the interval is not.
    """

    a: str
    b: str
    difference: float | None
    """None if they have no task in common. The interval is then from -1 to 1."""
    low: float
    high: float
    p: float
    separated: bool
    validated: bool
    """Whether both systems are corrected by human labels, or were scored by tests."""
    tasks: int = 0
    """How many tasks both have."""
    unshared_tasks: int = 0
    """How many tasks only one of them has."""
    unshared_items: int = 0
    """How many items of the shared tasks only one of them has."""
    reason: str | None = None
    """Why the difference is not tested."""


class Standings(TabularResult):
    systems: tuple[Standing, ...]
    """Best first, by how many of the others each leads. On the same items, that is the order of the estimates."""
    pairs: tuple[Pair, ...]

    @property
    def summary(self) -> str | None:
        """The top comparison in a sentence, and the reason for any result that is withheld."""
        return " ".join([*map(self.sentence, self.pairs[:1]), *self._warnings()]) or None

    def _warnings(self) -> Iterator[str]:
        if untested := [pair for pair in self.pairs[1:] if pair.reason]:
            reasons = listing(dict.fromkeys(pair.reason or "" for pair in untested), separator=", or ")
            yield f"No test was made of {plural(len(untested), 'other pair')}, because {reasons}."
        if any(pair.unshared_tasks or pair.unshared_items for pair in self.pairs):
            yield "The systems' own estimates rest on different items, so they cannot be compared directly."
        if withheld := {each.system: each.reason for each in self.systems if each.reason}:
            yield f"No correction was made for {self._uncorrected(withheld)}. {in_brief(withheld.values())}"
        if skewed := [each.system for each in self.systems if each.unrepresented > each.n / 10]:
            names = listing(skewed, 20)
            yield f"The correction of {names} is unreliable, because the labels stand for too few of the items."

    def _uncorrected(self, withheld: Iterable[str]) -> str:
        return listing(withheld, 20)

    def sentence(self, pair: Pair) -> str:
        if pair.difference is None:
            return f"{pair.a} and {pair.b} cannot be compared, because {pair.reason}."
        gap = f"leads {pair.b} by {100 * pair.difference:.1f} points" if pair.difference else f"is tied with {pair.b}"
        result = "significant" if pair.separated else "not significant"
        if pair.reason:
            result = f"not tested, because {pair.reason}"
        elif pair.low > 0 and not pair.separated and len(self.pairs) > 1:
            result += f" after adjusting for all {len(self.pairs)} pairs"
        scope = ""
        if pair.unshared_items:
            scope = f"On the items that both have, in {plural(pair.tasks, 'task')}, "
        elif pair.unshared_tasks:
            scope = f"On the {plural(pair.tasks, 'task')} that both have, "
        interval = f"95% interval {100 * pair.low:.1f} to {100 * pair.high:.1f}"
        caveat = "" if pair.validated else " (not validated)"
        return f"{scope}{pair.a} {gap} ({interval}). The difference is {result}{caveat}."

    def to_records(self) -> list[dict[str, Any]]:
        return [standing.model_dump() for standing in self.systems]


def standings(
    items: Items,
    labels: Mapping[Key, Label],
    resampling: Resampling,
    groups: int = 1,
    *,
    tested: bool = False,
    doubts: Mapping[str, str] | None = None,
) -> Standings:
    """`doubts` has the reason for each system whose labels are not to be used. `groups` rankings share the 5%."""
    doubts, keys = doubts or {}, by_system(items)
    estimator = Estimator(items, {key: each for key, each in labels.items() if key.system not in doubts}, resampling)
    names = sorted(keys, key=lambda system: -round(estimator.systems[system].best.value, 12))
    number = {name: at for at, name in enumerate(names)}
    raw, details = [], []
    for each in estimator.pairs(names):
        raw.append(each.comparison(*(number[name] for name in each.names)))
        validated = tested or (each.sides is not None and all(side.best.corrected for side in each.sides))
        undefined = {} if each.sides else {"difference": None}
        details.append({**each.overlap._asdict(), "reason": each.reason, "validated": validated, **undefined})
    comparisons = holm(raw, groups)
    pairs = {
        frozenset((names[each.a], names[each.b])): Pair(
            **each._asdict() | {"a": names[each.a], "b": names[each.b], "separated": each.separated} | detail
        )
        for each, detail in zip(comparisons, details, strict=True)
    }

    distinct, systems = len({key.across_samples for key in items}), {}
    for system, ranks in zip(names, rank_ranges(len(names), comparisons), strict=True):
        (judged, best), own = estimator.systems[system], keys[system]
        count = sum(key in labels and not labels[key].undecided for key in own)
        too_few = f"{system} has {plural(count, 'label')}, and correction needs {MINIMUM_LABELS}."
        systems[system] = Standing(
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
            n=len(own),
            unscored=sum(items[key].unscored for key in own),
            tasks=len({key.task for key in own}),
            labels=count,
            label_gain=best.gain,
            unrepresented=round(best.unrepresented),
            tested=tested,
            families=judged.tasks,
            missing=distinct - len({key.across_samples for key in own}),
            reason=doubts.get(system, too_few if count and not best.corrected else None),
        )
    leads = Counter(pair.a for pair in pairs.values() if pair.difference)
    leads.subtract(pair.b for pair in pairs.values() if pair.difference)
    order = sorted(names, key=lambda system: -leads[system])
    return Standings(
        systems=tuple(systems[name] for name in order),
        pairs=tuple(pairs[frozenset(both)] for both in combinations(order, 2)),
    )

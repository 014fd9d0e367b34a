"""Drawing a seeded, stratified sample of tasks whose tags have a given distribution."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from appjudge.base import InputError, StrPath, argument, listing, plural
from appjudge.datasets.task_sets.outputs import TaskFileWriter
from appjudge.datasets.task_sets.quotas import Quotas
from appjudge.datasets.task_sets.sources import read_source
from appjudge.tasks.families import families
from appjudge.tasks.grouping import grouped
from appjudge.tasks.ids import composed
from appjudge.tasks.readers.task_files import Tasks
from appjudge.tasks.task import Task

Mix = Mapping[str, Mapping[str, float] | None]
"""For each tag, the weight of each of its values, or None for equal shares of all the values that occur."""

_REPEAT_COST = 100  # Far larger than any difference between two tasks' random keys.


@dataclass(frozen=True)
class Margin:
    tag: str
    value: str
    share: float
    wanted: float
    available: int
    chosen: int

    @property
    def met(self) -> bool:
        """Whether the target is met exactly, or as closely as a whole number of tasks allows."""
        return abs(self.chosen - self.wanted) < 1


@dataclass(frozen=True)
class Balanced:
    tasks: list[Task]
    margins: list[Margin]
    largest: int
    """The largest sample size that meets the mix. Sizes that divide exactly into the shares are preferred."""
    outside: int
    """How many tasks were excluded because they lack a tag of the mix, or have a value with no share in it."""
    seed: int

    @property
    def met(self) -> bool:
        return all(margin.met for margin in self.margins)

    @property
    def families(self) -> int:
        """The number of independent tasks, counting a task and its variants as one."""
        return len(set(families(self.tasks).values()))

    def to_dict(self) -> dict[str, Any]:
        return {
            "tasks": len(self.tasks),
            **{name: getattr(self, name) for name in ("families", "met", "largest", "outside", "seed")},
            "margins": [asdict(margin) | {"met": margin.met} for margin in self.margins],
        }


def balance_tasks(
    tasks: Tasks,
    mix: Mix,
    *,
    size: int | None = None,
    per_family: int | None = None,
    seed: int = 0,
    out: StrPath | None = None,
    force: bool = False,
) -> Balanced:
    """Draw `size` tasks, by default as many as the mix allows. If no sample meets the mix, the nearest is drawn.

    Each task draws a uniform number, and the sample is the one with the smallest sum of their logarithms. That makes a
    task's chance a product of one factor for each of its values, as in raking, so tags stay associated as they are in
    the source. A family's second task comes after every family's first, as far as the mix allows.
    """
    source = read_source(tasks)
    output = None if out is None else TaskFileWriter(Path(out), source)
    for name, number, minimum in (("size", size, 1), ("per_family", per_family, 1), ("seed", seed, 0)):
        if number is not None and number < minimum:
            raise InputError(f"{argument(name)} must be at least {minimum}, not {number}.")
    if not mix:
        raise InputError(f"{argument('mix')} is empty. Give at least one tag, with a share for each of its values.")
    shares = {(tag, value): share for tag in mix for value, share in _shares(source.tasks, tag, mix[tag]).items()}
    rows = {(tag, _fold(value)): row for row, (tag, value) in enumerate(shares)}
    cells = {task.id: [rows.get((tag, _fold(_value(task, tag)))) for tag in mix] for task in source.tasks}
    pool = [task for task in source.tasks if None not in cells[task.id]]
    if not pool:
        raise InputError(f"No task has a value from the mix for all of {listing(mix)}. Widen the mix.")
    outside, family_cap, random = len(source.tasks) - len(pool), per_family or len(pool), np.random.default_rng(seed)
    family_of = families(source.tasks)
    repeats = _repeats([(family_of[task.id], *cells[task.id]) for task in pool], random)
    # Variants mostly share their tags, so after this filter few families need a constraint in the solver.
    pool = [task for task, nth in zip(pool, repeats, strict=True) if nth < family_cap]
    repeats = repeats[repeats < family_cap]
    members = [[at for at, task in enumerate(pool) if row in cells[task.id]] for row in range(len(shares))]
    relatives = grouped((family_of[task.id], at) for at, task in enumerate(pool))
    over_cap = [family for family in relatives.values() if len(family) > family_cap]
    quotas = Quotas(_matrix(members, len(pool)), list(shares.values()), _matrix(over_cap, len(pool)), family_cap)

    largest, capacity = quotas.largest(), sum(min(len(family), family_cap) for family in relatives.values())
    if not (size := size or largest):
        raise InputError(
            f"No sample of these tasks has that mix. Set {argument('size')} to get the nearest, or change the mix."
        )
    if size > capacity:
        raise InputError(
            f"{argument('size', size)}: there are only {plural(capacity, 'task')} to choose from, and the mix can be "
            f"met with {largest:,}. Ask for fewer, or add tasks."
        )
    counts = quotas.nearest(size, random)
    chosen = quotas.cheapest(counts, _REPEAT_COST * repeats - random.exponential(size=len(pool)))
    margins = [
        Margin(tag, value, float(share), float(share * size), len(members[row]), int(counts[row]))
        for row, ((tag, value), share) in enumerate(shares.items())
    ]
    result = Balanced([pool[at] for at in chosen], margins, largest, outside, seed)
    if output:
        output.write(result.tasks, force=force)
    return result


def parse_mix(texts: Sequence[str]) -> Mix:
    """Parse mixes such as `level=Easy:30,Mid:40,Hard:30`. Both `level=Easy,Hard` and `level` give equal shares."""
    mix: dict[str, dict[str, float] | None] = {}
    for text in texts:
        tag, equals, listed = (part.strip() for part in text.partition("="))
        items = [item.strip() for item in listed.split(",")]
        pairs = [item.rpartition(":")[::2] if ":" in listed else (item, "1") for item in items]
        try:
            weights = {value.strip(): float(weight.removesuffix("%")) for value, weight in pairs}
        except ValueError:
            weights = {}
        if tag in mix or not tag or (equals and (len(weights) < len(items) or "" in weights)):
            raise InputError(
                f"{argument('mix', text)}: give each tag and value once, as in level=Easy:30,Mid:40,Hard:30."
            )
        mix[tag] = weights if equals else None
    return mix


def _shares(tasks: Sequence[Task], tag: str, weights: Mapping[str, float] | None) -> dict[str, Fraction]:
    """The share of each value of a tag, keyed by the value as the tasks first spell it."""
    known: dict[str, str] = {}
    for value in filter(None, (_value(task, tag) for task in tasks)):
        known.setdefault(_fold(value), value)
    if not known:
        tags = listing((repr(name) for task in tasks for name in task.tags), 12) or "none; `tasks draft` adds some"
        raise InputError(f"No task has the tag {tag!r}. Their tags are {tags}.")
    weights = dict.fromkeys(known.values(), 1) if weights is None else weights
    if not all(0 <= weight < np.inf for weight in weights.values()) or not any(weights.values()):
        raise InputError(f"The shares of {tag!r} must be numbers from 0 up, and not all 0.")
    if len(set(map(_fold, weights))) < len(weights):
        raise InputError(f"The mix names a value of {tag!r} twice. Case makes no difference.")
    parts = {value: Fraction(weight).limit_denominator(10**6) for value, weight in weights.items() if weight}
    if absent := [repr(value) for value in parts if _fold(value) not in known]:
        raise InputError(
            f"No task has {listing(absent, separator=' or ')} as its {tag}. "
            f"Choose among {listing(map(repr, known.values()), 12)}."
        )
    return {known[_fold(value)]: part / sum(parts.values()) for value, part in parts.items()}


def _value(task: Task, tag: str) -> str:
    value = task.tags.get(tag)
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _fold(value: object) -> str:
    return composed(str(value)).casefold()


def _matrix(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    columns = np.array([at for row in rows for at in row], int)
    return sparse.csr_array((np.ones(len(columns)), columns, np.cumsum([0, *map(len, rows)])), (len(rows), width))


def _repeats(kinds: Sequence[tuple[object, ...]], random: np.random.Generator) -> np.ndarray:
    """For each item, how many of its kind come before it in a random order."""
    seen: Counter[tuple[object, ...]] = Counter()
    repeats = np.zeros(len(kinds))
    for at in random.permutation(len(kinds)):
        repeats[at] = seen[kinds[at]]
        seen[kinds[at]] += 1
    return repeats

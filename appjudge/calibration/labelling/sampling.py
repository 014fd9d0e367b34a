"""Drawing a random sample of a run, and queueing what the panel was unsure of.

Each item has a permanent random key, which is a hash of the seed and its task, but not of its system. A system's
sample is its items with the lowest keys (permanent random number sampling). It is therefore a simple random sample,
it covers the same tasks for every system, and enlarging it only raises the cutoff.

Pairs are drawn in the same way. A permanent coin puts each pair in the stratum of one of its two systems, and the
strata get equal shares of the sample, so that every system gets votes.
"""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping
from typing import Literal, TypeVar

from appjudge.base import Frozen, InputError, argument, digest, listing
from appjudge.calibration.items import by_system
from appjudge.calibration.labelling.cases import LabelCase, Pair, PairCase, Unit
from appjudge.calibration.labelling.folder import LabelFolder, LabelSample, RunOrPath, editing
from appjudge.calibration.tables import Key
from appjudge.judges.verdicts import CheckpointResult
from appjudge.options import COUNT, require
from appjudge.runs.pairs import choose_pairs
from appjudge.tasks.grouping import grouped

T = TypeVar("T")


class Drawn(Frozen):
    """One system's part of a sample, or of the queue. A pair counts for both of its systems."""

    system: str
    cases: int
    new: int
    out_of: int


def random_key(seed: int | None, key: Key) -> str:
    return digest(seed, key.task, key.sample, key.item)


def is_drawn(sample: LabelSample, key: Key) -> bool:
    """Whether an app or a checkpoint is within the cutoff, whether or not a case has been made for it."""
    cutoff = sample.cutoffs.get("checkpoint" if key.item else "app", {}).get(key.system)
    return cutoff is not None and random_key(sample.seed, key) <= cutoff


def in_sample(sample: LabelSample, key: Key) -> bool:
    """Whether an item at any level was drawn, on its own or with its app."""
    return is_drawn(sample, key.app) or (bool(key.item) and is_drawn(sample, key))


def run_pairs(folder: LabelFolder) -> list[Pair]:
    """The run's pairs between systems. If `prefer` has not run, they are those that it would compare by default."""
    planned = [(each.a, each.b) for each in folder.run.preferences] or choose_pairs(folder.run.manifest.entries)
    keys = (sorted(Key(each.system, each.task, each.sample or "") for each in pair) for pair in planned)
    return sorted((one, other) for one, other in keys if one.system != other.system)


def pair_strata(folder: LabelFolder, seed: int | None) -> dict[str, list[Pair]]:
    """The pairs whose apps both exist, by stratum, in the order in which they are drawn."""
    shown = (pair for pair in run_pairs(folder) if all(key in folder.apps for key in pair))
    ordered = sorted(shown, key=lambda pair: digest(seed, pair))
    return grouped((_tossed(seed, pair, "stratum")[0].system, pair) for pair in ordered)


def is_pair_drawn(sample: LabelSample, stratum: str, pair: Pair) -> bool:
    return digest(sample.seed, pair) <= sample.cutoffs.get("pair", {}).get(stratum, "")


def _tossed(seed: int | None, pair: Pair, purpose: str) -> Pair:
    """The pair in a permanent random order, which is independent for each purpose."""
    return pair if int(digest(seed, pair, purpose), 16) % 2 else (pair[1], pair[0])


def sample(
    run: RunOrPath,
    per_system: int | None = None,
    *,
    pairs: int | None = None,
    unit: Unit = "app",
    systems: Collection[str] = (),
    seed: int | None = None,
) -> list[Drawn]:
    """Bring each system's random sample up to `per_system` cases, or the sample of pairs to vote on up to `pairs`.

    Cases that were drawn earlier stay in it.
    """
    if pairs is not None:
        if per_system is not None or systems or unit != "app":
            raise InputError(
                f"{argument('pairs')} draws from the pairs of all systems, so it takes no {argument('per_system')}, "
                f"{argument('unit')} or {argument('systems')}. Draw the apps separately."
            )
        return _sample_pairs(run, pairs, seed)
    if per_system is None:
        raise InputError(
            f"Say how many cases to draw, with {argument('per_system')} for labels or {argument('pairs')} for votes. "
            "Correcting a system takes at least 20."
        )
    require("per_system", per_system, COUNT)
    if unit not in ("app", "checkpoint"):
        raise InputError(f"There is no unit {unit!r}. Choose app or checkpoint.")
    with editing(run) as folder:
        before, seed = folder.sample, _seed(folder, seed)
        cutoffs, chosen, sizes = dict(before.cutoffs.get(unit, {})), [], {}
        for system, keys in _population(folder, unit, systems).items():
            keys.sort(key=lambda key: random_key(seed, key))
            size = min(max(per_system, sum(is_drawn(before, key) for key in keys)), len(keys))
            for case in filter(None, map(folder.case_now, keys[:size])):
                late = folder.cases[case.id].late if case.id in folder.cases else is_drawn(before, case.key)
                chosen.append(case.model_copy(update={"probability": size / len(keys), "late": late}))
            cutoffs[system] = max(random_key(seed, keys[size - 1]), cutoffs.get(system, ""))
            sizes[system] = len(keys)
        return _add(folder, chosen, sizes, seed=seed, cutoffs={**before.cutoffs, unit: cutoffs})


def inclusion_probabilities(strata: Mapping[T, str], answered: Container[T], population: int) -> dict[T, float]:
    """The probability of being drawn, times the stratum's response rate.

    It is empty if a whole stratum has no answer.
    """
    sizes, done = Counter(strata.values()), Counter(stratum for key, stratum in strata.items() if key in answered)
    if sizes.keys() - done.keys():
        return {}
    return {key: len(strata) / population * done[name] / sizes[name] for key, name in strata.items() if key in answered}


def _seed(folder: LabelFolder, wanted: int | None) -> int:
    if (earlier := folder.sample.seed) is None:
        return wanted or 0
    if wanted not in (None, earlier):
        raise InputError(
            f"{folder.run.path}: its sample was drawn with the seed {earlier}. Omit {argument('seed')} to enlarge it."
        )
    return earlier


def _sample_pairs(run: RunOrPath, total: int, seed: int | None) -> list[Drawn]:
    require("pairs", total, COUNT)
    with editing(run) as folder:
        before, seed = folder.sample, _seed(folder, seed)
        if not (strata := pair_strata(folder, seed)):
            raise InputError(f"{folder.run.path}: it has no pair to draw, since no task has apps from two systems.")
        if total < len(strata):
            raise InputError(
                f"{argument('pairs', total)} is too few to spread over the systems. Draw at least {len(strata)}."
            )
        cutoffs, chosen = dict(before.cutoffs.get("pair", {})), []
        for stratum, size in _shares(before, strata, total).items():
            for pair in strata[stratum][:size]:
                case = folder.pair_now(*_tossed(seed, pair, "side"))
                assert case
                late = folder.pairs[case.id].late if case.id in folder.pairs else is_pair_drawn(before, stratum, pair)
                chosen.append(case.model_copy(update={"probability": size / len(strata[stratum]), "late": late}))
            cutoffs[stratum] = max(digest(seed, strata[stratum][size - 1]), cutoffs.get(stratum, ""))
        sizes = Counter(sorted(key.system for pairs in strata.values() for pair in pairs for key in pair))
        return _add(folder, chosen, sizes, "pairs", seed=seed, cutoffs={**before.cutoffs, "pair": cutoffs})


def _shares(before: LabelSample, strata: Mapping[str, list[Pair]], total: int) -> dict[str, int]:
    """How many pairs each stratum gives: those that it gave before, at least one, and the rest to the smallest."""
    sizes = {name: max(1, sum(is_pair_drawn(before, name, pair) for pair in own)) for name, own in strata.items()}
    places = sorted((at, name) for name, own in strata.items() for at in range(sizes[name], len(own)))
    return Counter(sizes) + Counter(name for _, name in places[: max(0, total - sum(sizes.values()))])


def queue_unsure(run: RunOrPath, per_system: int | None = None, *, systems: Collection[str] = ()) -> list[Drawn]:
    """Queue the checkpoints on which the panel split or abstained, or that a calibration deferred."""
    if per_system is not None:
        require("per_system", per_system, COUNT)
    with editing(run) as folder:
        uncertain = {
            key._replace(item=result.id): result
            for key, record in folder.apps.items()
            for result in record.checkpoints
            if _is_unsure(result)
        }
        chosen, sizes = [], {}
        for system, keys in _population(folder, "checkpoint", systems).items():
            unsure = sorted(uncertain.keys() & keys, key=lambda key: (_confidence(uncertain[key]), random_key(0, key)))
            chosen += [case for key in unsure[:per_system] if (case := folder.case_now(key, unsure=True))]
            sizes[system] = len(unsure)
        return _add(folder, chosen, sizes)


def _is_unsure(result: CheckpointResult) -> bool:
    if result.probability is not None:
        return result.deferred
    return result.split or (result.by == "panel" and result.verdict == "unknown")


def _confidence(result: CheckpointResult) -> float:
    return abs(0.5 - result.probability) if result.probability is not None else float(result.verdict != "unknown")


def _population(folder: LabelFolder, unit: Unit, systems: Collection[str]) -> dict[str, list[Key]]:
    known = sorted({key.system for key in folder.apps})
    if unknown := [system for system in systems if system not in known]:
        raise InputError(f"{folder.run.path}: there is no system {unknown[0]!r}. The systems are {listing(known, 20)}.")
    keys = [key for key in sorted(folder.apps) if not systems or key.system in systems]
    if unit == "checkpoint":
        keys = [key._replace(item=each.id) for key in keys for each in folder.run.tasks[key.task].checkpoints]
    if not keys:
        raise InputError(f"{folder.run.path}: it has no {unit} to draw.")
    return by_system(keys)


def _add(
    folder: LabelFolder,
    chosen: Iterable[LabelCase | PairCase],
    sizes: Mapping[str, int],
    field: Literal["cases", "pairs"] = "cases",
    **changes: object,
) -> list[Drawn]:
    fresh = {case.id: case for case in chosen}
    if fresh:
        cases = {case.id: case for case in getattr(folder.sample, field)} | fresh
        name = folder.sample.name or digest(sorted(fresh))[:12]
        folder.write(folder.sample.model_copy(update={**changes, "name": name, field: tuple(cases.values())}))
    counts = Counter(key.system for case in fresh.values() for key in case.apps)
    new = Counter(key.system for id, case in fresh.items() if id not in getattr(folder, field) for key in case.apps)
    return [Drawn(system=name, cases=counts[name], new=new[name], out_of=size) for name, size in sizes.items()]

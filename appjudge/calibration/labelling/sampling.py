"""Drawing a random sample of a run, and queueing what the panel was unsure of.

Each item has a permanent random key, which is a hash of the seed and its task, but not of its system. A system's
sample is its items with the lowest keys (permanent random number sampling). It is therefore a simple random sample,
it covers the same tasks for every system, and enlarging it only raises the cutoff.
"""

from collections import Counter
from collections.abc import Collection, Iterable

from appjudge.base import Frozen, InputError, argument, digest, listing
from appjudge.calibration.items import by_system
from appjudge.calibration.labelling.cases import LabelCase, Unit
from appjudge.calibration.labelling.folder import LabelFolder, LabelSample, RunOrPath, editing
from appjudge.calibration.tables import Key
from appjudge.judges.verdicts import CheckpointResult
from appjudge.options import COUNT, require


class Drawn(Frozen):
    """One system's part of a sample, or of the queue."""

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


def sample(
    run: RunOrPath, per_system: int, *, unit: Unit = "app", systems: Collection[str] = (), seed: int | None = None
) -> list[Drawn]:
    """Bring each system's random sample up to `per_system` cases. Cases that were drawn earlier stay in it."""
    require("per_system", per_system, COUNT)
    if unit not in ("app", "checkpoint"):
        raise InputError(f"There is no unit {unit!r}. Choose app or checkpoint.")
    with editing(run) as folder:
        before = folder.sample
        if seed is not None and before.seed not in (None, seed):
            raise InputError(
                f"{folder.run.path}: its sample was drawn with the seed {before.seed}. Omit {argument('seed')} to "
                "enlarge it."
            )
        seed = (seed or 0) if before.seed is None else before.seed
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


def _add(folder: LabelFolder, chosen: Iterable[LabelCase], sizes: dict[str, int], **changes: object) -> list[Drawn]:
    fresh = {case.id: case for case in chosen}
    if fresh:
        cases = {case.id: case for case in folder.sample.cases} | fresh
        name = folder.sample.name or digest(sorted(fresh))[:12]
        folder.write(folder.sample.model_copy(update={**changes, "name": name, "cases": tuple(cases.values())}))
    counts = Counter(case.system for case in fresh.values())
    new = Counter(case.system for case in fresh.values() if case.id not in folder.cases)
    return [Drawn(system=name, cases=counts[name], new=new[name], out_of=size) for name, size in sizes.items()]

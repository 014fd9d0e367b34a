"""Comparing two runs app by app, and system by system with a paired interval."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import get_args

from appjudge.base import InputError, StrPath, listing
from appjudge.calibration.changes.caveats import caveats, changed_tasks
from appjudge.calibration.changes.results import AppChange, CheckpointChange, RunComparison, State, SystemChange
from appjudge.calibration.items import Items, JudgeScores
from appjudge.calibration.labelling.unblinded import overruled_outcome, unblinded_answers
from appjudge.calibration.results import Resampling
from appjudge.calibration.standings import standings
from appjudge.calibration.stats.bootstrap import RESAMPLES
from appjudge.judges.record import Record
from appjudge.runs.folder import Run
from appjudge.tasks.app import App
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import Checkpoint

_Pair = tuple[Record | None, Record | None]


def compare(
    old: Run | StrPath, new: Run | StrPath, *, allow_subset: bool = False, resamples: int = RESAMPLES, seed: int = 0
) -> RunComparison:
    """Compare two runs. The result is `ok` if the new run is finished, and every app that passed still does.

    Systems are matched by name, unless each run has only one. An app that passed is a regression if it now fails, is
    unscored, or is not in the new run. With `allow_subset`, the apps that the new run did not select are left out.
    """
    before, after = (each if isinstance(each, Run) else Run(each) for each in (old, new))
    resampling, names = Resampling(resamples, seed).checked(), _new_names(before, after)
    pairs = list(_paired(before, after, names))
    if not any(was and now for was, now in pairs):
        raise InputError(
            f"{before.path} and {after.path} have no task in common, so there is nothing to compare. The first has "
            f"{listing((each.task for each in before.records), 3)}, and the second "
            f"{listing((each.task for each in after.records), 3)}."
        )
    differ = _Differ(before, after, names)
    if allow_subset:
        pairs = [(was, now) for was, now in pairs if now or differ.new_state(was, now) != "not selected"]
    changes = [change for was, now in pairs if (change := differ.change(was, now))]
    changes.sort(key=lambda each: get_args(State).index(each.new))
    groups = grouped((_kind(each), each) for each in changes)
    metric = after.settings.metric if after.settings.metric == before.settings.metric else "pass"
    old_items, new_items = (JudgeScores(run).items(metric) for run in (before, after))
    systems = (_difference(old_items, new_items, each, resampling, len(names)) for each in names.items())
    return RunComparison(
        metric=metric,
        systems=tuple(filter(None, systems)),
        regressions=tuple(groups.get("regression", ())),
        improvements=tuple(groups.get("improvement", ())),
        other_changes=tuple(groups.get("other", ())),
        passed_before=sum(was is not None and was.outcome == "pass" for was, _ in pairs),
        pending=len({each.id for each in after.pending}),
        caveats=tuple(caveats(before, after, changes)),
    )


def _kind(change: AppChange) -> str:
    if change.old == "pass":
        return "other" if change.new == "pass" else "regression"
    return "improvement" if change.new == "pass" and change.old in ("fail", "unscored", "missing") else "other"


def _left_out(run: Run) -> set[tuple[str, str]]:
    """The system and the task of each app that a subset lacks."""
    return {(each.system, each.task) for each in run.manifest.subset.left_out} if run.manifest.subset else set()


def _new_names(before: Run, after: Run) -> dict[str, str]:
    """For each old system that the new run has too, its name there."""
    was, now = list(before.counts()), list(after.counts())
    if shared := {name: name for name in was if name in now}:
        return shared
    if len(was) == len(now) == 1 and all(system != was[0] for system, _ in _left_out(after)):
        return {was[0]: now[0]}
    raise InputError(
        f"{before.path} and {after.path} have no system in common. The first has {listing(was)}, and the second "
        f"{listing(now)}. Give the systems the same names in both, or compare runs that have one system each."
    )


def _paired(before: Run, after: Run, names: Mapping[str, str]) -> Iterator[_Pair]:
    """Samples are matched by name. Where a task's samples have no name in common, they are matched in order."""
    was = grouped(((names.get(each.system, each.system), each.task), each) for each in before.records)
    now = grouped(((each.system, each.task), each) for each in after.records)
    for key in sorted(was | now):
        olds, news = ({each.sample: each for each in side.get(key, ())} for side in (was, now))
        if olds.keys() & news.keys():
            yield from ((olds.get(sample), news.get(sample)) for sample in olds | news)
        else:
            yield from zip_longest(olds.values(), news.values())


def _state(record: Record) -> State:
    return "missing" if record.app is None else record.outcome if record.judged_at else "not judged"


def _question(checkpoint: Checkpoint) -> object:
    """What identifies a checkpoint across runs. Its id does not, since drafted ones are merely numbered."""
    return checkpoint.dimension, " ".join(checkpoint.text.split()), checkpoint.steps


def _same_source(was: App, now: App) -> bool:
    """What a URL served is not stored, so it may have changed."""
    return not now.url and was.likeness == now.likeness


class _Differ:
    def __init__(self, before: Run, after: Run, names: Mapping[str, str]) -> None:
        self._before, self._after, self._names = before, after, names
        self._changed_tasks = set(changed_tasks(before, after))
        self._answers = unblinded_answers(after)
        self._left_out = _left_out(after)
        self._missing = {(each.system, each.task) for each in after.records if not each.app}

    def new_state(self, was: Record | None, now: Record | None) -> State:
        if now:
            return _state(now)
        assert was
        if (self._names.get(was.system, was.system), was.task) in self._left_out:
            return "not selected"
        is_asked = was.task in self._after.manifest.skipped or (self._names.get(was.system), was.task) in self._missing
        return "missing" if is_asked and was.system in self._names else "dropped"

    def change(self, was: Record | None, now: Record | None) -> AppChange | None:
        old, new = _state(was) if was else "absent", self.new_state(was, now)
        if not now:
            assert was
            id = was.id.model_dump() | {"system": self._names.get(was.system, was.system)}
            is_news = was.app and (new != "not selected" or old == "pass")
            return AppChange(**id, old=old, new=new, reason="") if is_news else None
        judged = was if was and was.judged_at and now.judged_at else None
        checkpoints = tuple(self._checkpoints(judged, now)) if judged else ()
        if (old == new and not checkpoints) or not (was or now.app):
            return None
        repeats = [each.outcome for each in self._after.repeats_of(now)]
        return AppChange(
            **now.id.model_dump(),
            old=old,
            new=new,
            reason=now.reason if now.judged_at else "",
            checkpoints=checkpoints,
            identical=judged is not None and _same_source(self._before.app(judged), self._after.app(now)),
            task_changed=now.task in self._changed_tasks,
            repeats=tuple(repeats) if len(set(repeats)) > 1 else (),
            overruled=overruled_outcome(now, self._after.tasks[now.task], self._answers),
        )

    def _checkpoints(self, was: Record, now: Record) -> Iterator[CheckpointChange]:
        asked = zip(self._before.tasks[was.task].checkpoints, was.checkpoints, strict=True)
        earlier = grouped((_question(checkpoint), result.verdict) for checkpoint, result in asked)
        for checkpoint, result in zip(self._after.tasks[now.task].checkpoints, now.checkpoints, strict=True):
            if (verdicts := earlier.get(_question(checkpoint))) and (old := verdicts.pop(0)) != result.verdict:
                yield CheckpointChange(
                    id=result.id, text=checkpoint.text, old=old, new=result.verdict, reason=result.reason
                )


def on_shared_items(sides: Mapping[str, tuple[Items, str]]) -> Items:
    """One system from each of two runs, as two systems named after the sides, on the items that both have."""
    own = {
        side: {key: item for key, item in items.items() if key.system == system}
        for side, (items, system) in sides.items()
    }
    shared = set.intersection(*({key.across_samples for key in items} for items in own.values()))
    return {
        key._replace(system=side): item
        for side, items in own.items()
        for key, item in items.items()
        if key.across_samples in shared
    }


def _difference(
    old: Items, new: Items, names: Sequence[str], resampling: Resampling, count: int
) -> SystemChange | None:
    """The two runs of a system are ranked as two systems would be. None if they have no item in common."""
    if not (both := on_shared_items({"old": (old, names[0]), "new": (new, names[1])})):
        return None
    ranked = standings(both, {}, resampling, count)
    (pair,), estimates = ranked.pairs, {each.system: each.estimate for each in ranked.systems}
    gap = pair.difference or 0.0
    difference, low, high = (gap, pair.low, pair.high) if pair.a == "new" else (0 - gap, 0 - pair.high, 0 - pair.low)
    return SystemChange(
        system=names[1],
        old_system=names[0],
        **estimates,
        difference=difference,
        low=low,
        high=high,
        **pair.model_dump(include={"p", "separated", "tasks"}),
    )

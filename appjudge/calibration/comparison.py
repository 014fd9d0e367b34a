"""Two judges on the same labels: the paired difference in their agreement, and the items on which they differ."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from appjudge.base import Frozen, InputError, plural
from appjudge.calibration.items import Items
from appjudge.calibration.measures import Measures, PairedScores
from appjudge.calibration.metrics import app_key
from appjudge.calibration.stats.concordance import Value
from appjudge.calibration.tables import Key
from appjudge.runs.folder import Run


class MovedItem(Frozen):
    """An item to which the two judges gave different scores. None is unscored."""

    system: str
    task: str
    sample: str
    item: str
    dimension: str
    label: float
    score: float | None
    other_score: float | None
    change: int
    """1 if only `score` agrees with the label, -1 if only `other_score` does, and 0 otherwise."""


class Comparison(Frozen):
    """One judge's agreement with the labels minus another's."""

    n: int
    """How many labelled items both judges scored."""
    accuracy: Value
    kappa: Value
    """These two differences are over those items."""
    ours: Measures
    other: Measures
    """Each judge's own agreement on those items."""
    n_of_all: int
    accuracy_of_all: Value
    kappa_of_all: Value
    """These also take the items that only one judge scored, as errors of the other. Abstaining then gains nothing."""
    kappa_binarised: Value | None
    """Given if a judge said `partial` and no rater did, since merely avoiding that word would look like a gain."""
    better: bool
    """Whether the first judge has the higher kappa at 95% confidence, by every one of these ways of counting."""
    worse: bool
    moved: tuple[MovedItem, ...]


def compare(ours: PairedScores, other_items: Items) -> Comparison:
    """`ours` holds the labels. Items on which the raters have no majority are left out."""
    ours, other, either = _paired(ours, other_items)
    if not (both := [key for key in either if not (ours.items[key].unscored or other.items[key].unscored)]):
        names = ""
        if ours.labels and other_items and not ours.labels.keys() & other_items.keys():
            names = f" A label is for {next(iter(ours.labels))}, and the other judge has {next(iter(other_items))}."
        raise InputError(
            "No labelled item has a score from both judges. Check that they name the same systems, tasks and items."
            + names
        )
    accuracy, kappa = ours.differences(other, both)
    accuracy_of_all, kappa_of_all = (accuracy, kappa) if both == either else ours.differences(other, either)
    (judge, human), (rival, _) = ours.classes(both), other.classes(both)
    binarised = None
    if 0.5 not in human and (0.5 in judge or 0.5 in rival):
        binarised = replace(ours, binarise=True).differences(replace(other, binarise=True), both)[1]
    gaps = [kappa, kappa_of_all, binarised or kappa]
    return Comparison(
        n=len(both),
        accuracy=accuracy,
        kappa=kappa,
        ours=ours.measure(both),
        other=other.measure(both),
        n_of_all=len(either),
        accuracy_of_all=accuracy_of_all,
        kappa_of_all=kappa_of_all,
        kappa_binarised=binarised,
        better=all((each.low or 0) > 0 for each in gaps),
        worse=all((each.high or 0) < 0 for each in gaps),
        moved=tuple(sorted(_moved(ours, other, either), key=lambda each: each.change)),
    )


def comparison_notes(ours: PairedScores, other_items: Items) -> Iterator[str]:
    """Why the figures of `compare` may differ from those of the first judge alone."""
    if absent := sum(label.settled and key not in other_items for key, label in ours.labels.items()):
        yield (
            f"The comparison leaves out {plural(absent, 'labelled item')} that the other judge does not have, which "
            "is unfair if they are harder. To count a missing item as unscored, give it an empty score."
        )
    compared, other, keys = _paired(ours, other_items)
    scores = {side.items[key].low for side in (compared, other) for key in keys}
    if compared.binarise and not ours.binarise and not scores <= {0, 1}:
        yield f"The comparison uses both judges' scores binarised at {ours.threshold:g}, so that they are comparable."


def _paired(ours: PairedScores, other_items: Items) -> tuple[PairedScores, PairedScores, list[Key]]:
    """The two judges on one scale, and the labelled items that both have and at least one scored."""
    shared = [key for key, label in ours.labels.items() if label.settled and key in other_items]
    # With the same items on both sides, both get the same weights.
    other = replace(ours, items=ours.items | {key: other_items[key] for key in shared})
    keys = [key for key in shared if not (ours.items[key].unscored and other.items[key].unscored)]
    binarise = not (ours.is_exact(keys) and other.is_exact(keys))
    return replace(ours, binarise=binarise), replace(other, binarise=binarise), keys


def _moved(ours: PairedScores, other: PairedScores, keys: Sequence[Key]) -> Iterator[MovedItem]:
    changes = np.equal(*ours.classes(keys)).astype(int) - np.equal(*other.classes(keys))
    for key, change in zip(keys, changes, strict=True):
        score, other_score = (None if (item := each.items[key]).unscored else item.low for each in (ours, other))
        if score != other_score:
            yield MovedItem(
                **key._asdict(), label=ours.labels[key].value, score=score, other_score=other_score, change=int(change)
            )


def same_subjects(a: Run, b: Run) -> Callable[[Key], bool]:
    """A test of whether an item is the same app, request and checkpoint in both runs, so that one label serves both."""

    def subjects(run: Run) -> dict[Key, object]:
        found: dict[Key, object] = {}
        for record in run.records:
            task, key = run.tasks[record.task], app_key(record)
            found[key] = record.app, task.prompt
            found |= {key._replace(item=each.id): (found[key], each.text) for each in task.checkpoints}
        return found

    in_a, in_b = subjects(a), subjects(b)
    return lambda key: in_a.get(key._replace(dimension="")) == in_b.get(key._replace(dimension=""))

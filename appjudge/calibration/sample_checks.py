"""Checking that labels can be the random sample that they are said to be."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from appjudge.base import InputError, plural
from appjudge.calibration.items import Items, by_system
from appjudge.calibration.labels import HumanLabels, Label
from appjudge.calibration.stats.bootstrap import Floats, Ints
from appjudge.calibration.stats.estimates import unrepresented
from appjudge.calibration.stats.representativeness import score_classes, simple_random, stated_probabilities
from appjudge.calibration.tables import Key

_LEVEL = 0.001
_LEVEL_AFTER_ONE = 0.02
"""Once one system's labels have failed, those of the others need less evidence, since they were chosen together."""
_NEARLY_ALL = 0.9
_ROUNDING = 0.02


class _Doubt(NamedTuple):
    p: float
    reason: str
    of_weights: bool = False


def not_random(
    labels: Mapping[Key, Label], items: Items, *, refuse_weights: bool, needs_population: bool = True
) -> dict[str, str]:
    """The systems whose labels cannot be a random sample of these items, each with the reason.

    With `refuse_weights`, probabilities that cannot be true raise an error instead. Without `needs_population`, the
    items may be the labelled sample alone.
    """
    doubts = {}
    for system, keys in by_system(items).items():
        # A missing app is in every sample, and nobody can label it.
        drawn = [key for key in keys if not ((label := labels.get(key)) and label.undecided and label.probability == 1)]
        if any(key in labels for key in drawn):
            doubts[system] = _doubt(system, drawn, labels, items, needs_population)
    if all(doubt.p >= _LEVEL for doubt in doubts.values()):
        return {}
    if refuse_weights and (doubt := min(doubts.values())).of_weights:
        raise InputError(
            f"{doubt.reason} The `probability` column must be each item's chance of being chosen for labelling. If it "
            "is something else, such as the judge's confidence, rename or remove it. If the scores are only the "
            "labelled sample, add the rows of the items that were not chosen."
        )
    return {system: doubt.reason for system, doubt in doubts.items() if doubt.p < _LEVEL_AFTER_ONE}


def _doubt(system: str, keys: Sequence[Key], labels: Mapping[Key, Label], items: Items, needs_all: bool) -> _Doubt:
    score, unscored = np.array([items[key].low for key in keys]), np.array([items[key].unscored for key in keys])
    labelled, classes = np.array([key in labels for key in keys]), score_classes(score, unscored)
    weight = np.array([1 / (labels[key].probability or 1) if key in labels else 0 for key in keys])
    family = _numbered([items[key].family for key in keys])
    is_stated, is_whole = any(labels[key].probability for key in keys if key in labels), labelled.mean() >= _NEARLY_ALL
    is_equal = np.ptp(weight[labelled]) < 1e-9

    def described(among: np.ndarray) -> str:
        if among.all():
            return "items"
        if unscored[among].all():
            return "unscored items"
        if not unscored[among].any() and unscored[~among].all():
            return "scored items"
        if score[among].min() > score[~among].max():
            return f"items that the judge scored {score[among].min():.3g}{' or more' * bool(score[among].min() < 1)}"
        return f"items that the judge scored {score[among].max():.3g}{' or less' * bool(score[among].max())}"

    if not is_stated or (is_equal and (is_whole or abs(weight.sum() / len(keys) - 1) <= _ROUNDING)):
        clusterings = family, _numbered([key.task for key in keys]), _numbered([repr(key.app) for key in keys])
        p, among = simple_random(labelled, classes, clusterings)
        among = among if among[labelled].mean() >= among.mean() else ~among
        return _Doubt(
            p,
            f"The labels of {system} cannot be a random sample: {described(among)} are {among[labelled].mean():.0%} of "
            f"its {plural(int(labelled.sum()), 'labelled item')}, and {among.mean():.0%} of all {len(keys):,}.",
        )
    if is_whole and not needs_all and not _may_be_confidence(weight[labelled], score[labelled]):
        return _Doubt(1, "")
    p, among = stated_probabilities(weight, classes, family)
    among = np.ones_like(among) if stated_probabilities(weight, (), family).p < _LEVEL else among
    return _Doubt(
        p,
        f"The probabilities of {system}'s labels cannot be sampling probabilities: by them, "
        f"{plural(int(labelled[among].sum()), 'label')} would stand for {weight[among].sum():,.0f} {described(among)}, "
        f"but it has {among.sum():,}.",
        of_weights=True,
    )


def _may_be_confidence(weight: Floats, score: Floats) -> bool:
    """A judge's confidence is over a half where it passes an item, and a sample seldom takes so many of the passes."""
    return bool(np.median(1 / weight[score >= min(0.5, score.max())]) > 0.5)


def _numbered(names: Sequence[str]) -> Ints:
    return np.unique(names, return_inverse=True)[1]


def for_agreement(labelled: HumanLabels, items: Items) -> HumanLabels:
    """The labels, with a warning if figures from them do not hold for all the items that the judge scored.

    Probabilities that cannot be true are refused in a table, and dropped from a run's own labels.
    """
    if labelled.sampling == "not random":
        return labelled
    scored = {key: item for key, item in items.items() if not item.unscored}
    labels = labelled.of(scored)
    doubts = not_random(labels, scored, refuse_weights=not labelled.every_level, needs_population=False)
    kept = {
        key: label._replace(probability=None) if key.system in doubts and key in items else label
        for key, label in labelled.labels.items()
    }
    larger = []
    for system, keys in by_system(scored).items():
        weight = np.array([1 / each for key in keys if key in labels and (each := labels[key].probability)])
        if system in doubts or labelled.sampling == "drawn" or not len(weight):
            continue
        stand_for = f"By their probabilities, the labels of {system} stand for {weight.sum():,.0f} items"
        if unrepresented(len(keys), weight) > len(keys) / 2:
            doubts[system] = f"{stand_for} of {len(keys):,}, so the probabilities are wrong or a stratum was missed."
        elif len(weight) >= _NEARLY_ALL * len(keys) and weight.sum() > len(keys) / _NEARLY_ALL:
            larger.append(f"{stand_for}, so its {len(keys):,} are taken to be a sample of those.")
    return replace(
        labelled,
        labels=kept,
        remarks=(*labelled.remarks, *larger),
        sampling="not random" if doubts else labelled.sampling,
        doubts={**labelled.doubts, **doubts},
    )

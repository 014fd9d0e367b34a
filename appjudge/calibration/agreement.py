"""How well the judge agrees with people, beside how well people agree with each other."""

from dataclasses import replace
from typing import Any

from appjudge.base import InputError, plural
from appjudge.calibration.items import Judged, Scores, by_system
from appjudge.calibration.labelling.stored import StoredLabels
from appjudge.calibration.labels import Labelled, Sampling, read_labels
from appjudge.calibration.measures import STATISTICS, Both, Humans, Kindness, Measures
from appjudge.calibration.metrics import METRICS, Metric
from appjudge.calibration.results import Resampling, Result
from appjudge.calibration.stats.bootstrap import RESAMPLES
from appjudge.calibration.stats.concordance import Level
from appjudge.calibration.tables import Source, Table
from appjudge.tasks.task import DIMENSIONS


class Agreement(Result):
    overall: Measures
    systems: dict[str, Measures]
    dimensions: dict[str, Measures]
    humans: Humans | None
    kindness: tuple[Kindness, ...]
    ties: int
    """Items on which the raters had no majority. They are left out of all but `with_ties`."""
    with_ties: Measures | None
    unscored: int
    """Labelled items that the judge left unscored. They are left out."""
    sampling: Sampling
    """Whether the labels are a sample that appjudge drew, one that is taken to be random, or neither."""
    weighted: bool
    """Whether labels stand for different numbers of items."""
    metric: str
    threshold: float
    notes: tuple[str, ...]

    @property
    def summary(self) -> str | None:
        """Whether the judge is kinder to some systems than to others, in a sentence."""
        if not self.kindness:
            return None
        top = max(self.kindness, key=lambda pair: (pair.separated, pair.difference))
        gap = f"{100 * top.difference:.1f} points, from {100 * top.low:.1f} to {100 * top.high:.1f}"
        if top.separated:
            return f"The judge is kinder to {top.a} than to {top.b} by {gap}. Its raw ranking is biased."
        return f"The judge is not shown to be kinder to any system. The widest gap is {top.a} over {top.b}: {gap}."

    def parts(self) -> list[tuple[str, str, Measures]]:
        parts = [("overall", "", self.overall), *([("with ties", "", self.with_ties)] if self.with_ties else [])]
        parts += [("system", name, measures) for name, measures in self.systems.items()]
        return parts + [("dimension", name, measures) for name, measures in self.dimensions.items()]

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each statistic of each part."""
        rows = [
            {"part": part, "name": name, "n": measures.n, "statistic": each, **dict(getattr(measures, each))}
            for part, name, measures in self.parts()
            for each in STATISTICS
        ]
        if humans := self.humans:
            for each, n in (("fleiss_kappa", humans.fleiss_items), ("krippendorff_alpha", humans.items)):
                rows.append({"part": "humans", "name": "", "n": n, "statistic": each, **dict(getattr(humans, each))})
        return rows


def agree(
    scores: Scores,
    labels: Table | Source | None = None,
    *,
    metric: Metric | None = None,
    threshold: float | None = None,
    alpha_level: Level = "nominal",
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Agreement:
    """Compare a judge's scores with people's labels.

    A run brings its own labels if none are given, and its `metric` defaults to the first that has some.
    """
    resampling, judged = Resampling(resamples, seed).checked(), Judged(scores)
    threshold = judged.threshold if threshold is None else threshold
    if not 0 < threshold <= 1:
        raise InputError(f"--threshold must be above 0 and at most 1, not {threshold:g}.")
    labelled = labels_for(judged, labels)
    if judged.run and metric is None:
        metric = next(each for each in METRICS if labelled.of(judged.items(each)))
    items = judged.items(metric)
    if not (matched := labelled.of(items)):
        raise InputError(f"No label is at the level of --metric {metric}. Leave it out, or choose another.")

    both = Both(items, matched, threshold, resampling)
    scored, settled = both.scored(), both.headline()
    both = replace(both, cut=not both.is_exact(settled))
    dimensions = _by_dimension(judged, labelled, both)
    used = {*matched, *(key for part in dimensions.values() for key in part.labels)}
    notes = [*judged.notes(items), *labelled.notes(len(used))]
    if unscored := len(matched) - len(scored):
        notes.append(f"Left out {plural(unscored, 'labelled item')} that the judge left unscored.")
    if undecided := sum(key in items for key in labelled.undecided):
        notes.append(f"Left out {plural(undecided, 'item')} on which no rater could tell.")
    if ties := len(scored) - len(settled):
        notes.append(f"Left out of the headline: {plural(ties, 'item')} on which the raters have no majority.")
    if metric == "pass" and threshold != judged.threshold:
        notes.append(
            f"--threshold cuts only the labels: the run passed apps at {judged.threshold:g}. `rejudge` moves that."
        )
    if both.is_weighted and labelled.every_level:
        notes.append("Some labels stand for more items than others. The figures are weighted; the matrix is not.")
    if both.cut:
        notes.append(f"Scores are graded, so accuracy and kappa compare them cut at {threshold:g}.")
    systems = {system: [key for key in settled if key.system == system] for system in by_system(items)}
    return Agreement(
        overall=both.measure(settled),
        systems={system: both.measure(keys) for system, keys in systems.items()},
        dimensions={name: part.measure(part.headline()) for name, part in dimensions.items()},
        humans=both.humans(alpha_level),
        kindness=both.kindness({system: keys for system, keys in systems.items() if keys}),
        ties=ties,
        with_ties=both.measure(scored) if ties else None,
        unscored=unscored,
        sampling=labelled.sampling,
        weighted=both.is_weighted,
        metric=metric or "score",
        threshold=threshold,
        notes=tuple(notes),
    )


def labels_for(judged: Judged, labels: Table | Source | None) -> Labelled:
    """The given labels, or else the run's own."""
    if labels is not None:
        return read_labels(labels, judged)
    if not judged.run:
        raise InputError("There are no labels to compare with. Give LABELS, or --human-column score=NAME.")
    stored = StoredLabels.of(judged)
    labelled = stored.for_agreement(judged) if stored else Labelled({})
    if not labelled.labels:
        why = " ".join((*labelled.remarks, *["The raters could not tell."] * bool(labelled.undecided)))
        raise InputError(
            f"{judged.run.path}: there are no labels to compare with. {why + ' ' if why else ''}"
            "Give LABELS, or bring some in with `label pull` or `label import`."
        )
    return labelled


def _by_dimension(judged: Judged, labelled: Labelled, main: Both) -> dict[str, Both]:
    """A run's dimension is measured on the labels of its own score if there are any, else of its checkpoints."""
    parts = {}
    tagged = judged.items("checkpoints") if judged.run else judged.every_row
    names = DIMENSIONS if judged.run else sorted(filter(None, {item.tag("dimension") for item in tagged.values()}))
    for name in names:
        own = judged.items(name) if judged.run and name in DIMENSIONS else {}
        items = (
            own if labelled.of(own) else {key: item for key, item in tagged.items() if item.tag("dimension") == name}
        )
        if labels := labelled.of(items):
            parts[name] = Both(items, labels, main.threshold, main.resampling, main.cut)
    return parts

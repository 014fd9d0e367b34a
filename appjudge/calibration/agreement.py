"""The judge's agreement with human labels, and the inter-rater agreement to compare it with."""

from dataclasses import replace
from typing import Any

from appjudge.base import Frozen, InputError, argument, plural
from appjudge.calibration.comparison import Comparison, compare, comparison_notes, same_subjects
from appjudge.calibration.items import Items, JudgeScores, Scores, by_system
from appjudge.calibration.labelling.folder import LabelFolder
from appjudge.calibration.labelling.stored import StoredLabels
from appjudge.calibration.labelling.unblinded import answers_in, revised_labels
from appjudge.calibration.labels import HumanLabels, Sampling, read_labels
from appjudge.calibration.measures import STATISTICS, InterRaterAgreement, LeniencyGap, Measures, PairedScores
from appjudge.calibration.metrics import METRICS, PREFERENCE, Metric
from appjudge.calibration.results import Resampling, TabularResult, check_threshold
from appjudge.calibration.sample_checks import for_agreement
from appjudge.calibration.stats.bootstrap import RESAMPLES
from appjudge.calibration.stats.concordance import Level
from appjudge.calibration.tables import Key, Source, Table, table_option
from appjudge.calibration.vote_labels import as_items, shared_votes
from appjudge.calibration.vote_measures import PairedVotes, VoterAgreement
from appjudge.calibration.votes import Votes, read_judged, read_votes
from appjudge.tasks.task import DIMENSIONS


class UnblindedAgreement(Frozen):
    """Agreement with second looks and overrules in place of the blind labels. It flatters the judge."""

    overall: Measures
    changed: int
    """How many of the labels they changed."""


class Agreement(TabularResult):
    overall: Measures
    systems: dict[str, Measures]
    dimensions: dict[str, Measures]
    humans: InterRaterAgreement | None
    kindness: tuple[LeniencyGap, ...]
    """The same as `leniency`, under its name in JSON."""
    ties: int
    """Items on which the raters had no majority. They are left out of all but `with_ties`."""
    with_ties: Measures | None
    unscored: int
    """Labelled items that the judge left unscored. They are left out."""
    sampling: Sampling
    """Whether the labels are a sample that appjudge drew, one that is taken to be random, or neither."""
    weighted: bool
    """Whether the labels have unequal inclusion probabilities, and so unequal weights."""
    metric: str
    threshold: float
    notes: tuple[str, ...]
    against: Comparison | None = None
    """This judge minus the one given as `against`."""
    unblinded: UnblindedAgreement | None = None
    """A second figure, on the items of `overall`, if a labelled app has a second look or an overrule."""
    warning: str | None = None
    """Why the figures hold for the labelled items only, if the labels cannot be a random sample."""

    @property
    def leniency(self) -> tuple[LeniencyGap, ...]:
        """The judge's differential bias, for each pair of systems."""
        return self.kindness

    @property
    def summary(self) -> str | None:
        """Whether the judge is more lenient to some systems than to others, in words, after any `warning`."""
        return " ".join(filter(None, (self.warning, self._leniency_sentence()))) or None

    def _leniency_sentence(self) -> str | None:
        if not self.leniency and len([each for each in self.systems.values() if each.n]) > 1:
            why = "needs random samples" if self.warning else "needs labels on tasks that two systems both have"
            return f"Differential bias is not tested, because that {why}."
        if not self.leniency:
            return None
        top = max(self.leniency, key=lambda pair: (pair.separated, pair.difference))
        gap = f"{100 * top.difference:.1f} points (95% interval {100 * top.low:.1f} to {100 * top.high:.1f})"
        if top.separated:
            return (
                f"The judge is more lenient to {top.a} than to {top.b} by {gap}, so its uncorrected ranking is biased."
            )
        return (
            f"No significant differential bias was found. The largest gap in leniency favours {top.a} over {top.b} by "
            f"{gap}."
        )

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
        for part, found in (("unblinded", self.unblinded and self.unblinded.overall), ("against", self.against)):
            if found:
                rows += [
                    {"part": part, "name": "", "n": found.n, "statistic": each, **dict(getattr(found, each))}
                    for each in ("accuracy", "kappa")
                ]
        return rows


class PreferenceAgreement(Agreement):
    """Agreement on which of two apps is preferred, or neither. A system's `bias` is in its share of wins."""

    humans: VoterAgreement | None
    without_ties: Measures
    """On the pairs that neither the judge nor people call a tie."""

    def parts(self) -> list[tuple[str, str, Measures]]:
        overall, *others = super().parts()
        return [overall, ("without ties", "", self.without_ties), *others]

    def to_records(self) -> list[dict[str, Any]]:
        rows = super().to_records()
        if humans := self.humans:
            rows += [
                {"part": "humans", "name": "", "n": humans.items, "statistic": each, **dict(getattr(humans, each))}
                for each in ("accuracy", "accuracy_without_ties")
            ]
        return rows


def agree(
    scores: Scores,
    labels: Table | Source | None = None,
    *,
    against: Scores | None = None,
    metric: Metric | None = None,
    threshold: float | None = None,
    alpha_level: Level = "nominal",
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Agreement:
    """Compare a judge's scores with human labels.

    For a run, `labels` defaults to those stored in it, and `metric` to the first metric that has labels.
    `against` is a second judge's scores, to be compared on the same labels, which may be stored in either run.

    A table of votes, or a run with `metric="preference"`, gives a `PreferenceAgreement` with people's votes.
    """
    resampling, judged = Resampling(resamples, seed).checked(), read_judged(scores, metric)
    if isinstance(judged, Votes):
        if threshold is not None:
            raise InputError(f"Votes have no scores to apply a threshold to. Omit {argument('threshold')}.")
        return _agree_on_votes(
            judged, labels, None if against is None else read_votes(against), alpha_level, resampling
        )
    threshold = judged.threshold if threshold is None else threshold
    check_threshold(threshold)
    other = None if against is None else JudgeScores(against)
    labelled = _shared_labels(judged, other, labels) if other else labels_for(judged, labels)
    if judged.run and metric is None:
        metric = next((each for each in METRICS if labelled.of(judged.items(each))), None)
    items = judged.items(metric)
    if not labelled.of(items):
        raise InputError(f"There are no labels for {argument('metric', metric)}. Omit it, or choose another metric.")

    labelled = for_agreement(labelled, items)
    matched = labelled.of(items)
    paired = PairedScores(items, matched, threshold, resampling)
    scored, settled = paired.scored(), paired.headline()
    paired = replace(paired, binarise=not paired.is_exact(settled))
    dimensions = _by_dimension(judged, labelled, paired)
    used = {*matched, *(key for part in dimensions.values() for key in part.labels)}
    notes = [*judged.notes(items), *labelled.notes(len(used))]
    if unscored := len(matched) - len(scored):
        notes.append(f"Left out {plural(unscored, 'labelled item')} that the judge left unscored.")
    if undecided := sum(key in items for key in labelled.undecided):
        notes.append(f"Left out {plural(undecided, 'item')} that no rater could decide.")
    if ties := len(scored) - len(settled):
        notes.append(f"The overall figures exclude {plural(ties, 'item')} on which the raters have no majority.")
    if metric == "pass" and threshold != judged.threshold:
        notes.append(
            f"The given threshold applies only to the labels. The run's outcomes used {judged.threshold:g}, which "
            "`rejudge` can change."
        )
    if paired.is_weighted and labelled.every_level:
        notes.append("The statistics are weighted by inverse inclusion probability. The confusion matrix is not.")
    if paired.binarise:
        notes.append(f"Scores are graded, so accuracy and kappa use them binarised at {threshold:g}.")
    comparison = None
    if other:
        other_items = _other_items(judged, other, metric, paired)
        comparison = compare(paired, other_items)
        notes += comparison_notes(paired, other_items)
        notes += [f"Of the other judge: {note}" for note in other.notes(other_items) if note not in notes]
    notes += _partial_note(paired, settled)
    systems = {system: [key for key in settled if key.system == system] for system in by_system(items)}
    doubts = labelled.doubts
    return Agreement(
        overall=paired.measure(settled),
        systems={system: paired.measure(keys) for system, keys in systems.items()},
        dimensions={name: part.measure(part.headline()) for name, part in dimensions.items()},
        humans=paired.humans(alpha_level),
        kindness=paired.leniency_gaps({name: keys for name, keys in systems.items() if keys and name not in doubts}),
        ties=ties,
        with_ties=paired.measure(scored) if ties else None,
        unscored=unscored,
        sampling=labelled.sampling,
        weighted=paired.is_weighted,
        metric=metric or "score",
        threshold=threshold,
        notes=tuple(notes),
        against=comparison,
        unblinded=_unblinded(judged, paired) if labels is None else None,
        warning=labelled.warning,
    )


def _agree_on_votes(
    judged: Votes, labels: Table | Source | None, other: Votes | None, alpha_level: Level, resampling: Resampling
) -> PreferenceAgreement:
    items, voted = as_items(judged), shared_votes(judged, other, labels)
    labelled = voted.for_agreement(items)
    # Every pair is an item of both of its systems, and counts once in the overall figures.
    once = {key: labelled.labels[key] for match in voted.labels if (key := match.key(match.a)) in labelled.labels}
    paired, sides = (PairedVotes(items, each, 1, resampling) for each in (once, labelled.labels))
    scored, settled, systems = paired.scored(), paired.headline(), by_system(sides.headline())
    notes = [*judged.notes(), *labelled.remarks]
    if unscored := len(once) - len(scored):
        notes.append(f"Left out {plural(unscored, 'pair')} that people voted on and the judge left undecided.")
    if ties := len(scored) - len(settled):
        notes.append(f"The overall figures exclude {plural(ties, 'pair')} on which the raters have no majority.")
    comparison = None
    if other:
        other_items = as_items(other)
        comparison = compare(paired, other_items).model_copy(update={"kappa_binarised": None})
        notes += comparison_notes(paired, other_items)
    tested = {name: keys for name, keys in sorted(systems.items()) if name not in labelled.doubts}
    return PreferenceAgreement(
        overall=paired.measure(settled),
        without_ties=paired.without_ties(settled),
        systems={name: sides.measure(keys, of_one_system=True) for name, keys in sorted(systems.items())},
        dimensions={},
        humans=paired.humans(alpha_level),
        kindness=sides.leniency_gaps(tested, shared_only=False),
        ties=ties,
        with_ties=paired.measure(scored) if ties else None,
        unscored=unscored,
        sampling=labelled.sampling,
        weighted=paired.is_weighted,
        metric=PREFERENCE,
        threshold=paired.threshold,
        notes=tuple(notes),
        against=comparison,
        warning=labelled.warning,
    )


def _unblinded(judged: JudgeScores, blind: PairedScores) -> UnblindedAgreement | None:
    keys = blind.headline()
    folder = LabelFolder(judged.run) if judged.run else None
    if not folder or {key.app for key in answers_in(folder)}.isdisjoint(key.app for key in keys):
        return None
    revised = revised_labels(folder, blind.labels)
    changed = sum(revised[key].value != blind.labels[key].value for key in keys)
    return UnblindedAgreement(overall=replace(blind, labels=revised).measure(keys), changed=changed)


def labels_for(judged: JudgeScores, labels: Table | Source | None) -> HumanLabels:
    """The given labels, or else the run's own."""
    if labels is not None:
        return read_labels(labels, judged)
    if not judged.run:
        raise InputError(
            "There are no labels to compare with. Give a table of labels. If they are a column of the same table, "
            f"map `score` to it with {table_option('columns')}."
        )
    stored = StoredLabels.of(judged)
    labelled = stored.for_agreement(judged) if stored else HumanLabels({})
    if not labelled.labels:
        why = " ".join((*labelled.remarks, *["Every rater answered “Cannot tell”."] * bool(labelled.undecided)))
        if LabelFolder(judged.run).votes:
            why = f"{why} For its votes on pairs, use `agree` with {argument('metric', PREFERENCE)}.".lstrip()
        raise InputError(
            f"{judged.run.path}: there are no labels to compare with. {why + ' ' if why else ''}"
            "Give a table of labels, or add labels to the run with `label pull` or `label import`."
        )
    return labelled


def _partial_note(paired: PairedScores, keys: list[Key]) -> list[str]:
    """Labels that are only yes or no make a judge look worse for each `partial`, even where it found the defect."""
    judge, human = paired.classes(keys)
    if 0.5 in human or 0.5 not in judge:
        return []
    note = "No rater said `partial`, so accuracy and kappa count each `partial` of the judge as a disagreement."
    if (kappa := replace(paired, binarise=True).measure(keys).kappa).reason is None:
        note += f" With scores binarised, kappa is {kappa.value:.2f} ({kappa.low:.2f} to {kappa.high:.2f})."
    return [note]


def _other_items(judged: JudgeScores, other: JudgeScores, metric: Metric | None, paired: PairedScores) -> Items:
    """A run and a table name their metrics differently, so between the two the labelled items decide."""
    if bool(judged.run) == bool(other.run):
        return other.items(metric)
    levels = map(other.items, (None, *METRICS)) if other.run else (other.items(), other.every_row)
    return max(levels, key=lambda items: len(items.keys() & paired.labels.keys()))


def _shared_labels(judged: JudgeScores, other: JudgeScores, labels: Table | Source | None) -> HumanLabels:
    """The labels that hold for both judges' items."""
    is_borrowed = labels is None and not StoredLabels.of(judged) and StoredLabels.of(other)
    labelled = labels_for(other if is_borrowed else judged, labels)
    if not (judged.run and other.run):
        return labelled
    is_same = same_subjects(judged.run, other.run)
    if not (kept := {key: label for key, label in labelled.labels.items() if is_same(key)}):
        raise InputError(
            f"{judged.run.path} and {other.run.path} have no labelled app in common. To compare two judges, give "
            "them the same apps and tasks."
        )
    lost = len(labelled.labels) - len(kept)
    remark = f"Left out {plural(lost, 'label')} whose app, request or checkpoint is not the same in both runs."
    return replace(labelled, labels=kept, remarks=(*labelled.remarks, *[remark] * bool(lost)))


def _by_dimension(judged: JudgeScores, labelled: HumanLabels, main: PairedScores) -> dict[str, PairedScores]:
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
            parts[name] = PairedScores(items, labels, main.threshold, main.resampling, main.binarise)
    return parts

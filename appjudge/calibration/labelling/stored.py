"""A run's own labels, as `agree`, `rank` and `calibrate` take them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from appjudge.base import listing, plural
from appjudge.calibration.items import Items, JudgeScores, by_system
from appjudge.calibration.labelling.folder import Annotation, LabelFolder
from appjudge.calibration.labelling.outcomes import keys_of, scores_of
from appjudge.calibration.labelling.sampling import in_sample, inclusion_probabilities
from appjudge.calibration.labels import ADJUDICATOR, UNDECIDED, HumanLabels, Label, Sampling, matched_rows, resolve
from appjudge.calibration.metrics import METRICS
from appjudge.calibration.tables import Key, Source, Table, TableRow
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import DIMENSIONS


class RaterScore(NamedTuple):
    """One rater's score for one item. None is "cannot tell"."""

    key: Key
    rater: str
    score: float | None
    choice: str
    """How the item came to be labelled: `sample`, `random`, `other` or `unsure`."""
    probability: float | None = None
    note: str = ""


class StoredLabels:
    def __init__(self, folder: LabelFolder) -> None:
        self._folder = folder

    @classmethod
    def of(cls, judged: JudgeScores) -> "StoredLabels | None":
        """None for a table, or for a run that nobody has labelled."""
        folder = LabelFolder(judged.run) if judged.run else None
        return cls(folder) if folder and (folder.answers.forms or folder.answers.rows) else None

    @cached_property
    def given(self) -> list[RaterScore]:
        """The blind answers and their notes. Where a rater scored an item twice, the later one here counts.

        A note whose item has no score, or none any longer, comes first, with the score None.
        """
        notes = [
            RaterScore(row.key, row.rater, None, row.choice, note=row.note)
            for row in self._folder.rows
            if row.score is None
        ]
        for form in self._folder.forms:
            if form.note and (key := self._folder.cases[form.case].key) not in scores_of(form, self._folder):
                notes.append(self._from_form(form, key, None))
        return [*notes, *self._scores]

    @cached_property
    def _scores(self) -> list[RaterScore]:
        scores = [
            RaterScore(row.key, row.rater, row.score, row.choice, row.probability, row.note)
            for row in self._folder.rows
            if row.score is not None
        ]
        scores[:0] = _outcomes_from_dimensions(scores, self._folder.run.settings.threshold)
        for form in self._folder.forms:
            scores += [self._from_form(form, key, score) for key, score in scores_of(form, self._folder).items()]
        return scores

    def _from_form(self, form: Annotation, key: Key, score: float | None) -> RaterScore:
        case, rater = self._folder.cases[form.case], ADJUDICATOR if form.final else form.rater
        return RaterScore(key, rater, score, "unsure" if case.unsure else "sample", note=form.note * (key == case.key))

    def for_correction(self, items: Items) -> tuple[dict[Key, Label], list[str]]:
        """The labels that are a random sample of these items, with inclusion probabilities, and notes on the rest."""
        labels: dict[Key, Label] = {}
        waiting, drawn = [], 0
        for system, keys in by_system(items).items():
            present = [key for key in keys if key.app in self._folder.apps]
            if stated := {key: self._stated[key] for key in present if key in self._stated}:
                probabilities = stated
            else:
                strata = {key: stratum for key in present if (stratum := self._stratum(key))}
                probabilities = inclusion_probabilities(strata, self._labels, len(present))
                drawn += len(strata) - len(probabilities) if probabilities else 0
                waiting += [system] * (not probabilities and any(key in self._labels for key in strata))
            labels |= {key: self._labels[key]._replace(probability=chance) for key, chance in probabilities.items()}
            # Nobody can label an app that is missing, so it is undecided, as it was for the judge.
            labels |= dict.fromkeys(
                set(keys) - set(present) if probabilities else (), UNDECIDED._replace(probability=1)
            )

        notes = []
        if any(key in self.declared for key in labels):
            notes.append("Imported labels are assumed to be a random sample, as was declared when they were imported.")
        if drawn:
            notes.append(
                f"The sample has {plural(drawn, 'item')} with no label yet. The labelled items are reweighted to "
                "represent them, which is unbiased if raters took the cases in order, but not if they chose among them."
            )
        if waiting:
            notes.append(
                f"The labels for {listing(waiting, 20)} miss a whole stratum of the sample, such as apps that are "
                "new or changed. Run `label sample` and `label push` again, and have the remaining cases labelled."
            )
        if outside := sum(key in items and key not in labels for key in {each.key for each in self._scores}):
            notes.append(f"The labels of {plural(outside, 'item')} are not used, because they are not a random sample.")
        return labels, [*notes, *self._stale()]

    def for_agreement(self, judged: JudgeScores) -> HumanLabels:
        """The labels for measuring agreement.

        Those of the unsure queue are biased towards the judge's errors, so they are used only if there are no others.
        """
        queued = {each.key for each in self._scores if each.choice == "unsure"} - self._labels.keys()
        own = {key: label for key, label in self._labels.items() if not label.skipped}
        labels = own or _resolved(self._scores)
        decided = {key: label for key, label in labels.items() if not label.undecided}
        random = {
            key: label for metric in METRICS for key, label in self.for_correction(judged.items(metric))[0].items()
        }
        notes = []
        if not own and queued:
            notes.append("These are only the cases that the panel was unsure of. Agreement on others will differ.")
        elif queued:
            notes.append(f"Left out the labels of {plural(len(queued), 'checkpoint')} from the unsure queue.")
        if skipped := len({key.app for key in self._labels.keys() - own.keys() - self._outdated}):
            notes.append(
                f"Left out {plural(skipped, 'app')} that raters skipped and nobody labelled. Skipped apps may be the "
                "harder ones."
            )
        sampling: Sampling = "not random"
        if own and decided.keys() <= random.keys():
            decided, sampling = {key: random[key] for key in decided}, "assumed" if self.declared else "drawn"
        elif own:
            notes.append(
                "Not all of these labels are a random sample, so the figures hold for the labelled items only."
            )
        undecided = tuple(key for key in labels if key not in decided)
        return HumanLabels(
            decided, undecided=undecided, remarks=(*notes, *self._stale()), sampling=sampling, every_level=True
        )

    @cached_property
    def _outdated(self) -> set[Key]:
        """The sampled items whose only answers were to an earlier wording."""
        answered = (self._folder.versions.get(form.case) for form in self._folder.answers.forms if not form.withdrawn)
        cases = {each.case for each in answered if each and not (each.is_whole or each.case.unsure)}
        keys = {key for case in cases for key in keys_of(case, self._folder)}
        if not self._folder.run.settings.has_dimensions:
            keys = {key for key in keys if not key.dimension}
        return keys - {each.key for each in self._scores if each.choice != "unsure"}

    @cached_property
    def _labels(self) -> dict[Key, Label]:
        """People reword the checkpoints that cause trouble, so an outdated item is as far from random as a skip."""
        skipped = [each.case for id in self._folder.answers.skipped if (each := self._folder.versions.get(id))]
        keys = [key for case in skipped if not case.unsure for key in keys_of(case, self._folder)]
        given = _resolved([each for each in self._scores if each.choice != "unsure"])
        return dict.fromkeys([*keys, *sorted(self._outdated)], UNDECIDED._replace(skipped=True)) | given

    @cached_property
    def declared(self) -> set[Key]:
        return {each.key for each in self._scores if each.choice == "random"}

    @cached_property
    def _stated(self) -> dict[Key, float]:
        return {each.key: each.probability for each in self._scores if each.choice == "random" and each.probability}

    @cached_property
    def _picked(self) -> set[Key]:
        return {each.key for each in self._scores if each.choice == "other"}

    @cached_property
    def _on_time(self) -> set[Key]:
        return {case.key for case in self._folder.cases.values() if not (case.unsure or case.late)}

    def _stratum(self, key: Key) -> str | None:
        """The item's stratum. Items that were hand-picked or joined the sample late are weighted separately."""
        if key in self.declared:
            return "drawn"
        if not in_sample(self._folder.sample, key):
            return None
        if key in self._picked:
            return "picked"
        return "drawn" if {key, key.app} & self._on_time else "late"

    def _stale(self) -> list[str]:
        forms = sum(form.case not in self._folder.versions for form in self._folder.answers.forms)
        stale = forms + len(self._folder.answers.rows) - len(self._folder.rows)
        notes = [f"Left out {plural(stale, 'label')} whose app or task has since changed."] * bool(stale)
        if apps := len({key.app for key in self._outdated}):
            notes.append(
                f"Checkpoints of {plural(apps, 'labelled app')} have been added or reworded since. The answers on the "
                "other checkpoints still count, but an outcome needs them all. Run `label push` to ask again."
            )
        return notes


def rater_notes(judged: JudgeScores, labels: Table | Source | None) -> dict[Key, list[tuple[str, str]]]:
    """Each item's raters and their notes, from the given labels or else the run's own."""
    given: Sequence[RaterScore | TableRow]
    if labels is None:
        given = stored.given if (stored := StoredLabels.of(judged)) else ()
    else:
        given = matched_rows(labels if isinstance(labels, Table) else Table(labels), judged)
    return grouped(dict.fromkeys((each.key, (each.rater, each.note)) for each in given if each.note.strip()))


def _resolved(given: list[RaterScore]) -> dict[Key, Label]:
    rows: dict[Key, dict[str, TableRow]] = {}
    for each in given:
        rows.setdefault(each.key, {})[each.rater.lower()] = TableRow("", each.key, each.score, each.rater, None, {})
    return {key: resolve(list(by_rater.values())) for key, by_rater in sorted(rows.items())}


def _outcomes_from_dimensions(given: list[RaterScore], threshold: float) -> Iterator[RaterScore]:
    """A rater who scored all three dimensions of an app has said whether it passes."""
    dimensions = grouped(((each.key._replace(dimension=""), each.rater), each) for each in given if each.key.dimension)
    for (key, _), scores in dimensions.items():
        if len(scores) == len(DIMENSIONS):
            passes = all((each.score or 0) >= threshold for each in scores)
            yield scores[0]._replace(key=key, score=float(passes), note="")

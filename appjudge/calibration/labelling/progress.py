"""The progress of labelling, and the labels as a table."""

from collections import Counter
from typing import Any

from appjudge.base import Frozen
from appjudge.calibration.labelling.exports import STARS
from appjudge.calibration.labelling.folder import LabelFolder, RunOrPath
from appjudge.calibration.labelling.outcomes import split_cases
from appjudge.calibration.labelling.stored import RaterScore, StoredLabels
from appjudge.calibration.labels import ADJUDICATOR


class Status(Frozen):
    """One system's cases, in the sample or in the unsure queue."""

    system: str
    queue: str
    cases: int
    labelled: int
    """How many have a label."""
    labels: int
    split: int
    adjudicated: int


def status(run: RunOrPath) -> list[Status]:
    folder = LabelFolder(run)
    labels = Counter(form.case for form in folder.forms if not form.final)
    final, split = {form.case for form in folder.forms if form.final}, {case.id for case in split_cases(folder)}
    groups: dict[tuple[str, str], set[str]] = {}
    for case in folder.cases.values():
        groups.setdefault(("unsure" if case.unsure else "sample", case.system), set()).add(case.id)
    return [
        Status(
            system=system,
            queue=queue,
            cases=len(ids),
            labelled=len(ids & labels.keys()),
            labels=sum(labels[id] for id in ids),
            split=len(ids & split),
            adjudicated=len(ids & final),
        )
        for (queue, system), ids in sorted(groups.items())
    ]


def table(run: RunOrPath, *, ratings: bool = False, everything: bool = False) -> list[dict[str, Any]]:
    """A score table, with a row for each rater's score at each level. With `ratings`, their stars instead.

    Labels that are not a random sample would bias any estimate from the table, so they are included only with
    `everything`.
    """
    folder = LabelFolder(run)
    given = [each for each in StoredLabels(folder).given if everything or each.choice in ("sample", "random")]
    if ratings:
        given = [
            RaterScore(
                case.key._replace(dimension=name), ADJUDICATOR if form.final else form.rater, stars / STARS, "sample"
            )
            for form in folder.forms
            if (case := folder.cases[form.case]).unit == "app"
            for name, stars in form.ratings.items()
        ]
    return [
        each.key._asdict() | {name: value for name, value in each._asdict().items() if name != "key"}
        for each in sorted(given, key=lambda each: (each.key, each.rater))
    ]

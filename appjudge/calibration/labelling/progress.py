"""The progress of labelling, and the labels as a table."""

from collections import Counter
from typing import Any

from appjudge.base import Frozen, InputError, argument
from appjudge.calibration.items import by_system
from appjudge.calibration.labelling.cases import questions
from appjudge.calibration.labelling.exports import STARS
from appjudge.calibration.labelling.folder import LabelFolder, RunOrPath
from appjudge.calibration.labelling.outcomes import rows_by_case, split_cases
from appjudge.calibration.labelling.stored import RaterScore, StoredLabels
from appjudge.calibration.labelling.unblinded import answers_in
from appjudge.calibration.labelling.voting import vote_rows
from appjudge.calibration.labels import ADJUDICATOR
from appjudge.tasks.grouping import grouped


class Status(Frozen):
    """One system's cases: in the sample, in the unsure queue, imported from outside the sample, disputed, or pairs."""

    system: str
    queue: str
    cases: int
    labelled: int
    """How many have a label."""
    labels: int
    split: int
    adjudicated: int
    outdated: int = 0
    """How many were answered only before a checkpoint was added or reworded, or one of a pair's apps changed."""


def status(run: RunOrPath) -> list[Status]:
    """The progress of each system's labelling. One rater's rows of a table on one case count as one label."""
    folder = LabelFolder(run)
    groups = grouped((("unsure" if case.unsure else "sample", case.system), id) for id, case in folder.cases.items())
    given = {(id, row.rater.lower()) for id, rows in rows_by_case(folder).items() for row in rows}
    for form in folder.forms:
        case = folder.cases[form.case]
        if len(form.answers) == len(questions(folder.run.tasks[case.task], case.checkpoint)):
            given.add((form.case, ADJUDICATOR if form.final else form.rater.lower()))
    split = {case.id for case in split_cases(folder)}
    drawn = {case.key for case in folder.cases.values() if not case.unsure}
    outside = (row for row in folder.rows if row.score is not None and not {row.key, row.key.app} & drawn)
    for app, rows in grouped((row.key.app, row) for row in outside).items():
        groups.setdefault(("imported", app.system), []).append(str(app))
        given |= {(str(app), row.rater.lower()) for row in rows}
        if len({row.score for row in rows if row.key == app and row.rater.lower() != ADJUDICATOR}) > 1:
            split.add(str(app))
    labels = Counter(id for id, rater in given if rater != ADJUDICATOR)
    final = {id for id, rater in given if rater == ADJUDICATOR}
    answered = {
        version.case.id
        for form in folder.answers.forms
        if not form.withdrawn and (version := folder.versions.get(form.case))
    }
    blind = [
        Status(
            system=system,
            queue=queue,
            cases=len(ids),
            labelled=sum(id in labels or id in final for id in ids),
            labels=sum(labels[id] for id in ids),
            split=len(split.intersection(ids)),
            adjudicated=len(final.intersection(ids)),
            outdated=sum(id in answered and id not in labels and id not in final for id in ids),
        )
        for (queue, system), ids in sorted(groups.items())
    ]
    return blind + _second_looks(folder) + _pairs(folder)


def _pairs(folder: LabelFolder) -> list[Status]:
    choices = grouped((vote.case, vote.choice) for vote in folder.votes if vote.choice)
    voted = {vote.case for vote in folder.answers.votes if vote.choice and not vote.withdrawn}
    outdated = {folder.drawn[id].apps for id in voted & folder.drawn.keys()} - {folder.pairs[id].apps for id in choices}
    return [
        Status(
            system=system,
            queue="pairs",
            cases=sum(case.id in folder.pairs for case in cases),
            labelled=sum(case.id in choices for case in cases),
            labels=sum(len(choices.get(case.id, ())) for case in cases),
            split=sum(len(set(choices.get(case.id, ()))) > 1 for case in cases),
            adjudicated=0,
            outdated=len(outdated.intersection(case.apps for case in cases)),
        )
        for system, cases in sorted(
            grouped((key.system, case) for case in folder.sample.pairs for key in case.apps).items()
        )
    ]


def _second_looks(folder: LabelFolder) -> list[Status]:
    answers, rows = answers_in(folder), []
    sent = {key for item in folder.sent.values() if (key := folder.key_now(item.key, item.case))}
    for system, keys in sorted(by_system(sent).items()):
        scores = [[each.score for each in answers.get(key, ()) if each.kind == "second look"] for key in keys]
        rows.append(
            Status(
                system=system,
                queue="second-look",
                cases=len(keys),
                labelled=sum(map(bool, scores)),
                labels=sum(map(len, scores)),
                split=sum(len(set(own) - {None}) > 1 for own in scores),
                adjudicated=0,
            )
        )
    return rows


def table(
    run: RunOrPath, *, ratings: bool = False, everything: bool = False, unblinded: bool = False, votes: bool = False
) -> list[dict[str, Any]]:
    """A score table, with a row for each rater's score at each level. With `ratings`, their stars instead.

    Labels that are not a random sample would bias any estimate from the table, so they are included only with
    `everything`. With `unblinded`, the table has only the second looks and the overrules, which no other table has.
    With `votes`, it is a table of people's votes on pairs, in the Arena's columns, where `model_a` was on the left.
    """
    folder = LabelFolder(run)
    if votes:
        if ratings or unblinded:
            raise InputError(f"{argument('votes')} takes neither {argument('ratings')} nor {argument('unblinded')}.")
        return vote_rows(folder)
    if unblinded:
        if ratings:
            raise InputError(f"A second look has no ratings. Omit {argument('ratings')} or {argument('unblinded')}.")
        return [
            key._asdict() | {"rater": each.rater, "score": each.score, "kind": each.kind, "note": each.note}
            for key, answers in answers_in(folder).items()
            for each in answers
        ]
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

"""Importing labels into a run. An import is idempotent, and never deletes a label."""

import os
from collections import Counter
from pathlib import Path
from typing import Literal, TypeVar, get_args

from appjudge.base import Frozen, InputError, argument, listing, plural
from appjudge.calibration.items import JudgeScores
from appjudge.calibration.labelling.exports import ParsedExport, is_export, read_results
from appjudge.calibration.labelling.folder import (
    Annotation,
    Kind,
    LabelFolder,
    PairAnnotation,
    RunOrPath,
    Submitted,
    TableLabel,
    UnblindedEvent,
    editing,
    timestamp,
)
from appjudge.calibration.labelling.sampling import in_sample
from appjudge.calibration.labels import checked_rows, matched_rows
from appjudge.calibration.tables import Key, Source, Table, TableRow
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.documents import Row, read_rows
from appjudge.tasks.readers.sheets import SHEET_SUFFIXES, table_rows

_NOT_INDEPENDENT = (
    "These cases were adjudicated by one of their own raters. Such a ruling is not independent, and counts only if "
    "there is no other"
)

_ANSWER = {"answers", "looks", "choice"}

_Identity = tuple[str, bool, str, str]
_Answer = TypeVar("_Answer", Submitted, UnblindedEvent)


class Intake(Frozen):
    """The counts of an import or a pull, by what happened to each label. A vote counts as a label."""

    tasks: int = 0
    """How many of Label Studio's tasks, or rows of a table, were read."""
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    withdrawn: int = 0
    """Deleted in Label Studio since they were pulled. They are kept, and no longer count."""
    skips: int = 0
    drafts: int = 0
    invalid: tuple[str, ...] = ()
    repeated: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    second_looks: int = 0
    """How many second looks are new, changed or withdrawn. They are not blind, so the other counts leave them out."""


def import_labels(run: RunOrPath, source: Table | Source, *, rater: str | None = None, random: bool = False) -> Intake:
    """Import an export from Label Studio, or a score table.

    `rater` names the one person whose labels they are. `random` declares a table a random sample. A table's `note`
    column is kept with its scores.
    """
    table = source if isinstance(source, Table) else Table(source)
    with editing(run) as folder:
        if not (rows := _export_rows(table.source)):
            return _import_table(folder, table, rater, random=random)
        if random or table.columns or table.scale != (0, 1):
            raise InputError(
                f"{table.source}: this is an export from Label Studio, whose cases say how they were drawn. "
                f"{argument('random')}, {argument('columns')} and {argument('scale')} apply only to score tables."
            )
        results = read_results(rows, folder, name=rater or "")
        if results.invalid and not (results.forms or results.second_looks):
            raise InputError(f"No label can be used. {listing(results.invalid, 3, '; ')}.")
        accounts = {each.account for each in results.forms} | {each.account for each in results.second_looks}
        _refuse_several(rater, accounts, table.source)
        return take_forms(folder, results)


def _refuse_several(rater: str | None, names: set[str], place: object) -> None:
    if rater and len(names) > 1:
        raise InputError(
            f"{place}: {argument('rater')} names one person, but the labels are from {listing(sorted(names))}."
        )


def _export_rows(source: Source) -> list[Row]:
    if not isinstance(source, str | os.PathLike):
        return []
    path = Path(source)
    if path.suffix.lower() in SHEET_SUFFIXES:
        rows = table_rows(path, ("case", "annotator", "task", "score"))
    else:
        rows = read_rows(path) if path.suffix.lower() in (".json", ".jsonl") else []
    return rows if any(map(is_export, rows)) else []


def _identity(form: Submitted) -> _Identity:
    return form.case, form.final, form.account, form.given_at


def _is_skip(form: Submitted) -> bool:
    return isinstance(form, PairAnnotation) and form.choice is None


def _updated(old: _Answer | None, new: _Answer) -> _Answer:
    """What to store when an answer arrives again. A file may be older than what has been pulled since."""
    if old is None:
        return new
    is_older = not new.origin and (old.withdrawn or new.edited_at < old.edited_at)
    return (old if is_older else new).model_copy(
        update={"name": new.name or old.name, "origin": new.origin or old.origin}
    )


def _is_same(old: _Answer | None, new: _Answer) -> bool:
    bookkeeping = {"origin", "edited_at", "logged_at"}
    return old is not None and old.model_dump(exclude=bookkeeping) == new.model_dump(exclude=bookkeeping)


def _take_second_looks(folder: LabelFolder, results: ParsedExport) -> int:
    stored = folder.unblinded
    arrived = {each.identity: _updated(stored.get(each.identity), each) for each in results.second_looks}
    for identity, old in stored.items():
        if old.origin and old.origin in results.origins and identity not in arrived:
            arrived[identity] = old.model_copy(update={"withdrawn": True})
    fresh = [
        each
        for identity, each in arrived.items()
        if not _is_same(stored.get(identity), each) or each.origin != stored[identity].origin
    ]
    folder.log(each.model_copy(update={"logged_at": timestamp()}) for each in fresh)
    return sum(not _is_same(stored.get(each.identity), each) for each in fresh)


class _Disclosures:
    """Which blind labels can no longer be blind, because a second look has shown the judge's verdict on their app."""

    def __init__(self, folder: LabelFolder, results: ParsedExport) -> None:
        self._folder = folder
        self._apps = {item.key.app for item in folder.sent.values() if folder.key_now(item.key.app, item.case)}
        looks = (each for each in (*folder.unblinded.values(), *results.second_looks) if each.kind == "second look")
        self._times = grouped(
            ((each.key.app, each.rater), each.given_at) for each in looks if folder.key_now(each.key.app, each.case)
        )

    def is_frozen(self, form: Submitted) -> bool:
        return not _is_skip(form) and not self._apps.isdisjoint(self._folder.drawn[form.case].apps)

    def came_after_a_look(self, form: Submitted) -> bool:
        apps = self._folder.drawn[form.case].apps
        times = (time for app in apps for time in self._times.get((app, form.rater), ()))
        return any(time < max(form.given_at, form.edited_at) for time in times)


def take_forms(folder: LabelFolder, results: ParsedExport) -> Intake:
    stored: dict[_Identity, Submitted] = {
        _identity(form): form for form in (*folder.answers.forms, *folder.answers.votes)
    }
    counts: Counter[str] = Counter()
    disclosed, invalid = _Disclosures(folder, results), list(results.invalid)

    def refuse(form: Submitted, why: str) -> None:
        invalid.append(f"{folder.drawn[form.case]}, {form.rater}: {why}")

    arrived: dict[_Identity, Submitted] = {_identity(form): form for form in results.forms}
    answered = {(form.case, form.final, form.rater) for form in stored.values() if not _is_skip(form)}
    for identity, form in arrived.items():
        form = _updated(old := stored.get(identity), form)
        is_new = old is None or _is_skip(old)
        is_revised = (
            old.model_dump(include=_ANSWER) != form.model_dump(include=_ANSWER)
            if old and not is_new
            else (form.case, form.final, form.rater) in answered
        )
        if is_revised and disclosed.is_frozen(old or form):
            refuse(form, "it was changed after its app was sent for a second look, so the blind answers stand")
        elif is_new and disclosed.came_after_a_look(form):
            refuse(form, "it is not blind, since that rater had already taken a second look at the app")
        else:
            if not (is_new and _is_skip(form)):
                counts["new" if is_new else "unchanged" if _is_same(old, form) else "changed"] += 1
            stored[identity] = form
    for identity, form in stored.items():
        gone = form.origin and form.origin in results.origins and identity not in arrived
        if not gone or form.withdrawn or not folder.standing(form.case):
            continue
        if disclosed.is_frozen(form):
            refuse(form, "it was deleted after its app was sent for a second look, so the blind answers stand")
        else:
            stored[identity] = form.model_copy(update={"withdrawn": True})
            counts["withdrawn"] += not _is_skip(form)
    counts["second_looks"] = _take_second_looks(folder, results)
    skipped = tuple(sorted({*folder.answers.skipped, *results.skips} - {""}))
    forms, votes = (
        tuple(stored[key] for key in sorted(stored) if isinstance(stored[key], kind))
        for kind in (Annotation, PairAnnotation)
    )
    folder.write(folder.answers.model_copy(update={"forms": forms, "votes": votes, "skipped": skipped}))

    valid = [form for form in stored.values() if folder.standing(form.case) and not (form.withdrawn or _is_skip(form))]
    given = Counter((form.case, "adjudicators" if form.final else form.rater) for form in valid)
    given |= Counter(
        (form.case, "adjudicators" if form.final else form.rater) for form in results.forms if not _is_skip(form)
    )
    raters = {(form.case, form.rater) for form in valid if not form.final}
    own = [str(folder.drawn[form.case]) for form in valid if form.final and (form.case, form.rater) in raters]
    return Intake(
        tasks=results.tasks,
        skips=len(results.skips),
        drafts=results.drafts,
        invalid=tuple(invalid),
        repeated=tuple(
            f"{folder.drawn[case]}: {who} labelled it {times} times, and the latest "
            + ("of the most independent counts" if who == "adjudicators" else "counts")
            for (case, who), times in given.items()
            if times > 1
        ),
        notes=(f"{_NOT_INDEPENDENT}: {listing(own)}.",) if own else (),
        **counts,
    )


_Stored = dict[tuple[Key, str, str], TableLabel]


def _merge_anonymous_rater(rows: list[TableRow], stored: _Stored) -> tuple[list[TableRow], _Stored]:
    """Treat a table imported both with and without a rater's name as one rater, not as two who always agree."""
    names, scores = {row.rater for row in rows}, {(row.key, row.score) for row in rows if row.score is not None}
    earlier = grouped(
        (label.rater, (key, label.score)) for (key, _, _), label in stored.items() if label.score is not None
    )
    if names == {""} and (same_rater := next((name for name, had in earlier.items() if scores <= set(had)), None)):
        return [row._replace(rater=same_rater) for row in rows], stored
    if len(names) == 1 and names != {""} and set(earlier.get("", ())) == scores:
        return rows, {identity: label for identity, label in stored.items() if label.rater}
    return rows, stored


def _stored_rows(folder: LabelFolder) -> _Stored:
    """A row that still holds is filed under today's key and case, so that importing it again replaces it."""
    stored = {}
    for label in folder.answers.rows:
        key = folder.key_now(label.key, label.case)
        case = folder.case_now(key.app) if key else None
        stored[key or label.key, case.id if case else label.case, label.rater.lower()] = label
    return stored


def _import_table(folder: LabelFolder, table: Table, rater: str | None, *, random: bool) -> Intake:
    judged = JudgeScores(folder.run)
    every_row = matched_rows(table, judged)
    if unblinded := next((row for row in every_row if row.cells.get("kind") in get_args(Kind)), None):
        raise InputError(
            f"{unblinded.place}: this answer was given with the judge's verdict in view, so it is no label."
        )
    _refuse_several(rater, {row.rater for row in every_row}, every_row[0].place)
    rows, repeated = checked_rows([row._replace(rater=rater or row.rater) for row in every_row])
    invalid = [f"{row.place}: {row.key} has no app" for row in rows if row.key.app not in folder.apps]
    inside = all(in_sample(folder.sample, row.key) for row in rows)
    choice: Literal["sample", "random", "other"] = "random" if random else "sample" if inside else "other"
    probabilities = {(row.key.system, row.probability) for row in rows}
    if choice == "sample" and len(probabilities) > len(dict(probabilities)):
        raise InputError(
            f"{rows[0].place}: these labels were sampled with unequal probabilities. Import them with "
            f"{argument('random')}."
        )

    scored = {(row.key, row.rater.lower()) for row in rows}
    unscored = (row._replace(rater=rater or row.rater) for row in every_row if row.score is None and row.note)
    rows += [row for row in unscored if judged.knows(row.key) and (row.key, row.rater.lower()) not in scored]
    rows, stored = _merge_anonymous_rater(rows, _stored_rows(folder))
    counts: Counter[str] = Counter()
    for row in rows:
        if not (case := folder.case_now(row.key.app)):
            continue
        label = TableLabel(
            key=row.key, case=case.id, rater=row.rater, score=row.score, probability=row.probability, choice=choice
        )
        if old := stored.get(identity := (row.key, case.id, row.rater.lower())):
            old = old.model_copy(update={"key": row.key, "case": case.id})
            if None not in (old.score, row.score) and old.score != row.score and not row.rater:
                raise InputError(
                    f"{row.place}: the run has another score for {row.key}, and neither says who gave it. "
                    f"If this file is from another person, name them with {argument('rater')}."
                )
            if row.score is None:
                label = old
            elif old.choice == "random" and not random:
                label = label.model_copy(update={"choice": "random", "probability": old.probability})
        # An earlier note explains the earlier score, so it goes if that changes.
        note = row.note or (old.note if old and old.score in (None, label.score) else "")
        label = label.model_copy(update={"note": note})
        if row.score is not None:
            counts["unchanged" if old == label else "changed" if old else "new"] += 1
        if label != old:
            stored[identity] = label
    folder.write(folder.answers.model_copy(update={"rows": tuple(stored[key] for key in sorted(stored))}))
    picked = (label for label in stored.values() if label.choice == "other" and label.score is not None)
    outside = sum(not in_sample(folder.sample, label.key) for label in picked)
    return Intake(
        tasks=len(every_row),
        skips=sum(row.score is None for row in every_row),
        invalid=tuple(invalid),
        repeated=tuple(f"{row.place}: {row.key} was given before, and counts once" for row in repeated),
        notes=(
            f"The run has {plural(outside, 'label')} outside any drawn sample. `agree` uses such labels, but `rank` "
            f"does not. If they were sampled at random, import them again with {argument('random')}.",
        )
        * bool(outside),
        **counts,
    )

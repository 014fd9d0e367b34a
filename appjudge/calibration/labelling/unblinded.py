"""Answers that people gave after seeing the judge's verdict: second looks and overrules.

They are not blind, and they are given mostly where the judge was doubted. So they are stored apart from the labels,
and they enter neither the headline agreement nor the correction of a ranking.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from appjudge.base import InputError, argument, clean, listing
from appjudge.calibration.labelling.folder import Kind, LabelFolder, RunOrPath, UnblindedEvent, editing, timestamp
from appjudge.calibration.labelling.outcomes import scores_of, value_of
from appjudge.calibration.labels import ADJUDICATOR, Label, resolve
from appjudge.calibration.metrics import app_key
from appjudge.calibration.tables import Key, TableRow
from appjudge.judges.record import Record
from appjudge.judges.scorecard import VERDICTS
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import Outcome, Task, Verdict

_OUTCOMES: dict[float | None, Outcome] = {1: "pass", 0: "fail"}


class UnblindedAnswer(NamedTuple):
    """One person's answer on a checkpoint, or on an app's outcome, given with the judge's verdict in view."""

    key: Key
    rater: str
    score: float | None
    """1, 0.5 or 0. None is "cannot tell"."""
    note: str
    kind: Kind

    @property
    def verdict(self) -> str:
        """The score as a checkpoint's verdict, or as an app's outcome."""
        return VERDICTS.get(self.score, "unknown") if self.key.item else _OUTCOMES.get(self.score, "unscored")

    def __str__(self) -> str:
        by, why = f" by {self.rater}" * bool(self.rater), f" ({self.note})" * bool(self.note)
        verdict = "cannot tell" if self.score is None else self.verdict
        return f"{'Overruled' if self.kind == 'overrule' else 'Second look'}{by}: {verdict}{why}"


Unblinded = Mapping[Key, Sequence[UnblindedAnswer]]


def unblinded_answers(run: RunOrPath) -> dict[Key, list[UnblindedAnswer]]:
    """Each item's second looks, one for each rater, and then its overrule if it has one.

    Like a label, an answer counts while its app, its request and its own checkpoint are unchanged.
    """
    return answers_in(LabelFolder(run))


def answers_in(folder: LabelFolder) -> dict[Key, list[UnblindedAnswer]]:
    latest: dict[tuple[Key, bool, str], UnblindedAnswer] = {}
    for event in sorted(folder.unblinded.values(), key=lambda event: event.given_at):
        if not event.withdrawn and (key := folder.key_now(event.key, event.case)):
            is_overrule = event.kind == "overrule"
            answer = UnblindedAnswer(key, event.rater, value_of(event.verdict), event.note, event.kind)
            latest[key, is_overrule, "" if is_overrule else event.rater] = answer
    return grouped((answer.key, answer) for _, answer in sorted(latest.items()))


def overrule_of(answers: Unblinded, key: Key) -> UnblindedAnswer | None:
    return next((each for each in answers.get(key, ()) if each.kind == "overrule"), None)


def overruled_outcome(record: Record, task: Task, answers: Unblinded) -> Outcome | None:
    """The app's outcome with the overruled verdicts in place of the judge's. None if nothing of it is overruled."""
    key = app_key(record)
    if own := overrule_of(answers, key):
        return _OUTCOMES[own.score]
    overruled = {each.id: own for each in task.checkpoints if (own := overrule_of(answers, key._replace(item=each.id)))}
    if not overruled:
        return None
    results = tuple(
        each.model_copy(update={"verdict": overruled[each.id].verdict}) if each.id in overruled else each
        for each in record.checkpoints
    )
    # The rule is the record's own, since a stored custom scorer knows only the verdicts that it was given.
    return replace(record.scorecard(task), checkpoints=results).result(record.threshold).outcome


def overrule(
    run: RunOrPath,
    system: str,
    task: str,
    checkpoint: str | None = None,
    *,
    verdict: Literal["yes", "partial", "no", "pass", "fail"],
    reason: str,
    rater: str | None = None,
) -> UnblindedAnswer:
    """Record a person's verdict beside the judge's: on a checkpoint, or without one, on the app's outcome.

    The judge's verdict stays in the record and in rankings. A later overrule replaces an earlier one.
    """
    words: dict[str, Verdict] = (
        {"yes": "yes", "partial": "partial", "no": "no"} if checkpoint else {"pass": "yes", "fail": "no"}
    )
    if verdict not in words:
        what = "a checkpoint takes yes, partial or no" if checkpoint else "an app takes pass or fail"
        hint = "" if checkpoint else " To overrule one checkpoint, name it."
        raise InputError(f"{argument('verdict', verdict)}: {what}.{hint}")
    if not reason.strip():
        raise InputError(f"Say why the judge is wrong, with {argument('reason')}.")
    with editing(run) as folder:
        record, key = _item(folder, system, task, checkpoint)
        if record.judged_at is None or not (case := folder.case_now(key.app)):
            raise InputError(f"{folder.run.path}: {record} has no verdict to overrule ({record.reason}).")
        now = timestamp()
        event = UnblindedEvent(
            kind="overrule",
            key=key,
            case=case.id,
            account=clean(rater or "").strip(),
            verdict=words[verdict],
            note=clean(reason).strip(),
            given_at=now,
            logged_at=now,
        )
        folder.log([event])
    return UnblindedAnswer(key, event.rater, value_of(event.verdict), event.note, event.kind)


def undo_overrule(run: RunOrPath, system: str, task: str, checkpoint: str | None = None) -> UnblindedAnswer:
    """Withdraw the overrule of a checkpoint, or of an app's outcome, and return it."""
    with editing(run) as folder:
        record, key = _item(folder, system, task, checkpoint)
        answers = answers_in(folder)
        if not (standing := overrule_of(answers, key)):
            others = [
                each.item or "the outcome" for each in answers if each.app == key.app and overrule_of(answers, each)
            ]
            raise InputError(
                f"{folder.run.path}: {checkpoint or 'the outcome'} of {record} is not overruled."
                + f" What is overruled there: {listing(others)}." * bool(others)
            )
        folder.log(
            event.model_copy(update={"withdrawn": True, "logged_at": timestamp()})
            for event in folder.unblinded.values()
            if event.kind == "overrule" and not event.withdrawn and folder.key_now(event.key, event.case) == key
        )
    return standing


def _item(folder: LabelFolder, system: str, task: str, checkpoint: str | None) -> tuple[Record, Key]:
    record = folder.run.record(system, task)
    ids = [each.id for each in folder.run.tasks[record.task].checkpoints]
    if checkpoint and checkpoint not in ids:
        raise InputError(
            f"{folder.run.path}: {record} has no checkpoint {checkpoint!r}. It has {listing(ids, 30) or 'none'}."
        )
    return record, app_key(record)._replace(item=checkpoint or "")


def revised_labels(folder: LabelFolder, labels: Mapping[Key, Label]) -> dict[Key, Label]:
    """The blind labels, with the unblinded answers in their place. An item with no blind label gains none.

    An overrule wins, and otherwise the strict majority of the second looks. Without either, the blind label stands.
    """
    answers, scores = answers_in(folder), {}
    for key, own in answers.items():
        counted = [final] if (final := overrule_of(answers, key)) else own
        if (label := resolve([TableRow("", key, each.score, "", None, {}) for each in counted])).settled:
            scores[key] = label.value
    return with_scores(folder, labels, scores)


def with_scores(folder: LabelFolder, labels: Mapping[Key, Label], scores: Mapping[Key, float]) -> dict[Key, Label]:
    """The labels with these scores in their place. Outcomes and dimensions that came from answers are scored again."""
    rows: list[TableRow] = []
    for form in folder.forms:
        case = folder.cases[form.case]
        changes = {id: VERDICTS[scores[key]] for id in form.answers if (key := case.key._replace(item=id)) in scores}
        if changes and case.unit == "app":
            again = scores_of(form.model_copy(update={"answers": form.answers | changes}), folder)
            rater = ADJUDICATOR if form.final else form.rater
            rows += [TableRow("", key, score, rater, None, {}) for key, score in again.items() if not key.item]
    computed = {key: resolve(own) for key, own in grouped((row.key, row) for row in rows).items()}
    values = {key: label.value for key, label in computed.items() if label.settled} | dict(scores)
    return {
        key: label._replace(value=values[key], settled=True) if key in values else label
        for key, label in labels.items()
    }

"""The items on which the judge and the blind labels disagree, and what a person taking a second look is shown."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from appjudge.agents.evidence import Evidence, Trajectory
from appjudge.agents.transcript import finding_line, motion_line, page_lines, search_lines, trajectory_lines
from appjudge.base import InputError, digest
from appjudge.calibration.items import JudgeScores
from appjudge.calibration.labelling.cases import request
from appjudge.calibration.labelling.folder import LabelFolder, SentItem
from appjudge.calibration.labelling.outcomes import value_of
from appjudge.calibration.labelling.stored import StoredLabels
from appjudge.calibration.labelling.unblinded import with_scores
from appjudge.calibration.tables import Key
from appjudge.judges.record import Record
from appjudge.judges.scorecard import VERDICTS
from appjudge.judges.verdicts import standing_of
from appjudge.tasks.grouping import grouped

_WORDS = {score: verdict.capitalize() for score, verdict in VERDICTS.items()}
_PASSES = "The app passes: it is what the request asks for, it can be read and used, and it works."


class Dispute(NamedTuple):
    key: Key
    judge: float
    label: float
    notes: tuple[str, ...]
    """The raters' notes on the item and on its app."""


def disputes(folder: LabelFolder) -> list[Dispute]:
    """The checkpoints whose verdict differs from a settled label, and the outcomes whose dispute they do not explain.

    An outcome is included if it would stay in dispute even though people came to accept every checkpoint's verdict.
    """
    stored = StoredLabels(folder)
    labels = {key: each for key, each in stored.for_agreement(JudgeScores(folder.run)).labels.items() if each.settled}
    if not labels:
        raise InputError(
            f"{folder.run.path}: it has no labels that the judge could differ from. Add some with `label pull` or "
            "`label import`."
        )

    def differs(judge: float, label: float) -> bool:
        threshold = folder.run.settings.threshold
        return judge != label if label in _WORDS else (judge >= threshold) != (label >= threshold)

    found = {
        key: score
        for app, record in folder.apps.items()
        for result in record.checkpoints
        if (key := app._replace(item=result.id)) in labels
        and (score := value_of(result.verdict)) is not None
        and differs(score, labels[key].value)
    }
    conceded = with_scores(folder, labels, found)
    for app, record in folder.apps.items():
        passes = float(record.outcome == "pass")
        if record.outcome != "unscored" and app in labels:
            is_disputed = all(
                (each[app].value >= folder.run.settings.threshold) != passes for each in (labels, conceded)
            )
            found |= {app: passes} if is_disputed else {}
    notes = grouped((each.key, each.note) for each in stored.given if each.note)
    # The apps are shuffled, as in the blind round, and each app's items stay together.
    return [
        Dispute(key, found[key], labels[key].value, tuple(dict.fromkeys(notes.get(key, []) + notes.get(key.app, []))))
        for key in sorted(found, key=lambda key: digest(key.app))
    ]


def sent_item(folder: LabelFolder, key: Key, project: str) -> SentItem:
    """The item's entry in the log: the one that it already has, if its app and its wording still stand."""
    case = folder.case_now(key.app)
    assert case
    earlier = (
        each for each in folder.sent.values() if each.key.app == key.app and folder.key_now(each.key, each.case) == key
    )
    return next(earlier, SentItem(id=digest("second look", case.id, key.item), key=key, case=case.id, project=project))


def shown(folder: LabelFolder, dispute: Dispute) -> dict[str, Any]:
    """The text of the form. It names neither the system nor the raters."""
    record, task = folder.apps[dispute.key.app], folder.run.tasks[dispute.key.task]
    evidence = folder.run.evidence(record)
    if result := next((each for each in record.checkpoints if each.id == dispute.key.item), None):
        statement = next(each.text for each in task.checkpoints if each.id == result.id)
        reason, lines = result.reason, list(_cited(result.evidence, record, evidence)) if evidence else []
    else:
        statement, reason, lines = _PASSES, record.reason, list(_shortcomings(folder, record))
    return {
        "request": request(task),
        "statement": statement,
        "label": f"Blind label: {_WORDS.get(dispute.label, f'{dispute.label:g} out of 1')}",
        "notes": "\n".join(dispute.notes) or "The raters left no note.",
        "judge": f"Judge: {_WORDS[dispute.judge]}",
        "reason": reason or "It gave no reason.",
        "evidence": "\n".join(lines).strip() or "It cited none.",
    }


def _cited(ids: Sequence[str], record: Record, evidence: Evidence) -> Iterator[str]:
    """Each cited piece of evidence in full. A step comes with those before it, so that a person can take them too."""
    for trajectory in evidence.exploration.trials:
        if any(id in ids for id, _ in trajectory.numbered()):
            yield from (*_steps(trajectory, ids), "")
    inspection = evidence.inspection
    others = {
        "page": [
            "page: the page as it opens",
            *(f"    {line}" for line in page_lines(evidence.opening.snapshot.lines)),
        ],
        "phone": ["phone: a screenshot of the page at phone width"],
        "motion": [motion_line(inspection.motion)] if inspection.motion else [],
        "description": [f"description: {inspection.description}"],
        **{each.id: list(search_lines(each)) for each in evidence.exploration.searches},
        **{
            each.id: [finding_line(each, standing_of(each.id, record.checkpoints))] for each in evidence.review.findings
        },
        **{each.id: [f"{each.id}: {each.text}"] for each in evidence.observations},
        **{
            each.id: [f"{each.id}: {each.detail or ('passed' if each.passed else 'not passed')}"]
            for each in evidence.checks
        },
    }
    for id in ids:
        yield from (*others[id], "") if id in others else ()


def _steps(trajectory: Trajectory, ids: Sequence[str]) -> Iterator[str]:
    for line in trajectory_lines(trajectory):
        yield f"► {line}" if line.partition(" ")[0] in ids else line


def _shortcomings(folder: LabelFolder, record: Record) -> Iterator[str]:
    """What an outcome rests on."""
    for checkpoint, result in zip(folder.run.tasks[record.task].checkpoints, record.checkpoints, strict=True):
        if not record.rule.is_holistic:
            yield from (f"{result.verdict}: {checkpoint.text}", f"    {result.reason}")
    yield from (f"{each.name}: {each.reason}" for each in record.grades)
    yield from (f"{each.id} failed: {each.detail}" for each in record.checks if each.passed is False)

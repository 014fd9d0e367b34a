"""Labelled items as the model that writes guidance is shown them. They never name the system that wrote an app."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from appjudge.base import clip
from appjudge.calibration.measures import PairedScores
from appjudge.calibration.metrics import app_key
from appjudge.calibration.tables import Key
from appjudge.judges.record import Record
from appjudge.runs.folder import Run
from appjudge.tasks.task import Task

MAX_NOTE_LENGTH = 600
MAX_NOTES = 3
MAX_FAILURES = 8


class Example(NamedTuple):
    task: Task
    lines: tuple[str, ...]
    agrees: bool
    is_defect: bool
    """Whether the raters' score is under the threshold."""


def examples_of(run: Run, scores: PairedScores, notes: Mapping[Key, Sequence[str]]) -> list[Example]:
    """The items that a model decided, and that have a majority label. Guidance can change no other."""
    records, keys, examples = {app_key(each): each for each in run.records}, scores.headline(), []
    for key, judge, human in zip(keys, *scores.classes(keys), strict=True):
        task, label, agrees = run.tasks[key.task], scores.labels[key].value, bool(judge == human)
        # With repeats the score is a mean, so the repeat is shown that best explains why it agrees or does not.
        gaps = [abs(each.low - label) for each in scores.items[key].scores]
        record = run.repeats_of(records[key.app])[gaps.index(min(gaps) if agrees else max(gaps))]
        if lines := list(_judged(key, record, task)):
            lines.append(f"The raters' score, from 0 to 1: {label:g}")
            # A note on the whole app may explain any one of its disagreements.
            on_app = () if agrees or key == key.app else notes.get(key.app, ())
            for about, texts in (("this", notes.get(key, ())), ("the whole app", on_app)):
                lines += [f"A rater's note on {about}: {clip(text, MAX_NOTE_LENGTH)}" for text in texts[:MAX_NOTES]]
            examples.append(Example(task, tuple(lines), agrees, label < scores.threshold))
    return examples


def _judged(key: Key, record: Record, task: Task) -> Iterator[str]:
    """What the judge said of the item, or nothing if no model had a say in it."""
    results = [
        (checkpoint, result)
        for checkpoint, result in zip(task.checkpoints, record.checkpoints, strict=True)
        if result.votes and key.item in ("", checkpoint.id) and key.dimension in ("", checkpoint.dimension)
    ]
    grades = [each for each in record.grades if each.name != "appearance" and key.dimension in ("", each.name)]
    if not key.item and (results or grades):
        if key.dimension:
            yield f"The judge's {key.dimension} score for the app: {getattr(record.scores, key.dimension):.2f}"
        else:
            yield f"The judge's outcome for the app: {record.outcome}"
        yield from (f"Its {each.name} score of {each.value}: {each.reason}" for each in grades)
        results = sorted(results, key=lambda pair: pair[1].verdict == "yes")[:MAX_FAILURES]
    for checkpoint, result in results:
        yield f"Checkpoint ({checkpoint.dimension}): {checkpoint.text}"
        yield f"The judge said {result.verdict}: {result.reason}"
        for defect in (defect for vote in result.votes[:1] for defect in vote.defects):
            yield f"The judge also saw, and held against no checkpoint: {defect.text}"

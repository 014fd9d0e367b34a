"""The labels that `align` learns from, and their division into folds."""

from collections.abc import Iterable
from dataclasses import dataclass

from appjudge.base import InputError, argument, plural
from appjudge.calibration.agreement import labels_for
from appjudge.calibration.items import JudgeScores
from appjudge.calibration.labelling.stored import rater_notes
from appjudge.calibration.labels import Label
from appjudge.calibration.measures import PairedScores
from appjudge.calibration.metrics import Metric, app_key
from appjudge.calibration.results import Resampling
from appjudge.calibration.stats.estimates import MINIMUM_LABELS
from appjudge.calibration.stats.learning import folds_of
from appjudge.calibration.tables import Key, Source, Table, text_of
from appjudge.judges.guidance import prompt_key
from appjudge.runs.folder import Run
from appjudge.tasks.app import AppId
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import DIMENSIONS, VARIANT_OF, Task

MINIMUM_TASKS = 5


@dataclass(frozen=True)
class TrainingLabels:
    """Blind labels on which the raters have a majority."""

    metric: Metric
    labels: dict[Key, Label]
    rater_notes: dict[Key, list[str]]
    apps: set[AppId]
    folds: list[tuple[str, ...]]
    """The `prompt_key` of each fold's tasks."""
    remarks: tuple[str, ...]

    def beside(self, run: Run, resampling: Resampling) -> PairedScores:
        """If no rater said `partial`, it counts as `no`. Otherwise merely avoiding that word would look like a gain."""
        binarise = all(label.value in (0, 1) for label in self.labels.values())
        items = JudgeScores(run).items(self.metric)
        return PairedScores(items, self.labels, run.settings.threshold, resampling, binarise)


def training_labels(
    run: Run, source: Table | Source | None, metric: Metric | None, folds: int, seed: int
) -> TrainingLabels:
    """By default they are those of the checkpoints, which say the most about why the raters differ from the judge."""
    judged = JudgeScores(run)
    found = labels_for(judged, source)
    if metric is None:
        metric = next((each for each in ("checkpoints", "pass", *DIMENSIONS) if found.of(judged.items(each))), "pass")
    records = {app_key(record): record for record in run.records if record.judged_at}
    labels = {key: each for key, each in found.of(judged.items(metric)).items() if each.settled and key.app in records}
    tasks = [run.tasks[id] for id in sorted({key.task for key in labels})]
    if tasks and not run.settings.rule.is_holistic and not any(task.unscripted for task in tasks):
        raise InputError("Every labelled checkpoint is decided by its steps, so no guidance could change a verdict.")
    families = _families(tasks)
    if len(labels) < MINIMUM_LABELS or len(families) < MINIMUM_TASKS:
        raise InputError(
            f"Cross-validation needs at least {MINIMUM_LABELS} labels on {MINIMUM_TASKS} different tasks, and "
            f"{argument('metric', metric)} has {len(labels):,} on {plural(len(families), 'task')}. Label more apps."
        )
    if len({label.value >= judged.threshold for label in labels.values()}) == 1:
        side = "reach" if next(iter(labels.values())).value >= judged.threshold else "are under"
        raise InputError(
            f"All {len(labels):,} labels {side} the threshold, so they cannot show where the raters draw the line. "
            "Label more apps, until there are labels on both sides."
        )
    return TrainingLabels(
        metric=metric,
        labels=labels,
        rater_notes={key: [note for _, note in notes] for key, notes in rater_notes(judged, source).items()},
        apps={records[key.app].id for key in labels},
        folds=[
            tuple(prompt for name in fold for prompt in families[name]) for fold in folds_of([*families], folds, seed)
        ],
        remarks=found.remarks,
    )


def _families(tasks: Iterable[Task]) -> dict[str, list[str]]:
    """A task's variants, and tasks with the same prompt, must share a fold, or their labels would leak into it."""
    families = {prompt_key(task): text_of(task.tags.get(VARIANT_OF) or task.id) for task in tasks}
    return grouped((family, prompt) for prompt, family in families.items())

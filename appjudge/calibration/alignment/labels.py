"""The labels that `align` learns from, and their division into folds."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from appjudge.base import InputError, argument, plural
from appjudge.calibration.agreement import labels_for
from appjudge.calibration.items import JudgeScores
from appjudge.calibration.labelling.stored import rater_notes
from appjudge.calibration.labels import Label
from appjudge.calibration.measures import PairedScores
from appjudge.calibration.metrics import METRICS, Metric, app_key
from appjudge.calibration.results import Resampling
from appjudge.calibration.sample_checks import for_agreement
from appjudge.calibration.stats.estimates import MINIMUM_LABELS
from appjudge.calibration.stats.learning import folds_of
from appjudge.calibration.tables import Key, Source, Table
from appjudge.judges.guidance import prompt_key
from appjudge.runs.folder import Run
from appjudge.tasks.app import AppId
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import DIMENSIONS

MINIMUM_TASKS = 5

_PREFERRED = ("checkpoints", "pass", *DIMENSIONS)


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
    if metric is not None and metric not in METRICS:
        raise InputError(
            f"No guidance can be learned for {argument('metric', metric)}. Choose among {', '.join(_PREFERRED)}."
        )
    if isinstance(source, Iterator):  # The rows are read twice, for the scores and for the notes.
        source = list(source)
    elif isinstance(source, Table) and isinstance(source.source, Iterator):
        source = replace(source, source=list(source.source))
    found, family_of = labels_for(judged, source), judged.families
    if len({prompt_key(task) for task in run.tasks.values()}) == 1:  # Folds name their tasks by their prompts.
        family_of = dict.fromkeys(family_of, "")
    records = {app_key(record): record for record in run.records if record.judged_at}

    def usable(metric: Metric) -> dict[Key, Label]:
        return {
            key: each for key, each in found.of(judged.items(metric)).items() if each.settled and key.app in records
        }

    def families_in(labels: Iterable[Key]) -> list[str]:
        return sorted({family_of[key.task] for key in labels})

    def are_enough(labels: Collection[Key]) -> bool:
        return len(labels) >= MINIMUM_LABELS and len(families_in(labels)) >= MINIMUM_TASKS

    if metric is None:
        metric = max(_PREFERRED, key=lambda each: (are_enough(usable(each)), bool(usable(each))))
    found = for_agreement(found, judged.items(metric))
    labels = usable(metric)
    if labels and not run.settings.rule.is_holistic and not any(_needs_a_model(key, run) for key in labels):
        raise InputError("Every labelled checkpoint is decided by its steps, so no guidance could change a verdict.")
    if not are_enough(labels):
        raise InputError(
            f"Cross-validation needs at least {MINIMUM_LABELS} labels on {MINIMUM_TASKS} different tasks, and "
            f"{argument('metric', metric)} has {len(labels):,} on {plural(len(families_in(labels)), 'task')}. A task's "
            "variants count as one. Only apps that were judged count, and only items on which the raters have a "
            "majority. Label more apps."
        )
    if len({label.value >= judged.threshold for label in labels.values()}) == 1:
        side = "reach" if next(iter(labels.values())).value >= judged.threshold else "are under"
        raise InputError(
            f"All {len(labels):,} labels {side} the threshold, so they cannot show where the raters draw the line. "
            "Label more apps, until there are labels on both sides."
        )
    # An unlabelled variant joins its family's fold, or rules learned from its relatives would flatter its later labels.
    prompts = grouped(dict.fromkeys((family_of[id], prompt_key(task)) for id, task in sorted(run.tasks.items())))
    held_out = folds_of(families_in(labels), folds, seed)
    left_out = len(found.of(judged.items(metric))) - len(labels)
    remark = f"Left out {plural(left_out, 'label')} whose app is not judged, or on which the raters have no majority."
    return TrainingLabels(
        metric=metric,
        labels=labels,
        rater_notes={key: [note for _, note in notes] for key, notes in rater_notes(judged, source).items()},
        apps={records[key.app].id for key in labels},
        folds=[tuple(each for name in fold for each in prompts[name]) for fold in held_out],
        remarks=(*filter(None, [found.warning]), *found.remarks, *[remark] * bool(left_out)),
    )


def _needs_a_model(key: Key, run: Run) -> bool:
    checkpoints = run.tasks[key.task].unscripted
    return any(key.item in ("", each.id) and key.dimension in ("", each.dimension) for each in checkpoints)

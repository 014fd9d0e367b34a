"""The run's statistics, gathered once for the report."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from appjudge.base import InputError, argument
from appjudge.calibration.agreement import Agreement, agree, labels_for
from appjudge.calibration.changes.comparing import on_shared_items
from appjudge.calibration.items import Items, JudgeScores
from appjudge.calibration.labelling.stored import StoredLabels, rater_notes
from appjudge.calibration.labels import HumanLabels, Label
from appjudge.calibration.metrics import app_key
from appjudge.calibration.ranking import Ranking, rank
from appjudge.calibration.results import Resampling
from appjudge.calibration.standings import standings
from appjudge.calibration.tables import Key, Source, Table, tag_text
from appjudge.report.page.preferences import PreferenceStatistics, preference_statistics
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped

MAX_GROUPS = 12


class ScorePair(NamedTuple):
    """The judge's score and the human label for one item."""

    key: Key
    judge: float
    people: Label


@dataclass(frozen=True)
class RunStatistics:
    ranking: Ranking
    others: list[Ranking]
    """The rankings by the run's other metrics."""
    preferences: PreferenceStatistics | None
    breakdowns: dict[str, Ranking]
    skipped_tags: tuple[str, ...]
    """The tags that have too many values for a breakdown."""
    agreement: Agreement | None
    labels: dict[Key, Label]
    disagreements: list[ScorePair]
    disputed: frozenset[Key]
    """The apps and the checkpoints on which the label differs from the judge's verdict, at either level."""
    compared: frozenset[Key]
    """The apps on which the overall agreement is measured."""
    rater_notes: dict[Key, list[tuple[str, str]]]
    """Each rater and note, by the item that it was written on, which is the whole app for a form's note."""
    assumed_random: bool
    unusable: tuple[str, ...]
    """Why agreement cannot be measured, if the run has labels."""


def tags_of(run: Run, task: str) -> dict[str, str]:
    return {name: tag_text(value) for name, value in run.tasks[task].tags.items()}


def statistics_of(run: Run, human: Table | Source | None, seed: int) -> RunStatistics:
    judged, attempted = JudgeScores(run), {record.task for record in run.records}
    tagged = grouped(tag for task in attempted for tag in tags_of(run, task).items())
    values = {name: set(seen) for name, seen in tagged.items()}
    if run.settings.metric == "checkpoints":
        values["kind"] = {each.kind for task in run.tasks.values() for each in task.checkpoints if each.kind}
    spellings = Counter(name.lower() for name in values)  # `rank` matches tags without regard to case.
    tags = sorted(name for name, seen in values.items() if len(seen) > 1 and spellings[name.lower()] == 1)
    stored = StoredLabels.of(judged)
    labelled = HumanLabels({}) if stored is None else stored.for_agreement(judged)
    labels = labelled.labels if human is None else labels_for(judged, human).labels
    agreement = agree(run, human, seed=seed) if labels else None
    compared = _compared(judged.items(agreement.metric), labels, agreement) if agreement else []
    disagreements = sorted((each for each, differ in compared if differ), key=_run_order(run))
    return RunStatistics(
        ranking=rank(run, human, seed=seed),
        others=[rank(run, metric=metric, seed=seed) for metric in run.settings.other_metrics],
        preferences=preference_statistics(run, seed),
        breakdowns={tag: rank(run, human, by=tag, seed=seed) for tag in tags if len(values[tag]) <= MAX_GROUPS},
        skipped_tags=tuple(tag for tag in tags if len(values[tag]) > MAX_GROUPS),
        agreement=agreement,
        labels=labels,
        disagreements=disagreements,
        disputed=frozenset(each.key for each in disagreements) | _disputed_checkpoints(judged, labels, agreement),
        compared=frozenset(each.key.app for each, _ in compared),
        rater_notes=rater_notes(judged, human),
        assumed_random=human is not None or bool(stored and stored.declared),
        unusable=(*["Every rater answered “Cannot tell”."] * bool(labelled.undecided), *labelled.remarks),
    )


def _run_order(run: Run) -> Callable[[ScorePair], tuple[int, int]]:
    """The order of the run's apps and of their checkpoints, in which checkpoint 2 comes before checkpoint 10."""
    apps = {app_key(record): at for at, record in enumerate(run.records)}
    items = {(id, each.id): at for id, task in run.tasks.items() for at, each in enumerate(task.checkpoints)}
    return lambda pair: (apps[pair.key.app], items.get((pair.key.task, pair.key.item), 0))


def _compared(items: Items, labels: dict[Key, Label], agreement: Agreement) -> list[tuple[ScorePair, bool]]:
    """The items that both sides decided, and whether each would lie off the diagonal of the confusion matrix."""

    def side(score: float) -> float:
        return score if 0.5 in agreement.overall.confusion.scores else score >= agreement.threshold

    return [
        (ScorePair(key, item.low, label), side(round(item.low, 12)) != side(label.value))
        for key, item in items.items()
        if (label := labels.get(key)) and label.settled and not item.unscored
    ]


def _disputed_checkpoints(judged: JudgeScores, labels: dict[Key, Label], agreement: Agreement | None) -> set[Key]:
    """Where agreement is measured on whole apps, these are the checkpoints that explain a disagreement."""
    if agreement is None or agreement.metric == "checkpoints":
        return set()
    items = judged.items("checkpoints")
    decided = (key for key, label in labels.items() if label.settled and key in items and not items[key].unscored)
    return {key for key in decided if items[key].low != labels[key].value}


def changes_since(earlier: Run, run: Run, seed: int) -> dict[str, str]:
    """For each system in both runs, its change in the run's metric on the apps that both have, in a sentence."""
    if not {record.task for record in earlier.records} & {record.task for record in run.records}:
        raise InputError(f"{argument('against')}: {earlier.path} has no task in common with {run.path}.")
    before, after = (JudgeScores(each).items(run.settings.metric) for each in (earlier, run))
    sentences = {}
    systems = [system for system in run.counts() if system in earlier.counts()]
    for system in systems:
        if both := on_shared_items({"the earlier run": (before, system), "this run": (after, system)}):
            change = standings(both, {}, Resampling(seed=seed), len(systems), tested=not run.settings.rule.has_judge)
            summary = change.summary or ""
            sentences[system] = summary[:1].upper() + summary[1:]
    return sentences

"""`ablate`: what each part of the judge adds, and what it costs."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

from appjudge.base import Frozen, InputError, StrPath, listing, plural
from appjudge.blocking import blocking
from appjudge.calibration.items import JudgeScores
from appjudge.calibration.labelling.outcomes import scorecard_of
from appjudge.calibration.labelling.stored import StoredLabels
from appjudge.calibration.labels import HumanLabels, Label, read_labels
from appjudge.calibration.measures import PairedScores
from appjudge.calibration.metrics import app_key
from appjudge.calibration.results import Resampling, TabularResult
from appjudge.calibration.stats.concordance import Value
from appjudge.calibration.tables import Key, Source, Table
from appjudge.judges.ablations import PARTS, Part
from appjudge.judges.options import StudyOptions, takes_options
from appjudge.judges.scorecard import VERDICTS
from appjudge.judges.settings import Settings
from appjudge.meta_eval.costs import Cost, cost_per_app
from appjudge.meta_eval.study import open_study
from appjudge.models.usage import Usage
from appjudge.runs.folder import Layout, Run

Level = Literal["pass", "checkpoints"]

_LEVELS: tuple[Level, ...] = ("pass", "checkpoints")


class Fit(Frozen):
    """How one variant compares with the reference, at one level."""

    items: int
    decided: int
    accuracy: Value
    kappa: Value
    """These two are over the decided items, so a variant that decides less may look better."""
    gain: Value | None
    """Its share of all the items right, minus the whole judge's on the same items. Undecided is not right."""


class Variant(Frozen):
    without: Part | None
    run: str
    outcomes: dict[str, int]
    fits: dict[Level, Fit]
    cost: Cost


class Ablation(TabularResult):
    reference: Literal["labels", "whole judge"]
    variants: tuple[Variant, ...]
    """The first is the whole judge."""
    usage: Usage
    stopped: bool
    notes: tuple[str, ...]

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each variant and level."""
        return [
            {"without": each.without, "level": level, "items": fit.items, "decided": fit.decided}
            | {name: getattr(fit, name).value for name in ("accuracy", "kappa")}
            | dict(each.cost)
            for each in self.variants
            for level, fit in each.fits.items()
        ]


@takes_options
async def ablate_async(
    run: StrPath | Run,
    labels: Table | Source | None = None,
    *,
    out: StrPath | None = None,
    without: Sequence[Part] = PARTS,
    **options: Unpack[StudyOptions],
) -> Ablation:
    """Judge the run's apps again without each part in turn, into `out`, which is RUN-ablated by default.

    They are compared with `labels`, else with the run's own, else with the whole judge.
    """
    if unknown := set(without) - set(PARTS):
        raise InputError(f"There is no part {listing(sorted(unknown))}. Choose among {', '.join(PARTS)}.")
    async with open_study(run, out, "ablated", options) as study:
        source = study.source
        if source.settings.without or source.pending:
            lack = "part of the judge was switched off" if source.settings.without else "it is unfinished"
            raise InputError(f"{source.path}: {lack}, so it cannot stand for the whole judge. Give a whole run.")
        given, notes = _labels(source, labels, study.settings)
        originals = [record for record in source.records if record.app]
        apps, tasks = {record.id: source.app(record) for record in originals}, list(source.tasks.values())
        runs: dict[Part | None, Run] = {None: source}
        for part in dict.fromkeys(without):
            settings = study.settings.model_copy(update={"without": (part,)})
            runs[part] = await study.judge(f"without-{part}", tasks, apps, settings, originals)

    whole = JudgeScores(source)
    reference = given or {
        key: Label(item.low, True, (), None)
        for level in _LEVELS
        for key, item in whole.items(level).items()
        if not item.unscored
    }
    for each in runs.values():
        if left := sum(not record.settled for record in each.all_records):
            notes.append(f"With no outcome yet, and so undecided: {plural(left, 'app')} of {each.path}.")
    if "dynamic" in runs and source.settings.models:
        notes.append("Without the dynamic agent, a verdict on behaviour may rest on the code and the first screen.")
    return Ablation(
        reference="labels" if given else "whole judge",
        variants=tuple(_variant(part, each, whole, reference, is_labelled=bool(given)) for part, each in runs.items()),
        usage=study.folder.spent(),
        stopped=study.stopped,
        notes=tuple(notes),
    )


ablate = blocking(ablate_async)


def _labels(source: Run, labels: Table | Source | None, settings: Settings) -> tuple[dict[Key, Label], list[str]]:
    judged, answers = JudgeScores(source), Layout(source.path).answers
    if labels is not None or answers.exists():
        found = read_labels(answers if labels is None else labels, judged)
    else:
        found = stored.for_agreement(judged) if (stored := StoredLabels.of(judged)) else HumanLabels({})
    given = {key: label for key, label in found.labels.items() if label.settled}
    if labels is not None and not any(key in judged.items(level) for key in given for level in _LEVELS):
        raise InputError("No label is for an app's outcome or for a checkpoint, which are what `ablate` compares.")
    notes = list(found.remarks)
    has_outcomes = any(key in judged.items("pass") for key in given)
    if not has_outcomes and (implied := _implied_outcomes(source, given, settings)):
        notes.append("The labels' outcomes are worked out from their checkpoints, by the run's own rule.")
        given |= implied
    return given, notes


def _implied_outcomes(source: Run, labels: Mapping[Key, Label], settings: Settings) -> dict[Key, Label]:
    """For the apps whose every checkpoint has a label. Only so can a judge with other checkpoints be compared."""
    outcomes = {}
    for record in source.records:
        task, key = source.tasks[record.task], app_key(record)
        own = {each.id: label for each in task.checkpoints if (label := labels.get(key._replace(item=each.id)))}
        if own and len(own) == len(task.checkpoints):
            verdicts = {id: VERDICTS.get(label.value, "unknown") for id, label in own.items()}
            outcome = scorecard_of(verdicts, task, settings.rule).result(source.settings.threshold).outcome
            if outcome != "unscored":
                outcomes[key] = Label(float(outcome == "pass"), True, (), own[task.checkpoints[0].id].probability)
    return outcomes


def _variant(
    part: Part | None, run: Run, whole: JudgeScores, reference: Mapping[Key, Label], *, is_labelled: bool
) -> Variant:
    judged, fits = JudgeScores(run) if part else whole, {}
    for level in _LEVELS:
        labels = {key: label for key, label in reference.items() if key in whole.items(level)}
        # Drafted checkpoints are other ones, whatever their ids.
        is_comparable = (part or is_labelled) and (part, level) != ("checkpoints", "checkpoints")
        if labels and is_comparable:
            ours, theirs = (
                PairedScores(each.items(level), labels, whole.threshold, Resampling(), True) for each in (judged, whole)
            )
            measures = ours.measure(ours.headline())
            gain = ours.gain_over(theirs) if part else None
            fits[level] = Fit(
                items=len(labels), decided=measures.n, accuracy=measures.accuracy, kappa=measures.kappa, gain=gain
            )
    outcomes = [record.outcome for record in run.records if record.app]
    counts = {str(name): outcomes.count(name) for name in ("pass", "fail", "unscored")}
    return Variant(without=part, run=str(run.path), outcomes=counts, fits=fits, cost=cost_per_app(run))

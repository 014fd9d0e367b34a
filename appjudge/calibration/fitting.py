"""Fitting the judge to human labels, and evaluating the fit by cross-validation over tasks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from appjudge.base import Frozen, InputError, StrPath, argument, plural
from appjudge.calibration.examples import Example, Examples, read_examples
from appjudge.calibration.items import Scores
from appjudge.calibration.measures import sample_of
from appjudge.calibration.results import Resampling, TabularResult, check_threshold
from appjudge.calibration.stats import concordance, learning
from appjudge.calibration.stats.bootstrap import RESAMPLES, Floats
from appjudge.calibration.stats.concordance import ItemSample, Value
from appjudge.calibration.stats.estimates import MINIMUM_LABELS
from appjudge.calibration.tables import Source, Table
from appjudge.judges.calibration import Combiner, Fit, FittedCalibration, Fold, feature
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped
from appjudge.writing import write_atomically

FOLDS = 5


class Figures(Frozen):
    n: int
    accuracy: Value
    f1: Value
    kappa: Value


class Effect(Frozen):
    """A fit compared with the uncalibrated judge. The `calibrated` figures are from held-out tasks only."""

    uncalibrated: Figures
    calibrated: Figures
    gain: Value
    """The difference in accuracy."""

    @property
    def helps(self) -> bool:
        return (self.gain.low or 0) > 0


class ThresholdEffect(Effect):
    judge: str | None
    """None means the whole panel."""
    threshold: float


class CombinerEffect(Effect):
    """`uncalibrated` is a majority vote."""

    judges: dict[str, Figures]
    """Each judge alone."""
    deferred: Value
    kept: Figures
    """Selective prediction: the figures on the items that it does not defer."""


class Calibration(TabularResult):
    thresholds: tuple[ThresholdEffect, ...]
    threshold_unit: str
    combiner: CombinerEffect | None
    combiner_unit: str
    seed: int
    notes: tuple[str, ...]
    tuning: FittedCalibration
    warning: str | None = None
    """Why the fit and its figures hold for the labelled items only."""

    def save(self, file: StrPath) -> None:
        """Write it as JSON, for `judge` and `rejudge` to apply."""
        write_atomically(Path(file), self.model_dump_json(indent=1) + "\n")

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each way of judging."""
        parts = [
            (self.threshold_unit, each.judge or "panel", f"threshold {threshold:g}", fitted, figures)
            for each in self.thresholds
            for threshold, fitted, figures in (
                (self.tuning.bar, False, each.uncalibrated),
                (each.threshold, True, each.calibrated),
            )
        ]
        if combiner := self.combiner:
            unit = self.combiner_unit
            parts += [(unit, judge, "alone", False, figures) for judge, figures in combiner.judges.items()]
            parts += [
                (unit, "panel", "majority", False, combiner.uncalibrated),
                (unit, "panel", "combiner", True, combiner.calibrated),
                (unit, "panel", "combiner, not deferred", True, combiner.kept),
            ]
        return [
            {"unit": unit, "judge": judge, "method": method, "fitted": fitted, "n": figures.n}
            | {
                name + suffix: getattr(getattr(figures, name), end)
                for name in ("accuracy", "f1", "kappa")
                for suffix, end in (("", "value"), ("_low", "low"), ("_high", "high"))
            }
            for unit, judge, method, fitted, figures in parts
        ]


def calibrate(
    scores: Scores,
    labels: Table | Source | None = None,
    *,
    judges: Sequence[str] = (),
    threshold: float | None = None,
    defer: float = 0.2,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Calibration:
    """Fit a threshold for each judge and a combiner for the panel, and cross-validate both by task.

    A run supplies its own labels and judges. A table names its judges in its `rater` column, or has a column for
    each of `judges`. `defer` is the approximate share of items that the combiner should defer to human raters.
    """
    resampling = Resampling(resamples, seed).checked()
    if not 0 <= defer < 1:
        raise InputError(f"{argument('defer')} must be at least 0 and less than 1, not {defer:g}.")
    check_threshold(threshold)
    examples = read_examples(scores, labels, judges, threshold)
    fitter = _Fitter.of(examples, defer)
    labelled = [examples.families[each.task] for each in (*examples.graded, *examples.voted)]
    # An unlabelled variant joins its family's fold, or a fit to its relatives would flatter its later labels.
    members = grouped((family, task) for task, family in examples.families.items())
    parts = [
        tuple(task for name in fold for task in members[name]) for fold in learning.folds_of(labelled, FOLDS, seed)
    ]
    folds = tuple(Fold(tasks=part, fit=fitter.fit(without=part)) for part in parts)
    held_out = {task: fold.fit for fold in folds for task in fold.tasks}
    fit, validation = fitter.fit(), _CrossValidation(held_out, examples.families, resampling)

    alone = examples.judges if len(examples.judges) > 1 else ()
    thresholds = tuple(
        validation.threshold(judge, _scored(examples.graded, judge), fit, examples.threshold)
        for judge in (*alone, None)
        if judge in fitter.graded
    )
    combiner = validation.combiner(examples.voted, examples.judges, examples.threshold) if fitter.combines else None
    panel = next((each for each in thresholds if each.judge is None), None)
    use: Literal["threshold", "combiner"] = "combiner"
    if combiner is None or (panel and panel.helps and not combiner.helps):
        use = "threshold"
    used = combiner if use == "combiner" else panel
    helps = bool(used and used.helps and not examples.warning)
    tuning = FittedCalibration(
        judges=examples.judges, bar=examples.threshold, use=use, helps=helps, fit=fit, folds=folds
    )
    deferring = [_left_unscored(examples.run, tuning)] if examples.run and use == "combiner" else []
    return Calibration(
        thresholds=thresholds,
        threshold_unit=examples.units[0],
        combiner=combiner,
        combiner_unit=examples.units[1],
        seed=seed,
        notes=(*deferring, *examples.notes),
        tuning=tuning,
        warning=examples.warning,
    )


def _left_unscored(run: Run, tuning: FittedCalibration) -> str:
    """One deferred checkpoint can leave a whole app unscored, so far more apps are affected than checkpoints."""
    before, after = (
        sum(each.under(settings, run.tasks[each.task]).outcome == "unscored" for each in run.records)
        for settings in (run.settings.model_copy(update={"tuning": applied}) for applied in (None, tuning))
    )
    apps = plural(len(run.records), "app")
    return (
        f"Of this run's {apps}, the combiner would leave {after:,} unscored, against {before:,} without it. Deferring "
        "a smaller share reduces that."
    )


def _scored(examples: Sequence[Example], judge: str | None) -> list[tuple[Example, float]]:
    """The examples that a judge has scored, with the scores. None means the whole panel."""
    pairs = ((each, each.panel if judge is None else each.given.get(judge)) for each in examples)
    return [(each, score) for each, score in pairs if score is not None]


def _truth(examples: Sequence[Example]) -> tuple[Floats, Floats]:
    return np.array([each.truth for each in examples], dtype=float), np.array([each.weight for each in examples])


def _why_unusable(examples: Sequence[Example], families: Mapping[str, str]) -> str | None:
    tasks = len({families[each.task] for each in examples})
    if len(examples) < MINIMUM_LABELS or tasks < FOLDS:
        have = f"{len(examples):,} on {plural(tasks, 'task')}"
        have += ", counting a task's variants as one" * (tasks < len({each.task for each in examples}))
        return f"Calibration needs {MINIMUM_LABELS} labelled and scored items on {FOLDS} tasks, but there are {have}."
    if len({each.truth for each in examples}) == 1:
        return (
            f"The raters {'passed' if examples[0].truth else 'failed'} every item, so there is nothing to learn from."
        )
    return None


@dataclass(frozen=True)
class _Fitter:
    examples: Examples
    defer: float
    graded: tuple[str | None, ...]
    """The judges for whom a threshold can make a difference."""
    combines: bool

    @classmethod
    def of(cls, examples: Examples, defer: float) -> "_Fitter":
        scored = {judge: _scored(examples.graded, judge) for judge in (*examples.judges, None)}
        graded = tuple(
            judge
            for judge, pairs in scored.items()
            if not _why_unusable([each for each, _ in pairs], examples.families)
            and (examples.floor or {score for _, score in pairs} - {0, 1})
        )
        fitter = cls(examples, defer, graded, combines=not _why_unusable(examples.voted, examples.families))
        if not (graded or fitter.combines):
            why = _why_unusable(max(examples.graded, examples.voted, key=len), examples.families) or (
                "A single judge's binary scores have no threshold to fit. Give graded scores, or name several judges "
                f"in a `rater` column or with {argument('judges')}."
            )
            raise InputError(f"There is nothing to calibrate. {why}")
        return fitter

    def fit(self, without: Sequence[str] = ()) -> Fit:
        held_out = set(without)
        graded, voted = (
            [each for each in examples if each.task not in held_out]
            for examples in (self.examples.graded, self.examples.voted)
        )
        thresholds = {judge: self._threshold(_scored(graded, judge)) for judge in self.graded}
        return Fit(
            thresholds={judge: value for judge, value in thresholds.items() if judge is not None},
            panel_threshold=thresholds.get(None),
            combiner=self._combiner(voted) if self.combines else None,
        )

    def _threshold(self, scored: Sequence[tuple[Example, float]]) -> float:
        scores = np.array([score for _, score in scored])
        truth, weight = _truth([each for each, _ in scored])
        return learning.best_threshold(scores, truth, weight, self.examples.threshold, self.examples.floor)

    def _combiner(self, voted: Sequence[Example]) -> Combiner:
        judges, (truth, weight) = self.examples.judges, _truth(voted)
        features = np.array([[feature(each.given.get(judge)) for judge in judges] for each in voted])
        intercept, weights = learning.logistic(features.reshape(-1, len(judges)), truth, weight)
        combiner = Combiner(intercept=intercept, weights=dict(zip(judges, weights, strict=True)), margin=0)
        probabilities = np.array([combiner.probability(each.given) for each in voted])
        return combiner.model_copy(update={"margin": learning.margin_for(probabilities, weight, self.defer)})


@dataclass(frozen=True)
class _CrossValidation:
    """Evaluates each fold's fit on its held-out tasks."""

    held_out: dict[str, Fit]
    families: Mapping[str, str]
    resampling: Resampling

    def threshold(
        self, judge: str | None, scored: Sequence[tuple[Example, float]], fit: Fit, threshold: float
    ) -> ThresholdEffect:
        def of(fit: Fit) -> float:
            return fit.thresholds[judge] if judge else fit.panel_threshold or threshold

        before = [score >= threshold for _, score in scored]
        after = [score >= of(self.held_out[each.task]) for each, score in scored]
        effect = self._effect([each for each, _ in scored], before, after)
        return ThresholdEffect(judge=judge, threshold=of(fit), **dict(effect))

    def combiner(self, voted: Sequence[Example], judges: Sequence[str], threshold: float) -> CombinerEffect:
        def predict(decide: Callable[[Combiner, Example], bool], examples: Sequence[Example]) -> list[bool]:
            return [decide(fitted, each) for each in examples if (fitted := self.held_out[each.task].combiner)]

        def yes(combiner: Combiner, example: Example) -> bool:
            return combiner.probability(example.given) >= 0.5

        deferred = predict(lambda combiner, example: combiner.defers(example.given), voted)
        kept = [each for each, is_deferred in zip(voted, deferred, strict=True) if not is_deferred]
        alone = {judge: _scored(voted, judge) for judge in judges}
        return CombinerEffect(
            **dict(self._effect(voted, [(each.panel or 0) >= threshold for each in voted], predict(yes, voted))),
            judges={
                judge: self._figures([each for each, _ in scored], [score >= threshold for _, score in scored])
                for judge, scored in alone.items()
            },
            deferred=concordance.proportion(self._sample(voted), np.array(deferred, dtype=float), ""),
            kept=self._figures(kept, predict(yes, kept)),
        )

    def _sample(self, examples: Sequence[Example]) -> ItemSample:
        families = [self.families[each.task] for each in examples]
        return sample_of(families, [each.weight for each in examples], self.resampling)

    def _figures(self, examples: Sequence[Example], predicted: Sequence[bool]) -> Figures:
        if not examples:
            nothing = Value(reason="there are no such items")
            return Figures(n=0, accuracy=nothing, f1=nothing, kappa=nothing)
        sample, judge, truth = self._sample(examples), np.array(predicted, dtype=float), _truth(examples)[0]
        return Figures(
            n=len(examples),
            accuracy=concordance.proportion(sample, (judge == truth).astype(float), ""),
            f1=concordance.f1(sample, judge, truth),
            kappa=concordance.cohen_kappa(sample, judge, truth),
        )

    def _effect(self, examples: Sequence[Example], before: Sequence[bool], after: Sequence[bool]) -> Effect:
        was_right, is_right = (
            (np.array(predicted) == _truth(examples)[0]).astype(float) for predicted in (before, after)
        )
        return Effect(
            uncalibrated=self._figures(examples, before),
            calibrated=self._figures(examples, after),
            gain=concordance.mean_gap(self._sample(examples), is_right, was_right),
        )

"""What `calibrate` fits, and how it is applied to a panel's votes."""

import math
import os
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, ValidationError, model_validator

from appjudge.base import Frozen, InputError, argument, explain, listing, parse_json
from appjudge.judges.scorecard import VALUES
from appjudge.judges.verdicts import CheckpointResult, by_median
from appjudge.tasks.readers.documents import read_text

Threshold = Annotated[float, Field(gt=0, le=1)]
Given = Mapping[str, float | None]
"""Each judge's score for one item, or None where it gave none."""


def feature(score: float | None) -> float:
    """Centred, so that a judge who gave nothing pulls neither way."""
    return 0 if score is None else score - 0.5


class Combiner(Frozen):
    """A logistic regression from the judges' scores to the chance that people say yes."""

    intercept: FiniteFloat
    weights: dict[str, FiniteFloat]
    margin: float = Field(ge=0, le=0.5)
    """A probability nearer than this to a half is deferred to people."""

    def probability(self, given: Given) -> float:
        return _logistic(self._logit(given))

    def defers(self, given: Given) -> bool:
        """Also where the judges who gave nothing could have changed the answer, or no verdict is on its side."""
        probability, scores = self.probability(given), set(given.values()) - {None}
        reach = sum(abs(weight) / 2 for judge, weight in self.weights.items() if given.get(judge) is None)
        alone = scores <= {0, 0.5, 1} and all((score == 1) != (probability >= 0.5) for score in scores)
        return alone or abs(probability - 0.5) < self.margin or abs(self._logit(given)) < reach

    def combined(self, result: CheckpointResult) -> CheckpointResult:
        """It only picks a side. The verdict, with its evidence, must be one that a member gave."""
        given = given_in(result)
        probability = self.probability(given)
        side = [
            vote
            for vote in result.votes
            if vote.counted != "unknown" and (vote.counted == "yes") == (probability >= 0.5)
        ]
        if not self.defers(given):
            update = {"votes": result.votes, "probability": probability}
            return by_median(result.id, result.dimension, side).model_copy(update=update)
        if all(score is None for score in given.values()):
            return result
        reason = f"deferred to people, who would say yes with a chance of {probability:.0%}"
        return result.model_copy(update={"verdict": "unknown", "reason": reason, "probability": probability})

    def _logit(self, given: Given) -> float:
        return self.intercept + sum(weight * feature(given.get(judge)) for judge, weight in self.weights.items())


def given_in(result: CheckpointResult) -> Given:
    return {vote.model: None if vote.counted == "unknown" else float(VALUES[vote.counted]) for vote in result.votes}


def _logistic(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


class Fit(Frozen):
    thresholds: dict[str, Threshold] = Field(default_factory=dict)
    """For each judge on its own."""
    panel_threshold: Threshold | None = None
    """For the median of all the judges."""
    combiner: Combiner | None = None


class Fold(Frozen):
    tasks: tuple[str, ...]
    fit: Fit
    """Fitted without these tasks' labels."""


class FittedCalibration(Frozen):
    """A task whose labels were used in fitting gets the fit of its fold, so that they cannot flatter the judge."""

    format: Literal[1] = 1
    judges: tuple[str, ...]
    bar: Threshold
    """The threshold that people's labels were held to, and still are."""
    use: Literal["threshold", "combiner"]
    """What the whole panel gets."""
    helps: bool
    fit: Fit
    folds: tuple[Fold, ...]

    @model_validator(mode="after")
    def _folds_match(self) -> Self:
        fits = [self.fit, *(fold.fit for fold in self.folds)]
        shapes = {(frozenset(fit.thresholds), fit.panel_threshold is None, fit.combiner is None) for fit in fits}
        if len(shapes) > 1:
            raise ValueError("its folds do not all hold the same thresholds and combiner")
        return self

    @classmethod
    def read(cls, file: str | os.PathLike[str]) -> Self:
        remedy = "Give the file that `calibrate` saved."
        try:
            return cls.model_validate(parse_json(read_text(Path(file)))["tuning"])
        except ValidationError as error:
            raise InputError(f"{file}: this calibration cannot be used ({explain(error)}). {remedy}") from None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{file}: this is not a calibration. {remedy}") from None

    def check(self, panel: Collection[str], threshold: float) -> None:
        if self._choose(self.fit, panel) is None:
            fitted, asked = (listing(names, 10) or "a run with no model" for names in (self.judges, panel))
            raise InputError(
                f"The calibration was fitted for {fitted}, and has nothing for {asked}. "
                "Use the same models, or calibrate these judges."
            )
        if threshold != self.bar:
            raise InputError(
                f"The calibration stands in for a threshold of {self.bar:g}, not {threshold:g}. "
                f"Pass {argument('threshold', self.bar)}, or calibrate again."
            )

    def for_task(self, task: str, panel: Collection[str]) -> Combiner | float | None:
        """A combiner, or a threshold. Never both: combined verdicts stand in for people's, so the bar stays."""
        return self._choose(self._held_out.get(task, self.fit), panel)

    @cached_property
    def _held_out(self) -> dict[str, Fit]:
        return {task: fold.fit for fold in self.folds for task in fold.tasks}

    def _choose(self, fit: Fit, panel: Collection[str]) -> Combiner | float | None:
        if sorted(panel) == sorted(self.judges):
            return fit.combiner if self.use == "combiner" else fit.panel_threshold
        return fit.thresholds.get(next(iter(panel))) if len(panel) == 1 else None

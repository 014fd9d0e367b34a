"""A task: the request that systems were given, and the checkpoints that their apps are judged against."""

import re
from collections import Counter
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, JsonValue, field_validator, model_validator

from appjudge.base import Frozen
from appjudge.tasks.conditions import TaskConditions
from appjudge.tasks.step import Step, keyword

Dimension = Literal["intention", "static", "dynamic"]
Verdict = Literal["yes", "partial", "no", "unknown"]
Outcome = Literal["pass", "fail", "unscored"]

DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)

VARIANT_OF = "variant_of"
"""The tag that names the task of which this one is a variant."""


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("this field is empty")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]


class Checkpoint(Frozen):
    """One statement about an app that gets a verdict. With `steps`, it needs no model."""

    id: Text
    dimension: Dimension
    text: Text
    critical: bool = False
    weight: float = Field(default=1, gt=0, allow_inf_nan=False)
    steps: tuple[Step, ...] = ()
    kind: str | None = None
    """A category by which results can be broken down, like the tags of a task."""

    _fold_dimension = field_validator("dimension", mode="before")(keyword)


class Task(Frozen):
    id: Text
    prompt: Text
    tags: dict[str, JsonValue] = Field(default_factory=dict)
    checkpoints: tuple[Checkpoint, ...] = ()
    draft: bool = True
    """Whether a model may draft checkpoints for the dimensions that have none."""
    conditions: TaskConditions = TaskConditions()
    """These override the conditions of the run."""
    guidance: str = ""
    """The standard by which its apps are judged, in Markdown. It is added to the guidance of the run."""

    @field_validator("guidance")
    @classmethod
    def _is_the_text_itself(cls, guidance: str) -> str:
        if re.fullmatch(r"\S+\.(md|txt)", guidance.strip()):
            raise ValueError(f"write the guidance itself here, and not the name of a file such as {guidance!r}")
        return guidance.strip()

    @model_validator(mode="after")
    def _ids_are_distinct(self) -> Self:
        for id, count in Counter(checkpoint.id for checkpoint in self.checkpoints).items():
            if count > 1:
                raise ValueError(f"{count} checkpoints have the id {id!r}; give each its own")
        return self

    @property
    def bare_dimensions(self) -> tuple[Dimension, ...]:
        """The dimensions that have no checkpoint."""
        covered = {checkpoint.dimension for checkpoint in self.checkpoints}
        return tuple(dimension for dimension in DIMENSIONS if dimension not in covered)

    @property
    def unscripted(self) -> tuple[Checkpoint, ...]:
        """The checkpoints that only a model can decide."""
        return tuple(checkpoint for checkpoint in self.checkpoints if not checkpoint.steps)

    def as_row(self) -> dict[str, Any]:
        """The task as it is written in a task file."""
        return self.model_dump(mode="json", exclude_defaults=True)

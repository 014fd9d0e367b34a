"""What a benchmark tells a run about its protocol."""

from pydantic import model_validator

from appjudge import format_1
from appjudge.base import Frozen


class Bench(Frozen):
    name: str
    """Its command, under `appjudge bench`."""
    title: str
    scoring: str
    """The name of its scoring rule."""
    metric: str
    """What `rank` and `report` measure unless told otherwise."""
    others: tuple[str, ...] = ()
    """The metrics that it reports beside `metric`, whatever the number of samples."""
    grades_appearance: bool = False
    """Whether the panel also grades each app's looks."""
    sequential: bool = False
    """Whether a task's checkpoints are steps that build on each other, so that pass@k counts tries and not samples."""
    unit: str = "task"
    """Its own word for a task."""
    method: str = ""
    """Sentences for the report's methods paragraph, such as the versions that ran the tests."""

    _upgrade = model_validator(mode="before")(format_1.bench)

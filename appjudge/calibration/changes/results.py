"""What a comparison of two runs consists of."""

from typing import Any, Literal

from pydantic import computed_field

from appjudge.base import Frozen
from appjudge.calibration.results import TabularResult
from appjudge.tasks.app import AppId
from appjudge.tasks.task import Outcome, Verdict

State = Literal[Outcome, "missing", "dropped", "not judged", "not selected", "absent"]
"""An app's outcome, or why it has none.

`not judged`: the run is unfinished. `missing`: the system has no app for the task. `not selected`: the run is of a
subset without it. `dropped`: the new run lacks its task, system or sample. `absent`: the old run does.
"""


class CheckpointChange(Frozen):
    id: str
    text: str
    old: Verdict
    new: Verdict
    reason: str
    """The new verdict's."""


class AppChange(AppId):
    """An app whose outcome changed, or the verdict of a checkpoint that both runs have."""

    old: State
    new: State
    reason: str
    """The new outcome's."""
    checkpoints: tuple[CheckpointChange, ...] = ()
    identical: bool = False
    """Whether both runs judged the same source, so that the app is not the cause."""
    task_changed: bool = False
    """Whether the runs held it to different prompts, checkpoints, conditions or guidance."""
    repeats: tuple[Outcome, ...] = ()
    """The new run's outcomes, if its repeats disagree."""
    overruled: Outcome | None = None
    """Its new outcome with people's overrules, which do not count here."""


class SystemChange(Frozen):
    """A system's estimates on the items that both runs have, with unscored items as 0."""

    system: str
    old_system: str
    old: float
    new: float
    difference: float
    """The new estimate minus the old. Its paired 95% interval allows for the worst case of the unscored items."""
    low: float
    high: float
    p: float
    """Adjusted for the number of systems. The interval is not."""
    separated: bool
    tasks: int


class Caveat(Frozen):
    text: str
    names: tuple[str, ...] = ()
    """The tasks, settings or the like that it is about. They are apart from the text, since users wrote them."""


class RunComparison(TabularResult):
    """What changed from an old run to a new one."""

    metric: str
    systems: tuple[SystemChange, ...]
    regressions: tuple[AppChange, ...]
    """The apps that passed, and no longer do."""
    improvements: tuple[AppChange, ...]
    """The apps that the old run has and did not pass, and that now pass."""
    other_changes: tuple[AppChange, ...]
    passed_before: int
    """How many of the compared apps passed in the old run."""
    pending: int
    """How many apps the new run has yet to judge."""
    caveats: tuple[Caveat, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        """Whether the new run is finished, and has no regression."""
        return not (self.regressions or self.pending)

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each app that changed."""
        changes = (*self.regressions, *self.improvements, *self.other_changes)
        return [each.model_dump(mode="json") for each in changes]

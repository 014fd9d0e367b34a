"""A case is what a rater is shown: one app, with all of its task's checkpoints or with one, or a pair of apps."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from appjudge.base import Frozen, digest
from appjudge.calibration.tables import Key
from appjudge.judges.record import Entry
from appjudge.tasks.task import Checkpoint, Dimension, Task

Unit = Literal["app", "checkpoint"]
Pair = tuple[Key, Key]
"""Two systems' apps for one task, in sorted order."""

# A dimension with no checkpoint would leave every outcome undecided, so raters get a general question in its place.
_GENERAL: dict[Dimension, str] = {
    "intention": "The app is what the request asks for, with all of its main features.",
    "dynamic": "Its controls work, and give the right results.",
}


def questions(task: Task, checkpoint: str | None = None) -> tuple[Checkpoint, ...]:
    """What a rater is asked, apart from the question on static quality that every case has."""
    if checkpoint is not None:
        return tuple(each for each in task.checkpoints if each.id == checkpoint)
    bare = [dimension for dimension in task.bare_dimensions if dimension in _GENERAL]
    return (*task.checkpoints, *(Checkpoint(id=f"({each})", dimension=each, text=_GENERAL[each]) for each in bare))


def same_questions(before: Sequence[Checkpoint], after: Sequence[Checkpoint]) -> dict[str, str]:
    """For each question whose text is unchanged, its id before and after. One that was only renamed is included."""
    texts = {each.id: each.text for each in after}
    same = {each.id: each.id for each in before if texts.get(each.id) == each.text}
    for old in before:
        renamed = (id for id, text in texts.items() if text == old.text and id not in same.values())
        if old.id not in same and (id := next(renamed, None)):
            same[old.id] = id
    return same


def request(task: Task) -> str:
    """A rater's own browser opens the app, so the rater is told the conditions that the task sets."""
    return f"{task.prompt}\n\nThe task's conditions: {task.conditions}." if task.conditions else task.prompt


class LabelCase(Frozen):
    id: str
    """A hash of all that a rater sees.

    It keeps them blind to the system, and it changes if the app or a question does.
    """
    system: str
    task: str
    sample: str | None = None
    checkpoint: str | None = None
    app: str
    unsure: bool = False
    """Whether it is in the queue of what the panel was unsure of, and so in no random sample."""
    probability: float | None = None
    """Its inclusion probability in the sample."""
    late: bool = False
    """Whether it joined the run, or changed, after its place in the sample had been drawn."""

    @classmethod
    def of(cls, entry: Entry, task: Task, checkpoint: str | None = None, *, unsure: bool = False) -> Self:
        assert entry.app
        asked = [(each.id, each.text) for each in questions(task, checkpoint)]
        return cls(
            id=digest(entry.system, entry.task, entry.sample, entry.app, request(task), checkpoint, asked, unsure),
            **entry.model_dump(include={"system", "task", "sample", "app"}),
            checkpoint=checkpoint,
            unsure=unsure,
        )

    @property
    def unit(self) -> Unit:
        return "app" if self.checkpoint is None else "checkpoint"

    @property
    def key(self) -> Key:
        return Key(self.system, self.task, self.sample or "", self.checkpoint or "")

    @property
    def apps(self) -> tuple[Key, ...]:
        return (self.key.app,)

    @property
    def entry(self) -> Entry:
        return Entry(system=self.system, task=self.task, sample=self.sample, app=self.app, key=None)

    def __str__(self) -> str:
        return str(self.entry) + (f", {self.checkpoint}" if self.checkpoint else "")


class PairCase(Frozen):
    """Two apps to be shown side by side."""

    id: str
    """A hash of both sources, their sides and the request, so it changes if any of them does."""
    left: Key
    right: Key
    probability: float | None = None
    """Its inclusion probability in the sample."""
    late: bool = False
    """Whether it joined the run, or changed, after its place in the sample had been drawn."""

    @property
    def apps(self) -> Pair:
        return min(self.left, self.right), max(self.left, self.right)

    @property
    def sides(self) -> dict[str, Key]:
        """The left app and the right one, by the names of their hosts, which no other case shares."""
        return {digest(self.id, "left"): self.left, digest(self.id, "right"): self.right}

    def __str__(self) -> str:
        left, right = (f"{key.system}/{key.task}" + f"@{key.sample}" * bool(key.sample) for key in self.apps)
        return f"{left} and {right}"


class CaseVersion(NamedTuple):
    """A case in the wording that a rater saw. Its app and its request are still the run's."""

    case: LabelCase
    """The case in today's wording."""
    asked: tuple[Checkpoint, ...]
    kept: dict[str, str]
    """Today's id for each question that was asked and has not been reworded or removed."""
    is_whole: bool
    """Whether it asked all of today's questions."""

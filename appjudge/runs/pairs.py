"""Which of a run's apps are compared, and the key under which each comparison is stored."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from pydantic import Field

from appjudge.base import Frozen, digest
from appjudge.judges.guidance import Guidance, joined
from appjudge.judges.record import Entry, Record
from appjudge.models.spec import ModelSpec
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import Task

T = TypeVar("T")
E = TypeVar("E", bound=Entry)

DEFAULT_OPPONENTS = 2


class PreferenceSettings(Frozen):
    """What `prefer` was last asked to do, as the run folder stores it."""

    models: tuple[ModelSpec, ...] = ()
    guidance: Guidance | None = None
    opponents: int = Field(default=DEFAULT_OPPONENTS, ge=1)
    method: str = ""
    """A hash of the prompts. It is stored, so that a later appjudge with other prompts still finds the preferences."""
    warnings: tuple[str, ...] = ()

    def guided(self, task: Task) -> Task:
        ours = self.guidance.for_task(task) if self.guidance else ""
        return task.model_copy(update={"guidance": joined(ours, task.guidance)})

    def key(self, task: Task, a: Record, b: Record) -> str:
        """A hash of all that could change a preference. A record that is judged again keeps its key, not its time."""
        records = [(each.key, str(each.judged_at), [one.verdict for one in each.checkpoints]) for each in (a, b)]
        return digest(self.method, [model.identity for model in self.models], self.guided(task).guidance, records)


def choose_pairs(entries: Iterable[E], opponents: int = DEFAULT_OPPONENTS) -> list[tuple[E, E]]:
    """The pairs to compare, task by task. Their number grows with the apps, and none depends on a verdict.

    A task's systems stand in a ring, in an order hashed from the task and their names, and each meets its nearest
    neighbours. So every two systems meet about equally often over many tasks, and a new system displaces few pairs.
    Two systems' samples are matched one to one, and the samples of one system form a ring of their own.

    A system with no app for a task keeps its pairs, which stay undecided, so that leaving out a hard task cannot
    make its lead significant. The ring closes behind it, so that the others lose no opponent.
    """
    pairs: list[tuple[E, E]] = []
    for task, of_task in grouped((entry.task, entry) for entry in entries if entry.repeat == 0).items():
        ordered = sorted(of_task, key=lambda entry: (digest(task, entry.system), digest(entry.id.model_dump())))
        systems = list(grouped((entry.system, entry) for entry in ordered).values())
        present = [samples for samples in systems if samples[0].app]
        absent = [(ours, theirs) for ours, theirs in _ring(systems, opponents) if not (ours[0].app and theirs[0].app)]
        for ours, theirs in (*_ring(present, opponents), *absent):
            pairs += [(ours[at % len(ours)], theirs[at % len(theirs)]) for at in range(max(len(ours), len(theirs)))]
        pairs += [pair for samples in present for pair in _ring(samples, opponents)]
    return pairs


def _ring(items: Sequence[T], neighbours: int) -> Iterator[tuple[T, T]]:
    """Each item with its nearest neighbours, as many on one side as on the other. The earlier item comes first."""
    steps = range(1, min((neighbours + 1) // 2, len(items) // 2) + 1)
    places = {tuple(sorted((at, (at + step) % len(items)))) for at in range(len(items)) for step in steps}
    return ((items[one], items[other]) for one, other in sorted(places))

"""A trajectory as a strip of frames, which tells the app's failures from the tester's."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from appjudge.agents.evidence import StepResult, Trajectory

_AUTHORS = {"task": "The task's steps", "model": "The tester's steps", "sweep": "The sweep of the controls"}


class StepFrame(NamedTuple):
    id: str
    result: StepResult
    screenshot: str | None
    cited: bool
    failed: bool
    """Whether the step is held against the app."""

    @property
    def problem(self) -> str:
        """What to call a step that did not go as it was written."""
        if self.result.status == "ok":
            return ""
        if self.result.status == "fault":
            return "Infrastructure error"
        if self.failed:
            return "Failed"
        return "The tester could not do this" if self.result.status == "missed" else "Not what the tester expected"


class Filmstrip(NamedTuple):
    caption: str
    frames: list[StepFrame]


def filmstrips(trajectory: Trajectory, cited: Collection[str] = (), *, against: bool = False) -> Iterator[Filmstrip]:
    """`cited` is what the verdict cites, and `against` says that the verdict is `no` or `partial`.

    A failure is replayed with a screenshot at every step, which is reused wherever both attempts agree.
    """

    def frame(at: int, result: StepResult, screenshot: str | None) -> StepFrame:
        id = f"{trajectory.id}.{at + 1}"
        return StepFrame(id, result, screenshot, id in cited, _is_failure(trajectory, result, against and id in cited))

    author = _AUTHORS[trajectory.author]
    same = [trajectory.recurs(at) for at in range(len(trajectory.steps))]
    frames = [
        frame(at, result, result.screenshot or (trajectory.repeat[at].screenshot if same[at] else None))
        for at, result in enumerate(trajectory.steps)
    ]
    if not trajectory.repeat or all(same):
        yield Filmstrip(
            author + ", with the same results when repeated on a fresh page" * bool(trajectory.repeat), frames
        )
    else:
        yield Filmstrip(f"{author}, on the first attempt", frames)
        again = [frame(at, result, result.screenshot) for at, result in enumerate(trajectory.repeat)]
        yield Filmstrip(f"{author}, repeated on a fresh page", again)


def _is_failure(trajectory: Trajectory, result: StepResult, is_cited_against: bool) -> bool:
    """A task's steps are its specification. A tester's may fail by its own slip, so only the verdict can tell."""
    if result.status == "fault":
        return False
    if result.froze or (trajectory.author == "task" and result.status != "ok"):
        return True
    return is_cited_against and (result.status == "unmet" or result.raised)

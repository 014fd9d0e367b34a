"""Replaying a trajectory turn by turn.

How long a page settles after a step depends on the next one, which is not known at the end of a turn. So a replay
pauses where the tester did, and the page ends up as it would if it had been kept open.
"""

from collections.abc import Sequence
from itertools import takewhile

from appjudge.agents.evidence import StepResult
from appjudge.agents.visit import Screenshots, Visit, is_action
from appjudge.tasks.step import Step


def end_turn(page: Visit) -> None:
    page.results[-1] = page.results[-1].model_copy(update={"ends_turn": True})


async def replay(
    page: Visit, earlier: Sequence[StepResult], screenshots: Screenshots = "none", then: Sequence[Step] = ()
) -> None:
    """Take the earlier steps again, past any failure. `then` follows them, unless a turn ends between."""
    turn: list[Step] = []
    for number, result in enumerate(earlier, 1):
        turn.append(result.step)
        if (is_last := number == len(earlier)) or result.ends_turn:
            shots = screenshots if is_last or screenshots == "all" else "none"
            await page.run(turn, shots, past_failures=True, then=() if result.ends_turn else then)
            if page.broken:
                return
            if result.ends_turn:
                end_turn(page)
            turn = []


def looks_back(steps: Sequence[Step]) -> bool:
    """Whether a turn asks what was shown since the last action of an earlier turn, when nothing was watching for it."""
    return any(step.never for step in takewhile(lambda step: not is_action(step), steps))


def rejoined(earlier: Sequence[StepResult]) -> list[StepResult]:
    """The trajectory with no end of a turn after its last action, so that a replay starts watching there."""
    last = max((at for at, result in enumerate(earlier) if is_action(result.step)), default=0)
    return [*earlier[:last], *(result.model_copy(update={"ends_turn": False}) for result in earlier[last:])]

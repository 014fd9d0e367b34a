"""A scripted model that gives stored plans and verdicts back, whatever the order of the requests."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from appjudge.tasks.step import Step
from tests.fake_model import FakeModel, Request, diligent, listed_checkpoints, progress, records, verdict

MAX_STEPS = 30  # The first release takes no more in one turn.
_STEP_LINE = re.compile(r"^(t\d+\.(\d+)) (.*)", re.MULTILINE)


def stored_model(plans: Mapping[str, Sequence[Step]], verdicts: Mapping[str, str]) -> FakeModel:
    """Both are by checkpoint. A plan that an unmet expectation stops goes on from there in the next turn."""

    def plan_from(checkpoint: str, taken: int) -> dict[str, Any]:
        steps = [step.model_dump(mode="json", exclude_none=True) for step in plans[checkpoint][taken:]]
        return {"checkpoint": checkpoint, "steps": steps[:MAX_STEPS], "more": len(steps) > MAX_STEPS}

    def plan(request: Request) -> dict[str, Any]:
        if request.role == "move":
            taken = {id: int(_STEP_LINE.findall(text)[-1][1]) for id, text in progress(request).items()}
        else:
            is_second_try = "second and last try" in request.text
            taken = {id: len(plans[id]) if is_second_try else 0 for id in listed_checkpoints(request)}
        return {"plans": [plan_from(*each) for each in taken.items()]}

    def judge(request: Request) -> dict[str, Any]:
        given = []
        for checkpoint, record in records(request).items():
            steps = _STEP_LINE.findall(record)
            unmet = [id for id, _, line in steps if "NOT MET" in line]
            given.append(verdict(checkpoint, verdicts[checkpoint], *(unmet or [steps[-1][0] if steps else "page"])))
        return {"verdicts": given}

    model, other_roles = FakeModel(), diligent({}, judge=judge)
    model.answer = lambda request: plan(request) if request.role in ("plan", "move") else other_roles(request)
    return model

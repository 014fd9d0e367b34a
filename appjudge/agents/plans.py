"""What a model proposes to do about a checkpoint, and the steps that can be made of it."""

import re
from collections.abc import Sequence

from pydantic import ValidationError

from appjudge.base import explain
from appjudge.models.prompt import Reply
from appjudge.tasks.step import SIGNATURES, Action, Step

MOST_STEPS = 30

# Small models name a control as the snapshot shows it, kind and all: [button "Add"].
_QUOTED_CONTROL = re.compile(
    r"""\[?(?:button|link|input|text|number|range|date|select|textarea|checkbox|radio|tab|clickable|draggable) """
    r"""(["'])(?P<name>.+?)\1(?:.* target="(?P<target>.+)")?.*"""
)


class Proposed(Reply):
    do: Action
    target: str | None = None
    value: str | None = None
    to: str | None = None
    text: str | None = None
    absent: str | None = None

    def as_step(self) -> Step:
        """The schema makes a model write every field, and some write "" or worse in those they do not need."""
        required, optional, _ = SIGNATURES[self.do]
        fields = {name: getattr(self, name) for name in required}
        fields |= {name: getattr(self, name) for name in optional if getattr(self, name)}
        if self.do == "expect" and fields.keys() == {"target"}:
            fields["value"] = self.value
        for name in ("target", "to"):
            if quoted := _QUOTED_CONTROL.fullmatch(fields.get(name) or ""):
                fields[name] = quoted["target"] or quoted["name"]
        return Step(do=self.do, **fields)


class Plan(Reply):
    """First plans and later ones have one shape, since a provider's cache starts afresh when the schema changes."""

    checkpoint: str
    note: str = ""
    restart: bool = False
    steps: list[Proposed]
    search: list[str] = []  # noqa: RUF012
    more: bool = False


class Plans(Reply):
    plans: list[Plan]

    @property
    def by_checkpoint(self) -> dict[str, Plan]:
        return {plan.checkpoint: plan for plan in reversed(self.plans)}


def valid_steps(proposed: Sequence[Proposed]) -> tuple[list[Step], str | None]:
    """The steps up to the first that is not valid, and what is wrong with that one."""
    steps: list[Step] = []
    for item in proposed[:MOST_STEPS]:
        try:
            steps.append(item.as_step())
        except ValidationError as error:
            return (steps, f"Step {len(steps) + 1} of your last reply is not valid, and ended it: {explain(error)}.")
    return steps, f"Only the first {MOST_STEPS} steps were run." if len(proposed) > MOST_STEPS else None

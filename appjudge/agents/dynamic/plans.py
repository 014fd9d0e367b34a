"""A model's plan for a checkpoint, and parsing it into steps.

A model writes each step as a call, such as `click('Remove', near='Ben')`. The call is parsed, and never run as code.
"""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationError

from appjudge.base import clip, explain, listing
from appjudge.models.prompt import Reply
from appjudge.tasks.step import SIGNATURES, Step

MAX_STEPS = 40
"""The most steps in one plan or one set-up. The set-ups that a plan uses do not count towards its limit."""

# Small models copy a control from the snapshot together with its kind, as in [button "Add"].
_QUOTED_CONTROL = re.compile(
    r"""\[?(?:button|link|input|text|number|range|date|select|textarea|checkbox|radio|tab|clickable|draggable) """
    r"""(["'])(?P<name>.+?)\1(?:.* target="(?P<target>.+)")?.*"""
)
_JSON_WORDS = {"true": True, "false": False, "null": None}


def _as_call(step: object) -> object:
    """Convert a step given as an object to a call. Models write those if the server does not enforce the schema."""
    if not isinstance(step, dict):
        return step
    return f"{step.get('do')}({', '.join(f'{name}={value!r}' for name, value in step.items() if name != 'do')})"


Call = Annotated[str, BeforeValidator(_as_call)]


class Setup(Reply):
    """Steps that several checkpoints start with."""

    name: str
    steps: list[Call]


class CheckpointPlan(Reply):
    """First plans and follow-ups share this schema, since changing the schema invalidates a provider's prompt cache."""

    checkpoint: str
    note: str = ""
    restart: bool = False
    steps: list[Call]
    search: list[str] = []  # noqa: RUF012
    more: bool = False
    untestable: bool = False


class PlanBatch(Reply):
    setups: list[Setup] = []  # noqa: RUF012
    plans: list[CheckpointPlan]

    @property
    def by_checkpoint(self) -> dict[str, CheckpointPlan]:
        return {plan.checkpoint: plan for plan in reversed(self.plans)}


def valid_steps(calls: Sequence[str], setups: Mapping[str, Sequence[str]]) -> tuple[list[Step], str | None]:
    """Parse calls into steps, stopping at the first invalid one, and return them with any error for the model."""
    steps: list[Step] = []
    for call in calls[:MAX_STEPS]:
        try:
            name, arguments, fields = _parse(call)
            if name != "use":
                steps.append(_step(name, arguments, fields))
                continue
            if (setup := str(next(iter([*arguments, *fields.values()]), ""))) not in setups:
                raise ValueError(f"the set-ups that can be used here are {listing(setups, 10) or 'none'}")
        except ValueError as error:
            problem = explain(error) if isinstance(error, ValidationError) else str(error)
            return steps, f"The step {clip(call, 100)} is not valid, and ended your plan: {problem}."
        shared, problem_inside = valid_steps(setups[setup], {each: setups[each] for each in setups if each != setup})
        steps += shared
        if problem_inside or len(steps) > 3 * MAX_STEPS:
            return steps[: 3 * MAX_STEPS], problem_inside or f"Only the first {3 * MAX_STEPS} steps were run."
    return steps, f"Only the first {MAX_STEPS} steps were run." if len(calls) > MAX_STEPS else None


def _parse(call: str) -> tuple[str, list[Any], dict[str, Any]]:
    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.Constant) and isinstance(node.value, float):
            return ast.get_source_segment(call, node)  # As a float, 60.00 would lose its zeros.
        return _JSON_WORDS[node.id] if isinstance(node, ast.Name) else ast.literal_eval(node)

    call = call.strip().replace("\n", r"\n")  # A line break inside a string comes from JSON's own escape.
    try:
        match ast.parse(call, mode="eval").body:
            case ast.Name(id=name):
                return name, [], {}
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=keywords):
                return name, list(map(value, arguments)), {str(each.arg): value(each.value) for each in keywords}
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        pass
    raise ValueError("write one call with literal arguments, such as fill('Name', \"O'Brien\")")


def _step(action: str, arguments: Sequence[Any], named: Mapping[str, Any]) -> Step:
    signature = next((each for name, each in SIGNATURES.items() if name == action), None)
    if signature is None:
        raise ValueError(f"there is no step called {action}")
    names = (*signature.required, *signature.optional)
    if len(arguments) > len(names):
        raise ValueError(f"`{action}` takes only {', '.join(names) or 'its name'}")
    given = dict(zip(names, arguments, strict=False)) | dict(named)
    fields = {name: value for name, value in given.items() if value is not None and (value != "" or name == "value")}
    for name in ("target", "to"):
        if quoted := _QUOTED_CONTROL.fullmatch(str(fields.get(name, ""))):
            fields[name] = quoted["target"] or quoted["name"]
    return Step.model_validate({**fields, "do": action})

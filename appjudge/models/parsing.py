"""Finding the answer in a model's reply."""

import json
import re
from typing import Literal, TypeVar

from pydantic import ValidationError

from appjudge.base import clean, clip, explain
from appjudge.models.client import CallFailed, Completion
from appjudge.models.prompt import Reply
from appjudge.tasks.readers.fences import REASONING_TAGS

R = TypeVar("R", bound=Reply)

ANSWERS = (None, "cut_off", "refusal")
"""The ways of ending a reply that are the model's own doing."""

_OBJECT_OR_TAG = re.compile(rf"\{{|<(/?)(?:{REASONING_TAGS})>|\[(/?)THINK\]", re.IGNORECASE)


class Written(Reply):
    """Free text, as it came."""

    text: str
    stop: Literal["end", "cut_off", "refusal"] = "end"
    version: str | None = None
    """The model that the server said had written it."""


def parse(completion: Completion, shape: type[R]) -> R:
    """Raises `CallFailed` if the reply holds no answer of this shape."""
    problem, text = completion.problem, completion.text
    if shape is Written and problem in ANSWERS:
        return shape.model_validate({"text": clean(text), "stop": problem or "end", "version": completion.version})
    if problem == "refusal":
        reasons = "; ".join(filter(None, (completion.detail, clip(text, 150))))
        raise CallFailed(problem, f"it refused ({reasons or 'no reason given'})")
    if problem:
        raise CallFailed(problem, "the reply was cut off" if problem == "cut_off" else completion.detail or problem)
    return _last_object(text, shape)


def _last_object(text: str, shape: type[R]) -> R:
    """Servers that do not enforce the schema let reasoning, prose and fences through.

    An earlier object is a draft, or an example of the format. So is any object in the reasoning, closed or not.
    """
    flaw, position, is_reasoning = "the reply is not valid JSON", 0, False
    answer: R | None = None
    while found := _OBJECT_OR_TAG.search(text, position):
        position = found.end()
        if found[0] != "{":
            closes = bool(found[1] or found[2])
            if closes and not is_reasoning:  # The chat template held the opening tag.
                answer = None
            is_reasoning = not closes
        elif not is_reasoning:
            try:
                data, position = json.JSONDecoder(parse_float=str).raw_decode(text, found.start())
                answer = shape.model_validate_json(clean(json.dumps(data, ensure_ascii=False)))
            except ValidationError as error:
                flaw = explain(error)
            except (ValueError, RecursionError):
                continue
    if answer is None:
        raise CallFailed(
            "malformed", "the reasoning was never closed, and no answer follows it" if is_reasoning else flaw
        )
    return answer

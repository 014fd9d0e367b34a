"""Steps as JavaScript statements, which call the helper functions in js/."""

import base64
import json
import mimetypes
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import assert_never

from appjudge.agents.evidence import StepResult
from appjudge.agents.visit import is_action
from appjudge.base import comparable
from appjudge.browser.keyboard import keys_of
from appjudge.browser.observations import Interrupted
from appjudge.browser.samples import document
from appjudge.browser.steps import is_timed
from appjudge.report.specs.failures import Failure
from appjudge.tasks.step import Step


def js(value: object) -> str:
    """A JavaScript literal on one line. Whatever cannot be seen is escaped, so that text stays text."""
    if isinstance(value, dict):
        fields = (f"{key if re.fullmatch('[a-zA-Z0-9]+', key) else js(key)}: {js(each)}" for key, each in value.items())
        return f"{{ {', '.join(fields)} }}"
    literal = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in literal)


def comment(text: str) -> str:
    return "// " + "".join(letter if letter.isprintable() else " " for letter in text)


def _call(function: str, *arguments: object, **options: object) -> str:
    given = {name: value for name, value in options.items() if value is not None}
    literals = ["undefined" if each is None else js(each) for each in (*arguments, given or None)]
    while literals[-1:] == ["undefined"]:
        literals.pop()
    return f"await {function}({', '.join(literals)})"


def body(failure: Failure) -> Iterator[str]:
    """The lines of a failure's test."""
    results, last = failure.results, len(failure.results) - 1
    steps = failure.script or [result.step for result in results]
    kept = [at for at in range(len(steps)) if failure.script or _is_kept(failure, at)]
    for at in kept:
        if at == kept[0] or is_action(steps[at]):
            until_next_action = takewhile(lambda later: not is_action(steps[later]), kept[kept.index(at) + 1 :])
            for never in filter(None, (steps[each].never for each in (at, *until_next_action))):
                yield _call("watchFor", comparable(never)) + ";"
        lines = [f"{each};" for each in statements(steps[at], steps[:at])]
        if at == last and failure.kind in ("step", "hang"):
            first = int(failure.kind == "step" and lines[:1] == ["await settle();"])
            lines.insert(first, comment(f"It failed here: {failure.reason}"))
        yield from lines
        upcoming = [steps[each] for each in kept if each > at]
        yield from _pause(steps[at], upcoming, ends_turn=at < last and results[at].ends_turn)
    if failure.kind == "judged":
        yield f"throw new Error({js(f'Replace this with an assertion. The judge found: {failure.reason}')});"
    elif failure.kind == "error":
        yield comment(f"It failed here: {failure.reason}")
        yield "expect(await uncaughtErrors()).toEqual([]);"
    elif not steps:
        yield comment(f"It failed as it opened: {failure.reason}")
        yield 'expect(await isBlank(), "The page is empty.").toBe(false);'
    elif failure.kind == "hang":
        yield "await settle();"


def _is_kept(failure: Failure, at: int) -> bool:
    """A model's failed attempts are left out, and so are its expectations, which may describe the fault itself.

    One that the page changed during stays, since the later steps rely on its waiting.
    """
    result: StepResult = failure.results[at]
    if at == len(failure.results) - 1 and failure.kind in ("step", "hang"):
        return True
    return result.status == "ok" and (result.step.do != "expect" or bool(result.changes))


def _pause(step: Step, upcoming: Sequence[Step], *, ends_turn: bool) -> Iterator[str]:
    """The time that the page had to itself after the step, where the next statement would not give it."""
    expectations = [each for each in takewhile(lambda each: not each.acts, upcoming) if each.do == "expect"]
    is_timed_next = next((is_timed(each) for each in upcoming if each.acts), False)
    if is_timed(step):
        return
    if ends_turn and (is_timed_next or (step.acts and expectations)):
        yield "await settle();"
    elif step.acts and expectations and not is_timed_next and not _settles_first(expectations[0]):
        yield "await endAnimations();"


def _is_of_a_state(step: Step) -> bool:
    """Whether the page settles before it is read. `text` must still be there once `absent` has gone."""
    return bool(
        step.count is not None or step.order or step.source or step.disabled is False or (step.text and step.absent)
    )


def _settles_first(step: Step) -> bool:
    return _is_of_a_state(step) or (step.text, step.value, step.disabled) == (None, None, None)


def statements(step: Step, earlier: Sequence[Step] = ()) -> list[str]:
    target, value, near = step.target, step.value or "", step.near
    name = re.sub("_(.)", lambda match: match[1].upper(), step.do)
    match step.do:
        case "click" | "double_click" | "right_click" | "hover" | "mouse_move" | "mouse_up" | "reload" | "back":
            return [_call(name, target, near=near)]
        case "fill" | "select":
            return [_call(name, target, value, near=near)]
        case "drag" | "swipe":
            return [_call(name, target, step.to, near=near)]
        case "type":
            return [_call(name, value, target=target, near=near)]
        case "press":
            return [_call(name, "+".join(keys_of(value)), target=target, near=near)]
        case "hold" | "release":
            return [_call(name, *keys_of(value))]
        case "paste":
            return [_call(name, value=step.value, target=target, near=near)]
        case "mouse_down":
            return [_call(name, target, button=step.value and value.strip().lower(), near=near)]
        case "scroll":
            return [_call(name, _number(step), target=target, near=near)]
        case "upload":
            try:
                return [_call(name, target, _file(value, step.text), near=near)]
            except Interrupted as limit:
                return [f"test.fixme(true, {js(limit.detail)})"]
        case "answer" | "goto":
            return [_call(name, value)]
        case "dismiss":
            return ["await answer(null)"]
        case "resize":
            return [_call(name, *step.size)]
        case "wait" | "record":
            return [_call("wait", _number(step))]
        case "set_storage":
            return [_call(name, target, value, replacing=step.text)]
        case "expect":
            return list(_expectations(step, earlier))
        case "screenshot":
            return []
        case _:
            assert_never(step.do)


def _number(step: Step) -> float:
    return int(step.number) if step.number.is_integer() else step.number


def _file(name: str, text: str | None) -> dict[str, str]:
    if made := document(name, text):
        return {"name": name, "mimeType": made[0], "base64": base64.b64encode(made[1]).decode()}
    file = {"name": name, "mimeType": mimetypes.guess_type(name)[0] or "text/plain"}
    is_picture = text is None and file["mimeType"] in ("image/png", "image/jpeg")
    return file if is_picture else file | {"content": text or ""}


def _expectations(step: Step, earlier: Sequence[Step]) -> Iterator[str]:
    def of_target(function: str, **options: object) -> str:
        return _call(function, step.target, near=step.near, **options)

    def eventually(actual: str, matcher: str, expected: object) -> str:
        return f"await eventually(async () => expect({actual}).{matcher}({js(expected)}))"

    shown = _call(f"{step.source}Text") if step.source else of_target("visibleText")
    after_wait = next((each.waits for each in reversed(earlier) if each.acts), False)
    since_action = takewhile(lambda each: not is_action(each), reversed(earlier))
    messages_count = not step.source and not any(each.waits or each.absent or each.never for each in since_action)
    is_of_a_state = _is_of_a_state(step)
    if is_of_a_state and not after_wait:
        yield "await settle()"
    if step.value is not None:
        yield eventually(of_target("valuesOf"), "toContain", comparable(step.value))
    if step.text is not None:
        yield eventually(of_target("seenText") if messages_count else shown, "toContain", comparable(step.text))
    if step.order:
        order = list(map(comparable, step.order))
        content = shown if step.source else of_target("visibleText", holding=order)
        yield eventually(f"orderIn({content}, {js(order)})", "toEqual", order)
    if step.disabled is not None:
        yield eventually(of_target("isDisabled"), "toBe", step.disabled)
    if step.count is not None:
        yield eventually(of_target("countOf"), "toBe", step.count)
    if (step.absent or step.never) and (after_wait or not is_of_a_state or (step.text and not step.source)):
        yield "await settle()"
    if step.absent is not None:
        yield f"expect({shown}).not.toContain({js(comparable(step.absent))})"
    if step.never is not None:
        yield f"expect({_call('wasShown', comparable(step.never), step.target, near=step.near)}).toBe(false)"

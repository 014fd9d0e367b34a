"""Asking the panel which of two apps a user would rather have, in both orders."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Literal

from appjudge.agents.request import task_text
from appjudge.base import clip, digest
from appjudge.blocking import together
from appjudge.judges.citations import recorded
from appjudge.judges.exhibits import Exhibit
from appjudge.judges.panel import Panel
from appjudge.judges.preferences import SIDES, Choice, Side, Winner
from appjudge.models.model import ChatModel, ModelFault
from appjudge.models.prompt import Prompt, Reply, Text
from appjudge.models.templates import fingerprint, render
from appjudge.models.usage import Meter
from appjudge.tasks.task import Task

METHOD = 1
"""Raise this with any change to the code that could change a preference, so that runs compare again."""

PROMPTS = ("prefer", "prefer_app", "prefer_closing", "task", "guidance")

_PACKAGE = "appjudge.judges"


class _Preferred(Reply):
    # In this order, so that the choice is written after the reasons for it.
    evidence_1: list[str]
    evidence_2: list[str]
    reason: str
    choice: Literal["app_1", "app_2", "tie", "both_bad", "unknown"]


def comparing_method() -> str:
    """A hash of what decides a preference, given the evidence and the judges."""
    return digest(METHOD, fingerprint(_PACKAGE, *PROMPTS))


def comparison_prompt(task: Task, first: Exhibit, second: Exhibit) -> Prompt:
    differences = [(id, ours, theirs) for id, ours in first.verdicts.items() if (theirs := second.verdicts[id]) != ours]
    closing = Text(render("prefer_closing", _PACKAGE, differences=differences))
    parts = Text(task_text(task, task.checkpoints)), *first.named("App 1"), *second.named("App 2"), closing
    return Prompt("prefer", render("prefer", _PACKAGE), parts)


async def compare(task: Task, a: Exhibit, b: Exhibit, panel: Panel) -> list[Choice]:
    """Each member's answer with `a` shown first, and with `b` shown first."""
    orders = await together(panel.poll(partial(_ask, task, a, b, first, panel.meter)) for first in SIDES)
    return [choice for order in orders for choice in order]


async def _ask(task: Task, a: Exhibit, b: Exhibit, first: Side, meter: Meter, member: ChatModel) -> Choice:
    step = 1 if first == "model_a" else -1
    shown, sides, letters = [a, b][::step], [*SIDES][::step], "AB"[::step]
    answered = partial(Choice, model=str(member.spec), first=first)
    was_repaired = False

    def citations(reply: _Preferred) -> list[tuple[str, ...]]:
        given = reply.evidence_1, reply.evidence_2
        return [_recorded(cited, each, member.takes_images) for cited, each in zip(given, shown, strict=True)]

    def validate(reply: _Preferred) -> str | None:
        nonlocal was_repaired
        if reply.choice == "unknown" or all(citations(reply)):
            return None
        if was_repaired:
            raise ModelFault(f"{member.spec} cited no recorded evidence for one of the apps")
        was_repaired = True
        return "evidence_1 and evidence_2 must each name an id that is in that app's record, such as `page`"

    try:
        reply = (await member.ask(comparison_prompt(task, *shown), _Preferred, meter, validate)).reply
    except ModelFault as fault:
        return answered(winner=None, reason=str(fault), fault=True)
    winners: dict[str, Winner] = {"app_1": sides[0], "app_2": sides[1], "tie": "tie", "both_bad": "tie (bothbad)"}
    reason = re.sub(r"\b[Aa]pp[ _]?([12])\b", lambda found: f"App {letters[int(found[1]) - 1]}", reply.reason)
    of_a, of_b = citations(reply)[::step]
    return answered(winner=winners.get(reply.choice), reason=clip(reason, 1200), evidence_a=of_a, evidence_b=of_b)


def _recorded(cited: Sequence[str], shown: Exhibit, sees_images: bool) -> tuple[str, ...]:
    checkpoints = [id for id in cited if shown.verdicts.get(id, "unknown") != "unknown"]
    others = recorded([id for id in cited if id not in shown.verdicts], shown.ids + shown.pictures * sees_images)
    return tuple(dict.fromkeys((*checkpoints, *others)))

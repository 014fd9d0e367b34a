"""Asking a model for general rules that explain where the judge and the raters differ."""

import random
import re
from collections.abc import Sequence

from appjudge.base import clip
from appjudge.calibration.alignment.examples import Example
from appjudge.models.model import ChatModel
from appjudge.models.prompt import Prompt, Reply, Text
from appjudge.models.templates import render
from appjudge.models.usage import Meter
from appjudge.tasks.grouping import grouped

MAX_RULES = 8
MAX_RULE_LENGTH = 600
MAX_DISAGREEMENTS = 60
MAX_AGREEMENTS = 120
MAX_REQUEST_LENGTH = 2000

_PACKAGE = "appjudge.calibration.alignment"


class _Rule(Reply):
    text: str
    fixes: list[int]
    breaks: list[int]


class _Rules(Reply):
    analysis: str
    rules: list[_Rule]


def can_teach(examples: Sequence[Example]) -> bool:
    """Whether the judge disagrees with the raters on at least two requests. One could not show a rule to be general."""
    return len({each.task.prompt for each in examples if not each.agrees}) > 1


async def write_rules(
    examples: Sequence[Example], guidance: str, model: ChatModel, meter: Meter, seed: int
) -> tuple[str, ...]:
    """Rules to add to the user's own `guidance`. Raises `ModelFault`."""
    if not can_teach(examples):
        return ()
    by_request = grouped((each.task.prompt, each) for each in _chosen(examples, seed))
    numbered = dict(enumerate((each for own in by_request.values() for each in own), 1))
    tasks = grouped((each.task.prompt, (number, each)) for number, each in numbered.items())
    text = render(
        "examples",
        _PACKAGE,
        tasks=[(clip(prompt, MAX_REQUEST_LENGTH), own) for prompt, own in tasks.items()],
        agreed=sum(each.agrees for each in examples),
        total=len(examples),
        shown=len(numbered),
    )
    instructions = render("rules", _PACKAGE, guidance=guidance, max_rules=MAX_RULES)
    answer = await model.ask(Prompt("align", instructions, (Text(text, cuttable=True),)), _Rules, meter, _flaw_in)

    def is_supported(rule: _Rule) -> bool:
        fixed = [numbered[number] for number in set(rule.fixes) & numbered.keys() if not numbered[number].agrees]
        return can_teach(fixed) and len(fixed) > len(set(rule.breaks))

    # A rule stays one line of text, and cannot open or close a comment or a tag in the file that holds it.
    texts = (re.sub(r"<(?=[!/a-zA-Z])", "&lt;", rule.text) for rule in answer.reply.rules if is_supported(rule))
    rules = dict.fromkeys(" ".join(text.split()) for text in texts)
    return tuple(rule for rule in rules if rule not in " ".join(guidance.split()))[:MAX_RULES]


def _chosen(examples: Sequence[Example], seed: int) -> list[Example]:
    """Agreed defects are rarer than agreed passes, and are what a lenient rule would overturn, so they come first."""
    shuffled = random.Random(seed).sample(list(examples), len(examples))
    agreed = [each for each in shuffled if each.agrees]
    defects = [each for each in agreed if each.is_defect]
    half = MAX_AGREEMENTS // 2
    agreed = [*defects[:half], *(each for each in agreed if not each.is_defect), *defects[half:]]
    return [each for each in shuffled if not each.agrees][:MAX_DISAGREEMENTS] + agreed[:MAX_AGREEMENTS]


def _flaw_in(reply: _Rules) -> str | None:
    if any(not 0 < len(rule.text.strip()) <= MAX_RULE_LENGTH for rule in reply.rules):
        return f"each rule must have a text of at most {MAX_RULE_LENGTH} characters"
    return None

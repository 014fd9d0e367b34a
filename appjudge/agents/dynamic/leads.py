"""What the sweep found that deserves a model's attention. None of it is a verdict."""

import itertools
from collections.abc import Iterator, Sequence

from appjudge.agents.checks.behaviour import broken_value
from appjudge.agents.evidence import StepResult
from appjudge.agents.transcript import step_words
from appjudge.base import listing, quote

MAX_TROUBLES = 5


def sweep_leads(results: Sequence[StepResult], unrun: Sequence[str]) -> list[str]:
    leads = list(itertools.islice(_troubles(results), MAX_TROUBLES))
    if quiet := _quiet_controls(results):
        leads.append(f"No text changed at once on a click of {listing(quiet)}.")
    if unrun:
        leads += ["A quick walk over the controls never made this code run:", *(f"  {line}" for line in unrun)]
    return leads


def _troubles(results: Sequence[StepResult]) -> Iterator[str]:
    seen: set[str] = set()
    for at, result in enumerate(results):
        errors = [event.text for event in result.events if event.kind in ("error", "syntax") and not result.doubt]
        troubles = {error: f"raised {error}" for error in errors}
        if broken := broken_value(result):
            troubles["broken value"] = f"showed {broken}"
        if result.froze:
            troubles["froze"] = f"ended with: {result.detail}"
        fills = itertools.takewhile(lambda each: each.step.do in ("fill", "select"), reversed(results[:at]))
        after = listing(reversed([step_words(each) for each in fills]), 4)
        for name in (name for name in troubles if name not in seen):
            seen.add(name)
            yield f"{step_words(result)} {troubles[name]}" + (f", after {after}" if after else "")


def _quiet_controls(results: Sequence[StepResult]) -> list[str]:
    """A control that seems dead is never more than a lead: Reset looks dead too."""
    lively: dict[str, bool] = {}
    for result, following in itertools.pairwise(results):
        if (result.step.do, result.status) == ("click", "ok") and result.step.target:
            target = result.found or quote(result.step.target)
            showed = result.changes or result.events or result.graphical or result.detail
            later = following.step.do == "wait" and following.changes
            lively[target] = lively.get(target, False) or bool(showed or later)
    return [target for target, is_lively in lively.items() if not is_lively]

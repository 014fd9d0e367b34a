"""What the sweep found that deserves a model's attention. None of it is a verdict."""

import itertools
from collections.abc import Iterator, Sequence

from appjudge.agents.checks.behaviour import broken_value
from appjudge.agents.evidence import StepResult
from appjudge.agents.transcript import step_words
from appjudge.base import listing, quote

MAX_PROBLEMS = 5


def sweep_leads(results: Sequence[StepResult], uncovered: Sequence[str]) -> list[str]:
    leads = list(itertools.islice(_problems(results), MAX_PROBLEMS))
    if unresponsive := _unresponsive_controls(results):
        leads.append(f"No text changed at once on a click of {listing(unresponsive)}.")
    if uncovered:
        leads += ["A quick walk over the controls never made this code run:", *(f"  {line}" for line in uncovered)]
    return leads


def _problems(results: Sequence[StepResult]) -> Iterator[str]:
    seen: set[str] = set()
    for at, result in enumerate(results):
        errors = [event.text for event in result.events if event.kind in ("error", "syntax") and not result.doubt]
        problems = {error: f"raised {error}" for error in errors}
        if broken := broken_value(result):
            problems["broken value"] = f"showed {broken}"
        if result.froze:
            problems["froze"] = f"ended with: {result.detail}"
        fills = itertools.takewhile(lambda each: each.step.do in ("fill", "select"), reversed(results[:at]))
        after = listing(reversed([step_words(each) for each in fills]), 4)
        for name in (name for name in problems if name not in seen):
            seen.add(name)
            yield f"{step_words(result)} {problems[name]}" + (f", after {after}" if after else "")


def _unresponsive_controls(results: Sequence[StepResult]) -> list[str]:
    """A control that seems dead is never more than a lead: Reset looks dead too."""
    responsive: dict[str, bool] = {}
    for result, following in itertools.pairwise(results):
        if (result.step.do, result.status) == ("click", "ok") and result.step.target:
            target = result.found or quote(result.step.target)
            showed = result.changes or result.events or result.graphical or result.detail
            later = following.step.do == "wait" and following.changes
            responsive[target] = responsive.get(target, False) or bool(showed or later)
    return [target for target, responded in responsive.items() if not responded]

"""What the sweep found that deserves a model's attention. None of it is a verdict."""

import itertools
import re
from collections.abc import Iterator, Sequence

from appjudge.agents.evidence import StepResult
from appjudge.agents.static_dom import BROKEN_VALUE
from appjudge.base import clip, listing, quote

MOST_TROUBLES = 5
MOST_SCREENS = 6

_NEW_CONTROL = re.compile(r'\+ \[(?!image|svg|canvas)(\w+ "[^"]{1,40}")')


def sweep_leads(results: Sequence[StepResult], unrun: Sequence[str]) -> list[str]:
    leads = [*itertools.islice(_troubles(results), MOST_TROUBLES), *itertools.islice(_screens(results), MOST_SCREENS)]
    if quiet := _quiet_controls(results):
        leads.append(f"No text changed at once on a click of {listing(map(quote, quiet))}.")
    if unrun:
        leads += ["A quick walk over the controls never made this code run:", *(f"  {line}" for line in unrun)]
    return leads


def broken_value(result: StepResult) -> str | None:
    """A line with the likes of NaN that this step brought up."""
    added = (line[2:] for line in result.changes if line[0] == "+")
    return next((clip(line, 100) for line in added if BROKEN_VALUE.search(line)), None)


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
        after = listing(reversed([str(each.step) for each in fills]), 4)
        for name in (name for name in troubles if name not in seen):
            seen.add(name)
            yield f"{result.step} {troubles[name]}" + (f", after {after}" if after else "")


def _screens(results: Sequence[StepResult]) -> Iterator[str]:
    """What lies behind the first screen, so that a first plan need not guess at it."""
    seen: set[str] = set()
    for result in results:
        new = [match[1] for line in result.changes if (match := _NEW_CONTROL.match(line)) and match[1] not in seen]
        if result.step.do == "click" and len(set(new)) > 2:
            seen.update(new)
            yield f"{result.step} brought up {listing(new, 12)}"


def _quiet_controls(results: Sequence[StepResult]) -> list[str]:
    """A control that seems dead is never more than a lead: Reset looks dead too."""
    lively: dict[str, bool] = {}
    for result, following in itertools.pairwise(results):
        if (result.step.do, result.status) == ("click", "ok") and (target := result.step.target):
            showed = result.changes or result.events or result.graphical or result.detail
            later = following.step.do == "wait" and following.changes
            lively[target] = lively.get(target, False) or bool(showed or later)
    return [target for target, is_lively in lively.items() if not is_lively]

"""A short walk over the visible controls, with no model, to turn up errors and hangs."""

from collections.abc import Iterator, Sequence

from appjudge.agents.evidence import StepResult, Trial
from appjudge.agents.static_dom import BROKEN_VALUE
from appjudge.agents.visit import Visit, visit
from appjudge.agents.workbench import Workbench
from appjudge.base import clip, listing, quote
from appjudge.browser.observations import Control
from appjudge.tasks.step import Step

MOST_FIELDS = 6
MOST_CLICKS = 10
MOST_OF_A_KIND = 3

_ORDINARY_VALUES = {
    "text": "12", "search": "a", "textarea": "Sample text", "editor": "Sample text", "number": "12", "range": "3",
    "email": "sam@example.com", "password": "Correct-horse-9", "tel": "5550100", "url": "https://example.com",
    "date": "2025-06-12", "time": "10:30", "datetime-local": "2025-06-12T10:30", "month": "2025-06",
    "color": "#3366cc",
}  # fmt: skip
_NOT_CLICKED = (*_ORDINARY_VALUES, "select", "file", "week")
_PLAY = (
    Step(do="click", target="point=50%,50% in css=canvas, svg"),
    *(Step(do="press", value=key) for key in ("Space", "ArrowRight", "ArrowUp")),
)


async def sweep(bench: Workbench, *, patient: bool) -> tuple[StepResult, ...]:
    async with visit(bench, patient=patient) as page:
        for step in _steps(page):
            await page.run([step], "none")
            if page.broken:
                break
        return tuple(page.results)


def _steps(page: Visit) -> Iterator[Step]:
    """Each step is chosen from the page as the last one left it: first the fields, then the buttons."""
    fields: list[Control] = []
    clicked: list[Control] = []
    while len(clicked) < MOST_CLICKS:
        fresh = [control for control in page.snapshot.controls if control not in fields + clicked]
        field = next((control for control in fresh if control.kind in _ORDINARY_VALUES), None)
        button = next((control for control in fresh if _worth_a_click(control, clicked)), None)
        if field and len(fields) < MOST_FIELDS:
            fields.append(field)
            yield Step(do="fill", target=field.target, value=_ORDINARY_VALUES[field.kind])
        elif button:
            clicked.append(button)
            yield Step(do="click", target=button.target)
        else:
            break
    if page.snapshot.graphical:
        yield from _PLAY
    yield Step(do="wait", value="2")


def _worth_a_click(control: Control, clicked: list[Control]) -> bool:
    if control.kind in _NOT_CLICKED or (control.href and "//app.localhost" not in control.href):
        return False
    # A board or a list of rows would use up the whole sweep.
    unnamed = [other for other in clicked if other.kind == control.kind and other.target.startswith("css=")]
    return not control.target.startswith("css=") or len(unnamed) < MOST_OF_A_KIND


def sweep_leads(trials: Sequence[Trial]) -> list[str]:
    return [lead for trial in trials for lead in _leads(trial)]


def _leads(trial: Trial) -> list[str]:
    """What deserves a model's attention. A control that seems dead is never more: Reset looks dead too."""
    leads = [
        f"{result.step} raised {event.text}"
        for result in trial.steps
        for event in result.events
        if event.kind in ("error", "syntax") and not result.doubt
    ]
    leads += [
        f"After {result.step} the page shows {clip(line[2:], 100)}"
        for result in trial.steps
        for line in result.changes
        if line.startswith("+") and BROKEN_VALUE.search(line)
    ][:1]
    leads += [f"{result.step}: {result.detail}" for result in trial.steps if result.froze]
    quiet = [
        quote(result.step.target or "")
        for result, following in zip(trial.steps, trial.steps[1:], strict=False)
        if (result.step.do, result.status) == ("click", "ok")
        and not (result.changes or result.events or result.graphical or result.detail)
        and not (following.step.do == "wait" and following.changes)
    ]
    return [*leads[:5], *([f"No text changed at once on a click of {listing(quiet)}."] if quiet else [])]

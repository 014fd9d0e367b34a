"""The checks of what happened while the app was used."""

from appjudge.agents.checks.page import BROKEN_VALUE
from appjudge.agents.checks.running import built_in
from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Evidence, StepResult
from appjudge.agents.protocols import Checked
from appjudge.base import clip, listing, quote


@built_in("dynamic", critical=True)
def responds(_: AppContext, evidence: Evidence) -> Checked:
    trajectories = evidence.exploration.trials
    frozen = [each for each in trajectories if each.repeat and each.steps[-1].froze and each.repeat[-1].froze]
    if trajectory := min(frozen, key=lambda each: bool(each.repeat[-1].doubt), default=None):
        last = trajectory.repeat[-1]
        detail = f"{last.detail} (step {trajectory.id}.{len(trajectory.repeat)}, {last.step})"
        return Checked(None, f"{detail}; but {last.doubt}") if last.doubt else Checked(False, detail)
    sweep = [each for each in trajectories if each.author == "sweep"][-1]
    if (last := (sweep.repeat or sweep.steps)[-1]).status == "fault":
        return Checked(None, f"the sweep did not finish: {last.detail}")
    return Checked(True)


@built_in("dynamic")
def errors(_: AppContext, evidence: Evidence) -> Checked:
    """An error on a page that wanted the network may be our doing, and is not counted."""
    on_load = () if evidence.opening.doubt else evidence.opening.events
    found = [f"{event.text} on load" for event in on_load if event.kind == "error"]
    seen = {event.text for event in on_load}
    for id, result in (step for trajectory in evidence.exploration.trials for step in trajectory.numbered()):
        for event in result.events:
            if event.kind in ("error", "syntax") and not result.doubt and event.text not in seen:
                seen.add(event.text)
                found.append(f"{event.text} at {id}")
    return Checked(not found, f"uncaught: {listing(found, 3, '; ')}" if found else "")


@built_in("dynamic")
def outputs(_: AppContext, evidence: Evidence) -> Checked:
    """What was on show at the start belongs to `values`, and what a step typed is not the app's doing."""
    for trajectory in evidence.exploration.trials:
        for id, result in trajectory.numbered():
            if result.doubt or BROKEN_VALUE.search(result.step.value or ""):
                break
            if (line := broken_value(result)) and line not in evidence.opening.snapshot.lines:
                return Checked(False, f"{quote(line)} after {id}, {result.step}")
    return Checked(True)


def broken_value(result: StepResult) -> str | None:
    """A line with the likes of NaN that this step brought up."""
    added = (line[2:] for line in result.changes if line[0] == "+")
    return next((clip(line, 100) for line in added if BROKEN_VALUE.search(line)), None)


CHECKS = (responds, errors, outputs)

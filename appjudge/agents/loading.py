"""Opening an app for the first time, to learn whether there is anything to judge."""

from collections.abc import Sequence
from dataclasses import replace

from appjudge.agents.context import AppContext
from appjudge.agents.evidence import CheckResult, LoadResult
from appjudge.agents.source import source_checks
from appjudge.agents.visit import Visit, visit
from appjudge.base import listing
from appjudge.browser.observations import Event


async def load(context: AppContext) -> LoadResult:
    app = context.app
    if app.problem:
        return _not_opened(None, app.problem)
    if app.needs_build:
        build = await context.builder.build(app)
        if blame := build.summary.blame:
            why = build.summary.reason
            return _not_opened(False if blame == "app" else None, why, faults=(why,) if blame == "fault" else ())
        context.hosting = replace(context.hosting, build=build)
    elif app.entry is None:
        if app.pages:
            return _not_opened(
                None, f"it has no index.html, so appjudge cannot tell which of {listing(app.pages)} to open"
            )
        if app.reply is not None and app.reply.strip():
            return _not_opened(False, "the reply has no app in it")
        return _not_opened(False, "there is no HTML page" if app.files else "it is empty")

    async with visit(context) as first:
        if not (first.broken or first.snapshot.empty):
            return await _opening(context, first, first)
    async with visit(context, patient=True, alone=first.broken is not None, new_tab=True) as second:
        return await _opening(context, second, first)


def _not_opened(passed: bool | None, why: str, faults: tuple[str, ...] = ()) -> LoadResult:
    return LoadResult(started=False, checks=(CheckResult(name="renders", passed=passed, detail=why),), faults=faults)


def _cause_of_emptiness(events: Sequence[Event]) -> str | None:
    missing = [f"there is no {event.text}" for event in events if event.kind == "missing"]
    errors = [event.text for event in events if event.kind in ("syntax", "error")]
    return "; ".join(missing[:1] + errors[:1]) or None


async def _opening(context: AppContext, last: Visit, first: Visit) -> LoadResult:
    events = last.page.take_events() if last.page else ()
    doubt = last.page.doubt if last.page else None
    libraries = [event.text for event in events if event.kind == "library"]
    faults: tuple[str, ...] = ()
    if libraries:
        why = f"it needs a library that appjudge cannot supply: {listing(libraries, 10)}"
        check = CheckResult(name="renders", passed=None, detail=why)
    elif last.broken:
        why = f"while loading, {last.broken.detail}"
        recurred = first.broken is not None and "fault" not in (first.broken.status, last.broken.status)
        check = CheckResult(name="responds", passed=False if recurred and not doubt else None, detail=why)
        faults = () if recurred else (why,)
    elif last.snapshot.empty:
        cause = doubt or _cause_of_emptiness(events)
        why = "the page is empty" + (f" ({cause})" if cause else "")
        check = CheckResult(name="renders", passed=None if doubt else False, detail=why)
    else:
        check = CheckResult(name="renders", passed=True)
    started = bool(check.passed)
    return LoadResult(
        started=started,
        # An app that does not start skips code review, but cut-off source fails it whatever else is unknown.
        checks=(check,) if started else (check, *source_checks(context.app, events)),
        snapshot=last.snapshot.model_copy(update={"lines": last.snapshot.lines[:1000], "controls": ()}),
        events=events,
        screenshot=None if last.broken else await last.screenshot(),
        doubt=doubt,
        slow=last is not first,
        faults=faults,
        conditions=context.conditions,
    )

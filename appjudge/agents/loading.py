"""Opening an app for the first time, to learn whether there is anything to judge."""

from collections.abc import Sequence

from appjudge.agents import remote
from appjudge.agents.checks import source
from appjudge.agents.checks.running import run_checks
from appjudge.agents.context import AppContext
from appjudge.agents.evidence import CheckResult, Evidence, LoadResult
from appjudge.agents.visit import Visit, visit
from appjudge.base import listing
from appjudge.browser.observations import Event
from appjudge.browser.traffic import Traffic


async def load(context: AppContext) -> LoadResult:
    """A project must have been built already, with the build in the context."""
    app, build = context.app, context.hosting.build
    if app.problem:
        return _not_opened(None, app.problem)
    if build and (blame := build.summary.blame):
        why = build.summary.reason
        return _not_opened(False if blame == "app" else None, why, faults=(why,) if blame == "fault" else ())
    if not (build or app.running) and app.entry is None:
        if app.pages:
            return _not_opened(
                None, f"it has no index.html, so appjudge cannot tell which of {listing(app.pages)} to open"
            )
        if app.reply is not None and app.reply.strip():
            return _not_opened(False, "the reply has no app in it")
        return _not_opened(False, "there is no HTML page" if app.files else "it is empty")

    async with visit(context) as first:
        if not (first.broken or first.snapshot.empty or _server_error(first)):
            return await _result(context, first, first)
    froze = first.broken is not None and first.broken.status != "fault"
    async with visit(context, patient=True, alone=froze, new_tab=True) as second:
        return await _result(context, second, first)


def _server_error(page: Visit) -> int | None:
    status = page.relay.opening_status if isinstance(page.relay, Traffic) else None
    return status if status and status >= 500 else None


def _renders(passed: bool | None, why: str = "") -> CheckResult:
    return CheckResult(name="renders", passed=passed, detail=why, dimension="static", critical=True)


def _not_opened(passed: bool | None, why: str, faults: tuple[str, ...] = ()) -> LoadResult:
    return LoadResult(started=False, failed=passed is False, checks=(_renders(passed, why),), faults=faults)


def _cause_of_emptiness(events: Sequence[Event]) -> str | None:
    missing = [f"there is no {event.text}" for event in events if event.kind == "missing"]
    errors = [event.text for event in events if event.kind in ("syntax", "error")]
    return "; ".join(missing[:1] + errors[:1]) or None


async def _result(context: AppContext, last: Visit, first: Visit) -> LoadResult:
    events = last.page.take_events() if last.page else ()
    doubt = last.page.doubt if last.page else None
    libraries = [event.text for event in events if event.kind == "library"]
    faults: tuple[str, ...] = ()
    if status := _server_error(last):
        why = f"its server answered {status} to the first page"
        check = _renders(False, why) if _server_error(first) else _renders(None, f"{why}; seen only once")
    elif libraries:
        check = _renders(None, f"it needs a library that appjudge cannot supply: {listing(libraries, 10)}")
    elif last.broken:
        why = f"while loading, {last.broken.detail}"
        recurred = first.broken is not None and "fault" not in (first.broken.status, last.broken.status)
        passed = False if recurred and not doubt else None
        check = CheckResult(name="responds", passed=passed, detail=why, dimension="dynamic", critical=True)
        faults = () if recurred else (why,)
    elif last.snapshot.empty:
        cause = doubt or _cause_of_emptiness(events)
        check = _renders(None if doubt else False, "the page is empty" + (f" ({cause})" if cause else ""))
    else:
        check = _renders(True)
    result = LoadResult(
        started=check.passed is True,
        failed=check.passed is False,
        checks=(check,),
        snapshot=last.snapshot.model_copy(update={"lines": last.snapshot.lines[:1000], "controls": ()}),
        events=events,
        screenshot=None if last.broken else await last.screenshot(),
        doubt=doubt,
        slow=last is not first,
        faults=faults,
        conditions=context.conditions,
    )
    if running := context.app.running:
        conditions = remote.conditions_for(running, context.conditions)
        state = "reset" if running.reset else "kept"
        update = {"conditions": conditions, "server_state": state, "has_login": running.login is not None}
        result = result.model_copy(update=update)
    if result.started:
        return result
    # An app that does not start skips code review, but cut-off source fails it whatever else is unknown.
    of_source = await run_checks(source.CHECKS, context, Evidence(opening=result))
    return result.model_copy(update={"checks": (check, *of_source)})

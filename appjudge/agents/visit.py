"""Taking steps on a fresh page, and recording what each one did."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any, Literal

from appjudge.activity import doing
from appjudge.agents import remote
from appjudge.agents.context import AppContext
from appjudge.agents.evidence import StepResult
from appjudge.agents.recordings import record
from appjudge.agents.remarks import with_content, with_context
from appjudge.base import clip
from appjudge.browser.expectations import is_unmet, let_messages_go, watch_for
from appjudge.browser.observations import Interrupted, Snapshot, Status
from appjudge.browser.page import Page
from appjudge.browser.relay import Relay
from appjudge.browser.sources import read_source
from appjudge.browser.steps import is_timed, perform
from appjudge.browser.traffic import Traffic
from appjudge.hosting.projects.failures import Failure
from appjudge.tasks.step import Step

Screenshots = Literal["none", "last", "all"]
"""Which steps get a screenshot. A failed step and a `screenshot` step always do."""


class Visit:
    """A page that has been loaded, or has failed to load, and the steps taken on it so far."""

    def __init__(self, context: AppContext) -> None:
        self._context = context
        self.page: Page | None = None
        self.relay: Relay | Traffic | None = None
        self.opened_as = self.snapshot = Snapshot()
        self.results: list[StepResult] = []
        self.broken: Interrupted | None = None
        """What made the page unusable, if anything has."""
        self._is_watching = False
        self._was_unmet: dict[Step, bool] = {}

    async def run(
        self,
        steps: Sequence[Step],
        screenshots: Screenshots = "none",
        *,
        past_failures: bool = False,
        stops: Callable[[StepResult], bool] = lambda result: result.status != "ok",
        then: Sequence[Step] = (),
        is_script: bool = False,
    ) -> bool:
        """Take the steps, up to the first whose result `stops` them. Returns whether all went as they should.

        How long the page is left to itself after a step depends on what follows, so `then` names any later steps.
        A script's expectations are also tried before its actions, to learn which of them the actions brought about.
        """
        succeeded = True
        for number, step in enumerate(steps, 1):
            shoot = screenshots == "all" or (screenshots == "last" and number == len(steps))
            with doing(f"step {len(self.results) + 1}: {clip(str(step), 40)}"):
                result = await self._take(step, (*steps[number:], *then), shoot=shoot, looks_ahead=is_script)
            self.results.append(result)
            succeeded &= result.status == "ok" and not stops(result)
            if self.broken or (stops(result) and not past_failures):
                break
        return succeeded

    async def evaluate(self, script: str, argument: Any = None) -> Any:
        """Run a JavaScript expression or function in the page, as Playwright does, and return its value."""
        page = self.page
        assert page
        await page.guard(lambda: page.each("forgetScan"))
        return await page.guard(lambda: page.raw.evaluate(script, argument))

    async def _take(self, step: Step, upcoming: Sequence[Step], *, shoot: bool, looks_ahead: bool) -> StepResult:
        page = self.page
        if self.broken or page is None:
            status, detail = (self.broken.status, self.broken.detail) if self.broken else ("fault", "")
            return StepResult(step=step, status=status, detail=f"while loading, {detail}")
        if not self.results:
            page.take_events()  # What happens on load is in the evidence once already.
        before, screenshot, recording, altered = self.snapshot, None, None, False
        page.touched.clear()
        try:
            status, detail = await page.guard(lambda: self._attempt(page, step, upcoming, looks_ahead=looks_ahead))
            if step.do == "record" and status == "ok":
                recording = await record(self._context, page, step.number)
                detail, screenshot = recording.summary, recording.screenshot
            observe = partial(page.observe, keep_messages=is_action(step) if step.acts else None)
            self.snapshot, altered = await page.guard(observe)
            if step.do == "expect" and step.target is None and step.source is None:
                detail = with_context(step, status, detail, self.snapshot, self.opened_as if self._has_acted else None)
            if not recording and (shoot or status != "ok" or step.do == "screenshot"):
                screenshot = await self.screenshot()
        except Interrupted as interruption:
            self.broken = interruption
            status, detail = interruption.status, interruption.detail
        hosting = self._context.hosting
        if isinstance(self.relay, Traffic):
            self.relay.check()
            if (step.source == "storage" or step.do == "set_storage") and status in ("ok", "unmet", "missed"):
                detail = "a running app's storage may hold tokens, so it is not shown"
        return StepResult(
            step=step,
            status=status,
            detail=hosting.redact(detail),
            changes=self.snapshot.changes_since(before, _under_test([*(each.step for each in self.results), step])),
            events=page.take_events(),
            screenshot=screenshot,
            graphical=self.snapshot.graphical,
            doubt=page.doubt,
            found=hosting.redact(page.touched.get(step.subject, "")),
            vacuous=status == "ok" and self._is_vacuous(step),
            was_unmet=self._was_unmet.get(step),
            altered=altered,
            recording=recording,
        )

    @property
    def _has_acted(self) -> bool:
        return any(result.step.acts for result in self.results)

    def _is_vacuous(self, step: Step) -> bool:
        was_there = bool(step.text and self._has_acted and self.opened_as.holding(step.text))
        return step.do == "expect" and (bool(step.absent or step.never) or step.count == 0 or was_there)

    async def _attempt(
        self, page: Page, step: Step, upcoming: Sequence[Step], *, looks_ahead: bool
    ) -> tuple[Status, str]:
        """A failed step leaves the page usable, unlike the hang or crash that the guard reports."""
        if looks_ahead and step.acts:
            await self._look_ahead(page, upcoming)
        await self._watch(page, step, upcoming)
        page.is_filmed_next = bool(upcoming) and upcoming[0].do == "record"
        status: Status = "ok"
        try:
            if self.relay and step.waits:
                await self.relay.wait(step.number)
            detail = await perform(page, step)
        except Interrupted as failure:
            status, detail = failure.status, failure.detail
        if step.source:
            with suppress(Interrupted):
                detail = with_content(step, detail, await read_source(page, step.source))
        if status == "ok" and "covered" not in detail:
            await _let_settle(page, step, upcoming)
        return status, detail

    async def _look_ahead(self, page: Page, upcoming: Sequence[Step]) -> None:
        for step in upcoming:
            if step.do == "expect" and not self._was_unmet.get(step):
                self._was_unmet[step] = await is_unmet(page, step)
        page.touched.clear()

    async def _watch(self, page: Page, step: Step, upcoming: Sequence[Step]) -> None:
        """`never` looks back to the last action, so the watch for its text begins there."""
        if self.results and not is_action(step):
            return
        watchers = [each for each in (step, *takewhile(lambda each: not is_action(each), upcoming)) if each.never]
        if watchers or self._is_watching:
            if is_action(step) and not (is_timed(step) or page.timed):
                await let_messages_go(page, watchers)
            await watch_for(page, watchers)
        self._is_watching = bool(watchers)

    async def screenshot(self) -> str | None:
        """Take a screenshot and return its name, or None if that fails, which says nothing about the app."""
        if self.page:
            with suppress(Interrupted):
                return self._context.keep(await self.page.guard(self.page.screenshot))
        return None


def is_action(step: Step) -> bool:
    return step.acts and not step.waits


async def _let_settle(page: Page, step: Step, upcoming: Sequence[Step]) -> None:
    """Let animations end before the page is recorded, unless the steps are timing it or playing with it.

    Delayed updates end too, so that they are put down to the step that caused them, unless an `expect` comes next:
    it must still see a message that is about to go.
    """
    next_act = next((each for each in upcoming if each.acts), None)
    if page.timed or is_timed(step):
        return
    if upcoming and upcoming[0].do == "wait":
        await page.begin_wait(upcoming[0].number)
    elif not (next_act and is_timed(next_act)):
        await page.settle(timers=upcoming[0].acts if upcoming else step.acts)


async def _load(page: Page) -> Snapshot:
    snapshot = await page.load()
    await page.each_of(("takeBrief", False), ("takeAltered",))
    return snapshot


def _under_test(steps: Sequence[Step]) -> set[str]:
    """The texts that the steps have typed or named, by which the row under test is known."""
    texts = (text for step in steps for text in (step.near, step.text, step.value if step.do == "fill" else None))
    return {text for text in texts if text and len(text) > 2}


@asynccontextmanager
async def visit(
    context: AppContext,
    *,
    patient: bool = False,
    alone: bool = False,
    new_tab: bool = False,
    covered: bool = False,
    filmed: bool = False,
    controls: bool = True,
) -> AsyncIterator[Visit]:
    current = Visit(context)
    async with AsyncExitStack() as stack:
        try:
            current.relay = await _own_server(context, stack)
            hosting, conditions = replace(context.hosting, relay=current.relay), context.conditions
            if hosting.remote:
                conditions = remote.conditions_for(hosting.remote.app, conditions)
            fresh = context.browser.page(
                hosting, conditions, context.time_limit, patient=patient, alone=alone, new_tab=new_tab
            )
            current.page = await stack.enter_async_context(fresh)
            current.page.is_filmed_next, current.page.lists_controls = filmed, controls
            if covered:
                await current.page.guard(current.page.start_coverage)
            current.opened_as = current.snapshot = await current.page.guard(partial(_load, current.page))
        except Interrupted as interruption:
            current.broken = Interrupted(interruption.status, context.hosting.redact(interruption.detail))
        if isinstance(current.relay, Traffic):
            current.relay.check_opening(current.snapshot)
        yield current


@asynccontextmanager
async def resumed(context: AppContext, parked: Visit) -> AsyncIterator[Visit | None]:
    """Go on with a visit whose page was wanted again. None if the page has been closed, or has changed by itself."""
    page = parked.page
    assert page
    turn = context.browser.turn_at(context.app.running) if context.app.running else nullcontext()
    async with turn, context.browser.resume(page, context.hosting) as is_open:
        is_unchanged = False
        with suppress(Interrupted):
            is_unchanged = is_open and (await page.guard(page.snapshot)).lines == parked.snapshot.lines
        # A running app's page is kept even so, since a replay would submit its forms again.
        is_unchanged |= is_open and context.hosting.remote is not None
        yield parked if is_unchanged else None


async def _own_server(context: AppContext, stack: AsyncExitStack) -> Relay | Traffic | None:
    """A project's server started when the app was built, so if it does not now, the app is not to blame."""
    if server_at_url := context.hosting.remote:
        if await stack.enter_async_context(context.browser.turn_at(server_at_url.app)):
            await remote.reset(server_at_url.app)
        return Traffic(server_at_url)
    build = context.hosting.build
    if build is None or build.summary.launch is None:
        return None
    try:
        server = await stack.enter_async_context(context.builder.serve(build, context.conditions))
    except Failure as failure:
        raise Interrupted("fault", failure.reason) from None
    relay = Relay(build, server, context.conditions.date)
    stack.push_async_callback(relay.close)
    return relay

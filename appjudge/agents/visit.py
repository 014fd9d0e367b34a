"""Taking steps on a fresh page, and recording what each one did."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Literal

from appjudge.agents.evidence import StepResult
from appjudge.agents.workbench import Workbench
from appjudge.base import clip, quote
from appjudge.browser.observations import Interrupted, Snapshot, Status
from appjudge.browser.page import Page
from appjudge.browser.projects.failures import Failure
from appjudge.browser.projects.relay import Relay
from appjudge.browser.steps import perform
from appjudge.tasks.step import Step

Film = Literal["none", "last", "all"]
"""Which steps get a screenshot. A failed step and a `screenshot` step always do."""


class Visit:
    """A page that has been loaded, or has failed to load, and the steps taken on it so far."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.page: Page | None = None
        self.relay: Relay | None = None
        self.opened_as = self.snapshot = Snapshot()
        self.results: list[StepResult] = []
        self.broken: Interrupted | None = None
        """What made the page unusable, if anything has."""

    async def run(self, steps: Sequence[Step], film: Film, *, past_failures: bool = False) -> bool:
        """Take the steps, up to the first that fails. Returns whether none did."""
        succeeded = True
        for number, step in enumerate(steps, 1):
            result = await self._take(step, shoot=film == "all" or (film == "last" and number == len(steps)))
            self.results.append(result)
            succeeded &= result.status == "ok"
            if self.broken or not (succeeded or past_failures):
                break
        return succeeded

    async def _take(self, step: Step, *, shoot: bool) -> StepResult:
        page = self.page
        if self.broken or page is None:
            status, detail = (self.broken.status, self.broken.detail) if self.broken else ("fault", "")
            return StepResult(step=step, status=status, detail=f"while loading, {detail}")
        if not self.results:
            page.take_events()  # What happens on load is in the evidence once already.
        before, screenshot = self.snapshot, None
        try:
            status, detail = await page.guard(lambda: _attempt(page, step, self.relay))
            self.snapshot = await page.guard(page.snapshot)
            if step.do == "expect" and step.target is None:
                detail = self._with_context(step, status, detail)
            if shoot or status != "ok" or step.do == "screenshot":
                screenshot = await self.screenshot()
        except Interrupted as interruption:
            self.broken = interruption
            status, detail = interruption.status, interruption.detail
        return StepResult(
            step=step,
            status=status,
            detail=detail,
            changes=self.snapshot.changes_since(before),
            events=page.take_events(),
            screenshot=screenshot,
            graphical=self.snapshot.graphical,
            doubt=page.doubt,
        )

    def _with_context(self, step: Step, status: Status, detail: str) -> str:
        """Quote the line that bears on an expectation. A substring can be met by accident: 65 is in 565."""
        if status == "ok":
            lines = self.snapshot.holding(step.text) if step.text else []
            acted = any(result.step.acts for result in self.results)
            if acted and lines and lines == self.opened_as.holding(step.text or ""):
                return f"by {quote(clip(lines[0], 100))}, which the page also showed when it opened"
        elif step.text and not self.snapshot.holding(step.text):
            if nearest := self.snapshot.nearest(step.text):
                return f"{detail}; the nearest is {quote(clip(nearest, 100))}"
        elif step.absent and (lines := self.snapshot.holding(step.absent)) and lines[0] != step.absent:
            return f"{detail}, in {quote(clip(lines[0], 100))}"
        return detail

    async def screenshot(self) -> str | None:
        """A screenshot that fails is our loss, and says nothing about the app."""
        if self.page:
            with suppress(Interrupted):
                return self._bench.keep(await self.page.guard(self.page.screenshot))
        return None


async def _attempt(page: Page, step: Step, relay: Relay | None) -> tuple[Status, str]:
    """A failed step leaves the page usable, unlike the hang or crash that the guard reports."""
    try:
        if relay and step.do == "wait":
            await relay.wait(step.number)
        return "ok", await perform(page, step)
    except Interrupted as failure:
        return failure.status, failure.detail


@asynccontextmanager
async def visit(
    bench: Workbench, *, patient: bool = False, alone: bool = False, new_tab: bool = False, covered: bool = False
) -> AsyncIterator[Visit]:
    current = Visit(bench)
    async with AsyncExitStack() as stack:
        try:
            current.relay = await _own_server(bench, stack)
            hosting = replace(bench.hosting, relay=current.relay)
            fresh = bench.browser.page(
                hosting, bench.conditions, bench.time_limit, patient=patient, alone=alone, new_tab=new_tab
            )
            current.page = await stack.enter_async_context(fresh)
            if covered:
                await current.page.guard(current.page.start_coverage)
            current.opened_as = current.snapshot = await current.page.guard(current.page.load)
        except Interrupted as interruption:
            current.broken = interruption
        yield current


async def _own_server(bench: Workbench, stack: AsyncExitStack) -> Relay | None:
    """It started when the app was built, so if it does not now, the app is not to blame."""
    build = bench.hosting.build
    if build is None or build.summary.launch is None:
        return None
    try:
        server = await stack.enter_async_context(bench.builder.serve(build, bench.conditions))
    except Failure as failure:
        raise Interrupted("fault", failure.reason) from None
    relay = Relay(build, server, bench.conditions.date)
    stack.push_async_callback(relay.close)
    return relay


async def repeat(
    bench: Workbench, first: Sequence[StepResult], steps: Sequence[Step], *, past_failures: bool
) -> tuple[StepResult, ...]:
    """Take the steps on a second page, with longer limits, and on an idle machine if the first page froze."""
    failed, froze = any(result.status != "ok" for result in first), any(result.froze for result in first)
    async with visit(bench, patient=True, alone=froze, new_tab=failed) as second:
        await second.run(steps, "all" if failed else "last", past_failures=past_failures)
        return tuple(second.results)

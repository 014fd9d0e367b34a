"""One app on one fresh page, on a clock that moves only when we move it."""

import asyncio
import base64
import contextlib
import itertools
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar

from playwright import async_api as playwright
from playwright.async_api import Error

from appjudge.base import clip
from appjudge.browser.clocks import TimeLimit
from appjudge.browser.coverage import Function, start_coverage, take_coverage
from appjudge.browser.frames import MAX_FRAMES, call_in, loaded, visible_frames
from appjudge.browser.hosting import ORIGIN, Hosting
from appjudge.browser.listener import Listener, first_line
from appjudge.browser.observations import Conditions, Interrupted, Snapshot
from appjudge.browser.tabs import Tab
from appjudge.browser.traffic import PUSH_SECONDS, Traffic
from appjudge.browser.waits import run_wait
from appjudge.browser.watchdog import watch

T = TypeVar("T")
Call = tuple[Any, ...]
"""The name of one of our scripts' functions, and its arguments."""
Button = Literal["left", "right", "middle"]

# Page time, in milliseconds.
MOMENT = 50
POLL_TIMEOUT = 2000
_MAX_SPLASH = 10_000

# Real time, in seconds. A patient page gets `_PATIENT_FACTOR` times as much.
_OPERATION_SECONDS = 40
_PATIENT_FACTOR = 3

# Real time, in seconds, that page time stands still for a worker, or for other work in the background.
_WORK_BUDGET = 20

_JPEG: dict[str, Any] = {"format": "jpeg", "quality": 70}


@dataclass
class PointerState:
    place: tuple[float, float] | None = None
    button: Button | None = None
    touches: int = 0


class Page:
    """Every use of `raw` belongs inside `guard`: Playwright's own time-outs do not survive an endless loop.

    A `patient` page has longer time-outs. It is used to confirm a failure that a busy machine might have caused.
    """

    def __init__(
        self,
        tab: Tab,
        hosting: Hosting,
        conditions: Conditions,
        limit: TimeLimit,
        slot: Callable[[], AbstractAsyncContextManager[Callable[[float], None]]],
        *,
        patient: bool,
    ) -> None:
        self._listener = listener = Listener(tab, hosting)
        self.origin = hosting.origin
        self.conditions = conditions
        self.patient = patient
        self.lists_controls = True
        """Whether snapshots list the controls that can be used, which takes a hit test for each."""
        self.timed = False
        """Whether the last action was a `wait`, so that the next must come at exactly this time."""
        self.is_filmed_next = False
        """Whether a recording follows, so that a document that loads now must not be left to settle first."""
        self.seen_texts = listener.seen_texts
        """The texts that js/watch.js was told to watch for, and has seen."""
        self.touched: dict[object, str] = {}
        """What each target of the current step was found to be, where its own words do not say."""
        self.is_dirty = False
        """Whether a key or button may still be down, or an operation was cut short."""
        self.is_wanted_again = False
        """Whether to park the page when its present use ends, so that it can be resumed."""
        self.spent = 0.0
        """The seconds that it has worked for."""
        self.keys = itertools.count()
        """The source of keys for the elements that are found on this page."""
        self.carried: dict[str, Any] = {}
        self.pointer = PointerState()
        self.downloads = listener.downloads
        self._log, self._site, self._windows = listener.log, listener.site, listener.windows
        self.note, self.add_doubt, self.take_events = self._log.note, self._log.add_doubt, self._log.take_events
        self._tab = tab
        self._hosting = hosting
        self._slot = slot
        self._limit = limit
        self._extra_seconds = 0.0
        self._records_coverage = False
        self._waited = 0
        self._loaded: tuple[playwright.Page, int] | None = None

    async def begin(self) -> None:
        self._tab.answer, self._tab.listeners = self._site.handle, self._listener.handlers
        await self._tab.context.add_init_script(f"__appjudge.begin({self._timeout(_WORK_BUDGET) * 1000})")

    @property
    def raw(self) -> playwright.Page:
        """The tab that steps now act on."""
        return self._windows.current.raw

    @property
    def devtools(self) -> playwright.CDPSession:
        return self._windows.current.devtools

    @property
    def alerts(self) -> list[str]:
        """What the last action's alerts said, which a person has seen though the page no longer shows it."""
        return self._log.alerts

    @property
    def doubt(self) -> str | None:
        """Why what this page shows might be caused by appjudge and not by the app."""
        return self._log.doubt

    @property
    def is_reusable(self) -> bool:
        """Whether wiping its tab is certain to remove all of this page's state."""
        unusual = self.is_dirty or self.doubt or self._listener.has_worker or self._records_coverage
        if unusual or self._windows.crashed or self._windows.has_opened_any or len(self.raw.frames) > 1:
            return False
        width, height = self.conditions.viewport
        return self.raw.url.startswith(ORIGIN) and self.raw.viewport_size == {"width": width, "height": height}

    @property
    def has_worker(self) -> bool:
        return self._listener.has_worker

    def charge_to(self, limit: TimeLimit) -> None:
        self._limit = limit

    def _timeout(self, seconds: float) -> float:
        return seconds * (_PATIENT_FACTOR if self.patient else 1)

    async def guard(self, operation: Callable[[], Awaitable[T]]) -> T:
        """Run an operation, telling a page that has stopped answering (a hang) from one that is slow."""
        if self._limit.left <= 0:
            raise Interrupted("fault", self._limit.reason)
        async with self._slot() as took:
            work, began = asyncio.ensure_future(operation()), self._site.stopwatch.read()
            try:
                await self._watch(work)
                result = work.result()
            except Error as error:
                if self._windows.crashed or "crashed" in str(error):
                    raise Interrupted("crash", "the page crashed") from None
                raise Interrupted("fault", f"the browser failed ({first_line(error)})") from None
            finally:
                self.is_dirty |= not work.done() or work.cancelled() or work.exception() is not None
                work.cancel()
                self._limit.spent += (worked := self._site.stopwatch.read() - began)
                self.spent += worked
                took(worked)
        if loop := self._log.hang:
            self.is_dirty = True
            raise Interrupted("hang", loop.text)
        return result

    async def _watch(self, work: asyncio.Future[T]) -> None:
        hang, limit = self._timeout(self.conditions.hang_seconds), self._timeout(_OPERATION_SECONDS)
        now, left, self._extra_seconds = self._site.stopwatch.read, self._limit.left, 0
        began = now()
        if not await watch(work, self._windows, hang, lambda: now() - began > min(limit + self._extra_seconds, left)):
            limit += self._extra_seconds
            too_slow = f"the page is too slow: one step took over {limit:g} s"
            raise Interrupted("fault", self._limit.reason if left < limit else too_slow)

    def allow(self, seconds: float) -> None:
        """Give the operation that is under way this much more real time."""
        self._extra_seconds += self._timeout(seconds)

    async def call(self, frame: playwright.Frame, name: str, *arguments: Any) -> Any:
        """Call one of our scripts' functions, in the next document if this one is just leaving."""
        return await call_in(self._windows.current, frame, name, *arguments)

    async def frames(self) -> list[playwright.Frame]:
        """The main frame, then the others that can be seen."""
        return await visible_frames(self.raw)

    async def each(self, name: str, *arguments: Any) -> list[Any]:
        results = [await self.call(frame, name, *arguments) for frame in await self.frames()]
        return [result for result in results if result is not None]

    async def each_of(self, *calls: Call) -> list[list[Any]]:
        """What `each` gives for several calls, with one round trip to each frame."""
        by_frame = await self.each("callAll", calls)
        return [[results[at] for results in by_frame if results[at] is not None] for at in range(len(calls))]

    async def carry(self, name: str, value: Any) -> None:
        """Set `api.carried[name]` for our scripts, in the present documents and in every later one."""
        self.carried[name] = value
        self._tab.advances += 1  # Like an advance of the clock, this leaves an init script behind.
        await self._tab.context.add_init_script(f"__appjudge.carry({json.dumps(name)}, {json.dumps(value)})")
        for window in self._windows.open:
            for frame in window.raw.frames[:MAX_FRAMES]:
                if frame.url:
                    await self.call(frame, "carry", name, value)

    async def answer_next_dialog(self, value: str | None) -> None:
        """Answer one `prompt` or `confirm`, in this document or a later one. None dismisses it."""
        await self.catch_up()
        await self.carry("answers", [*self.carried.get("answers", []), value])

    async def catch_up(self) -> None:
        """Process the tabs that the page has opened or closed, its downloads, and what it has copied."""
        await self._windows.follow()
        await self._wait_for_load()
        await self.downloads.read()
        for name in list(self._listener.kept):
            await self.carry(name, self._listener.kept.pop(name))

    async def _wait_for_load(self) -> None:
        """Asking Playwright takes a round trip, so it is asked once for each navigation."""
        navigation = self.raw, self._listener.navigations
        if navigation != self._loaded and await loaded(self.raw, self._site):
            self._loaded = navigation

    async def load(self) -> Snapshot:
        await self.raw.goto(self._site.url, wait_until="commit")
        await self.wait_until_ready()
        snapshot = await self.snapshot()
        for _ in range(0, _MAX_SPLASH, 1000):
            if not snapshot.empty or self.is_filmed_next:
                break
            await self._pause(0.03)
            await self.advance(1000)
            snapshot = await self.snapshot()
        return snapshot

    async def wait_until_ready(self) -> None:
        await loaded(self.raw, self._site)
        await self._site.quiet()  # A sketch that loads its pictures first then has time to draw a frame.
        await self.advance(MOMENT)
        await (self.finish_work() if self.is_filmed_next else self.settle())

    async def advance(self, milliseconds: int) -> None:
        """Let page time pass. Every timer fires."""
        await self._site.wait_for_responses()  # So that a library takes no page time, cached or not.
        await self.catch_up()
        self._tab.advances += 1
        try:
            await self.raw.clock.run_for(milliseconds)
        except Error as error:
            if not any(cause in str(error) for cause in ("navigat", "detached")):
                raise
        await self.catch_up()

    async def wait(self, seconds: float) -> None:
        waited, self._waited = self._waited, 0
        await run_wait(self, seconds - waited / 1000)

    async def begin_wait(self, seconds: float) -> None:
        """Spend the start of the coming wait on the animations that are under way. The wait is that much shorter."""
        self._waited = await self.settle(timers=False, within=min(POLL_TIMEOUT, int(seconds * 1000)))

    async def finish_work(self) -> None:
        """Let fetches and work in the background end. That takes no page time."""
        await self._site.quiet()
        await self.each("finishWork")

    async def settle(self, *, timers: bool = True, within: int = POLL_TIMEOUT) -> int:
        """Let fetches, finite animations and, with `timers`, delayed updates end. Returns the page time that took."""
        left = within
        while left > 0:
            if not (pending := min(left, await self.unsettled_for(timers=timers))):
                break
            await self.advance(pending)
            left -= pending
        return within - left

    async def unsettled_for(self, *, timers: bool, before: Sequence[Call] = (), after: Sequence[Call] = ()) -> int:
        """Let what takes no page time end, and return the page time that the rest needs. Other calls may go along."""
        await self._site.quiet()
        results = await self.each_of(*before, ("finishWork",), ("updateHover",), ("unsettledFor", timers), *after)
        return int(max(results[-1 - len(after)], default=0))

    async def poll(self) -> AsyncIterator[int]:
        """Advance page time in small steps for up to two seconds, and yield the time spent before each attempt."""
        spent = 0
        yield spent
        while spent < POLL_TIMEOUT:
            interval = MOMENT if spent < 200 else 2 * MOMENT
            has_clock = self.patient and self._listener.has_worker and any(await self.each("hasWorkerTimers"))
            if isinstance(traffic := self._hosting.relay, Traffic) and traffic.has_stream:
                await asyncio.sleep(PUSH_SECONDS * interval / POLL_TIMEOUT)
            await self._pause(interval / 1000 if has_clock or self._hosting.remote else 0.01)
            await self.advance(interval)
            spent += interval
            yield spent

    async def _pause(self, seconds: float) -> None:
        """js/work.js does not see all background work, so a patient page gets a little real time before it fails."""
        if self.patient:
            await asyncio.sleep(seconds)

    async def snapshot(self) -> Snapshot:
        return self._joined(await self.each("snapshot", self.lists_controls))

    async def observe(self, *, keep_messages: bool | None) -> tuple[Snapshot, bool]:
        """A snapshot, and whether the app has altered the page since the last one.

        It also notes the messages that have come and gone. `takeBrief` explains `keep_messages`.
        """
        calls = ("takeBrief", keep_messages), ("snapshot", self.lists_controls), ("takeAltered",)
        brief, parts, altered = await self.each_of(*calls)
        for text in itertools.chain.from_iterable(brief):
            self.note("notice", f"shown for a moment: {text}")
        return self._joined(parts), any(altered)

    def _joined(self, by_frame: list[Any]) -> Snapshot:
        parts = [Snapshot.model_validate(part) for part in by_frame]
        path = self.raw.url.removeprefix(self.origin) if self.raw.url.startswith(self.origin + "/") else self.raw.url
        has_no_address = self.raw.url.startswith(("blob:", "about:"))  # That of a blob differs on every visit.
        lines = [] if has_no_address or self.raw.url == self._site.url else [f"[address {clip(path, 200)}]"]
        snapshot = Snapshot(
            lines=(*lines, *(line for part in parts for line in part.lines)),
            controls=tuple(control for part in parts for control in part.controls),
            graphical=any(part.graphical for part in parts),
            painted=any(part.painted for part in parts),
        )
        return self._hosting.remote.see(self.raw.url, snapshot) if self._hosting.remote else snapshot

    async def screenshot(self, **extent: Any) -> bytes:
        for frame in self.raw.frames:
            if frame.url:
                await self.call(frame, "paint")
        if await self.call(self.raw.main_frame, "isStillLoading"):
            # Playwright's screenshot waits for the fonts, which are never ready while a frame keeps the page loading.
            return base64.b64decode((await self.devtools.send("Page.captureScreenshot", _JPEG))["data"])
        shoot = partial(self.raw.screenshot, type="jpeg", quality=_JPEG["quality"], **extent)
        with contextlib.suppress(Error):  # On a busy machine, Chromium now and then has no frame to give.
            return await shoot()
        return await shoot()

    async def start_coverage(self) -> None:
        self._records_coverage = True
        await start_coverage(self._windows.first.devtools)

    async def coverage(self) -> list[Function]:
        """Which functions have run since `start_coverage`."""
        functions, self._records_coverage = await take_coverage(self._windows.first.devtools), False
        return functions

    async def go_back(self) -> None:
        """Go back in history, or else from a tab that the app opened to the one before it."""
        is_first = self._windows.current is self._windows.first  # Its history begins with a blank page of ours.
        if (await self.devtools.send("Page.getNavigationHistory"))["currentIndex"] > is_first:
            await self.raw.go_back(wait_until="commit")
        elif is_first:
            raise Interrupted("missed", "there is no earlier page to go back to")
        else:
            self._windows.close_soon(self.raw)
            await self.catch_up()

    async def resize(self, width: int, height: int) -> None:
        await self.raw.set_viewport_size({"width": width, "height": height})
        await self._windows.current.shrink()
        await self.call(self.raw.main_frame, "realFrame")

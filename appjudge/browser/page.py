"""One app on one fresh page, on a clock that moves only when we move it."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any, TypeVar

from playwright import async_api as playwright
from playwright.async_api import Error
from pydantic import ValidationError

from appjudge.base import clean, clip
from appjudge.browser.cdn.modules import lacks_a_global
from appjudge.browser.clocks import TimeLimit
from appjudge.browser.coverage import Function, start_coverage, take_coverage
from appjudge.browser.hosting import Hosting
from appjudge.browser.observations import Conditions, Event, EventKind, Interrupted, Snapshot
from appjudge.browser.site import ORIGIN, Site
from appjudge.browser.tabs import Tab

T = TypeVar("T")

# Page time, in milliseconds.
MOMENT = 50
LOOKING = 2000
_LONGEST_SPLASH = 10_000

# Real time, in seconds. A patient page gets `_PATIENCE` times as much.
_OPERATION = 40
_PATIENCE = 3

# Real time, in seconds, that one wait may spend on drawing every frame.
_FRAMES = 3
_CONFIRMING_FRAMES = 30

_PAUSES = 10
_MAX_EVENTS = 60
_MAX_FRAMES = 20
_IS_VISIBLE = "frame => frame.checkVisibility({opacityProperty: true, visibilityProperty: true})"


def first_line(error: BaseException) -> str:
    return clip(clean(str(error).strip().partition("\n")[0]), 200) or type(error).__name__


async def _any_done(seconds: float, *futures: asyncio.Future[Any]) -> bool:
    return bool((await asyncio.wait(futures, timeout=seconds, return_when=asyncio.FIRST_COMPLETED))[0])


class Page:
    """Every use of `raw` belongs inside `guard`: Playwright's own time-outs do not survive an endless loop."""

    raw: playwright.Page

    def __init__(
        self,
        hosting: Hosting,
        conditions: Conditions,
        limit: TimeLimit,
        seat: Callable[[], AbstractAsyncContextManager[None]],
        *,
        patient: bool,
    ) -> None:
        self.conditions = conditions
        self.patient = patient
        self.doubt: str | None = None
        """Why a failure on this page might be our doing rather than the app's."""
        self.timed = False
        """Whether the last action was a `wait`, so that the next must come at exactly this time."""
        self.alerts: list[str] = []
        """What the last action's alerts said, which a person has seen though the page no longer shows it."""
        self.sightings: set[str] = set()
        """Those of the texts that js/watch.js was told to watch for which have been on show."""
        self.touched: dict[object, str] = {}
        """What each target of the current step was found to be, where its own words do not say."""
        self.leaves_traces = False
        """Whether a key or button may still be down, or an operation was cut short."""
        self.keys = itertools.count()
        """For the elements that are found on it."""
        self._seat = seat
        self._limit = limit
        self._site = Site(hosting, self._record)
        self._events: dict[Event, None] = {}
        self._crashed = False
        self._has_worker = False
        self._is_covered = False

    async def attach(self, tab: Tab) -> None:
        self._tab, self.raw, self._devtools = tab, tab.raw, tab.devtools
        tab.answer = self._site.handle
        tab.listeners = {
            "console": self._on_console,
            "dialog": self._on_dialog,
            "crash": lambda _: setattr(self, "_crashed", True),
            "worker": lambda _: setattr(self, "_has_worker", True),
            "pageerror": lambda error: self.note("error", first_line(error)),
            "websocket": lambda socket: self.note("blocked", socket.url),
            "download": lambda file: self.note("notice", f"downloaded {file.suggested_filename}"),
            "filechooser": lambda _: self.note("notice", "a file chooser opened"),
            "popup": self._on_popup,
        }
        frames_budget = _CONFIRMING_FRAMES if self.patient else _FRAMES
        await tab.context.add_init_script(f"__appjudge.begin({frames_budget * 1000})")

    @property
    def is_ordinary(self) -> bool:
        """Whether wiping its tab is certain to leave nothing of it."""
        unusual = self.leaves_traces or self.doubt or self._has_worker or self._crashed or self._is_covered
        if unusual or len(self.raw.frames) > 1:
            return False
        width, height = self.conditions.viewport
        return self.raw.url.startswith(ORIGIN) and self.raw.viewport_size == {"width": width, "height": height}

    def note(self, kind: EventKind, text: str) -> None:
        self._record(Event(kind=kind, text=clip(clean(text), 300)))

    def take_events(self) -> tuple[Event, ...]:
        events, self._events = tuple(self._events), {}
        return events

    def _record(self, event: Event) -> None:
        if event.kind in ("library", "blocked"):
            self.doubt = self.doubt or f"the page asked for {event.text}, and has no network here"
        elif event.kind == "dialog" and event.text.startswith("alert: "):
            self.alerts = [*self.alerts[-_MAX_EVENTS:], " ".join(event.text.split()[1:])]
        elif event.kind == "error" and lacks_a_global(event.text):
            self.doubt = self.doubt or f"a library's stand-in failed with {event.text}"
        elif event.kind == "limit":
            self.doubt = self.doubt or event.text
        if sum(other.kind == event.kind for other in self._events) < _MAX_EVENTS:
            self._events[event] = None

    def _on_console(self, message: playwright.ConsoleMessage) -> None:
        if message.text.startswith(sighting := f"{self._tab.channel}seen:"):
            self.sightings.add(message.text.removeprefix(sighting))
        elif message.text.startswith(self._tab.channel):
            with contextlib.suppress(ValidationError):
                self._record(Event.model_validate_json(message.text.removeprefix(self._tab.channel)))

    def _on_popup(self, popup: playwright.Page) -> None:
        self.note("notice", f"opened a new tab at {popup.url}")
        self.doubt = self.doubt or "the page opened a new tab, which steps do not follow"

    async def _on_dialog(self, dialog: playwright.Dialog) -> None:
        """Only `beforeunload` gets this far; js/contain.js answers the rest."""
        with contextlib.suppress(Error):
            await dialog.accept(dialog.default_value)

    def _allowance(self, seconds: float) -> float:
        return seconds * (_PATIENCE if self.patient else 1)

    async def guard(self, operation: Callable[[], Awaitable[T]]) -> T:
        """Run an operation, telling a page that has stopped answering (a hang) from one that is slow."""
        if self._limit.left <= 0:
            raise Interrupted("fault", self._limit.excuse)
        async with self._seat():
            work, began = asyncio.ensure_future(operation()), self._site.stopwatch.read()
            try:
                await self._watch(work)
                result = work.result()
            except Error as error:
                if self._crashed or "crashed" in str(error):
                    raise Interrupted("crash", "the page crashed") from None
                raise Interrupted("fault", f"the browser failed ({first_line(error)})") from None
            finally:
                self.leaves_traces |= not work.done() or work.cancelled() or work.exception() is not None
                work.cancel()
                self._limit.spent += self._site.stopwatch.read() - began
        if loop := next((event for event in self._events if event.kind == "hang"), None):
            self.leaves_traces = True
            raise Interrupted("hang", loop.text)
        return result

    async def _watch(self, work: asyncio.Future[T]) -> None:
        hang, limit = self._allowance(self.conditions.hang_seconds), self._allowance(_OPERATION)
        too_slow = f"the page is too slow: one step took over {limit:g} s"
        if self._limit.left < limit:
            limit, too_slow = self._limit.left, self._limit.excuse
        now = self._site.stopwatch.read
        deadline = now() + limit
        while not await _any_done(0.25, work):
            if now() > deadline:
                raise Interrupted("fault", too_slow)
            ping, began = asyncio.ensure_future(self._ping()), None
            try:
                while not await _any_done(0.25, work, ping) and now() < deadline and not self._crashed:
                    if (worked := await self._processor_time()) is None:
                        continue
                    began = worked if began is None else began
                    if worked - began > hang and not await _any_done(0.5, work, ping):
                        raise Interrupted("hang", "the page stopped responding")
            finally:
                ping.cancel()
            if self._crashed:
                raise Interrupted("crash", "the page crashed")

    async def _processor_time(self) -> float | None:
        """The seconds that the page's thread has worked. This request interrupts a script, but not a wait.

        A busy machine, or drawing WebGL with no graphics card, can stall a page for many seconds of real time,
        which is no fault of the app.
        """
        try:
            reply = await asyncio.wait_for(self._devtools.send("Performance.getMetrics"), 2)
        except (TimeoutError, Error):
            return None
        return next((metric["value"] for metric in reply["metrics"] if metric["name"] == "ThreadTime"), None)

    async def _ping(self) -> None:
        with contextlib.suppress(Error):
            await self.raw.evaluate("0")

    async def call(self, frame: playwright.Frame, name: str, *arguments: Any) -> Any:
        """Call one of our scripts' functions, in the next document if this one is just leaving."""
        if frame is self.raw.main_frame:
            # Straight through the protocol, this takes under half the time. Playwright words any failure.
            call = f"globalThis.__appjudge?.{name}?.(...{json.dumps(arguments)})"
            options = {"expression": call, "returnByValue": True, "awaitPromise": True, "userGesture": True}
            with contextlib.suppress(Error):
                if "exceptionDetails" not in (reply := await self._devtools.send("Runtime.evaluate", options)):
                    return reply["result"].get("value")
        for retries_left in (2, 1, 0):
            try:
                return await frame.evaluate(
                    "([name, ...rest]) => globalThis.__appjudge?.[name]?.(...rest)", [name, *arguments]
                )
            except Error as error:
                if frame.is_detached() and frame is not self.raw.main_frame:
                    break
                if not retries_left or "navigat" not in str(error):
                    raise
                await frame.wait_for_load_state()
        return None

    async def frames(self) -> list[playwright.Frame]:
        """The main frame, then the others that can be seen."""
        frames = [self.raw.main_frame]
        for frame in self.raw.frames[1:_MAX_FRAMES]:
            with contextlib.suppress(Error):
                if (
                    frame.url
                    and frame.parent_frame in frames
                    and await (await frame.frame_element()).evaluate(_IS_VISIBLE)
                ):
                    frames.append(frame)
        return frames

    async def each(self, name: str, *arguments: Any) -> list[Any]:
        results = [await self.call(frame, name, *arguments) for frame in await self.frames()]
        return [result for result in results if result is not None]

    async def carry(self, name: str, value: Any) -> None:
        """Set `api.carried[name]` for our scripts, in the present documents and in every later one."""
        await self._tab.context.add_init_script(f"__appjudge.carry({json.dumps(name)}, {json.dumps(value)})")
        await self.each("carry", name, value)

    async def load(self) -> Snapshot:
        await self.raw.goto(self._site.url, wait_until="commit")
        await self.arrive()
        snapshot = await self.snapshot()
        for _ in range(0, _LONGEST_SPLASH, 1000):
            if not snapshot.empty:
                break
            await self._pause(0.03)
            await self.advance(1000)
            snapshot = await self.snapshot()
        return snapshot

    async def arrive(self) -> None:
        await self.raw.wait_for_load_state()
        await self.advance(MOMENT)
        await self.settle()

    async def advance(self, milliseconds: int) -> None:
        """Let page time pass. Every timer fires."""
        await self._site.answers_sent()  # So that a library takes no page time, cached or not.
        self._tab.advances += 1
        try:
            await self.raw.clock.run_for(milliseconds)
        except Error as error:
            if not any(cause in str(error) for cause in ("navigat", "detached")):
                raise
        await self.raw.wait_for_load_state()

    async def wait(self, seconds: float) -> None:
        # The wait pauses where an animation ends, since its handler may set a timer going.
        left = round(seconds * 1000)
        for pauses_left in reversed(range(_PAUSES)):
            ends = await self.each("nextAnimationEnd") if pauses_left else []
            stretch = min([left, *(max(end, 1) for end in ends)])
            await self.advance(stretch)
            if any(await self.each("skippedFrames")):
                self.doubt = self.doubt or "the page draws too slowly for every frame of the wait to be run"
            if not (left := left - stretch):
                break
        if any(await self.each("refreshesItself")):
            self.doubt = self.doubt or "the page refreshes itself, by a clock that a wait cannot move"
        if self._has_worker:
            self.doubt = self.doubt or "the page has a worker, whose clock a wait cannot move"

    async def settle(self, *, timers: bool = True) -> None:
        """Let fetches, finite animations and, with `timers`, delayed updates end. Loops never would."""
        left = LOOKING
        while left > 0:
            await self._site.quiet()
            pending = min(left, max(await self.each("unsettledFor", timers), default=0))
            if not pending:
                return
            await self.advance(pending)
            left -= pending

    async def looking(self) -> AsyncIterator[int]:
        """Yield the page time spent so far, over and over, until two seconds have passed."""
        spent = 0
        yield spent
        while spent < LOOKING:
            interval = MOMENT if spent < 200 else 2 * MOMENT
            await self._pause(interval / 1000 if self._has_worker else 0.01)
            await self.advance(interval)
            spent += interval
            yield spent

    async def _pause(self, seconds: float) -> None:
        """Files, workers and decoders run in real time. Before a failure counts, they are given some."""
        if self.patient:
            await asyncio.sleep(seconds)

    async def snapshot(self) -> Snapshot:
        parts = [Snapshot.model_validate(part) for part in await self.each("snapshot")]
        path = self.raw.url.removeprefix(ORIGIN)
        lines = [] if self.raw.url == self._site.url else [f"[address {clip(path, 200)}]"]
        return Snapshot(
            lines=(*lines, *(line for part in parts for line in part.lines)),
            controls=tuple(control for part in parts for control in part.controls),
            graphical=any(part.graphical for part in parts),
            painted=any(part.painted for part in parts),
        )

    async def screenshot(self, **extent: Any) -> bytes:
        shoot = partial(self.raw.screenshot, type="jpeg", quality=70, **extent)
        with contextlib.suppress(Error):  # On a busy machine, Chromium now and then has no frame to give.
            return await shoot()
        return await shoot()

    async def start_coverage(self) -> None:
        self._is_covered = True
        await start_coverage(self._devtools)

    async def coverage(self) -> list[Function]:
        """Which functions have run since `start_coverage`."""
        functions, self._is_covered = await take_coverage(self._devtools), False
        return functions

    async def has_earlier(self) -> bool:
        """The first entry in a tab's history is a blank page of ours."""
        return bool((await self._devtools.send("Page.getNavigationHistory"))["currentIndex"] > 1)

    async def resize(self, width: int, height: int) -> None:
        await self.raw.set_viewport_size({"width": width, "height": height})
        await self.call(self.raw.main_frame, "realFrame")

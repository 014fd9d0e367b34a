"""The `wait` step. It advances page time, and records a doubt where that cannot be done exactly."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from appjudge.browser.page import Page

_MAX_PAUSES = 10
# Every frame is run, so a long wait needs longer than other steps. It earns that time as it goes, so that a page whose
# frames cannot be afforded is given up on early.
_STRETCH = 60_000  # Page time, in milliseconds.
_SECONDS_PER_STRETCH = 6


async def run_wait(page: "Page", seconds: float) -> None:
    await page.each("finishWork")
    had_worker_timers = any(await page.each("hasWorkerTimers"))
    await _run(page, round(seconds * 1000))
    refreshes, has_worker_timers, plays = await page.each_of(
        ("refreshesItself",), ("hasWorkerTimers",), ("playsMedia",)
    )
    if any(refreshes):
        page.add_doubt("the page refreshes itself, by a clock that a wait cannot move")
    if seconds and (had_worker_timers or any(has_worker_timers)):
        page.add_doubt("the page has a worker with a timer, which a wait cannot move")
    if seconds and any(plays):
        page.add_doubt("the page plays a video or a sound, which a wait cannot move")


async def _run(page: "Page", left: int) -> None:
    # The wait pauses where an animation ends, since its handler may set a timer going.
    pauses_left, longest = _MAX_PAUSES, max(_STRETCH, left // 30)
    while True:
        ends = await page.each("nextAnimationEnd") if pauses_left else []
        stretch = min([left, longest, *(max(end, 1) for end in ends)])
        pauses_left -= stretch < min(left, longest)
        await page.advance(stretch)
        if not (left := left - stretch):
            return
        page.allow(_SECONDS_PER_STRETCH * stretch / _STRETCH)

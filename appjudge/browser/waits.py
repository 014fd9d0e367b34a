"""The `wait` step. It advances page time, and records a doubt where that cannot be done exactly."""

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from appjudge.browser.page import Page

# Real time, in seconds, that a patient page may spend on frames that are light.
_PATIENT_LIGHT_FRAMES_BUDGET = 90
_SAMPLE = 2000  # The page time from which we tell whether a page's frames are light.
_MAX_PAUSES = 10


async def run_wait(page: "Page", seconds: float) -> None:
    left = round(seconds * 1000)
    await page.each("finishWork")
    had_worker_timers = any(await page.each("hasWorkerTimers"))
    budget = page.frames_budget
    if page.patient and left > _SAMPLE:
        # A light page gets more time, so that a busy machine drops none of its frames. A heavy one would drop some
        # anyway.
        began, left = time.monotonic(), left - _SAMPLE
        await _run(page, _SAMPLE, budget)
        if (time.monotonic() - began) * left / _SAMPLE < 2 * _PATIENT_LIGHT_FRAMES_BUDGET:
            budget = _PATIENT_LIGHT_FRAMES_BUDGET
    await _run(page, left, budget)
    if any(await page.each("refreshesItself")):
        page.add_doubt("the page refreshes itself, by a clock that a wait cannot move")
    if seconds and (had_worker_timers or any(await page.each("hasWorkerTimers"))):
        page.add_doubt("the page has a worker with a timer, which a wait cannot move")


async def _run(page: "Page", left: int, frames_budget: float) -> None:
    # The wait pauses where an animation ends, since its handler may set a timer going.
    deadline = time.monotonic() + frames_budget
    for pauses_left in reversed(range(_MAX_PAUSES)):
        ends = await page.each("nextAnimationEnd") if pauses_left else []
        stretch = min([left, *(max(end, 1) for end in ends)])
        await page.each("limitFrames", (deadline - time.monotonic()) * 1000)
        await page.advance(stretch)
        if any(await page.each("skippedFrames")):
            page.add_doubt("the page draws too slowly for every frame of the wait to be run")
        if not (left := left - stretch):
            break
    await page.each("limitFrames", page.frames_budget * 1000)

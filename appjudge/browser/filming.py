"""Taking frames of a page while its time passes."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from appjudge.base import Frozen
from appjudge.browser.page import Page

FRAMES = 11
OPENING_SECONDS = 5

# The first interval is this share of the others. It shows which way a fast motion goes, and it keeps the others from
# being a round number, at which a motion with a round period would seem to stand still.
_FIRST_INTERVAL = 0.382
_PROBES = (0, 130, 570, 1700, 3300, 5000)  # Page time, in milliseconds.


class Surface(Frozen):
    """A canvas or a large SVG drawing."""

    kind: str
    box: tuple[int, int, int, int]
    """Its left, top, right and bottom in the viewport."""
    entrance: int = 0
    """The milliseconds until it has faded or slid in."""


class Stage(Frozen):
    surfaces: tuple[Surface, ...] = ()
    entrance: int = 0


@dataclass(frozen=True)
class Footage:
    frames: dict[int, bytes]
    """Screenshots, by the milliseconds of page time since the first."""
    first: Stage
    last: Stage


def frame_times(seconds: float) -> list[int]:
    total = round(seconds * 1000)
    interval = total / (FRAMES - 2 + _FIRST_INTERVAL)
    return sorted({0, *(round(total - interval * number) for number in range(FRAMES - 1))})


async def film(page: Page, seconds: float) -> Footage:
    """Let the time pass as a `wait` does. Each frame has a guard of its own, so call this outside one."""

    async def stage() -> Stage:
        return Stage.model_validate(await page.call(page.raw.main_frame, "stage") or {})

    async def frame_after(milliseconds: int) -> tuple[bytes, bool]:
        if milliseconds:
            await page.wait(milliseconds / 1000)
        return await page.screenshot(), all(await page.each("isIdle"))

    times, first = frame_times(seconds), await page.guard(stage)
    frames: dict[int, bytes] = {}
    now, is_idle = 0, False
    for time in times:
        if is_idle and time != times[-1]:
            continue
        previous = frames.get(now)
        frames[time], is_idle = await page.guard(partial(frame_after, time - now))
        # A video or a server can change a page that has no timer, so it must also be seen to stand still.
        now, is_idle = time, is_idle and frames[time] == previous
    if any(await page.guard(lambda: page.each("showsGifOrMarquee"))):
        page.add_doubt("the page shows a GIF or a marquee, whose motion a recording cannot follow")
    return Footage(frames, first, await page.guard(stage))


async def is_animated(page: Page) -> bool:
    """Whether a page that has settled goes on moving by itself. If it has a timer, this lets page time pass."""
    if all(await page.each("isIdle")):
        return False
    for earlier, later in pairwise(_PROBES):
        if any(await page.each("isAnimated")):
            return True
        await page.advance(later - earlier)
    return any(await page.each("isAnimated"))

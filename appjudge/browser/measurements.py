"""Measuring a loaded page: its colours, its fit at two widths, and its accessibility."""

from contextlib import suppress
from dataclasses import dataclass, field

from appjudge.browser import scripts
from appjudge.browser.filming import is_animated
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import Page

PHONE = (375, 667)
_MAX_SCREENSHOT_HEIGHT = 2400


@dataclass
class Measurements:
    colours: tuple[str, ...] = ()
    overflow: dict[int, int] = field(default_factory=dict)
    """By how many pixels the page is too wide, at each width."""
    violations: list[str] | None = None
    """axe-core's serious and critical findings. None if it could not run."""
    whole: bytes | None = None
    phone: bytes | None = None
    has_canvas: bool = False
    is_animated: bool = False
    """Whether it goes on moving by itself. A page with a canvas is not asked, since only its pixels can tell."""


async def measure(page: Page) -> Measurements:
    found = Measurements()
    frame, (width, height) = page.raw.main_frame, page.conditions.viewport

    async def layout() -> None:
        found.colours = tuple(await page.call(frame, "colours"))
        found.overflow[width] = await page.call(frame, "overflow")
        length = min(await page.call(frame, "pageHeight"), _MAX_SCREENSHOT_HEIGHT)
        if length > height * 1.1:
            found.whole = await page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": width, "height": length})
        found.has_canvas = any(await page.each("hasCanvas"))
        found.is_animated = not found.has_canvas and await is_animated(page)
        # Loaded again, since a canvas often takes its size from the window once only.
        await page.resize(*PHONE)
        await page.raw.reload(wait_until="commit")
        await page.wait_until_ready()
        found.overflow[PHONE[0]] = await page.call(frame, "overflow")
        found.phone = await page.screenshot()
        await page.resize(width, height)

    await page.guard(layout)
    # Last, because axe-core is the likeliest to choke on an odd page.
    with suppress(Interrupted):
        found.violations = await page.guard(lambda: page.call(frame, "audit", scripts.read("vendor/axe.min.js")))
    return found

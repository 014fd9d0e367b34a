"""Turning the frames of a page into evidence: a contact sheet, and words for what moved."""

import asyncio
from typing import Literal

from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Recording, SheetFrame
from appjudge.browser.filming import Footage, film
from appjudge.browser.page import Page

Subject = Literal["canvas", "elements"]
"""Why an app's opening is recorded: it has a canvas, or its elements move by themselves."""

_MAX_INDICATOR = 96  # Pixels. A change that stays within this is a spinner or the like, with JPEG's blur around it.


async def record(context: AppContext, page: Page, seconds: float, opening: Subject | None = None) -> Recording:
    """Let the seconds pass. An opening gets a sheet only if more moves than an indicator or a line of text."""
    footage = await film(page, seconds)
    recording, jpeg = await asyncio.to_thread(_develop, footage, opening)
    screenshot = context.keep(jpeg) if jpeg else None
    return recording.model_copy(update={"screenshot": screenshot, "doubt": page.doubt})


def _develop(footage: Footage, opening: Subject | None) -> tuple[Recording, bytes | None]:
    # These load SciPy, which a run of still apps never needs.
    from appjudge.browser.contact_sheet import contact_sheet
    from appjudge.browser.motion import measure_motion

    motion = measure_motion(footage, is_opening=opening is not None)
    recording = Recording(seconds=motion.times[-1] / 1000, summary=str(motion))
    extent = max if opening == "elements" else min
    if not any(
        not opening or (area.surface and area.surface.kind == "canvas") or extent(area.box.size) > _MAX_INDICATOR
        for area in motion.areas
    ):
        return recording, None if opening else footage.frames[motion.times[-1]]
    sheet = contact_sheet(footage, motion)
    frames = tuple(SheetFrame(time=time / 1000, box=(*box[:2], *box.size)) for time, box in sheet.frames.items())
    return recording.model_copy(update={"frames": frames}), sheet.jpeg

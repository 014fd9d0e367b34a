"""Turning the frames of a page into evidence: a contact sheet, and words for what moved."""

import asyncio
from typing import TYPE_CHECKING, Literal

from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Recording, SheetFrame
from appjudge.browser.filming import Footage, film
from appjudge.browser.page import Page

if TYPE_CHECKING:
    from appjudge.browser.motion import Area

Subject = Literal["canvas", "elements"]
"""Why an app's opening is recorded: it has a canvas, or its elements move by themselves."""

_MAX_INDICATOR = 96  # Pixels. A change that stays within this is a spinner or the like, with JPEG's blur around it.


async def record(context: AppContext, page: Page, seconds: float, opening: Subject | None = None) -> Recording:
    """Let the seconds pass. A step gets a sheet if anything changed, and an opening only if it is worth one."""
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
    if not any(opening is None or _is_worth_a_sheet(area, opening) for area in motion.areas):
        return recording, None if opening else footage.frames[motion.times[-1]]
    sheet = contact_sheet(footage, motion)
    frames = tuple(SheetFrame(time=time / 1000, box=(*box[:2], *box.size)) for time, box in sheet.frames.items())
    return recording.model_copy(update={"frames": frames}), sheet.jpeg


def _is_worth_a_sheet(area: "Area", subject: Subject) -> bool:
    """Beside a canvas, the elements were not watched, so a line of text that changes may be only a clock."""
    if area.is_faint and area.pixels < _MAX_INDICATOR**2:
        return False
    if area.surface and area.surface.kind == "canvas":
        return True
    return (max if subject == "elements" else min)(area.box.size) > _MAX_INDICATOR

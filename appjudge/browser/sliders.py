"""Setting a slider that the app draws for itself."""

import re

from appjudge.base import quote
from appjudge.browser.elements import Element
from appjudge.browser.mouse import slide
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import MOMENT
from appjudge.browser.widgets import related
from appjudge.tasks.step import Target

_MAX_STEPS_BY_KEYS = 100
_MAX_PRESSES = 200


async def set_slider(first: Element, target: Target, value: str) -> str:
    """`value` is a number, or one for each thumb of a range."""
    numbers = [float(number) for number in re.findall(r"(?<![\d.])-?\d*\.?\d+", value)]
    thumbs = [thumb for index in range(len(numbers)) if (thumb := await related(first, "part", index))]
    if not numbers or len(thumbs) < len(numbers):
        raise Interrupted("missed", f"the slider {target} takes a number for each thumb, not {quote(value)}")
    moves = list(zip(thumbs, numbers, strict=True))
    if len(moves) > 1 and numbers[0] >= await _value(thumbs[1]):
        moves.reverse()  # One thumb cannot pass another.
    for thumb, number in moves:
        await _move(thumb, number)
    taken = [await _value(thumb) for thumb in thumbs]
    return "" if taken == numbers else f"the slider took {', '.join(f'{number:.10g}' for number in taken)}"


async def _move(thumb: Element, wanted: float) -> None:
    page, slider = thumb.page, await thumb.call("readSlider", wanted)
    wanted = min(max(wanted, slider["least"]), slider["most"])
    if slider["now"] == wanted:
        return
    await thumb.call("focus")
    now = await _press(thumb, "ArrowUp" if wanted > slider["now"] else "ArrowDown")
    stride = abs(now - slider["now"])
    if abs(wanted - now) > _MAX_STEPS_BY_KEYS * stride and (place := (await thumb.place())[0]):
        across, down = (await thumb.call("readSlider", wanted))["offset"]
        await slide(page, place, (place[0] + across, place[1] + down))
        await page.advance(MOMENT)
        await thumb.call("focus")
        now = await _value(thumb)
    # A page key goes ten steps in most libraries. Where it goes further, the arrows come back.
    for keys, reach in ((("PageUp", "PageDown"), 10 * stride), (("ArrowUp", "ArrowDown"), stride / 2)):
        for _ in range(_MAX_PRESSES if stride else 0):
            if abs(wanted - now) <= reach * 1.001:
                break
            before, now = now, await _press(thumb, keys[now > wanted])
            if abs(wanted - now) >= abs(wanted - before):
                break


async def _press(thumb: Element, key: str) -> float:
    await thumb.page.raw.keyboard.press(key)
    return await _value(thumb)


async def _value(thumb: Element) -> float:
    return float((await thumb.call("readSlider", 0))["now"] or 0)

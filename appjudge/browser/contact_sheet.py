"""Laying out a recording's frames as one picture, which costs a model about as much as one screenshot."""

import functools
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageStat

from appjudge.browser.filming import Footage
from appjudge.browser.motion import Box, Motion, decode, seconds

# Providers shrink a picture that is larger than this.
_MAX_PIXELS = 1_150_000
_MAX_SIDE = 1568

# Pixels.
_MIN_CROP = 240
_MARGIN = 32
_MIN_WIDTH = 720  # The heading must fit.
_GAP = 6
_LABEL = 24

_MINOR = 0.1  # An area with less than this share of the largest one's change does not widen the crop.
_MOST = 0.4  # If the crop has this share of a canvas, it takes all of it, with its axes and edges.

_TRACE = "Not a frame: changes, blue early to red late"
_TRACED = 32  # Of 255 levels. JPEG's ringing around a thing that moves stays below this.
_MAX_TRACED_SHARE = 0.5


@dataclass(frozen=True)
class ContactSheet:
    jpeg: bytes
    frames: dict[int, Box]
    """Where each frame lies on the sheet, by its time in milliseconds."""


def contact_sheet(footage: Footage, motion: Motion) -> ContactSheet:
    """The frames, cropped to where things move. One that shows nothing new is left out, so the others are larger."""
    crop, times = _crop(motion), motion.times
    changing = {at + 1 for area in motion.areas if area.box.within(crop).area for at in area.intervals}
    kept = [at for at, time in enumerate(times) if not at or at in changing or time <= motion.entrance]
    frames = {times[at]: decode(footage.frames[times[at]]).convert("RGB").crop(crop) for at in kept}
    tiles = [
        (seconds(times[at]) + f", same to {seconds(times[following - 1])}" * (following - 1 > at), frames[times[at]])
        for at, following in zip(kept, [*kept[1:], len(times)], strict=True)
    ]
    if trace := _trace([frames[times[at]] for at in kept if at + 1 >= min(changing)]):
        tiles.append((_TRACE, trace))

    count = len(tiles)
    columns = max(range(1, count + 1), key=lambda each: (_scale(crop, count, each), -(-count % each), each))
    scale = _scale(crop, count, columns)
    width, height = (max(int(side * scale), 1) for side in crop.size)
    sheet = Image.new("RGB", _sheet_size(width, height, count, columns), "#30343b")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(17)
    part = "the whole viewport" if crop == motion.viewport else f"the area of {crop}"
    draw.text((_GAP, 2), f"Frames of {part}, at {scale:.0%} of its size. Read row by row.", "white", font)
    places = []
    for number, (label, picture) in enumerate(tiles):
        row, column = divmod(number, columns)
        left, top = _GAP + column * (width + _GAP), 2 * _LABEL + row * (height + _LABEL + _GAP)
        draw.rectangle((left, top - _LABEL, left + width - 1, top - 1), "white" if label == _TRACE else "#ffe27a")
        fitting = font.font_variant(size=min(17, 17 * (width - 8) / font.getlength(label)))  # type: ignore[union-attr]
        draw.text((left + 5, top - _LABEL + 2), label, "black", fitting, stroke_width=0.3)
        sheet.paste(picture.resize((width, height), Image.Resampling.LANCZOS), (left, top))
        places.append(Box(left, top, left + width, top + height))
    sheet.save(file := io.BytesIO(), "JPEG", quality=80, subsampling="4:4:4")
    return ContactSheet(file.getvalue(), dict(zip(frames, places, strict=False)))


def _trace(frames: Sequence[Image.Image]) -> Image.Image | None:
    """The last frame in pale grey, with each pixel coloured by when it first changed.

    Small frames side by side hide a slow drift and the shape of a path, and this shows both. If nearly everything
    changes, it would show nothing.
    """
    if len(frames) < 3:
        return None
    trace = frames[-1].convert("L").point(lambda level: 170 + level // 3).convert("RGB")
    changed = Image.new("L", trace.size)
    for number in reversed(range(1, len(frames))):
        difference = functools.reduce(ImageChops.lighter, ImageChops.difference(frames[0], frames[number]).split())
        mask = difference.point(lambda level: 255 * (level > _TRACED))
        hue = 240 - 240 * (number - 1) // (len(frames) - 2)
        trace.paste(f"hsv({hue}, 100%, 90%)", mask=mask)
        changed.paste(255, mask=mask)
    return trace if 0 < ImageStat.Stat(changed).mean[0] / 255 < _MAX_TRACED_SHARE else None


def _crop(motion: Motion) -> Box:
    amounts = [area.box.area * len(area.intervals) for area in motion.areas]
    main = [
        area
        for area, amount in zip(motion.areas, amounts, strict=True)
        if area.surface or amount >= _MINOR * max(amounts)
    ]
    box, view = Box.around(area.box for area in main), motion.viewport
    if not any(area.surface for area in main):
        # If only a clock or a button changed, the canvas that did not is what the recording was for.
        still = (Box(*surface.box).within(view) for surface in motion.still)
        box = Box.around([box, *(each for each in still if each.area)])
    surfaces = [Box(*area.surface.box).within(view) for area in main if area.surface]
    if surfaces and (whole := Box.around(surfaces)).within(box) == box:
        view = whole
    (left, right), (top, bottom) = (_widened(*box[axis::2], *view[axis::2]) for axis in (0, 1))
    crop = Box(left, top, right, bottom)
    return view if view != motion.viewport and crop.area >= _MOST * view.area else crop


def _widened(low: int, high: int, first: int, last: int) -> tuple[int, int]:
    length = min(max(high - low + 2 * _MARGIN, _MIN_CROP), last - first)
    start = min(max((low + high - length) // 2, first), last - length)
    return start, start + length


def _sheet_size(width: int, height: int, count: int, columns: int) -> tuple[int, int]:
    rows = math.ceil(count / columns)
    return max(columns * (width + _GAP) + _GAP, _MIN_WIDTH), _LABEL + rows * (height + _LABEL + _GAP)


def _scale(crop: Box, count: int, columns: int) -> float:
    """The largest scale, up to life size, at which the frames fit on a sheet in this many columns."""
    for percent in range(100, 1, -1):
        width, height = _sheet_size(crop.size[0] * percent // 100, crop.size[1] * percent // 100, count, columns)
        if width * height <= _MAX_PIXELS and max(width, height) <= _MAX_SIDE - columns:
            return percent / 100
    return 0.01

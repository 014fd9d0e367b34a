"""Measuring what changed between the frames of a recording, and saying it in words."""

import io
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from appjudge.base import plural
from appjudge.browser.filming import Footage, Surface

_BLOCK = 8  # Pixels. JPEG spreads a change over a block of this size.
_VISIBLE = 12  # Of 255 levels, in any colour channel, over the whole recording.
_FAINT = 32
_NOISE = 3  # The same, between two frames.
_JOINED = 2  # Changes are parts of one area if they touch after growing by this many blocks.
_BRIEF = 2  # Intervals. Something that passes through a place changes it twice.
_ENTRANCE = 2  # A page is appearing if it changes this many times as much at first as in any later interval.
_MAX_AREAS = 4
_NAMES = {"canvas": "canvas", "svg": "SVG drawing"}

Mask = NDArray[np.bool_]
Levels = NDArray[np.uint8]


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> Self:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def size(self) -> tuple[int, int]:
        return max(self.right - self.left, 0), max(self.bottom - self.top, 0)

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1]

    def within(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def __str__(self) -> str:
        return f"{self.size[0]}x{self.size[1]} px at {self.left},{self.top}"


@dataclass(frozen=True)
class Area:
    """A part of the viewport that changed."""

    box: Box
    intervals: tuple[int, ...]
    """Those in which it changed. Interval 0 lies between the first two frames."""
    share: float
    """How much of the box changed in such an interval, on average."""
    surface: Surface | None
    from_start: bool
    """Whether it changed in the first interval that counts."""
    is_faint: bool
    pixels: int
    """How much of the box ever changed."""


@dataclass(frozen=True)
class Motion:
    times: tuple[int, ...]
    viewport: Box
    areas: tuple[Area, ...]
    still: tuple[Surface, ...]
    is_exact: bool
    """Whether all the frames are the same to the pixel."""
    entrance: int = 0
    """The milliseconds at the start in which there were changes that do not count."""

    def __str__(self) -> str:
        main = [area for area in self.areas if area.surface or not area.is_faint] or list(self.areas)
        sentences = [self._sentence(area) for area in main]
        if lesser := len(self.areas) - len(main):
            sentences.append(f"{plural(lesser, 'other area')} changed only faintly")
        sentences += [self._still_sentence(surface) for surface in self.still[:_MAX_AREAS]]
        if self.areas:
            sentences.append("Nothing else in view changed")
        else:
            sentences.insert(0, "Nothing in view " + ("changed" if self.is_exact else "changed visibly"))
        if self.entrance:
            sentences[-1 if self.areas else 0] += f" after the first {seconds(self.entrance)}"
        return ". ".join(sentences) + "."

    def _sentence(self, area: Area) -> str:
        place = f"In the {self._name(area.surface)}, an area" if area.surface else "An area"
        share = f"{area.share:.0%}" if area.share >= 0.01 else "under 1%"
        how = "only faintly, " if area.is_faint else ""
        return f"{place} of {area.box} changed {how}{self._when(area)} ({share} of it from frame to frame)"

    def _when(self, area: Area) -> str:
        first, last = area.intervals[0], area.intervals[-1]
        began = f"between {seconds(self.times[first])} and {seconds(self.times[first + 1])}"
        if first == last:
            return f"only {began}"
        from_start, to_end = area.from_start, last == len(self.times) - 2
        pauses = ", with pauses" if len(area.intervals) <= last - first else ""
        if from_start and to_end:
            return f"throughout{pauses}"
        start = "from the start" if from_start else f"first {began}"
        return (
            start + (", and on to the end" if to_end else f", and not after {seconds(self.times[last + 1])}") + pauses
        )

    def _name(self, surface: Surface) -> str:
        return f"{_NAMES[surface.kind]} ({Box(*surface.box)})"

    def _still_sentence(self, surface: Surface) -> str:
        box = Box(*surface.box)
        seen = box.within(self.viewport).area / box.area
        if not seen:
            return f"The {self._name(surface)} is out of view"
        return f"The {self._name(surface)} stayed still" + (f" in the {seen:.0%} of it in view" if seen < 0.95 else "")


def seconds(milliseconds: int) -> str:
    return f"{milliseconds / 1000:.2f}".rstrip("0").rstrip(".") + " s"


def decode(jpeg: bytes) -> Image.Image:
    return Image.open(io.BytesIO(jpeg))


def measure_motion(footage: Footage, *, is_opening: bool = False) -> Motion:
    """With `is_opening`, the first drawing of the page does not count as motion, nor does its fading or sliding in."""
    times, frames = tuple(footage.frames), list(footage.frames.values())
    viewport = Box(0, 0, *decode(frames[0]).size)
    surfaces = _distinct(footage.last.surfaces)
    canvases = tuple(surface for surface in surfaces if surface.kind == "canvas")
    if len(set(frames)) == 1:
        return Motion(times, viewport, (), canvases, is_exact=True)

    changes, strength = _changes(frames, viewport)
    owners = np.full(changes.shape[1:], -1)
    for number, surface in enumerate(surfaces):  # The largest comes first, so one that lies on another has its place.
        left, top, right, bottom = Box(*surface.box).within(viewport)
        if right > left and bottom > top:
            owners[top // _BLOCK : -(-bottom // _BLOCK), left // _BLOCK : -(-right // _BLOCK)] = number
    starts = _first_intervals(footage, surfaces) if is_opening else dict.fromkeys((None, *surfaces), 0)
    entrance = 0
    for number, owner in enumerate((None, *surfaces), -1):
        early, later = np.split(changes[:, owners == number].sum(axis=1), [starts[owner]])
        if early.max(initial=0) <= _ENTRANCE * later.max(initial=0):
            starts[owner] = 0  # It changed no more than it goes on to do, so that was its motion beginning.
        else:
            entrance = max(entrance, times[np.flatnonzero(early)[-1] + 1])
            changes[: starts[owner], owners == number] = False

    changed = changes.any(axis=0)
    parts: list[tuple[Mask, Surface | None]] = [(changed & (owners == at), each) for at, each in enumerate(surfaces)]
    parts += [(mask, None) for mask in _grouped(changed & (owners < 0), changes)]
    areas = [
        _area(mask, changes, strength, surface, viewport, starts[surface]) for mask, surface in parts if mask.any()
    ]
    moving = [area.surface for area in areas]
    still = tuple(surface for surface in canvases if surface not in moving)
    return Motion(times, viewport, tuple(areas), still, is_exact=False, entrance=entrance)


def _distinct(surfaces: Sequence[Surface]) -> list[Surface]:
    """Layers that lie in the same place are one picture, which is a canvas if any of them is."""
    layers = sorted(surfaces, key=lambda surface: surface.kind == "canvas")
    places = {surface.box: surface for surface in layers if Box(*surface.box).area}.values()
    return sorted(places, key=lambda surface: -Box(*surface.box).area)[:_MAX_AREAS]


def _changes(frames: Sequence[bytes], viewport: Box) -> tuple[Mask, Levels]:
    """For each interval, the blocks that changed, and by how much each did in all. So a slow change counts too."""
    rows, columns = (-(-side // _BLOCK) for side in reversed(viewport.size))
    whole = (0, 0, columns * _BLOCK, rows * _BLOCK)

    def difference(one: Levels, other: Levels) -> Levels:
        pixels = np.maximum(one, other) - np.minimum(one, other)
        blocks: Levels = pixels.reshape(rows, _BLOCK, -1).max(axis=1).reshape(rows, columns, -1).max(axis=2)
        return blocks

    pictures = (np.asarray(decode(frame).convert("RGB").crop(whole)) for frame in frames)
    lowest = highest = previous = next(pictures)
    steps = []
    for picture in pictures:
        steps.append(difference(previous, picture) > _NOISE)
        lowest, highest, previous = np.minimum(lowest, picture), np.maximum(highest, picture), picture
    strength = difference(lowest, highest)
    return np.array(steps) & (strength > _VISIBLE), strength


def _first_intervals(footage: Footage, surfaces: Sequence[Surface]) -> dict[Surface | None, int]:
    """For each surface, and for the rest of the page, the first interval that begins after it has appeared."""
    entrances: dict[Surface | None, int] = {None: footage.first.entrance}
    for surface in surfaces:
        # One that slides in is elsewhere in the first frame, so they are matched by their kind.
        alike = (each.entrance for each in footage.first.surfaces if each.kind == surface.kind)
        entrances[surface] = max(alike, default=0)
    return {owner: bisect_left(list(footage.frames), max(entrance, 1)) for owner, entrance in entrances.items()}


def _grouped(changed: Mask, changes: Mask) -> list[Mask]:
    """Separate areas for the places that keep changing, and one for all that something only passed through."""
    labels, count = ndimage.label(ndimage.binary_dilation(changed, np.ones((3, 3), bool), _JOINED))
    masks = [changed & (labels == number) for number in range(1, count + 1)]
    lasting = [mask for mask in masks if changes[:, mask].any(axis=1).sum() > _BRIEF]
    lasting = sorted(lasting, key=lambda mask: -mask.sum())[: _MAX_AREAS - 1]
    return [*lasting, changed & ~np.any([np.zeros_like(changed), *lasting], axis=0)]


def _area(mask: Mask, changes: Mask, strength: Levels, surface: Surface | None, viewport: Box, start: int) -> Area:
    rows, columns = np.nonzero(mask)
    edges = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    box = Box(*(int(edge) * _BLOCK for edge in edges)).within(viewport)
    box = box.within(Box(*surface.box)) if surface else box
    counts = changes[:, mask].sum(axis=1)
    share = min(float(counts[counts > 0].mean()) * _BLOCK**2 / max(box.area, 1), 1)
    return Area(
        box,
        tuple(map(int, np.flatnonzero(counts))),
        share,
        surface,
        from_start=bool(counts[start]),
        is_faint=bool(strength[mask].max() <= _FAINT),
        pixels=len(rows) * _BLOCK**2,
    )

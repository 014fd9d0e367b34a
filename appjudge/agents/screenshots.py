"""The screenshots of one request to a model: each sent once, and four to an image where there are many.

Providers bill an image by its pixels. A page's text can still be read at half size, which costs a quarter as much.
"""

import io
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from PIL import Image as Pillow
from PIL import ImageChops, ImageDraw, ImageFont, ImageStat

from appjudge.agents.evidence import Evidence, StepResult
from appjudge.models.prompt import Image, Part, Text

PER_IMAGE = 4

_LABEL_HEIGHT = 18
_GAP = 4
_QUALITY = 90
_ALIKE = 0.2
"""The mean difference, summed over three channels of 255, under which two screenshots show the same screen."""


class Shot(NamedTuple):
    """A step that has a screenshot."""

    id: str
    result: StepResult
    group: str = ""
    """What it is evidence for, such as a checkpoint. Groups share a limit evenly."""

    @property
    def name(self) -> str:
        return self.result.screenshot or ""

    @property
    def is_contact_sheet(self) -> bool:
        return self.result.recording is not None and self.result.recording.moved


class ShownScreenshots:
    """What one request has been sent. That two are equal to the pixel is worth more to a model than seeing both."""

    def __init__(self, screenshots: Mapping[str, bytes]) -> None:
        self._screenshots = screenshots
        self._sent: dict[str, str] = {}
        self.images = 0

    def show(self, caption: str, name: str | None) -> list[Part]:
        """One screenshot at full size. Its id is the caption, up to the first comma."""
        if name is None:
            return []
        if name in self._sent:
            return [Text(f"Screenshot {caption}: identical to screenshot {self._sent[name]}.")]
        self._sent[name] = caption.partition(",")[0]
        self.images += 1
        return [Image(f"Screenshot {caption}:", self._screenshots[name], (name,))]

    def show_steps(self, shots: Sequence[Shot], limit: int, full_size: int) -> dict[str, list[Part]]:
        """Each group's parts, with at most `limit` images in all. What is left out is named.

        Duplicates go first, and so never count against the limit. Screenshots are left at full size as far as that
        takes no more than `full_size` images. Contact sheets are never shrunk, and are the last to be left out.
        """
        firsts = {shot.name: shot for shot in reversed(shots) if shot.name not in self._sent}
        kept = [shot for shot in shots if firsts.get(shot.name) is shot]
        while _images_for(kept, ()) > limit:
            kept.remove(self._least_needed(kept))
        whole: list[Shot] = []
        # Text tells least about a drawing, and about a step that changed none.
        for shot in sorted(kept, key=lambda shot: (not shot.result.graphical, shot.result.step.do == "screenshot")):
            if _images_for(kept, [*whole, shot]) <= min(full_size, limit):
                whole.append(shot)
        small = [shot for shot in kept if not (shot in whole or shot.is_contact_sheet)]
        grids = {small[at].id: small[at : at + PER_IMAGE] for at in range(0, len(small), PER_IMAGE)}

        parts: dict[str, list[Part]] = {shot.group: [] for shot in shots}
        left_out: dict[str, list[str]] = {}
        for shot in shots:
            if len(grid := grids.get(shot.id, ())) > 1:
                parts[shot.group].append(self._grid(grid))
            elif self._sent.get(shot.name) == shot.id:
                continue
            elif shot in kept or shot.name in self._sent:
                parts[shot.group] += self.show(shot.id, shot.name)
            else:
                left_out.setdefault(shot.group, []).append(shot.id)
        for group, ids in left_out.items():
            parts[group].append(Text(f"The screenshots of {', '.join(ids)} are left out, to limit the images."))
        return parts

    def _least_needed(self, shots: Sequence[Shot]) -> Shot:
        """Of the group that has the most, the one most like the one before it. A group's first and last go last."""
        candidates = [shot for shot in shots if not shot.is_contact_sheet] or shots
        ((fullest, _),) = Counter(shot.group for shot in candidates).most_common(1)
        group = [shot for shot in candidates if shot.group == fullest]
        if len(group) < 3:
            return group[0]
        small = [_decoded(self._screenshots[shot.name], 8) for shot in group[:-1]]
        return group[min(range(1, len(small)), key=lambda at: _difference(small[at - 1], small[at]))]

    def _grid(self, shots: Sequence[Shot]) -> Image:
        tiles = [_decoded(self._screenshots[shot.name], 2) for shot in shots]
        width, height = max(tile.width for tile in tiles) + _GAP, max(tile.height for tile in tiles) + _LABEL_HEIGHT
        grid = Pillow.new("RGB", (2 * width - _GAP, math.ceil(len(tiles) / 2) * height), "yellow")
        pen, font = ImageDraw.Draw(grid), ImageFont.load_default(_LABEL_HEIGHT - 3)
        for at, (shot, tile) in enumerate(zip(shots, tiles, strict=True)):
            left, top = at % 2 * width, at // 2 * height
            pen.text((left + _GAP, top), shot.id, "black", font)
            grid.paste(tile, (left, top + _LABEL_HEIGHT))
        jpeg = io.BytesIO()
        grid.save(jpeg, "JPEG", quality=_QUALITY, subsampling=0)
        self._sent |= {shot.name: shot.id for shot in shots}
        self.images += 1
        ids = ", ".join(shot.id for shot in shots)
        caption = f"Screenshots {ids}, at half size, each under a yellow bar with its id:"
        return Image(caption, jpeg.getvalue(), tuple(shot.name for shot in shots))


def other_screens(evidence: Evidence, screenshots: Mapping[str, bytes], count: int) -> list[Shot]:
    """The steps whose screenshots best show the rest of an app: each is the least like its first screen and the others.

    There are fewer than `count` if the app has no more that differ. Those taken at another width are left out.
    """
    if (opening := evidence.opening.screenshot) is None:
        return []
    steps = (step for trajectory in evidence.exploration.trials for step in trajectory.numbered())
    shots = [shot for step in steps if (shot := Shot(*step)).name and not shot.is_contact_sheet]
    small = {name: _decoded(screenshots[name], 8) for name in {opening, *(shot.name for shot in shots)}}
    distance = {
        shot.name: _difference(small[shot.name], small[opening])
        for shot in shots
        if small[shot.name].size == small[opening].size
    }
    chosen: set[str] = set()
    while len(chosen) < count and max(distance.values(), default=0) >= _ALIKE:
        chosen.add(furthest := max(distance, key=distance.__getitem__))
        distance = {name: min(gap, _difference(small[name], small[furthest])) for name, gap in distance.items()}
    firsts = {shot.name: shot for shot in reversed(shots)}
    return [shot for shot in shots if shot.name in chosen and firsts[shot.name] is shot]


def _decoded(jpeg: bytes, divisor: int) -> Pillow.Image:
    picture = Pillow.open(io.BytesIO(jpeg))
    size = math.ceil(picture.width / divisor), math.ceil(picture.height / divisor)
    picture.draft("RGB", (2 * size[0], 2 * size[1]))
    return picture.convert("RGB").resize(size, Pillow.Resampling.LANCZOS)


def _images_for(shots: Sequence[Shot], whole: Sequence[Shot]) -> int:
    small = sum(not (shot.is_contact_sheet or shot in whole) for shot in shots)
    return len(shots) - small + math.ceil(small / PER_IMAGE)


def _difference(one: Pillow.Image, other: Pillow.Image) -> float:
    return sum(ImageStat.Stat(ImageChops.difference(one, other)).mean)

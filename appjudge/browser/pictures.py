"""A placeholder for an image on another site."""

import io
import mimetypes
import re
from urllib.parse import parse_qsl, urlsplit

from PIL import Image

from appjudge.hosting.files import File

_USUAL = (320, 240)  # It fits a phone, so that a guess of ours never makes a page overflow.
_GREY = "#8b929c"
_MAX_SIDE = 2048
_AVATAR = (128, 128)
_IS_AVATAR = re.compile(r"avatar|dicebear|portraits|robohash|icon|flag", re.IGNORECASE)
_PAIR = re.compile(r"(?<![\w.-])(\d{2,4})[x/](\d{2,4})(?![\d-])")
_SQUARE = re.compile(r"/(\d{2,4})/?$")
_TILE = re.compile(r"/\d+/\d+/\d+(@2x)?\.\w+$")
_SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">
<rect width="100%" height="100%" fill="{3}"/>
<g font-family="sans-serif" font-size="{2:.1f}" text-anchor="middle" fill="#e5e7eb">
<text x="50%" y="50%" dy="-0.2em">Stand-in for a picture</text><text x="50%" y="50%" dy="1em">from another site</text>
</g></svg>"""


def placeholder_svg(url: str) -> File:
    """An SVG in a middle grey, on which both light and dark text can be read."""
    width, height = size_of(url)
    return File(_SVG.format(width, height, min(width / 12, height / 3, 20), _GREY).encode(), "image/svg+xml")


def fetched_placeholder(url: str) -> File | None:
    """What a script gets that fetches a picture's file. None if the URL names none."""
    kind = mimetypes.guess_type(urlsplit(url).path)[0] or ""
    if kind == "image/svg+xml":
        return placeholder_svg(url)
    if not kind.startswith("image/"):
        return None
    width, height = (min(side, _MAX_SIDE) for side in size_of(url))
    Image.new("RGB", (width, height), _GREY).save(png := io.BytesIO(), "PNG")  # `createImageBitmap` takes no SVG.
    return File(png.getvalue(), "image/png")


def size_of(url: str) -> tuple[int, int]:
    parts = urlsplit(url)
    query = {name: int(value) for name, value in parse_qsl(parts.query) if re.fullmatch(r"[1-9]\d{0,3}", value)}
    width, height = query.get("w") or query.get("width"), query.get("h") or query.get("height")
    usual = _AVATAR if _IS_AVATAR.search(url) else _USUAL
    if width:
        return width, height or max(width * usual[1] // usual[0], 1)
    if height:
        return height * usual[0] // usual[1], height
    if side := query.get("size") or query.get("s"):
        return side, side
    if _TILE.search(parts.path):
        return 256, 256
    # An id comes before the size, as in /id/237/200/300. A year and month are followed by a file's name.
    path = re.sub(r"/(id|seed)/[^/]+|/20\d\d/[01]\d/", "/", parts.path)
    if (pair := _PAIR.search(path)) and int(pair[1]) and int(pair[2]):
        return int(pair[1]), int(pair[2])
    if (square := _SQUARE.search(path)) and int(square[1]):
        return int(square[1]), int(square[1])
    return usual

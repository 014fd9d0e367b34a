"""Maps a URL's path to a file of the app. The judge and the human raters both use it, so they see the same app."""

import mimetypes
import posixpath
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from appjudge.tasks.app import App
from appjudge.tasks.readers.documents import encoding_of

_TYPES = mimetypes.MimeTypes()  # Python's own table; the machine's may differ.
_DECLARED_CHARSET = re.compile(rb"<meta[^>]+charset", re.IGNORECASE)
_INTEGRITY = re.compile(rb"""(integrity[\s\\"'=:,]{1,9})((?:sha\d{3}-[\w+/=-]*\s*)+)""", re.IGNORECASE)


class File(NamedTuple):
    content: bytes
    content_type: str


def start_path(app: App) -> str:
    """A client-side router knows `/`, and would take `/index.html` for a page that does not exist."""
    return quote(app.base + re.sub(r"(^|/)index\.html$", r"\1", app.entry or ""))


def path_at(app: App, url_path: str) -> str | None:
    wanted = unquote(url_path).removeprefix(app.base).lstrip("/")
    # An entry page in public/ expects that folder to be the root.
    roots = ("", posixpath.dirname(app.entry or ""))
    names = (wanted, posixpath.join(wanted, "index.html"), f"{wanted}.html")
    candidates = (posixpath.join(root, name) for root in roots for name in names)
    return next((path for path in candidates if path in app.files), None)


def file_at(app: App, url_path: str, *, or_entry: bool = False) -> File | None:
    """With `or_entry`, a path with no file gets the entry page, as it would from a single-page app's server."""
    path = path_at(app, url_path) or (app.entry if or_entry else None)
    if path is None:
        return None
    kind = content_type(path, app.files[path])
    return File(without_integrity(app.files[path]) if re.search("html|javascript", kind) else app.files[path], kind)


def without_integrity(code: bytes) -> bytes:
    """Disable subresource integrity, since npm's copy of a library may differ from the CDN's by a few bytes.

    Each hash algorithm is renamed, because browsers skip a hash of a kind that they do not know.
    """
    return _INTEGRITY.sub(lambda match: match[1] + re.sub(rb"(?i)sha(?=\d{3}-)", b"off", match[2]), code)


def content_type(path: str, content: bytes) -> str:
    kind = _TYPES.guess_type(path)[0] or "application/octet-stream"
    if not re.search("text|javascript|json|svg", kind):
        return kind
    try:
        content.decode()
    except UnicodeDecodeError:
        if _DECLARED_CHARSET.search(content[:1024]):
            return kind
        if encoding_of(content) == "cp1252":
            return f"{kind}; charset=windows-1252"
    return f"{kind}; charset=utf-8"

"""Serves an app's files to its page from memory, and turns away every other request."""

import contextlib
import mimetypes
import posixpath
import re
import time
from collections.abc import Callable
from urllib.parse import quote, unquote, urlsplit

from playwright.async_api import Error, Request, Route

from appjudge.base import clip
from appjudge.browser.observations import Event, EventKind
from appjudge.tasks.app import App

# A real origin gives the page storage, and *.localhost is a secure context. No socket is behind it.
ORIGIN = "http://app.localhost"

_TYPES = mimetypes.MimeTypes()  # Python's own table; the machine's may differ.
_WEB_FONT = re.compile(r"fonts\.|/fonts?/|font-?awesome|fontsource|typekit|icons?[\w.@/-]*\.css", re.IGNORECASE)
_DECLARED_CHARSET = re.compile(rb"<meta[^>]+charset", re.IGNORECASE)


class Site:
    def __init__(self, app: App, report: Callable[[Event], None]) -> None:
        self._app = app
        self._report = report
        # A client-side router knows `/`, and would take `/index.html` for a page that does not exist.
        self.url = ORIGIN + quote(app.base + re.sub(r"(^|/)index\.html$", r"\1", app.entry or ""))
        self.last_fetch = 0.0

    async def handle(self, route: Route) -> None:
        with contextlib.suppress(Error):  # The page may close while its request waits.
            if route.request.url.startswith(ORIGIN + "/"):
                await self._serve(route)
            else:
                await self._refuse(route)

    async def _serve(self, route: Route) -> None:
        request = route.request
        wanted = unquote(urlsplit(request.url).path).removeprefix(self._app.base).lstrip("/")
        if request.resource_type != "document":
            self.last_fetch = time.monotonic()
        path = self._resolve(wanted) or (self._app.entry if _is_reload(request) else None)
        if path is None:
            if wanted != "favicon.ico":
                self._note("missing", f"/{wanted}")
            await route.fulfill(status=404, content_type="text/plain", body="404 Not Found")
        else:
            content = self._app.files[path]
            await route.fulfill(body=content, content_type=_content_type(path, content))

    def _resolve(self, wanted: str) -> str | None:
        # An entry page in public/ expects that folder to be the root.
        roots = ("", posixpath.dirname(self._app.entry or ""))
        names = (wanted, posixpath.join(wanted, "index.html"), f"{wanted}.html")
        candidates = (posixpath.join(root, name) for root in roots for name in names)
        return next((path for path in candidates if path in self._app.files), None)

    async def _refuse(self, route: Route) -> None:
        url, kind = route.request.url, route.request.resource_type
        if kind == "document":
            self._note("notice", f"tried to open {url}, which is outside the app")
            await route.fulfill(status=204)  # Aborting would replace the app with an error page.
            return
        if kind == "script" or (kind == "stylesheet" and not _WEB_FONT.search(url)):
            self._note("library", url)
        elif kind in ("fetch", "xhr", "eventsource"):
            self._note("blocked", url)
        else:
            self._note("notice", f"no network, so the {kind} {url} was not loaded; not the app's fault")
        await route.abort()

    def _note(self, kind: EventKind, text: str) -> None:
        self._report(Event(kind=kind, text=clip(text, 300)))


def _is_reload(request: Request) -> bool:
    """A single-page app moves to paths that have no file, and its server would answer with the entry."""
    with contextlib.suppress(Error):
        return request.resource_type == "document" and request.frame.url.partition("#")[0] == request.url
    return False


def _content_type(path: str, content: bytes) -> str:
    kind = _TYPES.guess_type(path)[0] or "application/octet-stream"
    if not re.search("text|javascript|json|svg", kind):
        return kind
    try:
        content.decode()
    except UnicodeDecodeError:
        if _DECLARED_CHARSET.search(content[:1024]):
            return kind
    return f"{kind}; charset=utf-8"

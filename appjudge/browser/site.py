"""Serves an app's files to its page from memory, and turns away every other request."""

import contextlib
import re
import time
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from playwright.async_api import Error, Request, Route

from appjudge.base import clip
from appjudge.browser.files import file_at, start_path
from appjudge.browser.observations import Event, EventKind
from appjudge.tasks.app import App

# A real origin gives the page storage, and *.localhost is a secure context. No socket is behind it.
ORIGIN = "http://app.localhost"

_WEB_FONT = re.compile(r"fonts\.|/fonts?/|font-?awesome|fontsource|typekit|icons?[\w.@/-]*\.css", re.IGNORECASE)


class Site:
    def __init__(self, app: App, report: Callable[[Event], None]) -> None:
        self._app = app
        self._report = report
        self.url = ORIGIN + start_path(app)
        self.last_fetch = 0.0

    async def handle(self, route: Route) -> None:
        with contextlib.suppress(Error):  # The page may close while its request waits.
            if route.request.url.startswith(ORIGIN + "/"):
                await self._serve(route)
            else:
                await self._refuse(route)

    async def _serve(self, route: Route) -> None:
        request, path = route.request, urlsplit(route.request.url).path
        if request.resource_type != "document":
            self.last_fetch = time.monotonic()
        if file := file_at(self._app, path, or_entry=_is_reload(request)):
            await route.fulfill(body=file.content, content_type=file.content_type)
            return
        if not path.endswith("/favicon.ico"):
            self._note("missing", unquote(path))
        await route.fulfill(status=404, content_type="text/plain", body="404 Not Found")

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
    with contextlib.suppress(Error):
        return request.resource_type == "document" and request.frame.url.partition("#")[0] == request.url
    return False

"""Answers a page's requests from memory: the app's own files, and its libraries. It turns away all others."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from playwright.async_api import Error, Request, Route

from appjudge.base import clip
from appjudge.browser.cdn.library import Library
from appjudge.browser.clocks import Stopwatch
from appjudge.browser.files import file_at, start_path
from appjudge.browser.hosting import Hosting
from appjudge.browser.observations import Event, EventKind

# A real origin gives the page storage, and *.localhost is a secure context. No socket is behind it.
ORIGIN = "http://app.localhost"
WIPED = f"{ORIGIN}/.blank"
"""What comes before the app in the history of a tab that has been wiped, as about:blank does in a new one."""

_WEB_FONT = re.compile(r"fonts\.|/fonts?/|font-?awesome|fontsource|typekit|icons?[\w.@/-]*\.css", re.IGNORECASE)
_ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}
_QUIET = 0.05  # Seconds without a request, after which no other is likely to follow from it.


class Site:
    def __init__(self, hosting: Hosting, report: Callable[[Event], None]) -> None:
        self._hosting = hosting
        self._report = report
        self._last_fetch = 0.0
        self._supplying: set[asyncio.Task[None]] = set()
        self.url = ORIGIN + start_path(hosting.app)
        self.stopwatch = hosting.relay.stopwatch if hosting.relay else Stopwatch()
        """It stands still while the page waits for us to get a library, or for a page from its server."""

    async def handle(self, route: Route) -> None:
        with contextlib.suppress(Error):  # The page may close while its request waits.
            request = route.request
            if request.url == WIPED:
                await route.fulfill(body="", content_type="text/html")
            elif request.url.startswith(ORIGIN + "/"):
                await self._serve(route)
            elif request.resource_type == "document":
                self._note("notice", f"tried to open {request.url}, which is outside the app")
                await route.fulfill(status=204)  # Aborting would replace the app with an error page.
            else:
                self._supplying.add(supply := asyncio.create_task(self._supply(route)))
                supply.add_done_callback(self._supplying.discard)
                await supply

    async def answers_sent(self) -> None:
        """Wait for any library that is on its way, for those that it asks for in turn, and for the server."""
        if self._supplying or self._hosting.relay:
            await self.quiet()

    async def quiet(self) -> None:
        """Wait for the files that are on their way, but not for a page that never stops asking."""
        if self._hosting.relay:
            await self._hosting.relay.answered()
        for _ in range(10):
            if self._supplying:
                await asyncio.wait(self._supplying)
            if time.monotonic() - self._last_fetch > _QUIET:
                return
            await asyncio.sleep(0.03)

    async def _serve(self, route: Route) -> None:
        request, path = route.request, urlsplit(route.request.url).path
        if request.resource_type != "document":
            self._last_fetch = time.monotonic()
        build = self._hosting.build
        is_routed = bool(build and build.summary.routes_itself) and request.resource_type == "document"
        if file := file_at(self._hosting.app, path, or_entry=is_routed or _is_reload(request)):
            await route.fulfill(body=file.content, content_type=file.content_type)
            return
        if not path.endswith("/favicon.ico"):
            self._note("missing", unquote(path))
        await route.fulfill(status=404, content_type="text/plain", body="404 Not Found")

    async def _supply(self, route: Route) -> None:
        url, shelf = route.request.url, self._hosting.shelf
        with self.stopwatch.pause():
            library = await shelf.ask(url) if route.request.method == "GET" else None
        if library is None or (file := shelf.file(url)) is None:
            await self._refuse(route, library)
            return
        if library.doubt:
            self._note("limit", library.doubt)
        await route.fulfill(body=file.content, content_type=file.content_type, headers=_ANY_ORIGIN)
        self._last_fetch = time.monotonic()

    async def _refuse(self, route: Route, library: Library | None) -> None:
        url, kind = route.request.url, route.request.resource_type
        is_code = kind == "script" or (kind == "stylesheet" and not _WEB_FONT.search(url))
        if not is_code and kind not in ("fetch", "xhr", "eventsource"):
            self._note("notice", f"no network, so the {kind} {url} was not loaded; not the app's fault")
        elif library and library.status == "nonexistent":
            self._note("missing", str(library))
            await route.fulfill(status=404, content_type="text/plain", body="404 Not Found", headers=_ANY_ORIGIN)
            return
        else:
            self._note("library" if is_code else "blocked", str(library or url))
        await route.abort()

    def _note(self, kind: EventKind, text: str) -> None:
        self._report(Event(kind=kind, text=clip(text, 300)))


def _is_reload(request: Request) -> bool:
    with contextlib.suppress(Error):
        return request.resource_type == "document" and request.frame.url.partition("#")[0] == request.url
    return False

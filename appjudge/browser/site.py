"""Answers a page's requests from memory: the app's own files, and its libraries. It blocks all other requests.

Only a running app's requests go further, and only to the origins that the user named.
"""

import asyncio
import contextlib
import re
import time
from functools import partial
from urllib.parse import unquote, urlsplit

from playwright.async_api import Error, Frame, Request, Route

from appjudge.browser.clocks import Stopwatch
from appjudge.browser.event_log import EventLog
from appjudge.browser.hosting import ORIGIN, Hosting
from appjudge.browser.pictures import fetched_placeholder, placeholder_svg
from appjudge.browser.trackers import is_tracker
from appjudge.browser.windows import Windows
from appjudge.hosting.cdn.library import Library
from appjudge.hosting.files import File, file_at, start_path

WIPED = f"{ORIGIN}/.blank"
"""What comes before the app in the history of a tab that has been wiped, as about:blank does in a new one."""

_WEB_FONT = re.compile(r"fonts\.|/fonts?/|font-?awesome|fontsource|typekit|icons?[\w.@/-]*\.css", re.IGNORECASE)
_ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}
_QUIET = 0.05  # Seconds without a request, after which no other is likely to follow from it.


class Site:
    def __init__(self, hosting: Hosting, log: EventLog, windows: Windows) -> None:
        self._hosting = hosting
        self._log = log
        self._note = log.note
        self._windows = windows
        self._last_fetch = 0.0
        self._fetching: set[asyncio.Task[None]] = set()
        self.placeholders: set[str] = set()
        """The URLs of the images that were replaced by placeholders."""
        self.url = hosting.remote.app.url if hosting.remote else ORIGIN + start_path(hosting.app)
        self.stopwatch = hosting.relay.stopwatch if hosting.relay else Stopwatch()
        """It stands still while the page waits for us to get a library, or for a page from its server."""

    async def handle(self, route: Route) -> None:
        with contextlib.suppress(Error):  # The page may close while its request waits.
            request, remote = route.request, self._hosting.remote
            if remote and remote.app.allows(request.url):
                await route.continue_()
            elif request.url == WIPED:
                await route.fulfill(body="", content_type="text/html")
            elif request.url.startswith(ORIGIN + "/") and not remote:
                await self._serve(route)
            elif request.resource_type == "document":
                self._note("notice", f"tried to open {request.url}, which is outside the app")
                if remote:  # It may be a part of the app that the user did not name, such as its login.
                    self._note("blocked", request.url)
                if _frame_of(request) is None:
                    self._windows.on_arrival()
                await route.fulfill(status=204)  # Aborting would replace the app with an error page.
            else:
                self._fetching.add(supply := asyncio.create_task(self._serve_external(route)))
                supply.add_done_callback(self._fetching.discard)
                await supply

    async def wait_for_responses(self) -> None:
        """Wait for any library that is on its way, for those that it asks for in turn, and for the server."""
        if self._fetching or self._hosting.relay:
            await self.quiet()

    async def quiet(self) -> None:
        """Wait for the files that are on their way, but not for a page that never stops asking."""
        if self._hosting.relay:
            await self._hosting.relay.answered()
        for _ in range(10):
            if self._fetching:
                await asyncio.wait(self._fetching)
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
            is_a_page = request.resource_type == "document" and file.content_type.startswith("text/html")
            if is_a_page and _frame_of(request) is self._windows.first.raw.main_frame:
                self._log.begin_document()
            await route.fulfill(body=file.content, content_type=file.content_type)
            return
        if not path.endswith("/favicon.ico"):
            self._note("missing", unquote(path))
        await route.fulfill(status=404, content_type="text/plain", body="404 Not Found")

    async def _serve_external(self, route: Route) -> None:
        url, assets = route.request.url, self._hosting.assets
        with self.stopwatch.pause():
            library = await assets.get(url) if route.request.method == "GET" else None
        if library is None or (file := assets.file(url)) is None:
            await self._refuse(route, library)
            return
        self._log.lacks_a_tracker |= is_tracker(url)
        if library.doubt:
            self._note("limit", library.doubt)
        await self._supply(route, file)

    async def _supply(self, route: Route, file: File) -> None:
        await route.fulfill(body=file.content, content_type=file.content_type, headers=_ANY_ORIGIN)
        self._last_fetch = time.monotonic()

    async def _refuse(self, route: Route, library: Library | None) -> None:
        url, kind = route.request.url, route.request.resource_type
        remedy = partial(self._log.remedy, url)
        is_code = kind == "script" or (kind == "stylesheet" and not _WEB_FONT.search(url))
        may_exist = not (library and library.status == "nonexistent")
        if kind in ("fetch", "xhr") and may_exist and not is_tracker(url) and (picture := fetched_placeholder(url)):
            # p5.js, Phaser and PixiJS load pictures so. What the page then does with the bytes cannot be followed.
            self._note("limit", f"the page fetched the picture {url}, and got a grey stand-in" + remedy())
            await self._supply(route, picture)
            return
        if kind == "image" and may_exist:
            self.placeholders.add(url)
            self._note(
                "notice", "pictures from other sites are shown as grey stand-ins; not the app's fault" + remedy()
            )
            await self._supply(route, placeholder_svg(url))
            return
        if is_tracker(url):
            self._log.lacks_a_tracker = True
            self._note("notice", f"analytics or a badge from {urlsplit(url).hostname} was left out")
            body, content_type = ("", "text/javascript") if is_code else ("{}", "application/json")
            await route.fulfill(body=body, content_type=content_type, headers=_ANY_ORIGIN)
            return
        if not is_code and kind not in ("fetch", "xhr", "eventsource"):
            self._note("notice", f"no network, so the {kind} {url} was not loaded; not the app's fault" + remedy())
        elif library and library.status == "nonexistent":
            self._note("missing", str(library))
            await route.fulfill(status=404, content_type="text/plain", body="404 Not Found", headers=_ANY_ORIGIN)
            return
        else:
            self._note("library" if is_code else "blocked", str(library or url))
        await route.abort()


def _frame_of(request: Request) -> Frame | None:
    """None for the first request of a new tab."""
    with contextlib.suppress(Error):
        return request.frame
    return None


def _is_reload(request: Request) -> bool:
    frame = _frame_of(request)
    return request.resource_type == "document" and frame is not None and frame.url.partition("#")[0] == request.url

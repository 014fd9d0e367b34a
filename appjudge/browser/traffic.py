"""Watches a page's requests to an app that is already running. The browser makes those itself.

A relay cannot carry a stream or a WebSocket. So such an app has a browser of its own, in which only the hosts and
ports that the user named resolve, and `Site` passes on only the requests to their origins.
"""

import asyncio
import contextlib
import logging
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.async_api import CDPSession, Error, Page, Request, Response, WebSocket

from appjudge.base import SetupError, argument
from appjudge.browser.clocks import Stopwatch
from appjudge.browser.observations import Control, EventKind, Snapshot
from appjudge.browser.relay import MAX_REAL_WAIT, QUIET
from appjudge.tasks.running import RunningApp, origin_of

log = logging.getLogger("appjudge")

# Real time, in seconds.
REPLY_SECONDS = 20.0
PUSH_SECONDS = 8.0
"""How long a message on a WebSocket or an event stream is waited for."""

_MAX_TEXT = 30 * 2**20
_GATEWAY_STATUSES = (502, 503, 504)
_IS_DOWN = re.compile(r"REFUSED|NAME_NOT_RESOLVED|UNREACHABLE|DISCONNECTED|CONNECTION_TIMED_OUT|CERT_|SSL_|UNSAFE_PORT")
_HOT_RELOAD = re.compile(r"""\b(hmr|webpack_hmr|livereload|browser-sync)\b|__reload__|^\{"type":"(hot|liveReload)"\}""")
_KEEP_ALIVE = re.compile(r"\b(ping|pong|heartbeat)\b|^\d?$|^\dprobe$", re.IGNORECASE)
_REFUSED_BY_US = re.compile(r"valid digest in the 'integrity'|worker from 'blob:")
_DEPENDENCY = re.compile(r"/node_modules/|^/@(vite|react-refresh)")
_SIGN_IN, _SIGN_OUT = (
    re.compile(rf'\[(button|link|menuitem) "(log|sign)[ -]?{way}\b', re.IGNORECASE) for way in ("in", "(out|off)")
)


@dataclass
class Remote:
    """What all of a running app's pages have learnt about its server."""

    app: RunningApp
    was_written_to: bool = False
    unanswered: set[str] = field(default_factory=set)
    """The paths that once kept a page waiting to the end, as a long poll does. They are not waited for again."""
    texts: dict[str, str] = field(default_factory=dict)
    """The pages and scripts that it has sent, by path. They are searched in place of source, and are never stored."""
    links: set[Control] = field(default_factory=set)
    opened: set[str] = field(default_factory=set)
    _refused: set[str] = field(default_factory=set)

    @property
    def has_leftovers(self) -> bool:
        """Whether a fresh page may meet what an earlier one did."""
        return self.was_written_to and not self.app.reset

    def see(self, url: str, snapshot: Snapshot) -> Snapshot:
        """Note where a page is and where its links lead, and return its snapshot without secrets."""
        redact = self.app.redact
        controls = (each for each in snapshot.controls if redact(each.target) == each.target)
        lines = tuple(map(redact, snapshot.lines))
        self.opened.add(url)
        self.links.update(each for each in snapshot.controls if each.href and self.app.allows(each.href))
        return snapshot.model_copy(update={"lines": lines, "controls": tuple(controls)})

    def remedy(self, url: str) -> str:
        """How the user could allow a request that was blocked. They are also warned, once for each origin."""
        if (origin := origin_of(url)) is None:
            return ""
        flag = argument("allow_origins", origin)
        if origin not in self._refused and len(self._refused) < 10:
            self._refused.add(origin)
            log.warning(f"The page was kept from reaching {origin}. To allow it, add {flag}")
        return f" ({flag} would allow it)"


class Traffic:
    """It stands in the place of a project's `Relay`."""

    _devtools: CDPSession
    _note: Callable[[EventKind, str], None]

    def __init__(self, remote: Remote) -> None:
        self.stopwatch = Stopwatch()
        self.remote = remote
        self._app = remote.app
        self._awaited: dict[Request | WebSocket, float] = {}
        """The requests and sockets that the page is waiting on, each with the time at which we stop waiting."""
        self._streams: set[Request | WebSocket] = set()
        self._statuses: dict[str, int] = {}
        """The last answer to each path that a script has fetched."""
        self._heard_from: set[str | None] = set()
        self._shared_workers: set[str] = set()
        self._vite_socket: str | None = None
        self._last_answer = 0.0
        self._is_behind = False
        self._opening: Request | None = None
        """The request for the first page, or for the last place that it was redirected to."""
        self._down: str | None = None
        self.opening_status: int | None = None

    async def attach(self, page: Page, origin: str, note: Callable[[EventKind, str], None]) -> None:
        self._note = note
        page.context.on("request", self._on_request)
        page.context.on("response", self._on_response)
        page.context.on("requestfinished", self._on_finished)
        page.context.on("requestfailed", self._on_failure)
        self._devtools = await page.context.new_cdp_session(page)
        self._devtools.on("Fetch.requestPaused", self._on_document)
        self._devtools.on("Log.entryAdded", self._on_log)
        self._devtools.on("Target.targetCreated", self._on_shared_worker)
        await self._devtools.send("Fetch.enable", {"patterns": [{"urlPattern": "http*", "resourceType": "Document"}]})
        await self._devtools.send("Log.enable")
        await self._devtools.send(
            "Target.setDiscoverTargets", {"discover": True, "filter": [{"type": "shared_worker"}]}
        )

    @property
    def has_stream(self) -> bool:
        """Whether the server can send the page something at any time."""
        return bool(self._streams)

    async def answered(self) -> None:
        """The server works in real time, so page time must not run on while the page is waiting for it."""
        began = time.monotonic()
        with self.stopwatch.pause():
            while (now := time.monotonic()) < began + REPLY_SECONDS:
                ends = (end for path, end in self._pending().items() if path not in self.remote.unanswered)
                if now > max((*ends, self._last_answer + QUIET, began + QUIET)):
                    break
                await asyncio.sleep(0.01)
        for path in self._pending():
            self.remote.unanswered.add(path)
            self._note("limit", f"its server had not answered {path} in the time that appjudge waits")

    def _pending(self) -> dict[str, float]:
        return {_path(each): end for each, end in self._awaited.items() if _path(each) not in self._shared_workers}

    async def wait(self, seconds: float) -> None:
        """Give the server the time that the page is about to be given, if that is short."""
        if seconds <= MAX_REAL_WAIT:
            await asyncio.sleep(seconds)
        elif self._streams:
            self._note("limit", "the page has a server, whose clock a long wait cannot move")
        else:
            self._is_behind = True

    def check(self) -> None:
        """Raises if the server is down."""
        if self._down:
            raise SetupError(self._app.redact(self._down))

    def check_opening(self, snapshot: Snapshot) -> None:
        """Raises unless the first page is the app's. A status of 500 is the app's own failure, so it does not raise."""
        self.check()
        if self._opening is None:
            return
        status, url = self.opening_status, self._app.public_url
        if status is None:
            raise SetupError(f"{url}: the server did not answer in time. Check that the app opens in a browser.")
        if self._app.login and (status in (401, 403) or self._is_signed_out(snapshot)):
            raise SetupError(
                f"{url}: the app asks to log in, so the saved login has expired, or a step or a reset has ended it. "
                f"Save a new one for {argument('login')}."
            )
        if status in (401, 403):
            raise SetupError(
                f"{url}: the server answered {status}. Give a saved login with {argument('login')}, or put "
                "USER:PASSWORD@ before the host for basic authentication."
            )
        for path, answer in {url: status, **self._statuses}.items():
            if answer in _GATEWAY_STATUSES:
                raise SetupError(
                    f"{self._app.redact(path)}: the server answered {answer}, so the app behind it is down. Start it."
                )
        if 400 <= status < 500:
            raise SetupError(f"{url}: the server answered {status}. Give the address of one of the app's pages.")

    def _is_signed_out(self, snapshot: Snapshot) -> bool:
        text = "\n".join(snapshot.lines)
        was_sent_to_a_form = snapshot.address is not None and any(each.kind == "password" for each in snapshot.controls)
        asks = was_sent_to_a_form or _SIGN_IN.search(text) or 401 in self._statuses.values()
        return bool(asks) and not _SIGN_OUT.search(text)

    def on_socket(self, socket: WebSocket) -> None:
        """A message that the page sends is taken for a request, and the next that it receives for the reply."""

        def on_sent(message: str | bytes) -> None:
            if socket in self._streams and not (isinstance(message, str) and _KEEP_ALIVE.search(message[:60])):
                self.remote.was_written_to = True
                self._awaited[socket] = time.monotonic() + PUSH_SECONDS

        def on_received(message: str | bytes) -> None:
            self._end(socket)
            if isinstance(message, str) and _HOT_RELOAD.match(message):
                self._streams.discard(socket)

        def on_error(cause: str) -> None:
            if _IS_DOWN.search(cause):
                self._down = self._down or _unreachable(socket.url, cause)

        def on_close(_: object) -> None:
            self._end(socket)
            self._streams.discard(socket)

        if not (_HOT_RELOAD.search(_path(socket)) or _path(socket) == self._vite_socket):
            self._streams.add(socket)
            socket.on("framesent", on_sent)
            socket.on("framereceived", on_received)
            socket.on("close", on_close)
            socket.on("socketerror", on_error)

    async def _on_document(self, event: dict[str, Any]) -> None:
        """Playwright's routing does not see a redirect. One that is blocked would leave an error page for the app."""
        id = event["requestId"]
        with contextlib.suppress(Error):  # The page may close while its request waits.
            if "redirectedRequestId" in event and not self._app.allows(url := event["request"]["url"]):
                self._note("blocked", url)
                if self.opening_status is None:
                    flag = argument("allow_origins", origin_of(url))
                    self._down = f"{self._app.url} redirects to another origin. If the app is there too, add {flag}"
                await self._devtools.send("Fetch.fulfillRequest", {"requestId": id, "responseCode": 204})
            else:
                await self._devtools.send("Fetch.continueRequest", {"requestId": id})

    def _on_log(self, event: dict[str, Any]) -> None:
        if _REFUSED_BY_US.search(text := event["entry"]["text"]):
            self._note("limit", f"the page refused a library or a worker that appjudge supplied: {text}")

    def _on_shared_worker(self, event: dict[str, Any]) -> None:
        """Not even the end of its own script is reported, so that is not waited for."""
        self._note("limit", "the page has a shared worker, whose requests appjudge cannot watch")
        self._shared_workers.add(urlsplit(event["targetInfo"]["url"]).path)

    def _on_request(self, request: Request) -> None:
        if request.redirected_from is self._opening:
            self._opening = request
        if not self._app.allows(request.url):
            return
        self.remote.was_written_to |= request.method not in ("GET", "HEAD", "OPTIONS")
        if _path(request).endswith("/@vite/client"):
            self._vite_socket = _path(request).removesuffix("@vite/client")
        if self._is_behind:
            self._note("limit", "the page has a server, whose clock a long wait cannot move")
        if request.resource_type not in ("media", "ping", "eventsource"):
            self._awaited[request] = time.monotonic() + REPLY_SECONDS
        elif request.resource_type == "eventsource" and not _HOT_RELOAD.search(_path(request)):
            self._streams.add(request)

    def _on_response(self, response: Response) -> None:
        request, status, headers = response.request, response.status, response.headers
        if not self._app.allows(request.url):
            return
        path, kind, content_type = _path(request), request.resource_type, headers.get("content-type", "")
        self._heard_from.add(origin_of(request.url))
        if request is self._opening and not (300 <= status < 400 and "location" in headers):
            self.opening_status = status
        if kind in ("fetch", "xhr"):
            self._statuses[path] = status
            # Chromium may never report the end of a body that the page does not read. js/work.js waits for one it does.
            if "content-length" in headers or "application/json" in content_type or status == 204:
                self._end(request)
            elif "event-stream" in content_type and request.method == "GET":
                self._end(request)
                self._streams.add(request)
        elif status == 404 and not path.endswith("/favicon.ico"):
            self._note("missing", unquote(path))
        if status in (*_GATEWAY_STATUSES, 429):
            self._note("limit", f"its server answered {status} to {path}, so it is down or is limiting requests")
        elif status >= 500:
            self._note("error", f"its server answered {status} to {request.method} {path}")

    async def _on_finished(self, request: Request) -> None:
        is_code = request.resource_type in ("document", "script") and not _DEPENDENCY.search(_path(request))
        texts = self.remote.texts
        if is_code and self._app.allows(request.url) and sum(map(len, texts.values())) < _MAX_TEXT:
            with contextlib.suppress(Error):  # A redirect has no body.
                if (request.is_navigation_request() or _path(request) not in texts) and (
                    got := await request.response()
                ):
                    texts[_path(request)] = (await got.body()).decode(errors="replace")
        self._end(request)

    def _on_failure(self, request: Request) -> None:
        self._end(request)
        cause = request.failure or ""
        if not self._app.allows(request.url):
            if request.redirected_from and "ABORTED" not in cause:
                self._note("blocked", request.url)
        elif "NAME_NOT_RESOLVED" in cause and origin_of(request.url) in self._heard_from:
            # Playwright now and then misses a hop, and puts its failure down to the one before.
            self._note("limit", f"{_path(request)} led to an origin that is not among {argument('allow_origins')}")
        elif _IS_DOWN.search(cause) or (request is self._opening and self.opening_status is None):
            self._down = self._down or _unreachable(request.url, cause)
        elif re.search("CONNECTION_|EMPTY_RESPONSE|TIMED_OUT|INCOMPLETE", cause):
            self._note("limit", f"the connection for {_path(request)} was lost ({cause})")

    def _end(self, request: Request | WebSocket) -> None:
        if self._awaited.pop(request, None) and _path(request) not in self.remote.unanswered:
            self._last_answer = time.monotonic()


def _unreachable(url: str, cause: str) -> str:
    advice = "Check that it is running there"
    if "CERT_" in cause:
        advice = f"If you trust its certificate, add {argument('insecure', True)}"
    elif "SSL_" in cause:
        advice = "Check that it speaks https, and not http"
    return f"{origin_of(url)}: the server cannot be reached ({cause}). {advice}."


def _path(request: Request | WebSocket) -> str:
    return urlsplit(request.url).path

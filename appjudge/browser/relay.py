"""Proxies a page's requests to the app's own server, so that the browser still opens no connection.

It has its own DevTools session because Playwright's routing does not see the request that follows a redirect.
What it does not answer goes on to that routing.
"""

import asyncio
import contextlib
import re
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import responses
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.async_api import CDPSession, Error, Page

from appjudge.browser.clocks import Stopwatch
from appjudge.browser.observations import EventKind
from appjudge.hosting.files import without_integrity
from appjudge.hosting.projects.build import Build
from appjudge.hosting.projects.failures import Failure, environment_failure, first_error
from appjudge.hosting.projects.routing import LOCAL_SERVER, Destination, destination, destination_of_url
from appjudge.hosting.projects.server import NoResponse, Server, ServerResponse

# Real time, in seconds.
_MAX_CLOCK_HOLD = 10
QUIET = 0.05
MAX_REAL_WAIT = 5
_MAX_CONNECTIONS = 32


class Relay:
    _devtools: CDPSession
    _origin: str
    _note: Callable[[EventKind, str], None]

    def __init__(self, build: Build, server: Server, date: datetime) -> None:
        self.stopwatch = Stopwatch()
        self._build = build
        self._server = server
        self._date = date
        self._in_flight: dict[str, float] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._connections = asyncio.Semaphore(_MAX_CONNECTIONS)
        self._last_answer = 0.0
        self._log_read = 0
        self._is_behind = False

    async def attach(self, page: Page, origin: str, note: Callable[[EventKind, str], None]) -> None:
        self._origin, self._note = origin, note
        self._devtools = await page.context.new_cdp_session(page)
        self._devtools.on("Fetch.requestPaused", self._on_request)
        await self._devtools.send("Fetch.enable", {"patterns": [{"urlPattern": "http*"}]})

    async def answered(self) -> None:
        """The server works in real time, so page time must not run on while the page is waiting for it."""
        began = time.monotonic()
        while (now := time.monotonic()) < began + _MAX_CLOCK_HOLD:
            awaited = [since for since in self._in_flight.values() if now - since < _MAX_CLOCK_HOLD]
            if not awaited and now - max(self._last_answer, began) > QUIET:
                break
            await asyncio.sleep(0.01)
        if any(now - since > _MAX_CLOCK_HOLD / 2 for since in self._in_flight.values()):
            self._note("limit", "the page was kept waiting by its server for longer than appjudge waits")

    async def wait(self, seconds: float) -> None:
        """Give the server the time that the page is about to be given, if that is short."""
        if seconds <= MAX_REAL_WAIT:
            await asyncio.sleep(seconds)
        else:
            self._is_behind = True

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _on_request(self, event: dict[str, Any]) -> None:
        self._tasks.add(task := asyncio.create_task(self._forward(event)))
        task.add_done_callback(self._tasks.discard)

    async def _forward(self, event: dict[str, Any]) -> None:
        id = event["requestId"]
        with contextlib.suppress(Error):  # The page may close while its request waits.
            if (where := self._destination(event)) is None:
                await self._devtools.send("Fetch.continueRequest", {"requestId": id})
                return
            self._in_flight[id] = time.monotonic()
            try:
                # A page that is between documents answers nothing, and would seem to hang.
                with self.stopwatch.pause() if event["resourceType"] == "Document" else contextlib.nullcontext():
                    async with self._connections:
                        answer = await self._request(event, where)
                await self._respond(id, answer)
            finally:
                del self._in_flight[id]
                self._last_answer = time.monotonic()

    def _destination(self, event: dict[str, Any]) -> Destination | None:
        url, method = event["request"]["url"], event["request"]["method"]
        if url.startswith(self._origin + "/"):
            is_navigation = event["resourceType"] == "Document"
            return destination(self._build, method, url.removeprefix(self._origin), is_navigation=is_navigation)
        return destination_of_url(url) if LOCAL_SERVER.match(url) else None

    async def _request(self, event: dict[str, Any], where: Destination) -> ServerResponse | None:
        request, kind = event["request"], event["resourceType"]
        if where.port is None or (where.port != self._server.port and where.port not in self._server.ports):
            self._note("blocked", request["url"] if where.port else where.target)
            return None
        parts = request.get("postDataEntries", ())
        if any("bytes" not in part for part in parts) or (request.get("hasPostData") and not parts):
            self._note("limit", "the page sent its server a stream or a file that appjudge cannot pass on")
            return None
        if self._is_behind:
            self._note("limit", "the page has a server, whose clock a long wait cannot move")
        url = urlsplit(request["url"])
        headers = [("Host", url.netloc), *request["headers"].items()]
        if is_cross_origin := not request["url"].startswith(self._origin + "/"):
            if request["method"] == "OPTIONS":
                return ServerResponse(204, self._cors_headers(request["headers"]), b"")
            # Its server may admit only the origin that its author had, which we cannot know.
            headers = [(name, value) for name, value in headers if name.lower() != "origin"]
        try:
            body = b"".join(b64decode(part["bytes"]) for part in parts)
            answer = await self._server.request(request["method"], where.target, headers, body, where.port)
        except Failure as failure:
            self._note("limit", failure.reason)
            return None
        except NoResponse:
            await self._report_no_response(url.path)
            return None
        self._read_log()
        if answer.status == 404 and kind not in ("XHR", "Fetch") and not url.path.endswith("/favicon.ico"):
            self._note("missing", unquote(url.path))
        elif answer.status >= 500:
            self._note("error", f"its server answered {answer.status} to {request['method']} {url.path}")
        return self._rewrite_response(
            answer, request["headers"], is_cross_origin=is_cross_origin, is_navigation=kind == "Document"
        )

    async def _report_no_response(self, path: str) -> None:
        await asyncio.sleep(0.3)  # A server that is crashing needs time to log why.
        self._read_log()
        try:
            self._server.check()
        except Failure as failure:
            self._note("error" if failure.blame == "app" else "limit", failure.reason)
        else:
            log = self._server.process.log
            self._note(
                "error", f"its server gave no answer to {path}" + (f": {first_error(log)}" if log.strip() else "")
            )
            if "restarting" in log.lower():
                self._note("limit", "a file watcher restarted its server")

    def _read_log(self) -> None:
        log = self._server.process.log
        if len(log) != self._log_read and (failure := environment_failure(log[max(self._log_read - 500, 0) :])):
            self._note("limit", failure.reason)
        self._log_read = len(log)

    def _rewrite_response(
        self, answer: ServerResponse, asked: dict[str, str], *, is_cross_origin: bool, is_navigation: bool
    ) -> ServerResponse:
        headers = self._cors_headers(asked) if is_cross_origin else []
        for name, value in answer.headers:
            if name == "set-cookie":
                # On its author's machine, the page and the server were both localhost, and so one site.
                value = self._with_max_age(value) + "; SameSite=None; Secure" * is_cross_origin
            elif name == "location" and (local := LOCAL_SERVER.match(value)) and not is_cross_origin:
                value = self._origin + value[local.end() :]
            elif name == "location" and re.match(r"\w+://", value) and not self._is_ours(value) and is_navigation:
                self._note("blocked", value)
                return ServerResponse(204, [], b"")  # Following it would replace the app with an error page.
            if not name.startswith("access-control-allow-"):
                headers.append((name, value))
        is_page = "html" in answer.header("content-type")
        return ServerResponse(answer.status, headers, without_integrity(answer.body) if is_page else answer.body)

    def _is_ours(self, url: str) -> bool:
        return url.startswith(self._origin) or bool(LOCAL_SERVER.match(url))

    def _cors_headers(self, asked: dict[str, str]) -> list[tuple[str, str]]:
        return [
            ("access-control-allow-origin", self._origin),
            ("access-control-allow-credentials", "true"),
            ("access-control-allow-methods", asked.get("Access-Control-Request-Method", "GET")),
            ("access-control-allow-headers", asked.get("Access-Control-Request-Headers", "content-type")),
        ]

    def _with_max_age(self, cookie: str) -> str:
        """The server has the page's date, and the cookie jar has the real one. Max-Age outranks Expires."""
        cookie = re.sub(r";\s*domain=[^;]*", "", cookie, flags=re.IGNORECASE)
        if (expiry := re.search(r";\s*expires=([^;]+)", cookie, re.IGNORECASE)) and "max-age" not in cookie.lower():
            with contextlib.suppress(ValueError):
                left = parsedate_to_datetime(expiry[1]).replace(tzinfo=UTC) - self._date
                return f"{cookie}; Max-Age={left.total_seconds():.0f}"
        return cookie

    async def _respond(self, id: str, answer: ServerResponse | None) -> None:
        if answer is None:
            await self._devtools.send("Fetch.failRequest", {"requestId": id, "errorReason": "ConnectionFailed"})
            return
        response = {
            "requestId": id,
            "responseCode": answer.status,
            "responsePhrase": responses.get(answer.status, "Unknown"),
            "responseHeaders": [{"name": name, "value": value} for name, value in answer.headers],
            "body": b64encode(answer.body).decode(),
        }
        await self._devtools.send("Fetch.fulfillRequest", response)

"""Shows a run's stored apps to raters.

Each app has a host of its own, `CASE.lab.localhost`, so it has its own storage and none of Label Studio's cookies.
It is framed by a viewer on `view.lab.localhost`, whose policy keeps the frame from going anywhere else.
The library files that the judge's page got come from the run folder, each CDN's at `CASExNUMBER.lab.localhost`.
A pair's page, also on `view.lab.localhost`, frames two such viewers.
A project is shown as the judge's build of it. If it has a server, each rater's browser gets one, in the sandbox.
"""

import logging
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import jinja2

from appjudge.base import AppjudgeError, SetupError, argument
from appjudge.calibration.labelling.cases import LabelCase, PairCase
from appjudge.calibration.labelling.folder import LabelFolder, RunOrPath
from appjudge.hosting.cdn.aliases import Aliases
from appjudge.hosting.files import File, file_at, start_path, without_integrity
from appjudge.hosting.projects.build import Build
from appjudge.hosting.projects.failures import Failure
from appjudge.hosting.projects.pool import ServerPool
from appjudge.hosting.projects.routing import LOCAL_SERVER, Destination, destination
from appjudge.hosting.projects.server import Headers, NoResponse
from appjudge.judges.record import Record
from appjudge.tasks.app import App

log = logging.getLogger("appjudge")

DOMAIN = "lab.localhost"
VIEWER = "view"
PROBE = "served"
"""With this query, a viewer's URL only says whether its case is being served."""

_RESTART = "/__appjudge__/restart"
_PORT = "/__appjudge__/port/"
_BY_PORT = re.compile(rf"{_PORT}(\d+)/?(.*)")
_RATER = "appjudge-rater"
# An app's server may not set the page's security policy or forbid framing.
_FORWARDED_HEADERS = ("set-cookie", "location", "content-disposition")
_HOST = re.compile(r"([a-z0-9]+?)(x\d+)?\.([a-z0-9.-]+(?::\d+)?)")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "assets"), autoescape=True, undefined=jinja2.StrictUndefined
)
_COMMON_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-DNS-Prefetch-Control": "off",
    "Origin-Agent-Cluster": "?1",  # A process of its own, so that an app that hangs leaves the form working.
}
# Without `allow-same-origin`, localStorage would throw. Pop-ups and moving the top page stay forbidden.
_APP_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob: {libraries}; form-action 'self'; "
    "sandbox allow-scripts allow-same-origin allow-forms allow-modals allow-pointer-lock allow-downloads"
)

_NO_PAGE = "The submitted app has no page to open."
_NOT_BUILT = "There is no page to open, because {reason}"
_INCOMPLETE = (
    "We could not supply everything that this app needs, so it may look broken even if its code is correct. If that "
    "stops you from judging it, answer “Cannot tell”, or skip the case if the form has no such answer."
)


class HttpRequest(NamedTuple):
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def host(self) -> str:
        return self.headers.get("Host", "").lower()

    @property
    def scheme(self) -> str:
        return "https" if self.headers.get("X-Forwarded-Proto") == "https" else "http"

    @property
    def navigating(self) -> bool:
        return "text/html" in self.headers.get("Accept", "")

    @property
    def cookies(self) -> dict[str, str]:
        return dict(re.findall(r"([^=;\s]+)=([^;]*)", self.headers.get("Cookie", "")))


class HttpResponse(NamedTuple):
    status: int
    file: File
    headers: Headers = ()


_NOT_FOUND = HttpResponse(404, File(b"404 Not Found", "text/plain"))
_SERVED = HttpResponse(200, File(b"<!doctype html><title>Served</title>", "text/html"))


class ServedApp(NamedTuple):
    app: App
    record: Record
    notice: str | None
    build: Build | None

    @property
    def has_server(self) -> bool:
        return bool(self.build and self.build.summary.launch)


class AppServer:
    """The run's cases. It reads the folder again when asked for one that it does not know, as after a top-up."""

    def __init__(self, run: RunOrPath, servers: ServerPool) -> None:
        self._folder = LabelFolder(run)
        self._servers = servers
        self._last_rater: dict[str, str] = {}
        self._shown: dict[str, ServedApp | PairCase] = {}
        self._lock = threading.Lock()

    def respond(self, request: HttpRequest) -> HttpResponse:
        if not (match := _HOST.fullmatch(request.host)):
            return _NOT_FOUND
        (name, is_alias, domain), path = match.groups(), urlsplit(request.target).path
        id = path.strip("/") if name == VIEWER else name
        if (shown := self._find(id)) is None:
            return _NOT_FOUND
        if name == VIEWER and urlsplit(request.target).query == PROBE:
            return _SERVED
        if isinstance(shown, PairCase):
            return _own_page("pair.html", "'self'", sides=list(shown.sides)) if name == VIEWER else _NOT_FOUND
        if name == VIEWER:
            return _viewer(f"{id}.{domain}", shown)
        aliases = Aliases(shown.record.libraries, f"{id}x{{}}.{domain}")
        upgrade = "; upgrade-insecure-requests" * (request.scheme == "https")  # The URLs that we write say http.
        policy = ("Content-Security-Policy", _APP_POLICY.format(libraries=" ".join(aliases.hosts)) + upgrade)
        if is_alias:
            url = aliases.original_url(match[0], request.target)
            file = self._folder.run.shelf(shown.record).file(url) if url else None
            shared = ("Access-Control-Allow-Origin", f"{request.scheme}://{id}.{domain}")
            return HttpResponse(200, aliases.rewrite(file), [policy, shared]) if file else _NOT_FOUND
        if path == _RESTART:
            self._servers.stop((id, request.cookies.get(_RATER)))
            # Not "cookies", which would clear the whole site's and log the rater out.
            clear = [("Clear-Site-Data", '"storage"')]
            clear += [("Set-Cookie", f"{name}=; Path=/; Max-Age=0") for name in request.cookies]
            return HttpResponse(200, _page("restart.html", start=start_path(shown.app)), [policy, *clear])
        status, file, headers = self._with_server(id, shown, request) if shown.has_server else _static(shown, request)
        return HttpResponse(status, aliases.rewrite(file), [policy, *headers])

    def _with_server(self, id: str, shown: ServedApp, request: HttpRequest) -> HttpResponse:
        """A cookie gives each rater their own server. A request with no cookie goes to the most recent rater's."""
        assert shown.build
        unknown = None if request.navigating else self._last_rater.get(id)
        rater = self._last_rater[id] = request.cookies.get(_RATER) or unknown or secrets.token_hex(8)
        if by_port := _BY_PORT.fullmatch(request.target):
            where: Destination | None = Destination(int(by_port[1]), f"/{by_port[2]}")
        else:
            where = destination(shown.build, request.method, request.target, is_navigation=request.navigating)
        try:
            server = self._servers.start((id, rater), shown.build)
            if where is None:
                response = _static(shown, request)
            elif where.port is None:
                response = _NOT_FOUND
            else:
                sent = request.headers.items()
                answer = self._servers.request(server, request.method, where.target, sent, request.body, where.port)
                kind = answer.header("content-type") or "text/html"
                file = File(without_integrity(answer.body) if "html" in kind else answer.body, kind)
                response = HttpResponse(
                    answer.status, file, [pair for pair in answer.headers if pair[0] in _FORWARDED_HEADERS]
                )
        except Failure as failure:
            log.warning(f"The server of case {id}: {failure.reason}.")
            response = HttpResponse(502, File(_INCOMPLETE.encode(), "text/plain; charset=utf-8"))
        except NoResponse:
            response = HttpResponse(502, File(b"The app's server gave no answer.", "text/plain"))
        status, file, headers = _rewrite_local_urls(response, request.host)
        return HttpResponse(status, file, [*headers, ("Set-Cookie", f"{_RATER}={rater}; Path=/; HttpOnly")])

    def _find(self, id: str) -> ServedApp | PairCase | None:
        with self._lock:
            if id not in self._shown and re.fullmatch(r"[0-9a-f]+", id):
                if not self._folder.case_to_show(id):
                    self._folder = LabelFolder(self._folder.run.path)
                if case := self._folder.case_to_show(id):
                    self._shown[id] = case if isinstance(case, PairCase) else self._show(case)
            return self._shown.get(id)

    def _show(self, case: LabelCase) -> ServedApp:
        record = self._folder.apps[case.key._replace(item="")]
        app, build = self._folder.run.app(record), self._folder.run.build(record)
        if build and build.summary.blame == "app":
            return ServedApp(App(), record, _NOT_BUILT.format(reason=build.summary.reason), None)
        lacks_a_part = bool(build.summary.blame or build.summary.doubt) if build else app.needs_build
        could_not_run = app.problem or lacks_a_part or (record.checks and record.started is None)
        lacks_a_file = any(library.status in ("unavailable", "outage") for library in record.libraries)
        notice = _INCOMPLETE if could_not_run or lacks_a_file else None if app.entry or build else _NO_PAGE
        return ServedApp(build.app if build else app, record, notice, build)


def _static(shown: ServedApp, request: HttpRequest) -> HttpResponse:
    path = urlsplit(request.target).path
    file = file_at(shown.app, path, or_entry=request.navigating and "." not in path.rpartition("/")[2])
    return HttpResponse(200, file) if file else _NOT_FOUND


def _rewrite_local_urls(response: HttpResponse, host: str) -> HttpResponse:
    """Rewrite the app's localhost:PORT URLs, which would otherwise point at the rater's own machine."""
    (content, kind), headers = response.file, []
    if re.search("html|javascript|json", kind):
        content = re.sub(LOCAL_SERVER.pattern.encode(), rf"http://{host}{_PORT}\1".encode(), content)
    for name, value in response.headers:
        if name == "location":
            value = LOCAL_SERVER.sub(f"http://{host}", value, count=1)
        headers.append((name, re.sub(r"(?i);\s*domain=[^;]*", "", value)))
    return HttpResponse(response.status, File(content, kind), headers)


def _viewer(app_host: str, shown: ServedApp) -> HttpResponse:
    return _own_page(
        "viewer.html",
        app_host,
        start=(shown.app.entry or shown.has_server) and f"//{app_host}{start_path(shown.app)}",
        restart=f"//{app_host}{_RESTART}",
        notice=shown.notice,
    )


def _own_page(name: str, frames: str, **values: object) -> HttpResponse:
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-src {frames}"
    return HttpResponse(200, _page(name, **values), [("Content-Security-Policy", policy)])


def _page(name: str, **values: object) -> File:
    return File(_TEMPLATES.get_template(name).render(values).encode(), "text/html; charset=utf-8")


def _handler(app_server: AppServer) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def handle(self) -> None:
            with suppress(ConnectionError):  # The rater's browser closed the connection.
                super().handle()

        def do_GET(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            try:
                response = app_server.respond(HttpRequest(self.command, self.path, self.headers, body))
            except AppjudgeError:  # Its message holds paths, which may name a system.
                response = HttpResponse(500, File(b"The run folder cannot be read.", "text/plain"))
            self.send_response(response.status)
            content, content_type = response.file
            described = {"Content-Type": content_type, "Content-Length": str(len(content))}
            for name, value in (*_COMMON_HEADERS.items(), *described.items(), *response.headers):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        # With no server, a form that submits to its own page gets that page, as it did for the judge.
        do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler


def _listen(port: int, app_server: AppServer) -> ThreadingHTTPServer:
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), _handler(app_server))
    except OSError as error:
        raise SetupError(
            f"Cannot serve the apps on port {port} ({error.strerror}). Choose another with {argument('apps_port')}."
        ) from None


@contextmanager
def serve_apps(run: RunOrPath, port: int) -> Iterator[str]:
    """Serve on loopback until the block ends. It yields the URL under which the apps' hosts lie."""
    with ServerPool() as servers, _listen(port, AppServer(run, servers)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{DOMAIN}:{server.server_port}"
        finally:
            server.shutdown()

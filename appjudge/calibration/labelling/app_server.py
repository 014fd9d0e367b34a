"""Shows a run's stored apps to raters.

Each app has a host of its own, `CASE.lab.localhost`, so it has its own storage and none of Label Studio's cookies.
It is framed by a viewer on `view.lab.localhost`, whose policy keeps the frame from going anywhere else.
The library files that the judge's page got come from the run folder, each CDN's at `CASExNUMBER.lab.localhost`.
"""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import jinja2

from appjudge.base import AppjudgeError, SetupError
from appjudge.browser.cdn.aliases import Aliases
from appjudge.browser.files import File, file_at, start_path
from appjudge.calibration.labelling.cases import Case
from appjudge.calibration.labelling.folder import LabelFolder, RunOrPath
from appjudge.runs.record import Record
from appjudge.tasks.app import App

DOMAIN = "lab.localhost"
VIEWER = "view"

_RESTART = "/__appjudge__/restart"
_HOST = re.compile(r"([a-z0-9]+?)(x\d+)?\.([a-z0-9.-]+(?::\d+)?)")
_TEMPLATES = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
_ALWAYS = {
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

_NO_PAGE = "There is no page to open in what was handed in."
_INCOMPLETE = (
    "We could not supply all that this app needs, so it may look broken through no fault of its own. "
    "Where that is in the way, answer “Cannot tell”."
)


class Response(NamedTuple):
    status: int
    file: File
    headers: Mapping[str, str] = {}


_NOT_FOUND = Response(404, File(b"404 Not Found", "text/plain"))


class Shown(NamedTuple):
    app: App
    record: Record
    notice: str | None


class Gallery:
    """The run's cases. It reads the folder again when asked for one that it does not know, as after a top-up."""

    def __init__(self, run: RunOrPath) -> None:
        self._folder = LabelFolder(run)
        self._shown: dict[str, Shown] = {}
        self._lock = threading.Lock()

    def respond(self, host: str, target: str, *, navigating: bool) -> Response:
        if not (match := _HOST.fullmatch(host.lower())):
            return _NOT_FOUND
        (name, is_alias, domain), path = match.groups(), urlsplit(target).path
        id = path.strip("/") if name == VIEWER else name
        if (shown := self._find(id)) is None:
            return _NOT_FOUND
        if name == VIEWER:
            return _viewer(f"{id}.{domain}", shown)
        aliases = Aliases(shown.record.libraries, f"{id}x{{}}.{domain}")
        policy = {"Content-Security-Policy": _APP_POLICY.format(libraries=" ".join(aliases.hosts))}
        if is_alias:
            url = aliases.url_behind(match[0], target)
            file = self._folder.run.shelf(shown.record).file(url) if url else None
            shared = {"Access-Control-Allow-Origin": f"http://{id}.{domain}"}
            return Response(200, aliases.put_into(file), policy | shared) if file else _NOT_FOUND
        if path == _RESTART:
            # Not "cookies", which would clear the whole site's and log the rater out.
            clear = {"Clear-Site-Data": '"storage"'}
            return Response(200, _page("restart.html", start=start_path(shown.app)), policy | clear)
        file = file_at(shown.app, path, or_entry=navigating and "." not in path.rpartition("/")[2])
        return Response(200, aliases.put_into(file), policy) if file else _NOT_FOUND

    def _find(self, id: str) -> Shown | None:
        with self._lock:
            if id not in self._shown and re.fullmatch(r"[0-9a-f]+", id):
                if id not in self._folder.cases:
                    self._folder = LabelFolder(self._folder.run.path)
                if case := self._folder.cases.get(id):
                    self._shown[id] = self._show(case)
            return self._shown.get(id)

    def _show(self, case: Case) -> Shown:
        record = self._folder.apps[case.key._replace(item="")]
        app = self._folder.run.app(record)
        could_not_run = app.problem or app.needs_build or (record.checks and record.checks[0].passed is None)
        lacks_a_file = any(library.status in ("unavailable", "outage") for library in record.libraries)
        return Shown(app, record, _INCOMPLETE if could_not_run or lacks_a_file else None if app.entry else _NO_PAGE)


def _viewer(app_host: str, shown: Shown) -> Response:
    page = _page(
        "viewer.html",
        start=shown.app.entry and f"//{app_host}{start_path(shown.app)}",
        restart=f"//{app_host}{_RESTART}",
        notice=shown.notice,
    )
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-src {app_host}"
    return Response(200, page, {"Content-Security-Policy": policy})


def _page(name: str, **values: object) -> File:
    template = _TEMPLATES.from_string((files(__package__) / "assets" / name).read_text(encoding="utf-8"))
    return File(template.render(values).encode(), "text/html; charset=utf-8")


def _handler(gallery: Gallery) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            navigating = "text/html" in self.headers.get("Accept", "")
            try:
                response = gallery.respond(self.headers.get("Host", ""), self.path, navigating=navigating)
            except AppjudgeError:  # Its message holds paths, which may name a system.
                response = Response(500, File(b"The run folder cannot be read.", "text/plain"))
            self.send_response(response.status)
            content, content_type = response.file
            described = {"Content-Type": content_type, "Content-Length": str(len(content))}
            for name, value in {**_ALWAYS, **described, **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def do_POST(self) -> None:
            """A form that submits to its own page gets that page, as it did for the judge."""
            self.rfile.read(int(self.headers.get("Content-Length") or 0))
            self.do_GET()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler


@contextmanager
def serve_apps(run: RunOrPath, port: int) -> Iterator[str]:
    """Serve on loopback until the block ends. It yields the URL under which the apps' hosts lie."""
    handler = _handler(Gallery(run))
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), handler)
    except OSError as error:
        raise SetupError(f"Cannot serve the apps on port {port} ({error.strerror}). Choose an --apps-port.") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{DOMAIN}:{server.server_port}"
        finally:
            server.shutdown()

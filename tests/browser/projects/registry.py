"""An npm registry on loopback, with tiny packages that a test publishes."""

import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Registry:
    def __init__(self):
        self.pages = {}
        """By path: the body, or a status with which to refuse."""
        self.otherwise = 404
        self.requests = []
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                registry.requests.append(self.path)
                page = registry.pages.get(self.path, registry.otherwise)
                status, body = (page, b"{}") if isinstance(page, int) else (200, page)
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, name, code="", **fields):
        manifest = {"name": name, "version": "1.0.0", **fields}
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            for path, text in {"package.json": json.dumps(manifest), "index.js": code}.items():
                member = tarfile.TarInfo(f"package/{path}")
                member.size = len(text.encode())
                tar.addfile(member, io.BytesIO(text.encode()))
        tarball = f"/{name}/-/{name}-1.0.0.tgz"
        versions = {"1.0.0": {**manifest, "dist": {"tarball": self.url + tarball}}}
        self.pages[tarball] = archive.getvalue()
        self.pages[f"/{name}"] = json.dumps(
            {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        ).encode()
        return tarball

    def close(self):
        self._server.shutdown()
        self._server.server_close()

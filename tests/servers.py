"""Servers on loopback that play a CDN, and an npm registry for the real npm client."""

import io
import json
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from appjudge.hosting.npm import WELL_KNOWN


class Server:
    """Answers each path in `replies` with its (status, headers, body), and any other with 404."""

    def __init__(self):
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.requests.append(path := unquote(self.path))
                time.sleep(server.delay)
                status, headers, body = (503, {}, b"") if server.down else server.replies.get(path, (404, {}, b"{}"))
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                self.do_GET()

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.host}"
        self.emptied()

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def emptied(self):
        self.replies, self.requests, self.down, self.delay = {}, [], False, 0
        return self

    def serve(self, path, text, kind="text/javascript"):
        self.replies[path] = (200, {"Content-Type": kind}, text.encode())


class Registry(Server):
    def emptied(self):
        super().emptied()
        self._versions = {}
        self.publish(WELL_KNOWN, "1.0.0", {})
        return self

    def publish(self, name, version, files, **fields):
        """The last version to be published is `latest`."""
        manifest = {"name": name, "version": version, **fields}
        path = f"/{name}/-/{version}.tgz"
        self.replies[path] = (200, {}, tarball({"package.json": json.dumps(manifest), **files}))
        versions = self._versions.setdefault(name, {})
        versions[version] = {**manifest, "dist": {"tarball": self.url + path}}
        index = {"name": name, "dist-tags": {"latest": version}, "versions": versions}
        self.serve(f"/{name}", json.dumps(index), "application/json")


def tarball(files, links=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
        for path, target in dict(links).items():
            member = tarfile.TarInfo(f"package/{path}")
            member.type, member.linkname = tarfile.SYMTYPE, target
            archive.addfile(member)
    return packed.getvalue()

"""A small server-rendered guestbook on loopback, with forms, 303 redirects, cookies, a stream and a WebSocket."""

import hashlib
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

HEAD = "<!doctype html><html lang=en><title>Guestbook</title><meta name=viewport content='width=device-width'>"
FORMS = """<form method=post action=/sign><label>Name <input name=name></label><button>Sign</button></form>
<form method=post action=/wipe><button>Delete all</button></form>
<a href=/about>About</a> <a href=/logout>Log out</a>"""
SESSION = "c0ffee5e55101d0123456789"


def html(body, status=200):
    return status, {"Content-Type": "text/html"}, f"{HEAD}<main><h1>Guestbook</h1>{body}</main></html>"


def redirect(location, **headers):
    return 303, {"Location": location, **{name.replace("_", "-"): value for name, value in headers.items()}}, ""


class Guestbook:
    """`routes` maps a path to its (status, headers, body), or to a function of the request's handler that gives them."""

    def __init__(self, tls=None):
        self.hits, self.names, self.closing = [], [], threading.Event()
        self.routes = {
            "/": lambda _: html(f"<p>Guests: {len(self.names)}</p>{FORMS}"),
            "/about": html("<p>About us</p>"),
            "/taken": html("<p>That name is taken</p>"),
            "/sign": self._sign,
            "/wipe": lambda _: self.names.clear() or redirect("/"),
            "/thanks": lambda request: html(f"<p>Thanks, {request.headers['Cookie'].rpartition('guest=')[2]}</p>"),
        }
        app = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
                app.hits.append(f"{self.command} {(path := urlsplit(self.path).path)}")
                route = app.routes.get(path, (404, {}, "Not found"))
                if reply := route(self) if callable(route) else route:
                    self.begin(reply[0], {"Content-Length": len(reply[2].encode()), **reply[1]})
                    self.wfile.write(reply[2].encode())

            do_POST = do_OPTIONS = do_GET

            def begin(self, status, headers):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, str(value))
                self.end_headers()

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.handle_error = lambda *_: None  # A page that closes hangs up.
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.port = self._http.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def _sign(self, request):
        if (name := request.form.get("name", [""])[0]) in self.names:
            return redirect("/taken")
        self.names.append(name)
        return redirect("/thanks", Set_Cookie=f"guest={name}")

    def stream(self, request):
        request.begin(200, {"Content-Type": "text/event-stream"})
        request.wfile.write(b"data: streamed\n\n")
        self.closing.wait()

    def echo(self, request):
        """A WebSocket that sends one short message back."""
        key = request.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = b64encode(hashlib.sha1(key.encode()).digest()).decode()
        request.protocol_version = "HTTP/1.1"
        request.begin(101, {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept})
        size, mask = request.rfile.read(2)[1] & 127, request.rfile.read(4)
        message = bytes(byte ^ mask[at % 4] for at, byte in enumerate(request.rfile.read(size)))
        request.wfile.write(bytes([0x81, size]) + message)
        self.closing.wait()

"""A small checkout in Web-Bench's format, and an outside agent on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.helpers import write

CONFIG = """
const port = process.env.EVAL_PROJECT_PORT
module.exports = {
  testDir: './',
  timeout: process.env.IS_EVAL_PRODUCTION ? 30000 : 1,
  workers: 1,
  use: { baseURL: `http://127.0.0.1:${port}` },
  webServer: { command: `node ${process.env.EVAL_PROJECT_ROOT}/server.js`, url: `http://127.0.0.1:${port}` },
}
"""
SERVER = """
require('http')
  .createServer((_, response) => response.setHeader('Content-Type', 'text/html').end(require('fs').readFileSync(__dirname + '/index.html')))
  .listen(process.env.EVAL_PROJECT_PORT)
"""
LIBRARY = """
const { expect } = require('@playwright/test')
exports.shows = async (page, word) => {
  await page.goto('/')
  expect(await page.innerText('body')).toContain(word)
}
"""


def page(*words):
    return f"<html><body>{' '.join(words)}</body></html>\n"


def spec(word):
    return f"""// Only for the executor.
const {{ test }} = require('@playwright/test')
test('it shows the {word}', ({{ page }}) => require('@lamp/checks').shows(page, '{word}'))
"""


def checkout(root, words=("shade", "bulb", "switch"), *, init=False, changes=None):
    """The project `lamp`, each of whose tasks asks for one more word on a page. A change to None removes a file."""
    words_by_id = ({"init": "stand"} if init else {}) | {f"task-{n}": word for n, word in enumerate(words, 1)}
    tasks = [{"id": id, "level": "easy", "description": f"Show the {word}."} for id, word in words_by_id.items()]
    manifest = {
        "name": "@web-bench/lamp",
        "eval": {"stable": True},
        "scripts": {"build": "node --check $EVAL_PROJECT_ROOT/server.js"},
        "devDependencies": {"@lamp/checks": "workspace:*"},
    }
    project = {
        "package.json": json.dumps(manifest),
        "playwright.config.js": CONFIG,
        "tasks.jsonl": "\n".join(map(json.dumps, tasks)),
        ".evalignore": "server.js\n",
        "src-init/server.js": SERVER,
        "src-init/index.html": page("stand"),
        "src/server.js": SERVER,
        "src/index.html": page("stand", *words),
        **{f"test/{id}.spec.js": spec(word) for id, word in words_by_id.items()},
    } | (changes or {})
    library = {"name": "@lamp/checks", "dependencies": {"@playwright/test": "1.57.0"}}
    write(root / "projects/lamp", {path: text for path, text in project.items() if text is not None})
    write(root / "libraries/checks", {"package.json": json.dumps(library), "index.js": LIBRARY})
    return root


class OutsideAgent:
    """Gives its `answers` in order, and the last for ever. One is JSON, a raw body, or an HTTP status."""

    def __init__(self):
        self.requests, self.answers = [], []
        agent = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                agent.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                answer = agent.answers.pop(0) if len(agent.answers) > 1 else agent.answers[0]
                body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
                self.send_response(answer if isinstance(answer, int) else 200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/agent"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

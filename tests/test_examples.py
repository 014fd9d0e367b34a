import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.fake_model import diligent
from tests.helpers import COUNTER, COUNTER_PLANS, write

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name, *arguments, **variables):
    command = [sys.executable, EXAMPLES / name, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_scoring_in_memory():
    assert [line.partition(":")[0] for line in run("score_in_memory.py")] == ["pass", "fail"]


def test_streaming_the_graph():
    assert run("stream_graph.py")[-1] == "aggregate -> pass"


def test_a_scorer():
    assert run("scorer.py")[0].startswith("fail: the scorer worst gives 0; adds: ")


@pytest.fixture
def ollama():
    """Ollama's chat API, in front of the fake model."""
    answer, texts = diligent({"dynamic-1": COUNTER_PLANS["counts"]}), []

    class Chat(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            texts.append(text := body["messages"][1]["content"])
            roles = {"checkpoints": "draft", "guide": "review", "plans": "plan", "verdicts": "judge"}
            role = next(roles[name] for name in body["format"]["properties"] if name in roles)
            content = json.dumps(answer(SimpleNamespace(role=role, text=text)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"message": {"content": content}, "prompt_eval_count": 9, "eval_count": 1}).encode()
            )

    with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", texts
        server.shutdown()


@pytest.mark.parametrize(("more", "said"), [("", "pass: "), ("<p>Lorem ipsum</p>", "fail: check.no_filler: it shows")])
def test_a_check_an_agent_and_a_model_client_in_under_sixty_lines(tmp_path, ollama, more, said):
    url, texts = ollama
    write(tmp_path, {"page.html": COUNTER.replace("</html>", f"{more}</html>")})
    assert run("extend.py", tmp_path / "page.html", "A counter.", OLLAMA_URL=url)[0].startswith(said)
    assert any("keyboard.1: Tab moves through BUTTON" in text for text in texts)
    assert len((EXAMPLES / "extend.py").read_text().splitlines()) < 60

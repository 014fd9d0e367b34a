import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.fake_model import Raw, diligent
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_PLANS, cli, write

EXAMPLES = Path(__file__).parents[1] / "examples"
DOCS = EXAMPLES.with_name("docs")


def run(name, *arguments, **variables):
    command = [sys.executable, EXAMPLES / name, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.end_to_end
def test_scoring_in_memory():
    assert [line.partition(":")[0] for line in run("score_in_memory.py")] == ["pass", "fail"]


@pytest.mark.end_to_end
def test_best_of_n_samples_until_an_app_passes_and_prints_it(fake):
    replies = iter(["No.", "No.", "No.", "No.", "No.", BROKEN_COUNTER, COUNTER, "No."])
    fake.answer = diligent({"dynamic-1": COUNTER_PLANS["counts"]}, generate=lambda _: Raw(next(replies)))
    printed = run("best_of_n.py", "x", "A counter.", OPENAI_BASE_URL=fake.url, OPENAI_API_KEY="none")
    assert (printed, fake.roles.count("generate"), fake.roles.count("draft")) == (COUNTER.splitlines(), 8, 1)


@pytest.mark.end_to_end
def test_streaming_the_graph():
    assert run("stream_graph.py")[-1] == "aggregate -> pass"


@pytest.mark.end_to_end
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
@pytest.mark.end_to_end
def test_a_check_an_agent_and_a_model_client_in_under_sixty_lines(tmp_path, ollama, more, said):
    url, texts = ollama
    write(tmp_path, {"page.html": COUNTER.replace("</html>", f"{more}</html>")})
    assert run("extend.py", tmp_path / "page.html", "A counter.", OLLAMA_URL=url)[0].startswith(said)
    assert any("keyboard.1: Tab moves through BUTTON" in text for text in texts)
    assert len((EXAMPLES / "extend.py").read_text().splitlines()) < 60


def blocks(page, *languages):
    return re.findall(rf"(?ms)^```({'|'.join(languages)})\n(.*?)^```", (DOCS / page).read_text())


def follow(block, folder):
    """Run a block of `appjudge` commands, and return what they print."""
    output = ""
    for line in block.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        assert program == "appjudge"
        done = cli(*arguments, cwd=folder)
        assert done.returncode == 0, done.stderr
        output += done.stdout
    return output


@pytest.mark.end_to_end
def test_the_tutorials_commands_print_what_it_shows(tmp_path, fake, monkeypatch):
    fake.answer = diligent({}, align={"analysis": "", "rules": []})
    monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url.removesuffix("/v1"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    for language, block in blocks("tutorial.md", "sh", "text"):
        if language == "sh":
            output = " ".join(follow(block, tmp_path).split())
            continue
        for line in block.replace("...\n", "").splitlines():
            assert " ".join(line.split()) in output
    assert (tmp_path / "runs/tutorial/report.html").is_file()
    assert "Only this judge matches the label on" in output
    assert "Our standard" in fake.requests[-1].text


def test_the_tutorial_quotes_its_task_file():
    ((_, quoted),) = blocks("tutorial.md", "yaml")
    assert set(quoted.splitlines()) <= set((EXAMPLES / "tutorial/tasks.yaml").read_text().splitlines())


@pytest.mark.end_to_end
def test_the_command_in_the_guide_to_extending_uses_all_three_parts(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    for app in (tmp_path / "examples/tutorial/apps").glob("*/*"):
        if (app.parent.name, app.name) != ("model-b", "counter.html"):
            app.unlink()
    (tmp_path / "examples/tutorial/apps/model-a").rmdir()
    ((_, command),) = blocks("extending.md", "sh")
    follow(command, tmp_path)
    shown = cli("show", "runs/extended", "model-b", "counter", cwd=tmp_path).stdout
    assert "the scorer worst gives 0" in shown
    assert "no_filler" in shown
    assert "keyboard.1: Tab moves through BUTTON" in shown

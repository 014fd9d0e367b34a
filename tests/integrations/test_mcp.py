"""A real MCP client, and the server as a process of its own. Run with `make test-integrations`."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from base64 import b64decode
from contextlib import asynccontextmanager, suppress

import psutil
import pytest

from appjudge.tasks.step import SIGNATURES
from tests.fake_model import diligent
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_TASK, COUNTS, STARTS, command, write
from tests.integrations.processes import drivers, is_running
from tests.servers import Server

pytestmark = pytest.mark.integrations

CHECKPOINTS = COUNTER_TASK["checkpoints"]
THROWS = "<!doctype html><p>Count: 0</p><button id=add>Add</button><script src=app.js></script>"


@asynccontextmanager
async def connected(*options):
    from mcp import Client, StdioServerParameters

    program, *arguments = command("mcp", *options)
    async with Client(StdioServerParameters(command=program, args=arguments, env=dict(os.environ))) as client:
        yield client


def texts(result):
    return "\n".join(each.text for each in result.content if each.type == "text")


async def test_an_agent_checks_a_broken_app_fixes_it_and_is_held_to_the_same_checkpoints(fake, tmp_path):
    fake.answer = diligent({"intention-1": COUNTS, "static-1": STARTS, "dynamic-1": COUNTS})
    page = write(tmp_path, {"counter.html": BROKEN_COUNTER}) / "counter.html"
    arguments = {"path": str(page), "prompt": "A counter."}
    async with connected("--model", "openai/judge", "--base-url", fake.url) as client:
        broken, first_drivers = await client.call_tool("check_app", arguments), drivers()
        page.write_text(COUNTER)
        fixed = await client.call_tool("check_app", arguments)
        assert drivers() == first_drivers != set()
    before, after = broken.structured_content, fixed.structured_content
    assert (before["outcome"], after["outcome"], broken.is_error) == ("fail", "pass", False)
    assert [each["text"] for each in before["checkpoints"]] == [each["text"] for each in after["checkpoints"]]
    assert len(fake.of("draft")) == 1
    (step,) = before["checkpoints"][-1]["failing_steps"]
    assert (step["after"], step["expected"]) == (['click "Add"'], 'expect text="Count: 1"')
    assert "Count: 2" in texts(broken)
    images = [b64decode(each.data) for each in broken.content if each.type == "image"]
    assert len(images) > 1
    assert all(image.startswith(b"\xff\xd8") for image in images)


async def test_steps_need_no_model_and_bad_input_leaves_the_server_alive(tmp_path):
    write(tmp_path, {"index.html": THROWS, "app.js": "add.onclick = () => {\n  missing();\n};"})
    page = {"html": COUNTER, "checkpoints": CHECKPOINTS}
    mistakes = {
        "exactly one of": page | {"path": str(tmp_path)},
        "what the app is meant to do": {"html": COUNTER},
        "No such file": {"path": str(tmp_path / "gone.html"), "prompt": "A counter."},
        "steps #1: `click` needs `target`": page | {"checkpoints": [CHECKPOINTS[0] | {"steps": [{"do": "click"}]}]},
        "2 checkpoints have the id": page | {"checkpoints": CHECKPOINTS[:1] * 2},
        "viewport": page | {"conditions": {"viewport": "wide"}},
        "not a web URL": {"url": (tmp_path / "index.html").as_uri(), "prompt": "A counter."},
        "reset: no such field": page | {"reset": "true"},
    }
    async with connected() as client:
        (tool,) = (await client.list_tools()).tools
        for message, arguments in mistakes.items():
            result = await client.call_tool(tool.name, arguments)
            assert result.is_error
            assert message in texts(result)
        folder = await client.call_tool(tool.name, {"path": str(tmp_path), "checkpoints": CHECKPOINTS})
        working = await client.call_tool(tool.name, page)
    assert (folder.structured_content["outcome"], working.structured_content["outcome"]) == ("fail", "pass")
    (error,) = folder.structured_content["errors"]
    assert (error["file"], error["line"]) == ("app.js", 2)
    assert "no model" in tool.description
    assert len(tool.description) < 2000  # Some clients cut off a longer one.
    assert all(f"\n- {name}" in tool.input_schema["properties"]["checkpoints"]["description"] for name in SIGNATURES)


async def test_a_url_must_be_on_an_allowed_host_and_is_reset_as_the_server_was_told(tmp_path):
    with Server() as site, Server() as other:
        options = ("--allow-host", site.host, "--reset", f"touch {tmp_path / 'reset'}")
        async with connected(*options) as client:
            refused = await client.call_tool("check_app", {"url": other.url, "checkpoints": CHECKPOINTS})
            assert (refused.is_error, other.requests, (tmp_path / "reset").exists()) == (True, [], False)
            outcomes = []
            for page in (BROKEN_COUNTER, COUNTER):
                site.serve("/", page, "text/html")
                result = await client.call_tool("check_app", {"url": site.url, "checkpoints": CHECKPOINTS})
                outcomes.append(result.structured_content["outcome"])
    assert "--allow-host" in texts(refused)
    assert outcomes == ["fail", "pass"]
    assert (tmp_path / "reset").exists()


@pytest.fixture
def stalled(fake):
    """The options for a model that leaves its first plan unanswered, and an event that is set once it is asked."""
    asked, ended, answer = threading.Event(), threading.Event(), diligent({})

    def stall(request):
        if request.role == "plan" and not asked.is_set():
            asked.set()
            ended.wait()
        return answer(request)

    fake.answer = stall
    yield ("--model", "openai/judge", "--base-url", fake.url), asked
    ended.set()


async def test_a_long_check_reports_progress_and_can_be_cancelled(stalled):
    options, asked = stalled
    progress = asyncio.Queue()
    async with asyncio.timeout(300), connected(*options) as client:
        arguments = {"html": COUNTER, "prompt": "A counter."}
        call = asyncio.create_task(
            client.call_tool("check_app", arguments, progress_callback=lambda done, *_: progress.put(done))
        )
        assert await progress.get() < await progress.get()
        assert await asyncio.to_thread(asked.wait, 200)
        call.cancel()
        with suppress(asyncio.CancelledError):
            await call
        # Checks take turns, so this one ends only if the first has.
        result = await client.call_tool("check_app", {"html": BROKEN_COUNTER, "checkpoints": CHECKPOINTS})
    assert result.structured_content["outcome"] == "fail"


NOISY = """
import os
print("loading")

class Noisy:
    name = "noisy"

    async def gather(self, context, evidence):
        print("printing")
        os.system("echo from a child")
        return []
"""


def test_closing_standard_input_during_a_check_ends_every_process_and_only_the_protocol_was_printed(stalled, tmp_path):
    options, asked = stalled
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    call = {"name": "check_app", "arguments": {"html": COUNTER, "prompt": "A counter."}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    plugin = write(tmp_path, {"noisy.py": NOISY}) / "noisy.py"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command("mcp", *options, "--agent", f"{plugin}:Noisy"), text=True, **pipes) as server:
        print(*(json.dumps({"jsonrpc": "2.0"} | each) for each in messages), sep="\n", file=server.stdin, flush=True)
        assert asked.wait(200)
        children = psutil.Process(server.pid).children(recursive=True)
        output, errors = server.communicate(timeout=200)
    assert server.returncode == 0
    assert {json.loads(line)["jsonrpc"] for line in output.splitlines()} == {"2.0"}
    assert [word for word in ("loading", "printing", "from a child", "Traceback") if word in errors] == ["loading", "printing", "from a child"]  # fmt: skip
    assert children
    for _ in range(60):
        if not (children := list(filter(is_running, children))):
            break
        psutil.wait_procs(children, timeout=1)
    assert children == []


def test_without_the_extra_the_command_says_how_to_install_it():
    code = "import sys; sys.modules['mcp'] = None; from appjudge.cli.main import run; run(['mcp'])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "pip install '.[mcp]'" in done.stderr

import asyncio
import json
import socket
from dataclasses import replace

import pytest

from appjudge import App, Task, read_app
from appjudge.agents.context import AppContext
from appjudge.agents.visit import visit
from appjudge.hosting.projects.builder import Builder
from tests.helpers import FIXTURES, step

GUESTBOOK = read_app(FIXTURES / "guestbook")


@pytest.fixture(scope="module")
async def built():
    return await Builder().build(GUESTBOOK)


@pytest.fixture
def use(browser, built):
    """Take steps in the guest book. With `asking`, it has an Ask button that makes that request."""

    async def run(*steps, asking=()):
        button = f"<button onclick='ask(...{json.dumps(asking)})'>Ask</button><p id=".encode()
        files = {"server.js": built.server["server.js"].replace(b"<p id=", button)}
        context = AppContext.of(Task(id="t", prompt="p"), App(files), browser)
        context = context.with_build(replace(built, server=files))
        async with visit(context, patient=True) as current:
            await current.run(steps, "none")
        assert [result.status for result in current.results] == ["ok"] * len(steps), current.results[-1]
        return current

    return run


def events(current):
    return [str(event) for result in current.results for event in result.events]


async def test_state_outlasts_a_redirect_and_a_reload_but_not_the_page(use):
    signed = [step("expect", text="Guests: 1"), step("expect", text="Last signed here: Ada")]
    first = await use(step("fill", "Name", value="Ada"), step("click", "Sign"), *signed, step("reload"), *signed)
    second = await use(step("expect", text="Guests: 0"), step("expect", text="Today is 2025-06-11"))
    assert first.opened_as.lines == second.opened_as.lines
    assert first.results[-1].doubt is None


async def test_page_time_waits_for_a_slow_answer(use):
    current = await use(step("click", "Ask"), asking=["/slow"])
    assert current.results[0].changes == ("+ Worth the wait",)


async def test_a_request_that_is_never_answered_brings_doubt_and_ends_with_the_page(use, monkeypatch):
    monkeypatch.setattr("appjudge.browser.relay._MAX_CLOCK_HOLD", 0.5)
    current = await use(step("click", "Ask"), step("wait", value=0), asking=["/never"])
    assert "kept waiting" in current.results[-1].doubt
    assert not [task for task in asyncio.all_tasks() if "Relay" in repr(task)]


async def test_a_page_may_call_its_server_by_port_with_cookies(use):
    request = ["http://localhost:4001/", {"method": "PUT", "credentials": "include"}]
    await use(step("click", "Ask"), step("click", "Ask"), step("expect", text="Cookie: seen=1"), asking=request)


async def test_another_port_is_not_the_machines(use):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        current = await use(step("click", "Ask"), step("expect", text="No answer"), asking=[url])
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert url in current.results[-1].doubt


async def test_a_server_that_crashes_is_the_apps_fault(use):
    current = await use(step("click", "Ask"), step("expect", text="No answer"), asking=["/crash"])
    assert "ReferenceError: missing is not defined" in events(current)[0]
    assert current.results[-1].doubt is None


@pytest.mark.parametrize(
    ("path", "seconds", "doubt"),
    [("/database", 0, "needs a network or a database"), ("/events", 0, "streams events"), ("/", 60, "a long wait")],
)
async def test_what_the_server_lacks_here_puts_a_failure_in_doubt(use, path, seconds, doubt):
    current = await use(step("wait", value=seconds), step("click", "Ask"), asking=[path])
    assert current.results[0].doubt is None
    assert doubt in current.results[1].doubt

"""Pages that use what is on other hosts."""

import pytest

from appjudge.hosting.cdn.modes import open_cdn
from tests.helpers import step
from tests.servers import Server


@pytest.mark.parametrize(
    "script",
    [
        "const request = new XMLHttpRequest(); request.open('GET', URL, false); request.send(); eval(request.response)",
        "setTimeout(() => out.textContent ||= 'Gave up', 1000); import(URL)",
    ],
)
async def test_a_slow_library_is_no_hang_and_takes_no_page_time(take, script):
    with Server() as server:
        server.serve("/slow.js", "out.textContent ||= 'Came'")
        server.delay = 2
        html = f'<p id=out></p><button onclick="{script.replace("URL", repr(f"{server.url}/slow.js"))}">Go</button>'
        async with open_cdn("live", [server.host]) as cdn:
            visit = await take(html, step("click", "Go"), step("expect", text="Came"), cdn=cdn, hang_seconds=1)
    assert visit.statuses == ["ok", "ok"]


async def test_an_error_inside_a_library_is_reported_in_full(take):
    with Server() as server:
        server.serve("/kit.js", "onclick = () => { throw new RangeError('too far') }")
        async with open_cdn("live", [server.host]) as cdn:
            visit = await take(
                f"<script src={server.url}/kit.js></script><button>Go</button>", step("click", "Go"), cdn=cdn
            )
    assert visit.events == ["error: too far"]

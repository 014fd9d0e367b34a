import asyncio
import re
import socket
from collections import Counter
from importlib.resources import files

import pytest

from appjudge import App, SetupError, Task
from appjudge.agents import visit as visits
from appjudge.agents.context import AppContext
from appjudge.browser.chromium import Chromium
from appjudge.browser.limiter import PageLimiter
from tests.helpers import COUNTER, FIXTURES, page, step

GO = step("click", "Go")


def button(script):
    return f"<button id=go>Go</button><script>go.onclick = () => {{ {script} }}</script>"


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("for (;;);", "hang"),
        ("setInterval(() => { for (;;); }, 10)", "hang"),
        ("while (!prompt('Age?'));", "hang"),
        ("while (prompt('Name?') === '');", "ok"),
        ("for (let i = 0; i < 1e5; i++) console.error(i)", "ok"),
        ("for (let i = 0; i < 40; i++) open('/')", "ok"),
    ],
)
async def test_a_misbehaving_page_ends_and_leaves_its_neighbour_alone(take, script, status):
    misbehaving, neighbour = await asyncio.gather(
        take(button(script), GO, hang_seconds=2 if status == "hang" else 20),
        take(COUNTER, step("click", "Add"), step("expect", text="Count: 1")),
    )
    assert misbehaving.statuses == [status]
    assert len(misbehaving.events) < 50
    assert neighbour.statuses == ["ok", "ok"]


@pytest.mark.parametrize("block", ["new Array(1e6).fill(0.5)", "new Uint8Array(2e7).fill(1)"])
async def test_a_page_that_eats_memory_crashes_alone(browser, take, block):
    neighbour = await (await browser.start()).new_page()
    await neighbour.set_content("Still here")
    memory_hog = button(f"window.kept = []; while (kept.length < 150) kept.push({block}); for (;;);")
    assert (await take(memory_hog, GO, hang_seconds=30)).statuses == ["crash"]
    assert await neighbour.inner_text("body") == "Still here"
    await neighbour.close()


async def test_a_browser_that_outgrows_its_memory_is_ended_and_no_page_is_blamed(browser, take, monkeypatch):
    async with visits.visit(AppContext.of(Task(id="t", prompt="p"), page(COUNTER), browser)) as current:
        ended = asyncio.Event()
        (await browser.start()).on("disconnected", lambda _: ended.set())
        with monkeypatch.context() as patch:
            patch.setattr("appjudge.browser.memory.SHARED_MEGABYTES", 1)
            await asyncio.wait_for(ended.wait(), 60)
        await current.run([step("click", "Add")], "none")
    assert current.results[0].status == "fault"
    assert (await take(COUNTER)).lines[0] == "Count: 0"


async def test_a_page_too_large_to_search_neither_meets_nor_fails_an_absence(take):
    visit = await take("<i></i>" * 30_000 + "Error", step("expect", absent="Error"), hang_seconds=30)
    assert visit.statuses == ["unmet"]
    assert "over 30000 elements" in visit.results[0].doubt


async def test_a_page_reaches_no_listener(take):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        port = tcp.getsockname()[1]
        udp.bind(("127.0.0.1", port))
        html = (FIXTURES / "leak.html").read_text().replace("new URLSearchParams(location.search).get('p')", str(port))
        app = App({"index.html": html.encode(), "sw.js": (FIXTURES / "sw.js").read_bytes()})
        visit = await take(app, GO, step("wait", value="3"), step("expect", text="never"), step("reload"))
        assert f"blocked: http://127.0.0.1:{port}/fetch" in visit.events
        for listener, receive in ((tcp, tcp.accept), (udp, lambda: udp.recv(1))):
            listener.settimeout(0.5)
            with pytest.raises(TimeoutError):
                receive()


async def test_a_page_reads_no_local_file(take, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("top secret")
    html = f"""<h1>App</h1><iframe src="{secret.as_uri()}"></iframe><iframe src="/..{secret}"></iframe>"""
    assert (await take(html, step("expect", text="top secret"))).statuses == ["unmet"]


async def test_a_link_out_of_the_app_leaves_the_page_as_it_is(take):
    visit = await take("<a href='https://example.invalid/'>Go</a>", GO, step("expect", text="Go"))
    assert visit.statuses == ["ok", "ok"]
    assert "outside the app" in visit.events[0]


async def test_a_browser_that_has_died_is_started_again(browser, take):
    await (await browser.start()).close()
    assert (await take(COUNTER)).lines[0] == "Count: 0"


async def test_a_browser_setting_that_names_nothing_is_explained(monkeypatch):
    monkeypatch.setenv("APPJUDGE_BROWSER", "/no/such/chromium")
    async with Chromium() as chromium:
        with pytest.raises(SetupError, match="APPJUDGE_BROWSER is '/no/such/chromium'"):
            await chromium.start()


async def test_a_page_that_needs_an_idle_machine_works_alone():
    limiter, inside, others = PageLimiter(3), set(), {}

    async def work(name):
        async with limiter.enter(alone=name == "suspect"):
            inside.add(name)
            await asyncio.sleep(0.01)
            others[name] = inside - {name}
            inside.remove(name)

    await asyncio.gather(*map(work, ["a", "b", "suspect", "c", "d"]))
    assert others["suspect"] == set()
    assert others["a"] == {"b"}
    assert others["c"] == {"d"}


def test_no_two_of_our_scripts_define_one_function():
    sources = (path.read_text() for path in files("appjudge.browser").joinpath("js").iterdir())
    names = Counter(
        name for source in sources for name in re.findall(r"^(?:const \w+ = \()?api\.(\w+) = ", source, re.M)
    )
    assert [name for name, count in names.items() if count > 1] == []
    assert len(names) > 50

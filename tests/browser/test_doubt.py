"""A doubt is recorded only where a limit of appjudge could have changed something."""

import pytest

from appjudge import App
from appjudge.browser.pictures import size_of
from tests.helpers import step

GO = step("click", "Go")


def buttons(*scripts):
    return "<p id=out></p>" + "".join(
        f"<button id=b{n}>Go {n}</button><script>b{n}.onclick = async () => {{ {script} }}</script>"
        for n, script in enumerate(scripts)
    )


def doubts(visit):
    return [bool(result.doubt) for result in visit.results]


async def test_a_remote_image_gets_a_placeholder_and_casts_doubt_only_if_its_pixels_are_read(take):
    html = "<canvas id=c></canvas>" + buttons(
        """pen = c.getContext("2d"); const i = new Image(); i.crossOrigin = ""; i.src = "https://example.invalid/300x200";
        i.onload = () => { pen.drawImage(i, 0, 0); out.append(i.width + " wide") };
        out.style.background = "url(https://example.invalid/b.jpg)"; new Audio("https://example.invalid/a.mp3")""",
        "pen.getImageData(0, 0, 1, 1)",
    )
    visit = await take(html, step("click", "Go 0"), step("click", "Go 1"))
    assert "+ 300 wide" in visit.results[0].changes
    assert doubts(visit) == [False, True]


async def test_a_picture_that_a_script_fetches_gets_a_placeholder_that_it_can_decode_and_casts_doubt(take):
    html = buttons(
        """const file = await (await fetch("https://example.invalid/640x480/map.JPG?v=2")).blob();
        out.append((await createImageBitmap(file)).width + " wide")"""
    )
    visit = await take(html, step("click", "Go 0"), step("expect", text="640 wide"))
    assert visit.results[1].status == "ok"
    assert "got a grey stand-in" in visit.results[1].doubt


@pytest.mark.parametrize(
    ("path", "size"),
    [
        ("photo-1506744038136-46273834b3fb?w=400&h=300", (400, 300)),
        ("id/237/200/300", (200, 300)),
        ("600x400/png", (600, 400)),
        ("150?img=3", (150, 150)),
        ("avatars/svg?seed=kim", (128, 128)),
        ("13/4093/2724.png", (256, 256)),
        ("uploads/2024/05/cat.jpg?w=0", (320, 240)),
    ],
)
def test_a_placeholder_has_the_size_that_its_url_gives(path, size):
    assert size_of(f"https://example.invalid/{path}") == size


async def test_a_blocked_request_casts_doubt_only_if_it_is_waited_for_and_only_until_a_reload(take):
    start = "const url = 'https://example.invalid/' + Math.random(), x = new XMLHttpRequest(); x.open('POST', url);"
    ways = {
        "fetch(url)": False,
        "fetch(url).catch(() => {})": False,
        "navigator.sendBeacon(url)": False,
        "x.send()": False,
        "await fetch(url)": True,
        "fetch(url).catch((e) => console.log(e)).then((r) => out.append(r))": True,
        "fetch(url).catch(() => out.append('Failed'))": True,
        "x.send(); x.onload = () => {}": True,
    }
    steps = [
        each
        for n in range(len(ways))
        for each in (step("click", f"Go {n}"), step("expect", absent="?"), step("reload"))
    ]
    visit = await take(buttons(*(start + way for way in ways)), *steps)
    assert dict(zip(ways, doubts(visit)[1::3], strict=True)) == ways
    assert not any(doubts(visit)[2::3])
    assert not any("error" in str(event) for result in visit.results[:12] for event in result.events)


async def test_doubt_outlasts_a_reload_if_the_answer_might_have_been_stored(take):
    html = buttons("localStorage.rate = await fetch('https://example.invalid/')") + "<script>localStorage.rate</script>"
    assert (await take(html, GO, step("expect", absent="?"), step("reload"))).results[-1].doubt


async def test_a_trackers_script_casts_doubt_only_if_it_is_called(take, monkeypatch):
    monkeypatch.setattr("appjudge.browser.trackers._TRACKERS", ("example.invalid",))
    html = "<script src=https://cdn.example.invalid/t.js></script>" + buttons("nope()", "mixpanel.track()")
    assert doubts(await take(html, step("click", "Go 0"), step("click", "Go 1"))) == [False, True]


SUM = "let sum = 0; for (let i = 0; i < 5e7; i++) sum += i % 7;"


async def test_page_time_stands_still_for_work_in_the_background(take):
    blob = "new Worker(URL.createObjectURL(new Blob([`onmessage = () => { " + SUM + " postMessage('blob') }`])))"
    works = {
        "blob": f"await ask({blob})",
        "classic": "await ask(new Worker('js/classic.js'))",
        "module": "await ask(new Worker('js/module.js', { type: 'module' }))",
        "32": """(await crypto.subtle.deriveBits({ name: "PBKDF2", salt: new Uint8Array(8), iterations: 3e5, hash: "SHA-512" },
            await crypto.subtle.importKey("raw", new Uint8Array(8), "PBKDF2", false, ["deriveBits"]), 256)).byteLength""",
        "read": "await new Promise((done) => { const r = new FileReader(); r.onload = () => done(r.result); r.readAsText(new Blob(['read'])) })",
    }
    script = """const ask = (worker) => new Promise((done) => { worker.onmessage = (event) => done(event.data); worker.postMessage(0) });
    await new Promise((done) => setTimeout(done, 2000)); const began = Date.now();"""
    script += "".join(f"out.append({work}, ' ');" for work in works.values()) + "out.append(Date.now() - began)"
    files = {
        "index.html": buttons(script),
        "js/classic.js": "importScripts('name.js'); onmessage = () => setTimeout(() => { "
        + SUM
        + " postMessage(word) })",
        "js/name.js": "var word = 'classic'",
        "js/module.js": "export {}; onmessage = async () => postMessage(await (await fetch('name.txt')).text())",
        "js/name.txt": "module",
    }
    visit = await take(App({name: text.encode() for name, text in files.items()}), GO, step("wait", value=3))
    assert visit.lines[0] == " ".join([*works, "0"])
    assert doubts(visit) == [False, False]


async def test_a_worker_that_never_stops_is_waited_for_once(take, monkeypatch):
    monkeypatch.setattr("appjudge.browser.page._WORK_BUDGET", 0.3)
    html = buttons("new Worker(URL.createObjectURL(new Blob(['(function go() { setTimeout(go, 10) })()'])))")
    visit = await take(html, GO, step("wait", value=1), step("reload"))
    assert visit.statuses == ["ok"] * 3
    assert doubts(visit) == [True, True, False]
    assert sum("in the background" in event for event in visit.events) == 1

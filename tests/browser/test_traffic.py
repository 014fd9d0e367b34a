"""Pages of an app that is already running. Every server here is the test's own, on loopback."""

import ssl
import subprocess
import threading
import time

import pytest

from appjudge import App, InputError, SetupError, Task
from appjudge.agents.context import AppContext
from appjudge.agents.visit import visit
from tests.helpers import step, write
from tests.running_app import SESSION, Guestbook, html, redirect


@pytest.fixture
def site():
    with Guestbook() as server:
        yield server


@pytest.fixture
def other():
    with Guestbook() as server:
        yield server


@pytest.fixture
async def open_at(browser):
    """Take steps on a fresh page of a running app. Apps with the same options share a browser, as its pages do."""
    contexts = {}

    async def run(url, *steps, **options):
        if (key := str((url, options))) not in contexts:
            contexts[key] = AppContext.of(Task(id="t", prompt="p"), App.at(url, **options), browser)
        async with visit(contexts[key]) as page:
            page.on_load = list(map(str, page.page.take_events()))
            await page.run(steps, past_failures=True)
        page.statuses = [result.status for result in page.results]
        return page

    yield run
    for context in contexts.values():
        await browser.release(context.hosting, context.conditions)


async def test_nothing_reaches_another_port_of_the_same_host(open_at, site, other, caplog):
    away, socket = other.url, other.url.replace("http", "ws")
    site.routes |= {
        "/hop": redirect("/hop2"),
        "/hop2": redirect(f"{away}/redirected"),
        "/worker.js": (200, {"Content-Type": "text/javascript"}, f"fetch('{away}/w'); new WebSocket('{socket}/ww')"),
        "/": html(f"""<p id=out></p><iframe src={away}/frame></iframe><iframe src=/hop></iframe><img src={away}/image>
        <form method=post action={away}/form><button>Post</button></form><a href=/hop>Hop</a>
        <button onclick="new SharedWorker('/worker.js'); window.open('{away}/tab'); window.open('/hop')">Tabs</button>
        <script>
        const ends = (each) => new Promise((resolve) => (each.onerror = resolve));
        navigator.sendBeacon("{away}/beacon"); new Worker("/worker.js");
        const tries = [fetch("{away}/fetch"), fetch("/hop"), ends(new EventSource("{away}/events"))];
        Promise.allSettled([...tries, ends(new WebSocket("{socket}/socket"))]).then(() => out.append("All ended"));
        </script>"""),
    }
    clicks = [step("click", name) for name in ("Post", "Hop")]
    page = await open_at(site.url, *clicks, step("expect", text="All ended"), step("click", "Tabs"))
    assert other.hits == []
    assert page.statuses == ["ok"] * 4
    events = " ".join([*page.on_load, *(str(event) for result in page.results for event in result.events)])
    remedy = f"`allow_origins='{away}'`"
    for path in ("frame", "redirected", "fetch", "events", "form", "tab"):
        assert f"blocked: {away}/{path} ({remedy} would allow it)" in events
    assert f"blocked: {socket}/socket" in events
    assert page.results[0].doubt
    assert caplog.text.count("kept from reaching") == 1


async def test_a_page_uses_an_api_a_stream_and_a_socket_at_an_origin_that_is_named(open_at, site, other):
    shared = {"Access-Control-Allow-Origin": "*", "Content-Type": "application/json"}
    other.routes |= {"/api": (200, shared, '"fetched"'), "/socket": other.echo}
    site.routes |= {
        "/events": site.stream,
        "/app": html(f"""<p id=out></p><button onclick="socket.send('echoed')">Send</button>
        <a href=/about target=_blank>About</a><script>
        const show = (text) => out.append(` ${{text}}`), socket = new WebSocket("ws://127.0.0.1:{other.port}/socket");
        show(location.search + location.hash + (Date.now() >= {int(time.time()) * 1000} ? " now" : ""));
        fetch("{other.url}/api").then((reply) => reply.json()).then(show);
        socket.onopen = () => show("open");
        socket.onmessage = new EventSource("/events").onmessage = (event) => show(event.data);
        </script>"""),
    }
    seen = [step("expect", text=text) for text in ("?a=1#b now", "fetched", "streamed", "open")]
    steps = (*seen, step("click", "Send"), step("expect", text="echoed"), step("click", "About"))
    page = await open_at(f"localhost:{site.port}/app?a=1#b", *steps, allow_origins=[other.url])
    assert page.statuses == ["ok"] * 7
    assert "About us" in page.snapshot.lines
    assert page.results[-1].doubt is None


@pytest.mark.end_to_end
async def test_a_first_page_that_is_not_the_apps_is_an_error_of_the_set_up(open_at, site, other):
    site.routes["/api"] = html("", 503)
    for reply, message in [
        (html("", 502), "answered 502, so the app behind it is down"),
        (html("<script>fetch('/api')</script>Loading"), "/api: the server answered 503"),
        (html("", 404), "answered 404. Give the address"),
        (html("", 401), "answered 401. Give a saved login"),
        (redirect(other.url), f"redirects to another origin.*allow_origins='{other.url}'"),
    ]:
        site.routes["/"] = reply
        with pytest.raises(SetupError, match=message):
            await open_at(site.url)
    assert other.hits == []


@pytest.mark.end_to_end
async def test_a_server_that_goes_down_between_two_steps_is_an_error_of_the_set_up(open_at, site):
    site.routes["/about"] = lambda _: site.stop() or html("<a href=/>Home</a>")
    with pytest.raises(SetupError, match=r"cannot be reached \(net::ERR_CONNECTION_REFUSED\)"):
        await open_at(site.url, step("click", "About"), step("click", "Home"))


@pytest.mark.end_to_end
async def test_page_time_waits_for_a_slow_reply_and_one_that_never_comes_is_doubt(open_at, site, monkeypatch):
    site.routes |= {
        "/slow": lambda _: threading.Event().wait(3) or (200, {}, "Saved"),
        "/never": lambda _: site.closing.wait() and None,
        "/": html("""<p id=out></p><button onclick="save('/slow')">Slow</button>
        <button onclick="save('/never')">Never</button><script>
        const save = (path) => fetch(path).then((reply) => reply.text())
          .then((text) => (out.textContent = text));
        </script>"""),
    }
    saved = step("expect", text="Saved")
    _, slow = (await open_at(site.url, step("click", "Slow"), saved)).results
    assert (slow.status, slow.doubt) == ("ok", None)
    monkeypatch.setattr("appjudge.browser.traffic.REPLY_SECONDS", 0.2)
    _, never = (await open_at(site.url, step("click", "Never"), saved)).results
    assert "had not answered" in never.doubt


@pytest.mark.end_to_end
async def test_a_self_signed_certificate_must_be_accepted_by_the_user(open_at, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:prime256v1",
        "-nodes",
        "-subj",
        "/CN=localhost",
    ]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Guestbook(tls) as site:
        with pytest.raises(SetupError, match=r"ERR_CERT_AUTHORITY_INVALID.*insecure=True"):
            await open_at(site.url)
        assert "Guests: 0" in (await open_at(site.url, insecure=True)).snapshot.lines


@pytest.mark.end_to_end
async def test_a_login_that_the_server_no_longer_accepts_is_noticed(open_at, site, tmp_path):
    cookie = {"name": "sid", "value": SESSION, "domain": "127.0.0.1", "path": "/"}
    login = write(tmp_path, {"login.json": {"cookies": [cookie]}}) / "login.json"
    site.routes |= {"/": redirect("/enter"), "/enter": html("<input type=password aria-label=Passwort>")}
    with pytest.raises(SetupError, match="saved login has expired"):
        await open_at(site.url, login=login)
    write(tmp_path, {"damaged.json": {"cookies": [cookie | {"sameSite": "sometimes"}]}})
    with pytest.raises(InputError, match="refuses the saved login"):
        await open_at(site.url, login=tmp_path / "damaged.json")

"""What an app can and cannot do in a rater's browser."""

import asyncio
import contextlib
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.async_api import expect

from appjudge import App, SetupError, Task, check_async, label
from tests.calibration.labelling.helpers import cases, stored_run
from tests.helpers import FIXTURES, page
from tests.hosting.projects.examples import app_of, manifest

SAVES = """<p id=out></p><button onclick="localStorage.n = +(localStorage.n ?? 0) + 1; show()">Add</button>
<script>const show = () => out.textContent = `Saved ${localStorage.n ?? 0}`; show()</script>"""


@pytest.fixture
def form():
    """Stands where Label Studio would: it sets a session cookie, embeds a viewer, and notes any other request."""
    others = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name, _, viewer = self.path.partition("?")
            if name not in ("/form", "/favicon.ico"):
                others.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Set-Cookie", "sessionid=secret")
            self.end_headers()
            self.wfile.write(f'<h1>The form</h1><embed type="text/html" width=1100 height=500 src="{viewer}">'.encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.url, server.others = f"http://ls.lab.localhost:{server.server_port}", others
        yield server
        server.shutdown()


@pytest.fixture
async def shown(raters_browser, form, tmp_path):
    """Show an app inside the form. Returns the form's page, the viewer's frame and the app's."""
    async with contextlib.AsyncExitStack() as stack:

        async def show(app, run=None):
            run = run or stored_run(tmp_path / "run", 1, ["alder"], app=lambda *_: app)
            served = stack.enter_context(label.serve(run, apps_port=0, apps_only=True))
            label.sample(run, 1)  # After the server has started, as a top-up would be.
            tab = await (await stack.enter_async_context(await raters_browser.new_context())).new_page()
            await tab.goto(f"{form.url}/form?{served.apps_url.replace('//', '//view.')}/{cases(run)[0]['id']}")
            (viewer,) = tab.main_frame.child_frames
            return tab, viewer, viewer.frame_locator("iframe")

        yield show


async def test_an_app_keeps_its_storage_until_the_rater_starts_over(shown):
    tab, viewer, app = await shown(page(SAVES))
    await app.get_by_text("Add").click()
    await viewer.get_by_role("button", name="Reload").click()
    await app.get_by_text("Add").click()
    await expect(app.get_by_text("Saved 2")).to_be_visible()
    await viewer.get_by_text("Start over").click()
    await expect(app.get_by_text("Saved 0")).to_be_visible()
    assert await tab.evaluate("document.cookie") == "sessionid=secret"


async def test_an_app_gets_its_own_files_at_desktop_or_phone_width(shown):
    script = "const show = () => out.textContent = `Width ${innerWidth}`; show(); onresize = show"
    _, viewer, app = await shown(page("<p id=out></p><script type=module src=main.js></script>", main_js=script))
    await expect(app.get_by_text("Width 1100")).to_be_visible()
    await viewer.get_by_text("Phone width").click()
    await expect(app.get_by_text("Width 390")).to_be_visible()


async def test_an_app_gets_the_library_files_that_the_judge_got(shown, registry, tmp_path):
    files = {
        "start.js": (
            "document.head.append(Object.assign(document.createElement('script'), "
            "{src: new URL('late.js?v=1', document.currentScript.src)}))"
        ),
        "late.js": "document.body.append('Came late')",
        "main.js": "export { word } from '/kit@1.0.0/word.js'",
        "word.js": "export const word = 'Imported'",
        "kit.css": "h1 { color: rgb(1, 2, 3) }",
    }
    registry.publish("kit", "1.0.0", files)
    html = """<link rel=stylesheet href="//cdn.jsdelivr.net/npm/kit/kit.css"><h1 id=out>Waiting</h1>
    <script src="https://cdn.jsdelivr.net/npm/kit/start.js" integrity="sha256-AAAA" crossorigin></script>
    <script type=importmap>{"imports": {"kit/": "https://unpkg.com/kit@1.0.0/"}}</script>
    <script type=module>import { word } from "kit/main.js"; out.textContent = word</script>"""
    run = await check_async(page(html), Task(id="t", prompt="A kit."), out=tmp_path / "run")
    registry.emptied()
    shutil.rmtree(os.environ["APPJUDGE_CACHE"])
    _, _, app = await shown(None, run)
    await expect(app.get_by_text("Came late")).to_be_visible()
    await expect(app.get_by_text("Imported")).to_have_css("color", "rgb(1, 2, 3)")


async def judged_run(files, tmp_path):
    return await check_async(app_of(files), Task(id="t", prompt="An app."), out=tmp_path / "run")


async def test_a_project_is_shown_as_it_was_built_with_no_need_of_a_sandbox(shown, tmp_path, request):
    run = await judged_run({"package.json": manifest(build="mkdir dist; echo Built > dist/index.html")}, tmp_path)
    request.getfixturevalue("without_bubblewrap")
    _, viewer, app = await shown(None, run)
    await expect(app.get_by_text("Built")).to_be_visible()
    await expect(viewer.get_by_text("even if its code is correct")).to_have_count(0)


async def test_raters_are_told_why_a_project_does_not_build(shown, tmp_path):
    _, viewer, _ = await shown(None, await judged_run({"package.json": "{"}, tmp_path))
    await expect(viewer.get_by_text("no page to open, because package.json is not JSON")).to_be_visible()


@pytest.mark.end_to_end
async def test_each_rater_has_a_server_of_their_own_until_they_start_over(shown, raters_browser, tmp_path):
    code = (
        (FIXTURES / "guestbook/server.js")
        .read_text()
        .replace("</script>", "ask('http://localhost:4001/slow')</script>")
    )
    tab, viewer, app = await shown(None, await judged_run({"server.js": code}, tmp_path))
    await app.get_by_label("Name").fill("Ada")
    await app.get_by_role("button", name="Sign").click()
    await app.get_by_text("Last signed here: Ada").wait_for()
    await app.get_by_text("Worth the wait").wait_for()

    async with await raters_browser.new_context() as context:
        await (other := await context.new_page()).goto(viewer.url)
        await other.frame_locator("iframe").get_by_text("Guests: 0").wait_for()
    await viewer.get_by_role("button", name="Reload").click()
    await app.get_by_text("Guests: 1").wait_for()
    await viewer.get_by_text("Start over").click()
    await app.get_by_text("Guests: 0").wait_for()
    await expect(app.get_by_text("Last signed here: nobody")).to_be_visible()
    assert await tab.evaluate("document.cookie") == "sessionid=secret"


async def test_an_app_cannot_read_the_forms_cookies_or_send_it_anything(shown, form):
    tab, viewer, app = await shown(
        page(
            """<form method=post action=TARGET/submit><button>Send</button></form><img src=TARGET/image><iframe
            src=TARGET/frame></iframe>
            <script src=TARGET/script></script><p id=out></p><button onclick="attempt()">Try</button>
            <button onclick="location = 'TARGET/self'">Leave</button><script>
            async function attempt() {
              const ways = [
                () => fetch("TARGET/fetch", {mode: "no-cors", method: "POST", credentials: "include"}),
                () => navigator.sendBeacon("TARGET/beacon"),
                () => new WebSocket("TARGET/socket".replace("http", "ws")),
                () => new Worker(URL.createObjectURL(new Blob(['fetch("TARGET/worker")']))),
                () => open("TARGET/popup"),
                () => top.location = "TARGET/top",
                () => parent.location = "TARGET/parent",
                () => document.cookie = "stolen=" + top.document.cookie,
              ];
              for (const way of ways) try { await way() } catch {}
              out.textContent = `Cookies: [${document.cookie}]`;
            }</script>""".replace("TARGET", form.url)
        )
    )
    await app.get_by_text("Try").click(no_wait_after=True)
    await expect(app.get_by_text("Cookies: []")).to_be_visible()
    await app.get_by_text("Leave").click(no_wait_after=True)
    await expect(viewer.get_by_text("tried to open an outside page")).to_be_visible()
    await viewer.get_by_role("button", name="Reload").click()
    async with tab.expect_console_message(lambda message: "form-action" in message.text):
        await app.get_by_text("Send").click(no_wait_after=True)
    await tab.evaluate("fetch('/control')")
    assert (form.others, len(tab.context.pages)) == (["/control"], 1)
    await expect(tab.get_by_text("The form")).to_be_visible()


@pytest.mark.parametrize(
    ("app", "notice"),
    [(App(reply="Sorry."), "no page to open"), (App(problem="too big"), "even if its code is correct")],
)
async def test_raters_are_told_whose_fault_it_is_that_there_is_no_page(shown, app, notice):
    _, viewer, _ = await shown(app)
    await expect(viewer.get_by_text(notice)).to_be_visible()


async def test_only_drawn_cases_are_served_and_only_their_own_files(raters_browser, tmp_path):
    run = stored_run(tmp_path / "run", 1)
    label.sample(run, 1)
    id, tab = cases(run)[0]["id"], await raters_browser.new_page()
    with label.serve(run, apps_port=0, apps_only=True) as served:
        domain = served.apps_url.removeprefix("http://")
        urls = [
            f"{id}.{domain}/",
            f"{id}.{domain}/..%2fapp.json",
            f"{'0' * 24}.{domain}/",
            f"view.{domain}/",
            f"{domain}/run.json",
        ]
        assert [(await tab.goto(f"http://{url}")).status for url in urls] == [200, 404, 404, 404, 404]
        with pytest.raises(SetupError, match="`apps_port`"), label.serve(run, apps_port=int(domain.split(":")[1])):
            pass
    await tab.close()


async def test_an_app_that_hangs_leaves_the_form_working(shown):
    tab, viewer, app = await shown(
        page("<button onclick=\"setTimeout(() => { console.log('hung'); for (;;); }, 300)\">Hang</button>")
    )
    async with tab.expect_console_message(lambda message: message.text == "hung"):
        await app.get_by_text("Hang").click()
    async with asyncio.timeout(20):
        assert await tab.evaluate("document.querySelector('h1').textContent") == "The form"
        assert await viewer.evaluate("document.title") == "The app"

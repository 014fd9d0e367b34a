"""A tab that is used again must be indistinguishable from a new one."""

import asyncio

import pytest

from appjudge import Task
from appjudge.agents.context import AppContext
from appjudge.agents.visit import visit
from appjudge.browser.chromium import Chromium
from tests.helpers import COUNTER, page, step

STATEFUL = """<style>button:hover { color: red } body { height: 3000px }</style>
<pre id=out></pre><input aria-label=Name><button onclick="hoard()">Hoard</button><script>
const save = () => { localStorage.a = sessionStorage.b = window.name = "kept" };
function hoard() {
  save(); onpagehide = onbeforeunload = document.onvisibilitychange = save; setInterval(save, 5);
  const loop = new MessageChannel; loop.port1.onmessage = () => { localStorage.z = 1; loop.port2.postMessage(0) }; loop.port2.postMessage(0);
  history.pushState({ deep: 1 }, "", "#deep"); scrollTo(0, 20);
  out.textContent = "hoarded";
}
const atLoad = [localStorage.length, sessionStorage.length, document.cookie, window.name, history.length, history.state, location.href,
  Date.now(), performance.now(), Math.random(), innerWidth, document.referrer];
onkeydown = (event) => out.textContent = "state " + JSON.stringify([atLoad, scrollY, event.shiftKey,
  document.querySelector("input").value, !!document.querySelector("button:hover"), Date.now()]);
</script>"""
WRITES = {
    "document.cookie": "document.cookie = 'c=1; max-age=999'",
    "cookieStore": "await cookieStore.set('c', '1')",
    "indexedDB": "await new Promise(done => indexedDB.open('d').onsuccess = (event) => done(event.target.result.close()))",
    "caches": "await caches.open('c')",
    "files": "await (await navigator.storage.getDirectory()).getFileHandle('f', { create: true })",
    "buckets": "await navigator.storageBuckets.open('b')",
}
WRITER = """<p id=out></p><button onclick="keepWriting()">Write</button><button onclick="count()">Count</button><script>
const shown = out;
function keepWriting() {
  const loop = new MessageChannel;
  loop.port1.onmessage = async () => { try { if (WHEN) { WRITE } } finally { loop.port2.postMessage(0) } };
  loop.port2.postMessage(0);
}
async function count() {
  const files = await Array.fromAsync((await navigator.storage.getDirectory()).keys());
  const stored = [await cookieStore.getAll(), await indexedDB.databases(), await caches.keys(), files, await navigator.storageBuckets.keys()];
  out.textContent = stored.flat().length + " stored";
}
</script>"""
STORE_STATE = [
    step("fill", "Name", value="x"),
    step("click", "Hoard"),
    step("expect", text="hoarded"),
    step("wait", value="3"),
]
SHOW_STATE = [step("press", value="a"), step("expect", text="state")]


def context_of(html, browser):
    return AppContext.of(Task(id="t", prompt="p"), page(html), browser)


async def take(context, steps, **options):
    async with visit(context, patient=True, **options) as current:
        await current.run(steps, "none")
    return current


async def test_a_wiped_tab_shows_a_page_that_cannot_tell_it_from_a_new_one(browser):
    context = context_of(STATEFUL, browser)
    new = await take(context, SHOW_STATE)
    storing = await take(context, STORE_STATE)
    wiped = await take(context, SHOW_STATE)
    assert [result.status for result in (*storing.results, *wiped.results)] == ["ok"] * 6
    assert new.page.raw is storing.page.raw is wiped.page.raw
    assert wiped.snapshot.lines == new.snapshot.lines


@pytest.mark.parametrize("when", ["true", "!shown.isConnected"], ids=["all along", "once it has ended"])
@pytest.mark.parametrize("store", WRITES)
async def test_a_write_that_is_on_its_way_never_reaches_the_next_page(browser, store, when):
    context = context_of(WRITER.replace("WHEN", when).replace("WRITE", WRITES[store]), browser)
    await take(context, [step("click", "Write")])
    after = await take(context, [step("click", "Count"), step("expect", text="stored")])
    assert after.snapshot.lines[0] == "0 stored"


@pytest.mark.parametrize("failure", ["throw new Error('late')", "Promise.reject(new Error('late'))"])
async def test_an_error_of_an_ended_page_is_not_charged_to_the_next(browser, failure):
    app = WRITER.replace("WHEN", "!shown.isConnected").replace("WRITE", failure).replace("async () =>", "() =>")
    context = context_of(app, browser)
    before = await take(context, [step("click", "Write")])
    after = await take(context, [])
    assert before.page.raw is after.page.raw
    assert after.page.take_events() == ()


async def test_storage_still_survives_a_reload_in_a_wiped_tab_and_there_is_no_going_back(browser):
    context = context_of(
        "<p id=out></p><script>out.textContent = 'Visit ' + (localStorage.n = +(localStorage.n ?? 0) + 1)</script>",
        browser,
    )
    await take(context, [step("reload")])
    again = await take(
        context, [step("expect", text="Visit 1"), step("reload"), step("expect", text="Visit 2"), step("back")]
    )
    assert [result.status for result in again.results] == ["ok", "ok", "ok", "missed"]


@pytest.mark.parametrize(
    ("extra", "last"),
    [
        ("", step("hold", value="Shift")),
        ("", step("resize", value="400x400")),
        ("", step("click", "Nothing")),
        ("<script>if (!document.cookie) document.cookie = 'c=1'</script>", step("reload")),
        ("<iframe srcdoc=hi></iframe>", step("click", "Add")),
        ("<script>new Worker(URL.createObjectURL(new Blob([''])))</script>", step("wait", value="1")),
    ],
)
async def test_a_tab_that_may_keep_state_is_closed(browser, extra, last):
    assert (await take(context_of(COUNTER + extra, browser), [last])).page.raw.is_closed()


async def test_a_tab_never_shows_another_app_nor_a_page_that_asks_for_a_new_one(browser):
    context = context_of(COUNTER, browser)
    visits = [
        await take(context, []),
        await take(context_of(COUNTER, browser), []),
        await take(context, [], new_tab=True),
    ]
    assert len({each.page.raw for each in visits}) == 3


async def test_no_more_tabs_are_open_than_allowed():
    open_at_once = []
    async with Chromium(max_pages=2) as chromium:
        browser = await chromium.start()

        async def count():
            async with visit(context_of(COUNTER, chromium)):
                open_at_once.append(len(browser.contexts))

        await asyncio.gather(*(count() for _ in range(5)))
    assert max(open_at_once) == 2


async def test_with_more_apps_than_slots_each_still_keeps_its_tab_from_page_to_page():
    async def tabs_used(context):
        return {(await take(context, [])).page.raw for _ in range(3)}

    async with Chromium(max_pages=2) as chromium:
        used = await asyncio.gather(*(tabs_used(context_of(COUNTER, chromium)) for _ in range(4)))
    assert list(map(len, used)) == [1] * 4

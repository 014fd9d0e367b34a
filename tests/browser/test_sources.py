"""Downloads, storage and the clipboard."""

import base64
import io
from contextlib import asynccontextmanager

import openpyxl
import pytest
from matplotlib.figure import Figure

from appjudge import App, Task
from appjudge.agents.context import AppContext
from appjudge.agents.visit import visit
from appjudge.browser import clipboard
from appjudge.browser.documents import text_of
from appjudge.browser.observations import Interrupted
from appjudge.browser.sources import read_source
from tests.helpers import step


@asynccontextmanager
async def opened(browser, html, **files):
    app = App({"index.html": html.encode(), **files})
    async with visit(AppContext.of(Task(id="t", prompt="p"), app, browser)) as current:
        yield current


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Tea, green", 3])
    book.save(file)
    return file.getvalue()


def pdf(text):
    figure, file = Figure(), io.BytesIO()
    figure.text(0, 0, text)
    figure.savefig(file, format="pdf")
    return file.getvalue()


SAVING = """<script>const url = (text, type = "text/csv") => URL.createObjectURL(new Blob([text], { type }));
const link = (href, download) => Object.assign(document.createElement("a"), { href, download })</script>"""
WAYS = {
    "a = link(url('revoked'), 'a.csv'); a.click(); URL.revokeObjectURL(a.href)": "a.csv\nrevoked",
    "setTimeout(() => link(url('茶'), 'b').dispatchEvent(new MouseEvent('click')))": "b.csv\n茶",
    "document.body.appendChild(link('data:text/csv,in%20line', 'c.csv')).click()": "c.csv\nin line",
    "link('served.json', '').click()": "served.json\n[1]",
    "Object.assign(link(url('aside'), 'd.csv'), { target: '_blank' }).click()": "d.csv\naside",
    "location = 'book.xlsx'": 'book.xlsx\nSheet\n"Tea, green",3',
    "location = url('by address')": "download.csv\nby address",
    "open(url('by tab'))": "download.csv\nby tab",
    "window.open('data:text/csv,by%20data')": "download.csv\nby data",
    "showSaveFilePicker({ suggestedName: 'e.txt' }).then((file) => file.createWritable())"
    ".then(async (out) => { await out.write(new Blob(['pick'])); await out.write('ed'); out.close() })": "e.txt\npicked",
}


async def test_a_download_is_read_however_it_is_started(browser):
    buttons = "".join(
        f"<button id=b{n}>Way {n}</button><script>b{n}.onclick = () => {{ {way} }}</script>"
        for n, way in enumerate(WAYS)
    )
    async with opened(browser, SAVING + buttons, **{"served.json": b"[1]", "book.xlsx": workbook()}) as current:
        with pytest.raises(Interrupted, match="nothing has been downloaded"):
            await read_source(current.page, "download")
        for number, (way, expected) in enumerate(WAYS.items()):
            assert await current.run([step("click", f"Way {number}")], "none")
            assert await read_source(current.page, "download") == expected, way
            assert len(current.results[-1].events) == 1, way
        assert current.results[0].events[0].text == "downloaded a.csv (7 bytes): revoked"
        assert current.page.doubt is None


async def test_a_file_that_cannot_be_read_gives_its_size_and_casts_doubt_only_when_asked_for(browser):
    picture = base64.b64encode(b"\x89PNG\0").decode()
    async with opened(browser, f"<a download=a.png href='data:image/png;base64,{picture}'>Save</a>") as current:
        await current.run([step("click", "Save")], "none")
        assert current.page.doubt is None
        assert await read_source(current.page, "download") == "a.png\n5 bytes"
        assert "a.png" in current.page.doubt


def test_the_text_of_a_file_is_told_from_its_bytes():
    assert text_of(pdf("Invoice 42")) == "Invoice 42"
    assert text_of("茶".encode("utf-16")) == text_of("茶".encode("utf-8-sig")) == "茶"
    assert [text_of(content) for content in (pdf(""), b"%PDF-1.4 cut", workbook()[:200])] == [None] * 3


async def test_all_kinds_of_storage_are_read(browser):
    html = """App<script>localStorage.a = '{"n":1}'; sessionStorage.b = 2; document.cookie = "c=x%20y";
    indexedDB.open("shop").onupgradeneeded = (e) => e.target.result.createObjectStore("cart").put({ tea: new Set([3]) }, 7)</script>"""
    async with opened(browser, html) as current:
        stored = await read_source(current.page, "storage")
    assert stored.splitlines() == ['a = {"n":1}', "b = 2", "c = x y", 'shop/cart/7 = {"tea":[3]}']


CLIPBOARD = """<input aria-label=Code id=code value=QX-77><input aria-label=Scratch id=scratch>
<input aria-label=Locked onpaste="out.textContent = 'Refused ' + event.clipboardData.getData('text'); return false">
<button onclick="navigator.clipboard.writeText('written')">Write</button>
<button onclick="navigator.clipboard.write([new ClipboardItem({ 'text/plain': new Blob(['item'], { type: 'text/plain' }) })])">Item</button>
<button onclick="code.select(); document.execCommand('copy')">Command</button>
<button oncopy="event.clipboardData.setData('text/plain', 'set'); return false" onclick="document.execCommand('copy')">Event</button>
<button onclick="navigator.clipboard.readText().then((text) => out.textContent = `Read [${text}]`)">Read</button><p id=out>"""


async def test_each_page_has_a_clipboard_of_its_own_which_survives_a_reload(browser):
    async with opened(browser, CLIPBOARD) as current, opened(browser, CLIPBOARD) as other:
        page = current.page
        for button, copied in {"Write": "written", "Item": "item", "Command": "QX-77", "Event": "set"}.items():
            await current.run([step("click", button)], "none")
            assert await read_source(page, "clipboard") == copied
        assert await current.run([step("reload"), step("click", "Read"), step("expect", text="Read [set]")], "none")
        assert await other.run([step("click", "Read"), step("expect", text="Read []")], "none")

        await page.raw.locator("#code").select_text()
        assert not await clipboard.shortcut(page, ["Control", "a"])
        assert await clipboard.shortcut(page, ["Meta", "x"])
        await page.raw.focus("#scratch")
        assert await clipboard.shortcut(page, ["Control", "v"])
        await page.catch_up()
        await clipboard.paste(page, None)
        await clipboard.paste(page, "!")
        assert [await page.raw.input_value(field) for field in ("#code", "#scratch")] == ["", "QX-77QX-77!"]

        await current.run([step("click", "Locked")], "none")
        await clipboard.paste(page, "this")
        assert await current.run([step("expect", text="Refused this"), step("expect", "Locked", value="")], "none")

"""What an `expect` can read other than the page: the last download, storage and the clipboard."""

from appjudge.base import clean
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import Page


async def read_source(page: Page, source: str) -> str:
    await page.catch_up()
    match source:
        case "download":
            return _last_download(page)
        case "storage":
            return clean("\n".join(await page.call(page.raw.main_frame, "stored")))
        case "clipboard":
            copied = page.carried.get("clipboard", {})
            return clean(copied["text/plain"] if "text/plain" in copied else "\n".join(copied.values()))
    raise ValueError(f"There is no source called {source!r}. Use download, storage or clipboard.")


def _last_download(page: Page) -> str:
    if (file := page.downloads.last) is None:
        raise Interrupted("unmet", "nothing has been downloaded")
    if file.text is None:
        page.add_doubt(f"appjudge cannot read the text of {file.name}")
        return f"{file.name}\n{file.size:,} bytes"
    return f"{file.name}\n{file.text}"

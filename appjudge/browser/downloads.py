"""The files that a page downloads.

js/downloads.js captures those that a link or a save dialog offers. Those that a navigation leads to come from the
browser, which keeps them under names of its own in a temporary folder until they have been read.
"""

import asyncio
import base64
import contextlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from playwright import async_api as playwright
from playwright.async_api import Error

from appjudge.base import clean, clip
from appjudge.browser.documents import MAX_BYTES, text_of
from appjudge.browser.event_log import EventLog

_MAX_FILES = 50
_TIMEOUT_SECONDS = 20

_Content = tuple[int, bytes | None]
"""A file's size, and its bytes unless there are too many."""


class Download(NamedTuple):
    name: str
    size: int
    text: str | None
    """None if we cannot read it."""

    def __str__(self) -> str:
        start = f": {clip(' '.join(self.text.split()), 200)}" if self.text else ""
        return f"downloaded {self.name} ({self.size:,} bytes){start}"


class Downloads:
    def __init__(self, log: EventLog) -> None:
        self.last: Download | None = None
        self.count = 0
        self._log = log
        self._waiting: list[tuple[str, Callable[[], Awaitable[_Content]]]] = []

    def from_page(self, name: str, size: int, encoded: str | None) -> None:
        async def content() -> _Content:
            return size, None if encoded is None else base64.b64decode(encoded)

        self._enqueue(name, content)

    async def from_browser(self, download: playwright.Download) -> None:
        async def content() -> _Content:
            size = (path := await download.path()).stat().st_size
            read = path.read_bytes() if size <= MAX_BYTES else None
            await download.delete()
            return size, read

        # The browser names a blob after its address, which differs on every visit.
        name = download.suggested_filename
        if download.url.startswith("blob:"):
            name = name.replace(download.url.rpartition("/")[2], "download")
        if not self._enqueue(name, content):
            with contextlib.suppress(Error):
                await download.cancel()
                await download.delete()

    def _enqueue(self, name: str, content: Callable[[], Awaitable[_Content]]) -> bool:
        self.count += 1
        if self.count > _MAX_FILES:
            self._log.note("limit", f"the page downloaded over {_MAX_FILES} files, and the rest were not read")
            return False
        self._waiting.append((clip(clean(name), 100), content))
        return True

    async def read(self) -> None:
        """Read and report the files that have come since the last call."""
        while self._waiting:
            name, content = self._waiting.pop(0)
            try:
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    size, read = await content()
                    text = None if read is None else await asyncio.to_thread(text_of, read)
            except (Error, OSError):
                self._log.note("limit", f"appjudge could not get the download {name}")
            else:
                self.last = Download(name, size, text and clean(text))
                self._log.note("notice", str(self.last))

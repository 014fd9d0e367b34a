"""Handles the events that the browser and our injected scripts send about a page."""

import contextlib
from collections.abc import Callable
from typing import Any

from playwright import async_api as playwright
from playwright.async_api import Error
from pydantic import ValidationError

from appjudge.base import clean, clip, parse_json
from appjudge.browser.downloads import Downloads
from appjudge.browser.event_log import EventLog
from appjudge.browser.hosting import ORIGIN, Hosting
from appjudge.browser.observations import Event
from appjudge.browser.site import Site
from appjudge.browser.tabs import Tab
from appjudge.browser.traffic import Traffic
from appjudge.browser.windows import Windows


def first_line(error: BaseException) -> str:
    return clip(clean(str(error).strip().partition("\n")[0]), 200) or type(error).__name__


class Listener:
    def __init__(self, tab: Tab, hosting: Hosting) -> None:
        self.log = EventLog(hosting)
        self.windows = Windows(tab.window, self.log, tab.listen_to_requests)
        self.site = Site(hosting, self.log, self.windows)
        self.downloads = Downloads(self.log)
        self.seen_texts: set[str] = set()
        self.kept: dict[str, Any] = {}
        """What a document has passed to `api.keep`, until the others have been told."""
        self.has_worker = False
        self.navigations = 0
        self._channel = tab.channel
        self._relay = hosting.relay

    @property
    def handlers(self) -> dict[str, Callable[[Any], object]]:
        note = self.log.note
        return {
            "console": self._on_console,
            "dialog": self._on_dialog,
            "weberror": lambda failure: note("error", first_line(failure.error)),
            "page": self._on_page,
            "crash": lambda _: setattr(self.windows, "crashed", True),
            "worker": lambda _: setattr(self, "has_worker", True),
            "websocket": self._on_socket,
            "download": self._on_download,
            "filechooser": lambda _: note("notice", "a file chooser opened"),
            "framenavigated": self._on_navigation,
            "Page.windowOpen": lambda request: self.windows.on_request(request["url"]),
        }

    def _on_console(self, message: playwright.ConsoleMessage) -> None:
        if not message.text.startswith(self._channel):
            return
        text = message.text.removeprefix(self._channel)
        if text.startswith("seen:"):
            self.seen_texts.add(text.removeprefix("seen:"))
            return
        with contextlib.suppress(ValidationError, ValueError):
            self._on_message(parse_json(text), message.page)

    def _on_message(self, message: object, sender: playwright.Page | None) -> None:
        match message:
            case ["keep", [str(name), value]]:
                self.kept[name] = value
            case ["download", [str(name), int(size), str() | None as encoded]]:
                self.downloads.from_page(name, size, encoded)
            case ["stores", _]:
                self.log.keeps_state = True
            case ["awaited" | "unawaited" as topic, str(url)]:
                self.log.note_request(url, is_awaited=topic == "awaited")
            case ["pixels", str(url)] if url in self.site.placeholders:
                self.log.note("limit", f"the page read the pixels of {url}, for which it has only a stand-in")
            case ["leaving", _]:
                self.windows.expect()
            case ["close", _] if sender:
                self.windows.close_soon(sender)
            case dict():
                event = Event.model_validate(message)
                self.log.note(event.kind, event.text, event.stack)

    def _on_socket(self, socket: playwright.WebSocket) -> None:
        if isinstance(self._relay, Traffic) and self._relay.remote.app.allows(socket.url):
            self._relay.on_socket(socket)
        else:
            self.log.note("blocked", socket.url)

    def _on_page(self, raw: playwright.Page) -> None:
        if self._relay and raw.url.startswith(ORIGIN):
            self.log.note("limit", "the page opened a new tab, which cannot reach its server here")
        self.windows.on_page(raw)

    def _on_navigation(self, frame: playwright.Frame) -> None:
        self.navigations += 1
        if frame.parent_frame is None and frame.url.startswith("blob:"):
            self.windows.on_arrival()

    async def _on_download(self, download: playwright.Download) -> None:
        self.windows.on_arrival()
        await self.downloads.from_browser(download)

    async def _on_dialog(self, dialog: playwright.Dialog) -> None:
        """Only `beforeunload` gets this far; js/contain.js answers the rest."""
        with contextlib.suppress(Error):
            await dialog.accept(dialog.default_value)

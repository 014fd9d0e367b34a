"""The events of a page, and the doubts: reasons why what it shows might be caused by appjudge and not by the app."""

from appjudge.base import clean, clip
from appjudge.browser.hosting import Hosting
from appjudge.browser.observations import Event, EventKind
from appjudge.browser.trackers import is_tracker_error
from appjudge.hosting.cdn.modules import lacks_a_node_global

_MAX_EVENTS = 60


class EventLog:
    def __init__(self, hosting: Hosting) -> None:
        self._hosting = hosting
        self.alerts: list[str] = []
        self.lacks_a_tracker = False
        self.keeps_state = hosting.relay is not None
        """Whether the app has used storage, in which case a doubt about one document also holds for the next."""
        self._awaited: dict[str | None, bool] = {}
        """For each URL, whether the app waits for the response. Where we cannot tell, we assume that it does."""
        self._lasting_doubt = hosting.build.summary.doubt if hosting.build else None
        self._doubts: dict[str, str | None] = {}
        """Each reason, with the address of the request that it is about, if any."""
        self._events: dict[Event, None] = {}

    @property
    def doubt(self) -> str | None:
        reasons = (reason for reason, url in self._doubts.items() if self._awaited.get(url, True))
        return self._lasting_doubt or next(reasons, None)

    @property
    def hang(self) -> Event | None:
        return next((event for event in self._events if event.kind == "hang"), None)

    def add_doubt(self, reason: str, url: str | None = None) -> None:
        self._doubts.setdefault(reason, url)

    def note_request(self, url: str, *, is_awaited: bool) -> None:
        self._awaited[url] = is_awaited or self._awaited.get(url, False)

    def begin_document(self) -> None:
        if not self.keeps_state:
            self._doubts.clear()

    def remedy(self, url: str) -> str:
        return self._hosting.remote.remedy(url) if self._hosting.remote else ""

    def note(self, kind: EventKind, text: str, stack: tuple[tuple[str, int], ...] = ()) -> None:
        event = Event(kind=kind, text=clip(self._hosting.redact(clean(text)), 300), stack=stack)
        if kind in ("library", "blocked"):
            remedy = self.remedy(text.partition(" ")[0])
            cause = f"which was blocked{remedy}" if remedy else "and has no network here"
            self.add_doubt(f"the page asked for {event.text}, {cause}", text)
            event = Event(kind=kind, text=event.text + remedy)
        elif kind == "dialog" and event.text.startswith("alert: "):
            self.alerts = [*self.alerts[-_MAX_EVENTS:], " ".join(event.text.split()[1:])]
        elif kind == "error" and lacks_a_node_global(event.text):
            self.add_doubt(f"a library's stand-in failed with {event.text}")
        elif kind == "error" and self.lacks_a_tracker and is_tracker_error(event.text):
            self.add_doubt(f"an analytics script was left out, and the page failed with {event.text}")
        elif kind == "limit":
            self.add_doubt(event.text)
        if sum(other.kind == kind for other in self._events) < _MAX_EVENTS:
            self._events[event] = None

    def take_events(self) -> tuple[Event, ...]:
        events, self._events = tuple(self._events), {}
        return events

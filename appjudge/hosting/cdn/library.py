"""The possible results of requesting a file from a CDN."""

from typing import Literal, NamedTuple, Protocol

from appjudge.base import Frozen
from appjudge.hosting.files import File
from appjudge.tasks.app import App

Unavailability = Literal["nonexistent", "unavailable", "outage"]
"""`nonexistent`: the CDN has no such file, which is the app's fault. `unavailable`: the CDN may have it, but
appjudge cannot supply it. `outage`: it could not be fetched this time, and a retry may succeed."""


CdnMode = Literal["npm", "live", "off"]


class Library(Frozen):
    """One file that an app asked a CDN for. These are stored in run folders."""

    url: str
    status: Literal["fetched", "stand-in"] | Unavailability
    """`fetched` from the CDN itself, or a `stand-in` from elsewhere."""
    detail: str
    """Where the file came from, or why there is none."""
    sha256: str | None = None
    content_type: str | None = None
    doubt: str | None = None
    """How the stand-in may behave unlike the real file."""

    def __str__(self) -> str:
        return f"{self.url} ({self.detail})"


class Asset(NamedTuple):
    file: File
    source: str
    status: Literal["fetched", "stand-in"] = "stand-in"
    doubt: str | None = None
    package: str | None = None


EMPTY_SCRIPT = Asset(File(b"", "text/javascript"), "an empty script")


class AssetUnavailable(Exception):
    def __init__(self, status: Unavailability, why: str) -> None:
        super().__init__(why)
        self.status: Unavailability = status


class Cdn(Protocol):
    """A source of library files, shared by all the apps of a run."""

    async def get(self, url: str, app: App) -> Asset | None:
        """None if the URL is on no CDN that this knows. Raises `AssetUnavailable`."""


class NoCdn:
    async def get(self, url: str, app: App) -> None:
        return None

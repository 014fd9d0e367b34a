"""The library files of one app. Each URL is fetched once, so all of the app's pages get the same file."""

import asyncio
import hashlib
from collections.abc import Iterable, Mapping
from typing import Self

from appjudge.base import clip
from appjudge.hosting.cdn.library import AssetUnavailable, Cdn, Library, NoCdn
from appjudge.hosting.files import File
from appjudge.tasks.app import App

MAX_FILES = 1000
MAX_PACKAGES = 150
MAX_MEGABYTES = 200
MAX_UNAVAILABLE = 50


class AssetStore:
    def __init__(self, cdn: Cdn, app: App) -> None:
        self._cdn = cdn
        self._app = app
        self._libraries: dict[str, Library] = {}
        self._packages: set[str | None] = set()
        self._locks: dict[str, asyncio.Lock] = {}
        self._slots = asyncio.Semaphore(6)  # Otherwise a flood of requests would all pass the check of the limits.
        self.contents: dict[str, bytes] = {}
        """The files, by their SHA-256."""

    @classmethod
    def stored(cls, libraries: Iterable[Library], contents: Mapping[str, bytes]) -> Self:
        """A store that holds the files which an app got when it was judged, and fetches nothing more."""
        assets = cls(NoCdn(), App())
        assets._libraries = {library.url: library for library in libraries}
        assets.contents = dict(contents)
        return assets

    @property
    def libraries(self) -> tuple[Library, ...]:
        return tuple(library for _, library in sorted(self._libraries.items()))

    def file(self, url: str) -> File | None:
        """The file for a URL that has been fetched already."""
        library = self._libraries.get(url)
        if library and library.sha256 and library.content_type:
            return File(self.contents[library.sha256], library.content_type)
        return None

    async def get(self, url: str) -> Library | None:
        """None if the URL is on no known CDN."""
        async with self._locks.setdefault(url, asyncio.Lock()), self._slots:
            if url not in self._libraries:
                if limit := self._exceeded_limit():
                    return Library(url=url, status="unavailable", detail=f"the app has asked for over {limit}")
                if library := await self._fetch(url):
                    self._libraries[url] = library
        return self._libraries.get(url)

    def _exceeded_limit(self) -> str | None:
        if len(self._libraries) >= MAX_FILES:
            return f"{MAX_FILES:,} library files"
        if len(self._packages) >= MAX_PACKAGES:
            return f"{MAX_PACKAGES} packages"
        if sum(library.sha256 is None for library in self._libraries.values()) >= MAX_UNAVAILABLE:
            return f"{MAX_UNAVAILABLE} library files that could not be had"
        if sum(map(len, self.contents.values())) >= MAX_MEGABYTES * 2**20:
            return f"{MAX_MEGABYTES} MB of libraries"
        return None

    async def _fetch(self, url: str) -> Library | None:
        try:
            asset = await self._cdn.get(url, self._app)
        except AssetUnavailable as error:
            return Library(url=url, status=error.status, detail=clip(str(error), 200))
        except OSError as error:
            return Library(url=url, status="outage", detail=clip(f"the cache cannot be used: {error}", 200))
        if asset is None:
            return None
        self._packages.add(asset.package)
        sha256 = hashlib.sha256(asset.file.content).hexdigest()
        self.contents[sha256] = asset.file.content
        return Library(
            url=url,
            status=asset.status,
            detail=asset.source,
            sha256=sha256,
            content_type=asset.file.content_type,
            doubt=asset.doubt,
        )

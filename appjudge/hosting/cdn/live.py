"""Fetches library files from the CDNs themselves, and from no other host."""

import asyncio
import hashlib
from collections.abc import Collection
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from appjudge.hosting.cdn.addresses import is_needless
from appjudge.hosting.cdn.cache import Cache
from appjudge.hosting.cdn.library import EMPTY_SCRIPT, AssetUnavailable, Delivery
from appjudge.hosting.cdn.links import moved_from
from appjudge.hosting.cdn.package import MAX_MEGABYTES_A_FILE
from appjudge.hosting.files import File
from appjudge.tasks.app import App

HOSTS = frozenset({
    "aframe.io", "ajax.googleapis.com", "cdn.babylonjs.com", "cdn.jsdelivr.net", "cdn.plot.ly", "cdn.quilljs.com",
    "cdn.skypack.dev", "cdn.socket.io", "cdn.tailwindcss.com", "cdnjs.cloudflare.com", "code.jquery.com", "d3js.org",
    "esm.run", "esm.sh", "fonts.googleapis.com", "fonts.gstatic.com", "ga.jspm.io", "maxcdn.bootstrapcdn.com",
    "stackpath.bootstrapcdn.com", "threejs.org", "unpkg.com", "use.fontawesome.com",
})  # fmt: skip

_MAX_REDIRECTS = 5
_PATIENCE = 60
# esm.sh and Google Fonts choose what to send by this.
_USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 appjudge"


class Live:
    def __init__(self, cache: Cache, more_hosts: Collection[str] = ()) -> None:
        self._cache = cache
        self._more_hosts = more_hosts

    async def get(self, url: str, app: App) -> Delivery | None:
        if is_needless(url):
            return EMPTY_SCRIPT
        if not self._allowed(url):
            return None
        found = await self._cache.answer(url, lambda: asyncio.to_thread(self._fetch, url))
        file = File((self._cache.folder / "files" / found["sha256"]).read_bytes(), found["type"])
        return Delivery(moved_from(found["url"], file) if found["moved"] else file, found["url"], "fetched")

    def _allowed(self, url: str) -> str | None:
        """The URL to ask for, if its host is on the list."""
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            return None
        if parts.netloc in HOSTS:
            return parts._replace(scheme="https").geturl()
        return url if parts.netloc in self._more_hosts else None

    def _fetch(self, url: str) -> dict[str, Any]:
        for redirects in range(_MAX_REDIRECTS + 1):
            if (allowed := self._allowed(url)) is None:
                raise AssetUnavailable("unavailable", f"it redirects to {url}, whose host is not allowed")
            if isinstance(reply := _request(allowed), str):
                url = urljoin(allowed, reply)
                continue
            sha256 = hashlib.sha256(reply.content).hexdigest()
            self._cache.write(self._cache.folder / "files" / sha256, reply.content)
            return {"url": allowed, "moved": redirects > 0, "sha256": sha256, "type": reply.content_type}
        raise AssetUnavailable("unavailable", f"it redirects over {_MAX_REDIRECTS} times")


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        return None


def _request(url: str) -> File | str:
    """The file, or where it has moved to."""
    most = MAX_MEGABYTES_A_FILE * 2**20
    try:
        with build_opener(_NoRedirects).open(Request(url, headers={"User-Agent": _USER_AGENT}), None, _PATIENCE) as got:
            content = got.read(most + 1)
            if len(content) > most:
                raise AssetUnavailable("unavailable", f"it is over {MAX_MEGABYTES_A_FILE} MB")
            if got.length:
                raise AssetUnavailable("outage", "the CDN sent only part of it")
            return File(content, got.headers.get("Content-Type", "application/octet-stream"))
    except HTTPError as error:
        error.close()
        if error.code < 400 and (location := error.headers.get("Location")):
            return location
        # A proxy that is in the way refuses with 403, so only these say that there is no such file.
        gone = error.code in (404, 410)
        raise AssetUnavailable("nonexistent" if gone else "outage", f"the CDN answered {error.code}") from None
    except (OSError, HTTPException) as error:
        raise AssetUnavailable("outage", f"the CDN could not be reached: {getattr(error, 'reason', error)}") from None

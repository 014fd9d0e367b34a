"""Fetches library files from the CDNs themselves, and from no other host."""

import hashlib
import ssl
from collections.abc import Collection
from typing import Any
from urllib.parse import urljoin, urlsplit

import httpx

from appjudge.hosting.cdn.addresses import is_skippable
from appjudge.hosting.cdn.cache import Cache
from appjudge.hosting.cdn.library import EMPTY_SCRIPT, Asset, AssetUnavailable
from appjudge.hosting.cdn.links import with_absolute_links
from appjudge.hosting.cdn.packages import MAX_FILE_MEGABYTES
from appjudge.hosting.files import File
from appjudge.tasks.app import App

HOSTS = frozenset({
    "aframe.io", "ajax.googleapis.com", "cdn.babylonjs.com", "cdn.jsdelivr.net", "cdn.plot.ly", "cdn.quilljs.com",
    "cdn.skypack.dev", "cdn.socket.io", "cdn.tailwindcss.com", "cdnjs.cloudflare.com", "code.jquery.com", "d3js.org",
    "esm.run", "esm.sh", "fonts.googleapis.com", "fonts.gstatic.com", "ga.jspm.io", "maxcdn.bootstrapcdn.com",
    "stackpath.bootstrapcdn.com", "threejs.org", "unpkg.com", "use.fontawesome.com",
})  # fmt: skip

_MAX_REDIRECTS = 5
_TIMEOUT_SECONDS = 60
# esm.sh and Google Fonts choose what to send by this.
_USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 appjudge"


class Live:
    def __init__(self, cache: Cache, more_hosts: Collection[str] = ()) -> None:
        self._cache = cache
        self._more_hosts = more_hosts
        self._tls = ssl.create_default_context()  # Unlike the list in httpx, this has a company's own authorities.

    async def get(self, url: str, app: App) -> Asset | None:
        if is_skippable(url):
            return EMPTY_SCRIPT
        if not self._allowed(url):
            return None
        found = await self._cache.lookup(url, lambda: self._fetch(url))
        file = File((self._cache.folder / "files" / found["sha256"]).read_bytes(), found["type"])
        return Asset(with_absolute_links(found["url"], file) if found["moved"] else file, found["url"], "fetched")

    def _allowed(self, url: str) -> str | None:
        """The URL to ask for, if its host is on the list."""
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            return None
        if parts.netloc in HOSTS:
            return parts._replace(scheme="https").geturl()
        return url if parts.netloc in self._more_hosts else None

    async def _fetch(self, url: str) -> dict[str, Any]:
        for redirects in range(_MAX_REDIRECTS + 1):
            if (allowed := self._allowed(url)) is None:
                raise AssetUnavailable("unavailable", f"it redirects to {url}, whose host is not allowed")
            if isinstance(reply := await self._request(allowed), str):
                url = urljoin(allowed, reply)
                continue
            sha256 = hashlib.sha256(reply.content).hexdigest()
            self._cache.write(self._cache.folder / "files" / sha256, reply.content)
            return {"url": allowed, "moved": redirects > 0, "sha256": sha256, "type": reply.content_type}
        raise AssetUnavailable("unavailable", f"it redirects over {_MAX_REDIRECTS} times")

    async def _request(self, url: str) -> File | str:
        """The file, or the URL that it has moved to."""
        headers = {"User-Agent": _USER_AGENT, "Accept-Encoding": "identity"}
        try:
            async with (
                httpx.AsyncClient(verify=self._tls, timeout=_TIMEOUT_SECONDS) as client,
                client.stream("GET", url, headers=headers) as response,
            ):
                return await _read(response)
        # The last two come from a proxy setting that httpx cannot use.
        except (httpx.HTTPError, httpx.InvalidURL, ImportError, ValueError) as error:
            why = str(error) or type(error).__name__
            raise AssetUnavailable("outage", f"the CDN could not be reached: {why}") from None


async def _read(response: httpx.Response) -> File | str:
    if response.has_redirect_location:
        return response.headers["Location"]
    if not response.is_success:
        # A proxy that is in the way refuses with 403, so only these say that there is no such file.
        gone = response.status_code in (404, 410)
        raise AssetUnavailable("nonexistent" if gone else "outage", f"the CDN answered {response.status_code}")
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > MAX_FILE_MEGABYTES * 2**20:
            raise AssetUnavailable("unavailable", f"it is over {MAX_FILE_MEGABYTES} MB")
    return File(bytes(content), response.headers.get("Content-Type", "application/octet-stream"))

"""The values of the `cdn` option, and the source of library files that each one selects."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from appjudge.cache_folder import cache_folder
from appjudge.hosting.cdn.cache import Cache
from appjudge.hosting.cdn.library import Cdn, CdnMode, NoCdn
from appjudge.hosting.cdn.live import Live
from appjudge.hosting.cdn.mirror import Mirror
from appjudge.hosting.cdn.packages import PackageCache


@asynccontextmanager
async def open_cdn(mode: CdnMode, more_hosts: Collection[str] = ()) -> AsyncIterator[Cdn]:
    """On exit, any fetch that is still under way is stopped."""
    cache = Cache(cache_folder() / "cdn")
    try:
        yield Mirror(PackageCache(cache)) if mode == "npm" else Live(cache, more_hosts) if mode == "live" else NoCdn()
    finally:
        await cache.close()

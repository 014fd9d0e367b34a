"""The user's cache. Every write is atomic, so processes can share it with no lock."""

import asyncio
import json
import tempfile
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from appjudge.base import digest, parse_json
from appjudge.cache_folder import claim
from appjudge.hosting.cdn.library import AssetUnavailable

T = TypeVar("T")

_FRESH_SECONDS = 24 * 3600
_RETRY_SECONDS = 60


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._tasks: dict[str, asyncio.Task[Any]] = {}

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the cache's own disk, from which a rename is atomic."""
        claim(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".part-", dir=self.folder) as folder:
            yield Path(folder)

    def write(self, path: Path, content: bytes) -> None:
        with self.scratch() as scratch:
            (scratch / "file").write_bytes(content)
            path.parent.mkdir(parents=True, exist_ok=True)
            (scratch / "file").replace(path)

    async def once(self, key: str, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run the work once for all callers, even if some are cancelled. After an outage, it may soon run again."""

        def forget_an_outage(task: asyncio.Task[T]) -> None:
            error = None if task.cancelled() else task.exception()
            if isinstance(error, OSError) or (isinstance(error, AssetUnavailable) and error.status == "outage"):
                task.get_loop().call_later(_RETRY_SECONDS, self._tasks.pop, key)

        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work())
            self._tasks[key].add_done_callback(forget_an_outage)
        result: T = await asyncio.shield(self._tasks[key])
        return result

    async def lookup(self, key: str, fetch: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        """Cache a JSON value that may change, such as the version of `latest`, for a day or through an outage."""
        file = self.folder / "answers" / f"{digest(key)}.json"

        async def read_or_fetch() -> Any:
            claim(self.folder)
            cached = None
            with suppress(FileNotFoundError, ValueError):
                cached = parse_json(file.read_bytes())
                if time.time() - file.stat().st_mtime < _FRESH_SECONDS:
                    return cached
            try:
                found = await fetch()
            except AssetUnavailable as error:
                if cached is None or error.status != "outage":
                    raise
                return cached
            self.write(file, json.dumps(found).encode())
            return found

        return await self.once(key, read_or_fetch)

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

"""The user's cache. Whatever is put there appears whole or not at all, so processes share it with no lock."""

import asyncio
import json
import os
import tempfile
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from appjudge.base import digest
from appjudge.hosting.cdn.library import AssetUnavailable

T = TypeVar("T")

# In seconds.
_FRESH = 24 * 3600
_OUTAGE = 60


def cache_folder() -> Path:
    return Path(os.environ.get("APPJUDGE_CACHE") or platformdirs.user_cache_path("appjudge")).expanduser().resolve()


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._work: dict[str, asyncio.Task[Any]] = {}

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the cache's own disk, from which a rename is atomic."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".part-", dir=self.folder) as folder:
            yield Path(folder)

    def write(self, path: Path, content: bytes) -> None:
        with self.scratch() as scratch:
            (scratch / "file").write_bytes(content)
            path.parent.mkdir(parents=True, exist_ok=True)
            (scratch / "file").replace(path)

    async def once(self, key: str, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """All who ask share one attempt, which outlives any of them. One that met an outage is soon forgotten."""

        def forget_an_outage(task: asyncio.Task[T]) -> None:
            error = None if task.cancelled() else task.exception()
            if isinstance(error, OSError) or (isinstance(error, AssetUnavailable) and error.status == "outage"):
                task.get_loop().call_later(_OUTAGE, self._work.pop, key)

        if key not in self._work:
            self._work[key] = asyncio.create_task(work())
            self._work[key].add_done_callback(forget_an_outage)
        result: T = await asyncio.shield(self._work[key])
        return result

    async def answer(self, question: str, ask: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        """An answer in JSON that may change, such as what `latest` is. It holds for a day, or through an outage."""
        note = self.folder / "answers" / f"{digest(question)}.json"

        async def recall_or_ask() -> Any:
            known = None
            with suppress(FileNotFoundError, ValueError):
                known = json.loads(note.read_bytes())
                if time.time() - note.stat().st_mtime < _FRESH:
                    return known
            try:
                found = await ask()
            except AssetUnavailable as lack:
                if known is None or lack.status != "outage":
                    raise
                return known
            self.write(note, json.dumps(found).encode())
            return found

        return await self.once(question, recall_or_ask)

    async def close(self) -> None:
        for task in self._work.values():
            task.cancel()
        await asyncio.gather(*self._work.values(), return_exceptions=True)

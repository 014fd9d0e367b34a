"""Projects' servers that stay up between requests, for people to use. It may be called from any thread."""

import asyncio
import threading
from collections.abc import Coroutine, Hashable
from contextlib import AsyncExitStack
from typing import Any, NamedTuple, Self, TypeVar

from appjudge.hosting.projects.build import Build
from appjudge.hosting.projects.builder import Builder
from appjudge.hosting.projects.server import Headers, Server, ServerResponse

T = TypeVar("T")

MAX_SERVERS = 16


class _Running(NamedTuple):
    server: Server
    stack: AsyncExitStack


class ServerPool:
    """Each key has a server of its own, with the real date. The least recently used one is stopped to make room."""

    def __init__(self) -> None:
        self._builder = Builder()
        self._running: dict[Hashable, _Running] = {}
        self._starting = asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._wait_for(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def start(self, key: Hashable, build: Build) -> Server:
        """The key's server, which is started if it is not running. Raises `Failure` if it cannot be."""
        return self._wait_for(self._start(key, build))

    def request(
        self, server: Server, method: str, target: str, headers: Headers, body: bytes, port: int
    ) -> ServerResponse:
        return self._wait_for(server.request(method, target, headers, body, port))

    def stop(self, key: Hashable) -> None:
        self._wait_for(self._stop(key))

    def _wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self, key: Hashable, build: Build) -> Server:
        if key not in self._running:
            async with self._starting:
                if key not in self._running:
                    if len(self._running) >= MAX_SERVERS:
                        await self._stop(next(iter(self._running)))
                    stack = AsyncExitStack()
                    server = await stack.enter_async_context(self._builder.serve(build, None))
                    self._running[key] = _Running(server, stack)
        self._running[key] = self._running.pop(key)
        return self._running[key].server

    async def _stop(self, key: Hashable) -> None:
        if running := self._running.pop(key, None):
            await running.stack.aclose()

    async def _close(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        for key in list(self._running):
            await self._stop(key)

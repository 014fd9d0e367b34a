"""Projects' servers that stay up between requests, for people to use. It may be called from any thread."""

import asyncio
from collections.abc import Hashable
from contextlib import AsyncExitStack
from typing import NamedTuple, Self

from appjudge.blocking import HomeLoop
from appjudge.hosting.projects.build import Build
from appjudge.hosting.projects.builder import Builder
from appjudge.hosting.projects.server import Headers, Server, ServerResponse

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
        self._loop = HomeLoop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for key in list(self._running):
            self.stop(key)
        self._loop.close()  # This cancels any server that is still starting.

    def start(self, key: Hashable, build: Build) -> Server:
        """The key's server, which is started if it is not running. Raises `Failure` if it cannot be."""
        return self._loop.wait(self._start(key, build))

    def request(
        self, server: Server, method: str, target: str, headers: Headers, body: bytes, port: int
    ) -> ServerResponse:
        return self._loop.wait(server.request(method, target, headers, body, port))

    def stop(self, key: Hashable) -> None:
        self._loop.wait(self._stop(key))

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

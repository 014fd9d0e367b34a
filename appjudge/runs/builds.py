"""Projects' builds in a run folder. Each is made once, so repeats, replays and raters all see the same app."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass
from typing import Protocol

from appjudge.hosting.projects.build import Build
from appjudge.hosting.projects.builder import Builder
from appjudge.runs.folder import read_build
from appjudge.runs.store import Store
from appjudge.tasks.app import App


class Builds(Protocol):
    async def find(self, app: str) -> Build | None:
        """One that failed is kept for its log, but is not found, so it is tried again."""
        ...

    async def keep(self, app: str, build: Build) -> Build:
        """Returns the one to use, which is another's if that was finished first."""
        ...


@dataclass(frozen=True)
class StoredBuilds:
    store: Store

    async def find(self, app: str) -> Build | None:
        build = read_build(self.store.layout.build(app))
        return None if build is None or build.summary.blame else build

    async def keep(self, app: str, build: Build) -> Build:
        if first := await self.find(app):
            return first
        self.store.write_build(app, build)
        return build


class StoringBuilder(Builder):
    def __init__(self, builds: Builds, *, allow_unconfined: bool) -> None:
        super().__init__(allow_unconfined=allow_unconfined)
        self._builds = builds
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def build(self, app: App) -> Build:
        async with self._turns[app.digest]:
            return await self._builds.find(app.digest) or await self._builds.keep(app.digest, await super().build(app))

"""A builder that makes each project's build once, so that repeats, replays and raters all see the same app."""

import asyncio
from collections import defaultdict
from typing import Protocol

from appjudge.hosting.projects.build import Build
from appjudge.hosting.projects.builder import Builder
from appjudge.tasks.app import App


class Builds(Protocol):
    async def find(self, app: str) -> Build | None:
        """One that failed is kept for its log, but is not found, so it is tried again."""
        ...

    async def keep(self, app: str, build: Build) -> Build:
        """Returns the one to use, which is another's if that was finished first."""
        ...


class StoringBuilder(Builder):
    def __init__(self, builds: Builds, *, allow_unconfined: bool) -> None:
        super().__init__(allow_unconfined=allow_unconfined)
        self._builds = builds
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def build(self, app: App) -> Build:
        async with self._turns[app.digest]:
            return await self._builds.find(app.digest) or await self._builds.keep(app.digest, await super().build(app))

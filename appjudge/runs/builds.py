"""Projects' builds in a run folder. Each is made once, so repeats, replays and raters all see the same app."""

import asyncio
from collections import defaultdict

from appjudge.browser.projects.build import Build
from appjudge.browser.projects.builder import Builder
from appjudge.runs.folder import read_build
from appjudge.runs.store import Store
from appjudge.tasks.app import App


class StoringBuilder(Builder):
    def __init__(self, store: Store, *, allow_unconfined: bool) -> None:
        super().__init__(allow_unconfined=allow_unconfined)
        self._store = store
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def build(self, app: App) -> Build:
        """One that failed is kept for its log, but is tried again."""
        async with self._turns[app.digest]:
            build = read_build(self._store.layout.build(app.digest))
            if build is None or build.summary.blame:
                build = await super().build(app)
                self._store.write_build(app.digest, build)
            return build

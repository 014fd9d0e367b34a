import contextlib

import pytest

from appjudge import App
from appjudge.hosting.cdn.assets import AssetStore
from appjudge.hosting.cdn.modes import open_cdn


@pytest.fixture
async def new_store():
    """Each asset store stands for another process: they share nothing but the cache on disk."""
    async with contextlib.AsyncExitStack() as stack:

        async def make(mode="npm", *hosts):
            return AssetStore(await stack.enter_async_context(open_cdn(mode, hosts)), App())

        yield make

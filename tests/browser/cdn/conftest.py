import contextlib

import pytest

from appjudge import App
from appjudge.browser.cdn.modes import open_cdn
from appjudge.browser.cdn.shelf import Shelf


@pytest.fixture
async def new_shelf():
    """Each shelf stands for another process: they share nothing but the cache on disk."""
    async with contextlib.AsyncExitStack() as stack:

        async def make(mode="npm", *hosts):
            return Shelf(await stack.enter_async_context(open_cdn(mode, hosts)), App())

        yield make

import asyncio

import pytest

import appjudge


@pytest.fixture
async def opened(browser, tmp_path):
    """Write a report and open it from disk. Any error or outside request fails the test."""
    contexts, problems = [], []

    async def open(run, address="", *, viewport=None, color_scheme="light", **options):
        report = appjudge.write_report(run, tmp_path / "the report.html", **options)
        contexts.append(await (await browser.start()).new_context(viewport=viewport, color_scheme=color_scheme))
        tab = await contexts[-1].new_page()
        tab.on("pageerror", problems.append)
        tab.on("console", lambda message: "Security Policy" in message.text and problems.append(message.text))
        tab.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
        await tab.goto(report.page.as_uri() + address)
        return tab

    yield open
    await asyncio.gather(*(context.close() for context in contexts))
    assert problems == []

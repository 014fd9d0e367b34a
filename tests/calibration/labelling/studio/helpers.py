"""The apps that raters see, and what a rater does in any of Label Studio's forms."""

import asyncio
import contextlib
import itertools
import re

import pytest
from playwright.async_api import TimeoutError as PlaywrightTimeout

from appjudge.calibration.labelling.local import last_started

TASKS = 20
PATIENCE = 60_000
ACCOUNTS = itertools.count()
REQUEST = "A counter, worth $5 and $request, <b>not bold</b> <img src=x onerror=alert(1)>. No. {}"
# The task's steps click once, so the judge misses a counter that sticks at one.
COUNTER = """<!doctype html><html lang=en><title>Counter</title><meta name=viewport content="width=device-width">
<p id=out>Count: 0</p><button onclick="out.textContent = 'Count: ' + (localStorage.n = NEXT)">Add</button></html>"""
WORKS, STICKS = COUNTER.replace("NEXT", "+(localStorage.n ?? 0) + 1"), COUNTER.replace("NEXT", "1")


async def sign_up(browser, link, name):
    tab = await (await browser.new_context(viewport={"width": 1600, "height": 900})).new_page()
    tab.set_default_timeout(PATIENCE)
    await tab.goto(link)
    await tab.fill("#email", f"{name}@example.org")
    await tab.fill("#password", "scripted and long")
    await tab.select_option("#how_find_us", index=1)
    await tab.get_by_role("button", name="Create Account").click()
    return tab


def next_task(tab):
    return tab.expect_response(lambda response: "id=next_task" in response.url)


async def submit(tab):
    """Label Studio can swallow a click that comes as it saves a draft."""
    for _ in range(4):
        with contextlib.suppress(PlaywrightTimeout):
            async with tab.expect_request(re.compile(r"/annotations\?"), timeout=PATIENCE / 5):
                await tab.get_by_role("button", name=re.compile("^submit", re.IGNORECASE)).first.click()
            return
    pytest.fail("the form could not be submitted")


def download(path):
    return last_started().get(path)


async def rater(browser, server):
    return await sign_up(browser, server.invite, f"rater-{next(ACCOUNTS)}")


async def frame_at(tab, url):
    for _ in range(PATIENCE // 50):
        if app := next((frame for frame in tab.frames if re.search(url, frame.url)), None):
            return app
        await asyncio.sleep(0.05)
    pytest.fail("the app was not shown")


async def choose(tab, *answers):
    for at, answer in enumerate(answers):
        await tab.locator(f".case input[name='{answer}']").nth(at).click()

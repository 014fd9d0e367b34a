"""A plain agent, which goes through the workload one checkpoint at a time.

python -m benchmarks.judging.baseline FOLDER MODEL_URL
"""

import base64
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import openai
from playwright.sync_api import Browser, Page, Playwright, sync_playwright

from appjudge.browser.locate import candidates
from benchmarks.judging.workload import steps

Step = dict[str, str]


def checkpoints(folder: Path) -> Iterator[tuple[str, int]]:
    for task in json.loads((folder / "tasks.json").read_text()):
        html = (folder / f"apps/system/{task['id']}.html").read_text()
        yield from ((html, number) for number in range(len(task["checkpoints"])))


def launch(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=candidates()[0], args=["--host-resolver-rules=MAP * ~NOTFOUND"])


def open_app(browser: Browser, html: str) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.route("**/*", lambda route: route.fulfill(body=html, content_type="text/html"))
    page.goto("http://app.localhost/")
    return page


def take(page: Page, step: Step) -> None:
    if step["do"] == "fill":
        page.get_by_label(step["target"]).fill(step["value"])
    elif step["do"] == "click":
        page.get_by_role("button", name=step["target"]).click()
    else:
        page.get_by_text(step["text"]).wait_for()


def baseline(playwright: Playwright, folder: Path, url: str) -> None:
    """A new browser for each checkpoint, and a screenshot and a call for each step. It never sleeps."""
    client = openai.OpenAI(base_url=url, api_key="none")
    for html, number in checkpoints(folder):
        browser = launch(playwright)
        page, taken = open_app(browser, html), []
        for _ in steps(number):
            image = "data:image/png;base64," + base64.b64encode(page.screenshot()).decode()
            text = (
                f"Test checkpoint c{number}. Steps so far: {json.dumps(taken)}\n{page.locator('body').aria_snapshot()}"
            )
            reply = client.chat.completions.create(
                model="stand-in",
                messages=[
                    {
                        "role": "user",
                        "content": [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": image}}],
                    }
                ],
            )
            taken.append(json.loads(reply.choices[0].message.content or ""))
            take(page, taken[-1])
        browser.close()


if __name__ == "__main__":
    with sync_playwright() as driver:
        baseline(driver, Path(sys.argv[1]), sys.argv[2])

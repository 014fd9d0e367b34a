import pytest
from playwright.async_api import async_playwright

from appjudge.browser.locate import candidates


@pytest.fixture(autouse=True)
def no_studio_of_the_users(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("APPJUDGE_STUDIO_DATA", str(tmp_path_factory.getbasetemp() / "studio"))
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    monkeypatch.delenv("LABEL_STUDIO_API_KEY", raising=False)


@pytest.fixture(scope="module")
async def raters_browser():
    """An ordinary browser, which contains nothing by itself, except that it can reach only this machine."""
    rules = "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=candidates()[0], args=[rules, "--no-proxy-server"])

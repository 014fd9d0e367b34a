import pytest

from appjudge.browser.projects.builder import Builder
from appjudge.browser.projects.sandbox import Sandbox
from tests.browser.projects.examples import app_of


@pytest.fixture
def sandbox():
    return Sandbox.find()


@pytest.fixture
def build(monkeypatch):
    monkeypatch.setenv("npm_config_fetch_retries", "0")
    return lambda files, **options: Builder(**options).build(app_of(files))

import pytest

from appjudge.hosting.projects.builder import Builder
from appjudge.hosting.projects.sandbox import Sandbox
from tests.hosting.projects.examples import app_of


@pytest.fixture
def sandbox():
    return Sandbox.find()


@pytest.fixture
def build(monkeypatch):
    monkeypatch.setenv("npm_config_fetch_retries", "0")
    return lambda files, **options: Builder(**options).build(app_of(files))

import shutil

import pytest

from appjudge.browser.projects.builder import Builder
from appjudge.browser.projects.sandbox import Sandbox
from tests.browser.projects.examples import app_of
from tests.browser.projects.registry import Registry


@pytest.fixture
def npm(monkeypatch, tmp_path):
    """Point npm at a registry of our own, and give it and appjudge empty caches."""
    registry = Registry()
    registry.publish("react")
    monkeypatch.setenv("APPJUDGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm"))
    monkeypatch.setenv("npm_config_registry", registry.url)
    monkeypatch.setenv("npm_config_noproxy", "127.0.0.1")
    monkeypatch.setenv("npm_config_fetch_retries", "0")
    yield registry
    registry.close()


@pytest.fixture
def sandbox():
    return Sandbox.find()


@pytest.fixture
def build(npm):
    return lambda files, **options: Builder(**options).build(app_of(files))


@pytest.fixture
def without_bubblewrap(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name == "bwrap" else which(name))

import pytest


@pytest.fixture
def one_install(registry, monkeypatch, tmp_path_factory):
    """Lets tests share what they install."""
    monkeypatch.setenv("APPJUDGE_CACHE", str(tmp_path_factory.getbasetemp() / "bench-cache"))

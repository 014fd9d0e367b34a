import pytest

from tests.benches.web_bench.lamp import OutsideAgent


@pytest.fixture
def agent(monkeypatch):
    monkeypatch.setattr("appjudge.benches.web_bench.agents.RETRY_DELAYS", (0, 0))
    server = OutsideAgent()
    yield server
    server.close()

import pytest

import appjudge
from tests.fake_model import diligent
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_PLANS, COUNTER_TASK, without_steps, write


@pytest.fixture
def judge(tmp_path, fake):
    """Judge a working and a broken counter with the fake model, into the same folder each time."""
    files = {"apps/good/counter.html": COUNTER, "apps/bad/counter.html": BROKEN_COUNTER}
    write(tmp_path, {"tasks.json": [without_steps(COUNTER_TASK)], **files})
    fake.answer = diligent(COUNTER_PLANS)

    def run(**options):
        fake.requests.clear()
        options = {"out": tmp_path / "run", "models": "openai/gpt-5", "base_url": fake.url} | options
        return appjudge.judge(tmp_path / "tasks.json", tmp_path / "apps", **options)

    return run

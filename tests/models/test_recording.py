import pytest

import appjudge
from appjudge import Task
from tests.fake_model import diligent
from tests.helpers import COUNTER, COUNTER_TASK, COUNTS, without_steps, write


@pytest.mark.browser
def test_a_run_and_its_methods_give_the_effort_and_the_version_and_no_header(fake, tmp_path):
    task = Task.model_validate(without_steps(COUNTER_TASK))
    fake.answer = diligent({each.id: COUNTS for each in task.checkpoints})
    apps, out = write(tmp_path / "apps", {"a/counter.html": COUNTER}), tmp_path / "out"
    model, shared = "gemini/m,effort=low,header=X-Key:made-up-secret", {"base_url": fake.url, "cache": out / "cache"}
    run = appjudge.judge([task], apps, out=out / "run", models=model, **shared)
    assert {request.headers["x-key"] for request in fake.requests} == {"made-up-secret"}
    assert run.records[0].versions == {"gemini/m": ("m-0101",)}

    again = appjudge.rejudge(run.path, out=out / "again", models="vllm/n", base_url=fake.url)
    appjudge.write_report(again, out / "report.html")
    methods = (out / "report.html").read_text()
    assert "We called gemini/m with reasoning effort low; the server reported it as m-0101." in methods
    assert "default reasoning effort; the server reported it as n-0101." in methods
    assert [file for file in out.rglob("*") if file.is_file() and b"made-up-secret" in file.read_bytes()] == []

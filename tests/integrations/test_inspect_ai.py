"""Real Inspect evaluations, in which only the models are fake. Run with `make test-integrations`."""

import json
import math
import subprocess
import sys

import psutil
import pytest

from tests.fake_model import Raw, diligent
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_TASK, COUNTS, STARTS, write
from tests.integrations.processes import drivers

pytestmark = pytest.mark.integrations

TASK_FILE = """
from inspect_ai import Task, task
from appjudge.integrations.inspect_ai import dataset, appjudge_scorer

@task
def counters():
    return Task(dataset=dataset("tasks.json"), scorer=appjudge_scorer())
"""


@pytest.fixture(autouse=True)
def own_folders(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("INSPECT_DISPLAY", "none")
    monkeypatch.setenv("FAKE_API_KEY", "none")


def fenced(page):
    return Raw(f"Here it is:\n```html\n{page}\n```")


def means(log):
    return {each.name: each.metrics["mean"].value for each in log.results.scores}


def test_two_models_over_two_epochs_are_held_to_one_draft_in_one_browser(fake, monkeypatch):
    import inspect_ai

    from appjudge.integrations.inspect_ai import appjudge_scorer, dataset

    judge, browsers = diligent({"intention-1": COUNTS, "static-1": STARTS, "dynamic-1": COUNTS}), set()

    def answer(request):
        if request.role == "generate":
            return fenced(COUNTER if request.body["model"] == "good" else BROKEN_COUNTER)
        browsers.update(drivers())
        return judge(request)

    @inspect_ai.task
    def counter():
        scorer = appjudge_scorer(models="openai/judge", base_url=fake.url)
        return inspect_ai.Task(dataset=dataset([{"id": 1, "prompt": "A counter."}]), scorer=scorer)

    fake.answer, others = answer, drivers()
    monkeypatch.setenv("FAKE_BASE_URL", fake.url)
    logs = inspect_ai.eval(counter, model=["openai-api/fake/good", "openai-api/fake/bad"], epochs=2)
    bad, good = sorted(logs, key=lambda log: log.eval.model)
    assert (means(good)["passed"], means(bad)["passed"], means(bad)["unscored"]) == (1, 0, 0)
    assert means(bad)["reward"] < means(good)["reward"]
    assert [each.scores["appjudge_scorer"].answer for each in bad.samples] == ["fail", "fail"]
    assert "Count: 2" in bad.samples[0].scores["appjudge_scorer"].explanation
    (driver,) = browsers - others
    assert not psutil.pid_exists(driver)

    (later,) = inspect_ai.eval(counter, model="openai-api/fake/good")
    assert (means(later)["passed"], len(fake.of("draft"))) == (1, 1)


def test_the_commands_find_the_scorer_and_an_unscored_app_stays_in_the_denominator(fake, monkeypatch, tmp_path):
    from inspect_ai.log import read_eval_log

    def inspect(*arguments):
        done = subprocess.run([sys.executable, "-m", "inspect_ai", *arguments], capture_output=True, text=True)
        assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stdout + done.stderr
        return read_eval_log(next(tmp_path.glob("logs/*.eval")))

    tasks = [COUNTER_TASK | {"id": name, "prompt": name} for name in ("works", "broken")] + [
        {"id": "bare", "prompt": "bare"}
    ]
    write(tmp_path, {"counters.py": TASK_FILE, "tasks.json": json.dumps(tasks)})
    fake.answer = lambda request: fenced(BROKEN_COUNTER if request.text == "broken" else COUNTER)
    monkeypatch.setenv("FAKE_BASE_URL", fake.url)
    log = inspect("eval", "counters.py", "--model", "openai-api/fake/writer")
    expected = {"passed": 1 / 3, "unscored": 1 / 3, "passed_if_scored": 1 / 2}
    assert {name: means(log)[name] for name in expected} == pytest.approx(expected)
    assert [each.unscored_samples for each in log.results.scores] == [0, 0, 0, 1]
    (bare,) = (each.scores["appjudge_scorer"] for each in log.samples if each.id == "bare")
    assert (bare.answer, bare.reason) == ("unscored", "scoring_failed")
    assert math.isnan(bare.value["passed_if_scored"])

    again = ("score", log.location, "--action", "overwrite", "--overwrite")
    named = inspect(*again, "--scorer", "appjudge/appjudge_scorer", "-S", "threshold=0.5")
    for log in (named, inspect(*again)):
        assert means(log)["passed"] == pytest.approx(1 / 3)
        assert {each.scores["appjudge_scorer"].metadata["threshold"] for each in log.samples} == {0.5}


def test_without_the_extra_the_import_says_how_to_install_it():
    code = "import sys; sys.modules['inspect_ai'] = None; import appjudge.integrations.inspect_ai"
    assert (
        "pip install '.[inspect]'"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )

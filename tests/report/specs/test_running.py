"""The exported tests, under the real @playwright/test, in a folder with no appjudge."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest
import yaml

import appjudge
from appjudge.agents.evidence import StepResult
from appjudge.browser.locate import candidates
from appjudge.cli.judging import DEMO
from appjudge.hosting.files import file_at
from appjudge.report.specs.failures import Failure
from appjudge.report.specs.statements import js
from appjudge.report.specs.writing import spec_of
from appjudge.tasks.readers.app_files import read_app
from appjudge.tasks.step import Action
from tests.helpers import FIXTURES, step, write
from tests.servers import Server

pytestmark = pytest.mark.registry

# Each of the demo's broken apps, and the checkpoint that it fails.
BROKEN = {
    "cedar/bill-splitter.html": "refuses-negative",
    "cedar/meal-planner.html": "survives-reload",
    "cedar/days-between.html": "leap-day",
    "cedar/paddle.html": "plays-again",
    "birch/pomodoro.md": "pauses",
    "birch/kanban.md": "counts-follow",
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with @playwright/test, which Node finds from any folder within it."""
    folder = tmp_path_factory.mktemp("elsewhere")
    write(folder, {"package.json": {}})
    subprocess.run(["npm", "install", "@playwright/test@1.57.0"], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def elsewhere(installed, tmp_path):
    return installed / tmp_path.name


def playwright_test(folder, specs, projects):
    """Each test's error and the line that it failed at, by its project and title. A test that passes has None.

    The tests of a project in another browser must be skipped, and are left out.
    """
    use = {"launchOptions": {"executablePath": browser}} if (browser := candidates()[0]) else {}
    config = json.dumps({"use": use, "projects": projects, "reporter": "json", "workers": 2})
    write(folder, {**specs, "playwright.config.js": f"module.exports = {config}"})
    done = subprocess.run(["npx", "playwright", "test"], cwd=folder, capture_output=True, text=True, timeout=600)
    report, outcomes = json.loads(done.stdout), {}
    assert report["errors"] == []
    for spec in (spec for file in report["suites"] for suite in file["suites"] for spec in suite["specs"]):
        for test in spec["tests"]:
            [result], lines = test["results"], specs[spec["file"]].split("\n")
            if test["projectName"] == "firefox":
                assert result["status"] == "skipped", result
                continue
            assert result["status"] in ("passed", "failed"), result
            stack = re.sub(r"\x1b\[\d+m", "", result.get("error", {}).get("stack", ""))
            own = range(spec["line"], lines.index("  });", spec["line"]) + 1)
            at = next((int(line) for line in re.findall(r"spec\.js:(\d+)", stack) if int(line) in own), None)
            failure = (stack, at and lines[at - 2].strip()) if result["status"] == "failed" else None
            outcomes[test["projectName"], spec["title"].partition(":")[0]] = failure
    return outcomes


def test_the_demos_broken_apps_fail_at_the_recorded_step_and_their_working_twins_pass(tmp_path, elsewhere):
    failing = {Path(name).stem: checkpoint for name, checkpoint in BROKEN.items()}
    tasks = [
        {**task, "checkpoints": [each for each in task["checkpoints"] if each["id"] == failing[task["id"]]]}
        for task in yaml.load((DEMO / "tasks.yaml").read_text(), yaml.BaseLoader)
    ]
    write(tmp_path, {"tasks.json": tasks} | {f"apps/{name}": (DEMO / "apps" / name).read_bytes() for name in BROKEN})
    run = appjudge.judge(tmp_path / "tasks.json", tmp_path / "apps", out=tmp_path / "run")

    with Server() as server:
        projects = [{"name": "stored"}]
        for path in (DEMO / "apps/aster").iterdir():
            for name in (twin := read_app(path)).files:
                file = file_at(twin, name)
                server.replies[f"/{path.stem}/{name}"] = (200, {"Content-Type": file.content_type}, file.content)
            fixed = {"baseURL": f"{server.url}/{path.stem}/index.html"}
            projects.append({"name": "twin", "testMatch": f"{path.stem}.spec.js", "use": fixed})
        specs = {f"{task}.spec.js": appjudge.export(run, "playwright", task=task) for task in failing}
        outcomes = playwright_test(elsewhere, specs, projects)

    assert len(outcomes) == 2 * len(BROKEN)
    for result in (result for record in run.records if record.app for result in record.checkpoints):
        error, line_before = outcomes["stored", result.id]
        assert line_before == f"// It failed here: {result.reason}"
        assert all(text in error for text in re.findall(r'(?:=|is |holds )"([^"]*)"', result.reason))
        assert outcomes["twin", result.id] is None


def test_the_habits_of_generated_apps_go_as_they_did_when_they_were_judged(tmp_path, elsewhere):
    fixture = Path(__file__).with_name("habits")
    write(tmp_path, {"apps/one/habits.html": (fixture / "index.html").read_bytes()})
    run = appjudge.judge(fixture / "tasks.yaml", tmp_path / "apps", out=tmp_path / "run")
    outcomes = playwright_test(elsewhere, {"habits.spec.js": appjudge.export(run, "playwright")}, [{}])

    for script, result in zip(run.tasks["habits"].checkpoints, run.records[0].checkpoints, strict=True):
        assert result.reason.startswith(f"step {len(script.steps)},")
        assert (outcomes["", script.id] or ("", "It passed."))[1] == f"// It failed here: {result.reason}"


def test_a_test_that_cannot_reach_its_app_says_so_and_does_not_pass(tmp_path, elsewhere):
    run = appjudge.Run(FIXTURES / "run-format-2")
    spec = spec_of(run, [(run.records[0], [Failure("error", "", "error")])])
    specs = {"moved.spec.js": spec.replace(js(str(run.path.resolve())), js(str(tmp_path)))}
    with Server() as server:
        server.replies["/typo"] = (404, {"Content-Type": "text/html"}, b"Not found")
        projects = [
            {"name": "stored"},
            {"name": "typo", "use": {"baseURL": f"{server.url}/typo"}},
            {"name": "firefox", "use": {"browserName": "firefox"}},
        ]
        outcomes = playwright_test(elsewhere, specs, projects)

    assert "Set APPJUDGE_RUN" in outcomes["stored", "error"][0]
    assert "answered with the status 404" in outcomes["typo", "error"][0]


def test_every_kind_of_step_and_of_failure_goes_as_it_did_when_it_was_judged(tmp_path, elsewhere):
    fixture = FIXTURES / "every-step"
    shutil.copytree(fixture, tmp_path / "apps/one/every-step")
    write(tmp_path, {"apps/empty/every-step.html": "<script>missing()</script>"})
    run = appjudge.judge(fixture / "tasks.yaml", tmp_path / "apps", out=tmp_path / "run")
    record, scripts = run.record("one", "every-step"), run.tasks["every-step"].checkpoints
    assert {each.do for script in scripts for each in script.steps} == set(get_args(Action))

    error = Failure("error", "", "error", [StepResult(step=step("press", value="F2"), status="ok")])
    hang = replace(
        error, title="hang", kind="hang", results=[StepResult(step=step("press", value="F4"), status="hang")]
    )
    specs = {
        "judged.spec.js": appjudge.export(run, "playwright"),
        "error.spec.js": spec_of(run, [(record, [error])]),
        "hang.spec.js": spec_of(run, [(record, [hang])]).replace("hangSeconds: 15", "hangSeconds: 2"),
    }
    outcomes = {title: each for (_, title), each in playwright_test(elsewhere, specs, [{}]).items()}

    for script, result in zip(scripts, record.checkpoints, strict=True):
        assert result.reason.startswith(f"step {len(script.steps)},")
        assert outcomes[script.id][1].startswith(f"// It failed here: step {len(script.steps)},"), outcomes[script.id]
    assert 'Nothing visible matches "No such "button""' in outcomes["fields"][0]
    [facts] = re.findall(r'it shows "(0\.\d+ 3\.2\.2031 4 48\.5)"', record.checkpoints[-1].reason)
    assert facts in outcomes["conditions"][0]
    assert "missing is not defined" in outcomes["error"][0]
    assert "The page stopped responding" in outcomes["hang"][0]
    assert "The page is empty" in outcomes["The app starts"][0]

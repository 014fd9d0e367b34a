"""The package as a user gets it. Run with `make test-install`; it downloads the dependencies."""

import subprocess
import sys
from pathlib import Path

import pytest

import appjudge

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_outside_the_checkout_the_demo_finds_each_seeded_bug_and_nothing_else(tmp_path, source):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    pip, package = tmp_path / "env/bin/pip", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", ROOT, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    run(pip, "install", package, cwd=tmp_path)
    output = run(tmp_path / "env/bin/appjudge", "demo", cwd=tmp_path)
    records = appjudge.Run(tmp_path / "appjudge-demo").records
    assert ["aster", "6", "6", "0", "0"] in [line.split() for line in output.splitlines()]
    assert (tmp_path / output.split()[-1]).read_text().count('id="page-') == len(records) == 18
    assert {str(each): each.reason.partition(":")[0] for each in records if each.outcome != "pass"} == {
        "birch/pomodoro": "pauses",
        "birch/kanban": "counts-follow",
        "cedar/bill-splitter": "refuses-negative",
        "cedar/meal-planner": "survives-reload",
        "cedar/days-between": "leap-day",
        "cedar/paddle": "plays-again",
    }
    for broken in (each for each in records if each.outcome == "fail"):
        twins = [each.reward for each in records if (each.task, each.outcome) == (broken.task, "pass")]
        assert 0 < broken.reward < min(twins)

import os
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_TASK, command, write

WORKFLOW = Path(__file__).parents[1] / "examples/github-actions.yml"


@pytest.mark.end_to_end
def test_the_workflows_commands_fail_a_pull_request_that_breaks_an_app(tmp_path):
    for branch, app in (("old", COUNTER), ("new", BROKEN_COUNTER)):
        files = {"tasks.yaml": yaml.safe_dump([COUNTER_TASK]), "appjudge.yaml": "cdn: off"}
        write(tmp_path / branch, files | {"apps/mine/counter.html": app})
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["compare"]["steps"]
    scripts = [step["run"] for step in steps if "run" in step and step["name"] != "Install"]
    environment = os.environ | {"GITHUB_STEP_SUMMARY": str(summary := tmp_path / "summary.md")}
    function = f'appjudge() {{ {shlex.join(command())} "$@"; }}\n'
    done = [
        subprocess.run(["bash", "-ec", function + each], cwd=tmp_path, env=environment, capture_output=True, text=True)
        for each in scripts
    ]
    assert [each.returncode for each in done] == [0, 0, 1], [each.stderr for each in done]
    assert "- `mine/counter`: pass → fail" in summary.read_text(encoding="utf-8")
    assert (tmp_path / "report/index.html").exists()

import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]


def test_github_actions_runs_the_same_make_targets_as_the_ci_script():
    workflow = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text())
    in_script = re.search(r"for target in (.*); do", (ROOT / ".ci/run").read_text())[1].split()
    assert workflow["jobs"]["make"]["strategy"]["matrix"]["target"] == in_script

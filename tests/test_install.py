"""The package as a user gets it. Run with `make test-install`; it downloads the dependencies."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(tmp_path, source):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    pip, package = tmp_path / "env/bin/pip", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", ROOT, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    run(pip, "install", package, cwd=tmp_path)
    rows = [line.split() for line in run(tmp_path / "env/bin/appjudge", "demo", cwd=tmp_path).splitlines()]
    assert ["aster", "6", "6", "0", "0"] in rows
    assert ["cedar", "6", "2", "4", "0"] in rows

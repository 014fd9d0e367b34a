"""One real Label Studio for all these tests, since it is slow to start."""

import os
import subprocess
from types import SimpleNamespace

import psutil
import pytest

import appjudge
from tests.calibration.labelling.studio.helpers import REQUEST, STICKS, TASKS, WORKS
from tests.helpers import COUNTER_TASK, command, write


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    tasks = [COUNTER_TASK | {"id": f"t{at}", "prompt": REQUEST.format(at)} for at in range(TASKS)]
    apps = {f"apps/sound/t{at}.html": WORKS for at in range(TASKS)}
    apps |= {f"apps/sticky/t{at}.html": STICKS if at < 12 else WORKS for at in range(TASKS)}
    write(folder, {"tasks.json": tasks, **apps})
    return appjudge.judge(folder / "tasks.json", folder / "apps", out=folder / "run").path


@pytest.fixture(scope="session")
def server(run, tmp_path_factory):
    environment = os.environ | {"APPJUDGE_STUDIO_DATA": str(tmp_path_factory.getbasetemp() / "studio")}
    serve = command("label", "serve", run, "--port", 0, "--apps-port", 0)
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            lines = [process.stdout.readline() for _ in range(5)]
            assert lines[-1].startswith("Serving")
            (studio,) = psutil.Process(process.pid).children()
            yield SimpleNamespace(url=lines[1].split()[-1], invite=lines[3].split()[-1], process=studio)
        finally:
            process.kill()
    assert not psutil.wait_procs([studio], timeout=30)[1] or studio.status() == "zombie", "Label Studio outlived us"

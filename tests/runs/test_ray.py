import json
import os
import re
import subprocess
import threading

import psutil
import pytest

import appjudge
from tests.fake_model import Raw, diligent
from tests.helpers import (
    BROKEN_COUNTER,
    COUNTER,
    COUNTER_PLANS,
    COUNTER_TASK,
    cli,
    command,
    outcomes,
    without_steps,
    write,
)

pytestmark = pytest.mark.ray

SERVER = f"require('http').createServer((_, out) => out.setHeader('content-type', 'text/html').end(`{COUNTER}`)).listen(3000)"


@pytest.fixture
def arguments(tmp_path, fake):
    pages = {f"apps/s{n}/counter.html": f"{BROKEN_COUNTER if n % 2 else COUNTER}<!-- {n} -->" for n in range(6)}
    project = {
        "apps/server/counter/server.js": SERVER,
        "apps/server/counter/package.json": {"scripts": {"start": "node server.js"}},
    }
    write(tmp_path, {"tasks.json": [without_steps(COUNTER_TASK)], **pages, **project})
    fake.answer = diligent(COUNTER_PLANS)
    return [
        "judge",
        tmp_path / "tasks.json",
        tmp_path / "apps",
        "--model",
        "openai/x,price=0/1000,max_tokens=100",
        "--base-url",
        fake.url,
    ]


def verdicts(path):
    return {str(each): (each.outcome, each.scores, each.checkpoints) for each in appjudge.Run(path).records}


def workers_of(pid):
    return [each for each in psutil.Process(pid).children(recursive=True) if re.match("ray::Worker", each.name())]


def test_two_workers_give_the_local_outcomes_though_one_is_killed(tmp_path, fake, arguments):
    assert cli(*arguments, "--out", tmp_path / "local").returncode == 0
    calls, working = len(fake.requests), fake.answer
    fake.requests.clear()
    busy, released = threading.Event(), threading.Event()

    def stall_until_every_app_is_under_way(request):
        if request.role == "plan":
            if len(fake.of("plan")) >= 7:
                busy.set()
            released.wait(200)
        return working(request)

    fake.answer = stall_until_every_app_is_under_way
    words = command(*arguments, "--ray", "--workers", 2, "--out", tmp_path / "ray")
    with subprocess.Popen(words, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as process:
        try:
            assert busy.wait(200)
            workers, everything = workers_of(process.pid), psutil.Process(process.pid).children(recursive=True)
            browsers = [
                [each for each in worker.children(recursive=True) if "chrom" in each.name()] for worker in workers
            ]
            listening = {
                link.laddr.ip.removeprefix("::ffff:")
                for each in (
                    psutil.Process(process.pid),
                    *workers,
                    *(
                        p
                        for p in everything
                        if p.name() in ("raylet", "gcs_server", "python") or p.name().startswith("ray::")
                    ),
                )
                for link in each.net_connections("tcp")
                if link.status == "LISTEN"
            }
            commands = " ".join(" ".join(each.cmdline()) for each in everything if each.name().startswith("python"))
            workers[0].kill()
        finally:
            released.set()
        complaints = process.communicate(timeout=300)[1]
    assert process.returncode == 0, complaints
    assert (len(workers), all(browsers), listening) == (2, True, {"127.0.0.1"})
    assert "dashboard.py" not in commands
    assert "A worker died while it judged an app" in complaints
    assert verdicts(tmp_path / "ray") == verdicts(tmp_path / "local")
    run = appjudge.Run(tmp_path / "ray")
    assert set(outcomes(run).values()) == {"pass", "fail"}
    assert run.spent.calls == len(fake.requests) == calls
    assert run.build(run.record("server", "counter")).summary.launch
    assert all(map(run.screenshots, run.records))
    assert psutil.wait_procs([each for group in browsers for each in group], timeout=30)[1] == []


def test_one_cap_covers_all_workers_and_the_run_goes_on_without_ray(tmp_path, fake, arguments):
    working = fake.answer
    fake.answer = lambda request: Raw(json.dumps(working(request)), delay=0.3)
    capped = cli(*arguments, "--out", tmp_path / "run", "--max-cost", 1.55, "--ray", "--workers", 2)
    run = appjudge.Run(tmp_path / "run")
    assert (capped.returncode, bool(run.pending)) == (1, True)
    assert run.spent.cost == pytest.approx(len(fake.requests) / 10)
    assert 1 < run.spent.cost <= 1.55
    assert cli(*arguments, "--out", tmp_path / "run").returncode == 0
    assert len(fake.of("review")) == 7


def test_a_worker_with_no_browser_and_a_cluster_that_is_not_there_are_named(tmp_path, arguments):
    no_browser = cli(*arguments, "--out", tmp_path / "run", "--ray", env=os.environ | {"APPJUDGE_BROWSER": "/none"})
    assert (no_browser.returncode, "A Ray worker is not ready" in no_browser.stderr) == (2, True)
    no_cluster = cli(
        *arguments, "--out", tmp_path / "run", "--ray", "auto", env=os.environ | {"RAY_TMPDIR": str(tmp_path)}
    )
    assert (no_cluster.returncode, "Cannot reach the Ray cluster" in no_cluster.stderr) == (2, True)

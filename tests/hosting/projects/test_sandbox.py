import asyncio
import shlex
import socket
import subprocess
import sys
import uuid
from dataclasses import replace

import psutil
import pytest

from appjudge.hosting.processes import ProcessLimits
from appjudge.hosting.projects.failures import Failure
from appjudge.hosting.projects.sandbox import Sandbox


async def run(sandbox, command, files=(), installs=None, seconds=60):
    async with sandbox.workspace(dict(files), installs) as workspace:
        return await workspace.run(command, seconds=seconds), workspace.read()


def running(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if (each.info["cmdline"] or [""])[-1] == mark]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def test_a_command_works_on_a_copy_of_the_files(sandbox):
    done, files = await run(sandbox, "cat a/in > out; echo oops >&2; exit 3", {"a/in": b"1", "../escape": b""})
    assert (done.status, done.log, files) == (3, "oops\n", {"a/in": b"1", "out": b"1"})


async def test_it_sees_no_variable_file_or_listener_of_the_users(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private-key")
    (tmp_path / "notes").write_text("private-notes")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"net.connect({listener.getsockname()[1]}, '127.0.0.1').on('error', (e) => console.log(e.code))"
        done, _ = await run(sandbox, f'env; cat {tmp_path}/notes; touch /x /usr/lib/x; node -e "{connect}"')
    assert "private" not in done.log
    assert "No such file" in done.log
    assert "ECONNREFUSED" in done.log
    assert done.log.count("Read-only file system") == 2


async def test_a_file_can_be_shown_on_purpose(sandbox, tmp_path):
    (tmp_path / "spec").write_text("shown")
    done, _ = await run(replace(sandbox, readable=(tmp_path,)), f"cat {tmp_path}/spec")
    assert done.log == "shown"


async def test_a_link_that_it_leaves_is_not_followed(sandbox, tmp_path):
    (tmp_path / "notes").write_text("private")
    done, files = await run(sandbox, f"ln -s {tmp_path}/notes file && ln -s {tmp_path} folder && mkfifo pipe")
    assert (done.status, files) == (0, {})


@pytest.mark.parametrize("confined", [True, False])
async def test_it_cannot_change_a_shared_install(sandbox, tmp_path, confined):
    (tmp_path / ".cache").mkdir()
    (tmp_path / "lib.js").write_text("whole")
    command = "cat node_modules/lib.js; (echo > node_modules/lib.js) 2>/dev/null; touch node_modules/.cache/x"
    done, _ = await run(sandbox if confined else replace(sandbox, bubblewrap=None), command, installs={"": tmp_path})
    assert (done.status, done.log) == (0, "whole")
    assert (tmp_path / "lib.js").read_text() == "whole"
    assert list((tmp_path / ".cache").iterdir()) == []


@pytest.mark.parametrize(
    ("limits", "command", "exceeded"),
    [
        (ProcessLimits(processes=8), "for i in 1 2 3 4 5 6 7 8 9; do sleep 99 & done; wait", "8 processes"),
        (ProcessLimits(disk=2**20), "head -c 2000000 /dev/zero > /tmp/x; sleep 99", "1 MiB of files and output"),
        (
            ProcessLimits(memory=2**26),
            "node -e 'b = Buffer.alloc(1e8, 1); setTimeout(() => b, 99000)'",
            "64 MiB of memory",
        ),
    ],
)
async def test_it_is_stopped_at_a_limit(sandbox, limits, command, exceeded):
    done, _ = await run(replace(sandbox, limits=limits), command)
    assert done.exceeded == exceeded
    assert not done.timed_out


async def test_a_long_log_keeps_its_two_ends(sandbox):
    done, _ = await run(sandbox, "echo first; seq 200000; echo last")
    assert (done.log[:6], done.log[-5:]) == ("first\n", "last\n")
    assert len(done.log) < 201_000


async def test_a_daemon_ends_with_the_command_that_ran_out_of_time(sandbox):
    mark = uuid.uuid4().hex
    command = f"setsid sh -c 'sleep 99; :' {mark} & sleep 99"
    async with sandbox.workspace({}) as workspace, workspace.start(command) as process:
        await until(lambda: running(mark))
        assert (await process.finish(0)).timed_out
        await until(lambda: not running(mark))


async def test_nothing_outlives_a_kill_of_appjudge_even_unconfined(tmp_path):
    mark = uuid.uuid4().hex
    command = shlex.join(["sh", "-c", "sleep 99; :", mark]) + " & wait"
    script = f"""
import asyncio, dataclasses, tempfile
from appjudge.hosting.projects.sandbox import Sandbox
tempfile.tempdir = {str(tmp_path)!r}
async def run(sandbox):
    async with sandbox.workspace({{}}) as workspace:
        await workspace.run({command!r}, seconds=99)
async def both():
    await asyncio.gather(run(Sandbox.find()), run(dataclasses.replace(Sandbox.find(), bubblewrap=None)))
asyncio.run(both())"""
    with subprocess.Popen([sys.executable, "-c", script]) as owner:
        try:
            await until(lambda: len(running(mark)) >= 2)
        finally:
            owner.kill()
    await until(lambda: not running(mark))
    assert owner.returncode == -9


def test_with_no_bubblewrap_it_refuses_unless_it_is_allowed(without_bubblewrap):
    with pytest.raises(Failure, match=r"bubblewrap is not installed.*turn the sandbox off"):
        Sandbox.find()
    assert Sandbox.find(allow_unconfined=True).bubblewrap is None

"""A disk that really fills: a small one, mounted for the test alone."""

import json
import shlex
import subprocess

import pytest

from tests.fake_model import diligent
from tests.helpers import COUNTER, COUNTER_PLANS, COUNTER_TASK, command, without_steps, write

pytestmark = pytest.mark.end_to_end


@pytest.fixture
def judge_command(tmp_path, fake):
    pages = {f"apps/s{number}/counter.html": f"{COUNTER}<p>{number}</p>" for number in range(4)}
    write(tmp_path, {"tasks.json": [without_steps(COUNTER_TASK)], **pages, "disk/.keep": ""})
    fake.answer = diligent(COUNTER_PLANS)
    return shlex.join(
        command("judge", "tasks.json", "apps", "--model", "openai/gpt-5", "--base-url", fake.url, "--concurrency", 1)
    )


def on_a_small_disk(tmp_path, kilobytes, script):
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--size", str(kilobytes * 1024), "--tmpfs", str(tmp_path / "disk")]
    done = subprocess.run([*sandbox, "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize("room", [100, 150])
def test_after_the_disk_fills_the_same_command_goes_on_with_every_record_once(tmp_path, fake, judge_command, room):
    export = shlex.join(command("export", "disk/run"))
    done = on_a_small_disk(
        tmp_path,
        1024,
        f"""head -c {1024 - room}K /dev/zero > disk/ballast
        {judge_command} --out disk/run > /dev/null; echo "status $?" >&2; {export} > stopped.jsonl
        rm disk/ballast
        {judge_command} --out disk/run > /dev/null && {export} > finished.jsonl && find disk -name '*.part'""",
    )
    stopped, finished = (
        [json.loads(line)["outcome"] for line in (tmp_path / name).read_text().splitlines()]
        for name in ("stopped.jsonl", "finished.jsonl")
    )
    assert ("No space left" in done.stderr, "status 2" in done.stderr, done.stdout) == (True, True, "")
    assert (set(stopped), finished) == ({"pass", "unscored"}, ["pass"] * 4)
    assert len(fake.requests) <= 4 * 3 + 1  # The reply that could not be written down is bought again.


def test_a_full_scratch_disk_stops_the_run_and_fails_no_app(tmp_path, judge_command):
    done = on_a_small_disk(tmp_path, 8192, f"TMPDIR=$PWD/disk {judge_command} --out run")
    assert (done.returncode, "Make room, or set TMPDIR" in done.stderr) == (2, True)
    assert not (tmp_path / "run/records").exists()

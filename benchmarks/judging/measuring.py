"""Running a command beside a stand-in for the model, and measuring it from outside."""

import ctypes
import json
import math
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import appjudge
from appjudge.models.sizes import IMAGE_TOKENS, likely_tokens
from benchmarks.judging.workload import steps
from tests.fake_model import FakeModel, Raw, Request, diligent

HERE = Path(__file__).parents[2]

_SAMPLING = 1.0
SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    """Of the command and all its descendants."""
    megabytes: float
    """The peak, over all its processes, of the proportional set size."""
    own_megabytes: float
    """The same for the Python process alone."""
    calls: int
    tokens: int
    was_stopped: bool
    """Whether it reached its time limit, so that its times are lower bounds."""


def machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def input_tokens(request: Request, count: Callable[[str], int] = likely_tokens) -> int:
    """Of all that was sent: the instructions, the schema, the text and the images."""
    instructions = "".join(each["content"] for each in request.body["messages"] if each["role"] == "system")
    return count(instructions + json.dumps(request.schema or "") + request.text) + IMAGE_TOKENS * request.images


def stand_in(latency: float) -> FakeModel:
    """It gives the workload's steps, all at once to appjudge and one by one to the baseline."""
    model, for_appjudge = FakeModel(), diligent({f"c{number}": steps(number) for number in range(100)})

    def answer(request: Request) -> Raw:
        if asked := re.match(r"Test checkpoint c(\d+)", request.text):
            return Raw(json.dumps(steps(int(asked[1]))[request.text.count('"do"')]), delay=latency)
        return Raw(json.dumps(for_appjudge(request)), delay=latency)

    model.answer = answer
    return model


def measure(
    arguments: Sequence[object], model: FakeModel | None = None, *, cwd: Path = HERE, limit: float = math.inf
) -> Measured:
    """Run `python -m` with these arguments in a checkout, and stop it after `limit` seconds."""
    if model:
        model.requests.clear()
    # A process's time is added to its parent's when that waits for it, so those that are orphaned must come to us.
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1)
    earlier = set(psutil.Process().children(recursive=True))
    began, worked, peak, own_peak, status = time.perf_counter(), _children_cpu(), 0.0, 0.0, None
    with tempfile.TemporaryFile("w+") as errors:
        command, environment = [sys.executable, "-m", *map(str, arguments)], os.environ | {"PYTHONPATH": str(cwd)}
        process = psutil.Popen(command, cwd=cwd, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        while status is None and time.perf_counter() - began < limit:
            with suppress(psutil.Error):
                own = _megabytes(process)
                others = sum(map(_megabytes, process.children(recursive=True)))
                own_peak, peak = max(own_peak, own), max(peak, own + others)
            with suppress(psutil.TimeoutExpired):
                status = process.wait(_SAMPLING)
        seconds = time.perf_counter() - began
        _end_descendants(earlier)
        if status:
            errors.seek(0)
            sys.exit(f"{errors.read()[-2000:]}\npython -m {' '.join(command[2:])} exited with {status}")
    requests = model.requests if model else []
    tokens = sum(map(input_tokens, requests))
    return Measured(seconds, _children_cpu() - worked, peak, own_peak, len(requests), tokens, status is None)


def measure_judge(folder: Path, *options: object, model: FakeModel | None = None, out: str = "run") -> Measured:
    """Time counts only if every app got its right outcome."""
    asked = ("--model", "openai/stand-in", "--base-url", model.url) if model else ()
    words = ("appjudge", "judge", folder / "tasks.json", folder / "apps", "--out", folder / out, *asked, *options)
    measured = measure(words, model)
    if wrong := [
        f"{each}: {each.reason}" for each in appjudge.Run(folder / out).each_record() if each.outcome != "pass"
    ]:
        sys.exit(f"{len(wrong)} working apps did not pass, such as {wrong[0]}")
    return measured


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _end_descendants(earlier: set[psutil.Process]) -> None:
    """End whatever the command has left running, parents first, and wait for each so that its time is counted."""
    while children := set(psutil.Process().children()) - earlier:
        for child in children:
            with suppress(psutil.NoSuchProcess, ChildProcessError):
                child.kill()
                os.waitpid(child.pid, 0)


def _megabytes(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return process.memory_full_info().pss / 2**20
    return 0

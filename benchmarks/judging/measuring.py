"""Running a command beside a stand-in for the model, and measuring it from outside."""

import json
import os
import platform
import re
import subprocess
import sys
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

_SAMPLING = 1.0


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    """Of the whole machine, less this process's, which holds the stand-in. So nothing else should be running."""
    megabytes: float
    """The peak, over all its processes, of the proportional set size."""
    own_megabytes: float
    """The same for the Python process alone."""
    calls: int
    tokens: int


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


def measure(arguments: Sequence[object], model: FakeModel | None = None) -> Measured:
    """Run `python -m` with these arguments."""
    if model:
        model.requests.clear()
    began, worked, peak, own_peak = time.perf_counter(), _others_cpu(), 0.0, 0.0
    process = psutil.Popen(
        [sys.executable, "-m", *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while True:
        with suppress(psutil.TimeoutExpired):
            status = process.wait(_SAMPLING)
            break
        with suppress(psutil.Error):
            own = _megabytes(process)
            own_peak, peak = max(own_peak, own), max(peak, own + sum(map(_megabytes, process.children(recursive=True))))
    seconds, cpu_seconds = time.perf_counter() - began, _others_cpu() - worked
    if status:
        sys.exit(f"python -m {' '.join(map(str, arguments))} exited with {status}")
    requests = model.requests if model else []
    return Measured(seconds, cpu_seconds, peak, own_peak, len(requests), sum(map(input_tokens, requests)))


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


def _others_cpu() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system - time.process_time()


def _megabytes(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return process.memory_full_info().pss / 2**20
    return 0

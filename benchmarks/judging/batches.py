"""Scoring many small pages in batches on one `Judge`, as a trainer does: its speed, and whether anything grows.

    python -m benchmarks.judging.batches [--pages 1000] [--batch 50] [--model]

No two pages are alike. Of every ten, six work, two compute a wrong total, one throws on load, and one has no script.
With --model, the checkpoints have no steps, and a stand-in in a process of its own plans and judges.
It exits with status 1 if a reward is wrong, or if a file, a descriptor, a thread or a process is left behind.
"""

import argparse
import ctypes
import gc
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import psutil

import appjudge
from benchmarks.judging.measuring import SET_CHILD_SUBREAPER, machine, stand_in
from benchmarks.judging.workload import PAGE, steps

CHECKPOINTS = 3
GROUP = 10
"""The samples of one prompt."""


class Reading(NamedTuple):
    pages: int
    python_mb: float
    browser_mb: float
    """Chromium's processes and Playwright's driver."""
    processes: int
    descriptors: int
    files: int


def sample(number: int, *, scripted: bool) -> tuple[dict[str, Any], str, bool]:
    """A task, a page, and whether it works."""
    checkpoints = [
        {"id": f"c{at}", "dimension": "dynamic" if at else "intention", "text": f"It shows {steps(at)[-1]['text']}."}
        | ({"steps": steps(at)} if scripted else {})
        for at in range(CHECKPOINTS)
    ]
    task = {"id": "t", "prompt": f"An order form for shop {number // GROUP}.", "draft": False}
    page = PAGE.replace("SHOP", f"Shop {number}")
    wrong = page.replace(" * ", " + ")
    broken = [wrong, wrong, page.replace("<script>", "<script>start();"), re.sub(r"(?s)<script>.*</script>", "", page)]
    pages = [*[page] * (GROUP - len(broken)), *broken]
    return task | {"checkpoints": checkpoints}, pages[number % GROUP], pages[number % GROUP] == page


def serve(pipe: Connection) -> None:
    pipe.send(stand_in(0).url)
    pipe.recv()


@contextmanager
def model_options(is_wanted: bool) -> Iterator[dict[str, Any]]:
    if not is_wanted:
        yield {}
        return
    ours, theirs = multiprocessing.Pipe()
    (server := multiprocessing.get_context("fork").Process(target=serve, args=[theirs])).start()
    try:
        yield {"models": "openai/stand-in", "base_url": ours.recv()}
    finally:
        ours.send("stop")
        server.join()


def descendants(ignored: set[psutil.Process]) -> list[psutil.Process]:
    """Those that still run. Orphans that have ended are waited for, so that their processor time is counted."""
    running = []
    for child in set(psutil.Process().children(recursive=True)) - ignored:
        with suppress(psutil.NoSuchProcess, ChildProcessError):
            if child.status() != psutil.STATUS_ZOMBIE:
                running.append(child)
            elif child.ppid() == os.getpid():
                child.wait(0)
    return running


def megabytes(process: psutil.Process) -> float:
    """Its private memory. A share of the pages that it has in common would move as other programs start and end."""
    with suppress(psutil.Error):
        return process.memory_full_info().uss / 2**20
    return 0


def read(pages: int, ignored: set[psutil.Process], scratch: Path) -> Reading:
    gc.collect()
    us, others = psutil.Process(), descendants(ignored)
    files = sum(len(folders) + len(names) for _, folders, names in os.walk(scratch))
    return Reading(pages, megabytes(us), sum(map(megabytes, others)), len(others), us.num_fds(), files)


def main(pages: int, batch: int, options: dict[str, Any], scratch: Path) -> None:
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1)  # A process that outlives its parent is then still ours to see.
    ignored, threads = set(psutil.Process().children()), threading.active_count()
    before, began, worked = read(0, ignored, scratch), time.perf_counter(), sum(os.times()[:4])
    readings, wrong = [], 0
    print(*(f"{name:>12}" for name in Reading._fields))
    with appjudge.Judge(**options) as judge:
        for first in range(0, pages, batch):
            samples = [sample(number, scripted=not options) for number in range(first, min(first + batch, pages))]
            records = judge.score((task, page) for task, page, _ in samples)
            wrong += sum((each.reward > 0.5) != works for each, (*_, works) in zip(records, samples, strict=True))
            readings.append(read(first + len(samples), ignored, scratch))
            print(*(f"{value:12.0f}" for value in readings[-1]), flush=True)
    seconds = time.perf_counter() - began
    psutil.wait_procs(descendants(ignored), timeout=5)
    after, minutes = read(pages, ignored, scratch), (sum(os.times()[:4]) - worked) / 60
    print(f"{pages / minutes:.1f} pages per core-minute, over all processes, and {seconds:.0f} s in all")
    if len(later := readings[len(readings) // 2 :]) > 1:
        for name in ("python_mb", "browser_mb"):
            trend = statistics.linear_regression([each.pages for each in later], [getattr(e, name) for e in later])
            print(f"{name} changes by {100 * trend.slope:+.1f} for each 100 pages, over the second half")
    left = {name: getattr(after, name) - getattr(before, name) for name in ("processes", "descriptors", "files")}
    left["threads"] = threading.active_count() - threads
    print(f"Wrong rewards: {wrong}. Left behind: {', '.join(f'{count} {name}' for name, count in left.items())}.")
    sys.exit(bool(wrong or any(left.values())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--batch", type=int, default=50)
    parser.add_argument("--model", action="store_true")
    given = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as folder, model_options(given.model) as asked:
        # Whatever it writes, in the working folder, the caches or as temporary files, is then in one place.
        os.environ["TMPDIR"] = os.environ["APPJUDGE_CACHE"] = tempfile.tempdir = folder
        os.chdir(folder)
        main(given.pages, given.batch, asked, Path(folder))

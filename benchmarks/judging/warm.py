"""Scoring one more small page on a warm `Judge`, against `check`, which starts a browser each time.

    python -m benchmarks.judging.warm [ROUNDS]

`check` is timed both as a function in this process, after its imports, and as a command. The three take turns, so that
a change in load falls on all of them.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import appjudge
from benchmarks.judging.measuring import machine
from examples.score_in_memory import PAGE, TASK
from tests.helpers import cli, write


def by_function(page: str) -> str:
    with tempfile.TemporaryDirectory() as out:
        return appjudge.check(appjudge.app_from_reply(page), TASK, out=out).records[0].outcome


def by_command(page: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), {"page.html": page, "tasks.json": [TASK.as_row()]})
        return str(
            json.loads(cli("check", "page.html", "--tasks", "tasks.json", "--json", cwd=folder).stdout)["outcome"]
        )


def seconds(score: Callable[[str], str], number: int) -> float:
    page = PAGE.replace("STEP", "1").replace("<title>", f"<title>{number} ")  # No two pages are alike.
    began = time.perf_counter()
    if (outcome := score(page)) != "pass":
        sys.exit(f"The page should pass, and its outcome is {outcome}.")
    return time.perf_counter() - began


if __name__ == "__main__":
    rounds = int(sys.argv[1]) if sys.argv[1:] else 15
    with appjudge.Judge() as judge:
        ways = lambda page: judge.score([(TASK, page)])[0].outcome, by_function, by_command
        _, *times = ([seconds(way, number) for way in ways] for number in range(rounds + 1))
    warm, function, command = map(statistics.median, zip(*times, strict=True))
    print(f"{machine()}\nThe median of {rounds} pages on a warm Judge is {warm:.2f} s.")
    for name, cold in (("function", function), ("command", command)):
        print(f"The {name} check takes {cold:.2f} s, so the ratio is {warm / cold:.2f}.")

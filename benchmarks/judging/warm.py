"""Scoring one more small page on a warm `Judge`, against a call of `check`, which starts a browser each time.

python -m benchmarks.judging.warm [ROUNDS]

Both run in this process, after their imports, and take turns so that a change in load falls on both.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import appjudge
from benchmarks.judging.measuring import machine
from examples.score_in_memory import PAGE, TASK


def by_check(page: str) -> appjudge.Record:
    with tempfile.TemporaryDirectory() as out:
        return appjudge.check(appjudge.app_from_reply(page), TASK, out=out).records[0]


def on_judge(judge: appjudge.Judge, page: str) -> appjudge.Record:
    return judge.score([(TASK, page)])[0]


def seconds(score: Callable[[str], appjudge.Record], number: int) -> float:
    page = PAGE.replace("STEP", "1").replace("<title>", f"<title>{number} ")  # No two pages are alike.
    began = time.perf_counter()
    if (record := score(page)).outcome != "pass":
        sys.exit(f"The page did not pass: {record.reason}")
    return time.perf_counter() - began


if __name__ == "__main__":
    rounds = int(sys.argv[1]) if sys.argv[1:] else 15
    with appjudge.Judge() as judge:
        _, *pairs = ((seconds(by_check, n), seconds(partial(on_judge, judge), n)) for n in range(rounds + 1))
    cold, warm = map(statistics.median, zip(*pairs, strict=True))
    print(machine())
    print(f"Medians of {rounds}: check takes {cold:.2f} s, and a warm Judge {warm:.2f} s, or {warm / cold:.2f} of that")

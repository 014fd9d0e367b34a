"""appjudge against a plain agent on small pages, and against the ceilings on its throughput.

python -m benchmarks.judging.speed [APPS]
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.judging.measuring import Measured, machine, measure, measure_judge, stand_in
from benchmarks.judging.workload import CHECKPOINTS, write_workload

BASELINE = "benchmarks.judging.baseline"
LATENCY = 2


def show(name: str, measured: Measured, apps: int) -> Measured:
    checkpoints = apps * CHECKPOINTS
    print(
        f"| {name} | {apps} | {measured.seconds / apps:.2f} | {measured.cpu_seconds / apps:.2f} "
        f"| {measured.calls / checkpoints:.2f} | {measured.tokens / apps:,.0f} | {measured.megabytes:,.0f} |",
        flush=True,
    )
    return measured


def whole_job(scratch: Path, apps: int) -> None:
    scripted = write_workload(scratch / "scripted", apps, scripted=True)
    planned = write_workload(scratch / "planned", apps, scripted=False)
    # The baseline takes as long over each app as over the last, so a part of the job tells its pace.
    part, tiny = max(apps // 4, 1), max(apps // 24, 1)
    part_folder, tiny_folder = (
        write_workload(scratch / name, count, scripted=False) for name, count in (("part", part), ("tiny", tiny))
    )
    quick, slow = stand_in(0), stand_in(LATENCY)

    print("\n| | Apps | Seconds an app | CPU seconds an app | Calls a checkpoint | Input tokens an app | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    plain = show("Baseline, instant model", measure([BASELINE, part_folder, quick.url], quick), part)
    plain_slow = show("Baseline, 2 s a call", measure([BASELINE, tiny_folder, slow.url], slow), tiny)
    by_script = show("appjudge, scripted", measure_judge(scripted), apps)
    at_once = show("appjudge, instant model", measure_judge(planned, model=quick), apps)
    waiting = show("appjudge, 2 s a call", measure_judge(planned, model=slow, out="slow"), apps)
    narrow = measure_judge(part_folder, "--max-calls", 1, model=slow)
    show("appjudge, 2 s a call, `--max-calls 1`", narrow, part)
    again = show("appjudge, the finished run again", measure_judge(planned, model=slow, out="slow"), apps)

    print()
    for name, ours, theirs in (
        ("scripted", by_script, plain.seconds / part),
        ("instant model", at_once, plain.seconds / part),
        ("2 s a call", waiting, plain_slow.seconds / tiny),
    ):
        print(f"The whole job, {name}: {theirs / (ours.seconds / apps):.1f} x as fast as the baseline")
    cpu_bound = at_once.cpu_seconds / apps / (os.cpu_count() or 1)
    for ours, count, in_flight in ((waiting, apps, 16), (narrow, part, 1)):
        calls_bound = ours.calls / count * LATENCY / in_flight
        ceiling = "the CPU's" if cpu_bound > calls_bound else "the limit's"
        share = max(cpu_bound, calls_bound) / (ours.seconds / count)
        print(f"Throughput with a limit of {in_flight}: {share:.0%} of the lower ceiling, which is {ceiling}")
    print(f"The finished run again: {again.calls} calls, {again.seconds:.1f} s")


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        whole_job(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 48)

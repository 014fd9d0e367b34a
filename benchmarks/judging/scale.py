"""Whether time grows in step with the number of apps, and memory not at all.

python -m benchmarks.judging.scale [APPS]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.judging.measuring import machine, measure_judge
from tests.helpers import COUNTER, COUNTER_TASK, write


def write_counters(folder: Path, count: int) -> Path:
    """The smallest apps, in which whatever grows with the run weighs the most."""
    tasks = [COUNTER_TASK | {"id": f"t{number}"} for number in range(count)]
    apps = {f"apps/system/t{number}.html": f"{COUNTER}<h1>Counter {number}</h1>" for number in range(count)}
    return write(folder, {"tasks.json": tasks, **apps})


if __name__ == "__main__":
    print(machine())
    few, results = int(sys.argv[1]) if sys.argv[1:] else 200, []
    for apps in (few, 10 * few):
        with tempfile.TemporaryDirectory() as scratch:
            results.append(each := measure_judge(write_counters(Path(scratch), apps)))
            stored = sum(file.stat().st_size for file in Path(scratch, "run").rglob("*") if file.is_file())
        print(
            f"{apps:,} apps: {each.seconds:,.0f} s, {each.megabytes:,.0f} MB at the peak "
            f"({each.own_megabytes:,.0f} MB of it Python's), {stored / apps / 1000:.0f} kB stored an app",
            flush=True,
        )
    small, large = results
    print(f"Time: {large.seconds / small.seconds:.1f} x. Peak memory: {large.megabytes / small.megabytes:.2f} x.")

"""How a report of 8,000 apps opens, beside the demo's.

    appjudge demo && python -m benchmarks.report_size appjudge-demo

The large run is the given one's records and evidence, dealt out to 16 systems and 500 tasks.
"""

import itertools
import os
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import appjudge
from appjudge.browser.locate import candidates
from appjudge.judges.record import Entry
from appjudge.runs.folder import Layout
from appjudge.runs.store import Store

SYSTEMS, TASKS = 16, 500


def enlarge(small: appjudge.Run, out: Path) -> None:
    rng, store, originals = random.Random(0), Store(out), list(small.tasks.values())
    shutil.copytree(small.path / "apps", out / "apps")
    (out / "records").mkdir()
    tasks, entries = [], []
    for number in range(TASKS):
        task = originals[number % len(originals)]
        tasks.append(task.model_copy(update={"id": f"{task.id}-{number}"}))
        records = [record for record in small.records if record.task == task.id]
        for system in range(SYSTEMS):
            weights = [1 + system / 3 * (record.outcome != "pass") for record in records]
            (record,) = rng.choices(records, weights)
            entry = Entry(system=f"system-{system:02}", task=tasks[-1].id, app=record.app, key=f"k{number}_{system}")
            entries.append(entry)
            store.layout.record(entry).write_text(record.model_copy(update=dict(entry)).model_dump_json())
            evidence = Layout(small.path).evidence(record).parent
            shutil.copytree(evidence, store.layout.evidence(entry).parent, copy_function=os.link)
    store.write_plan(small.manifest.model_copy(update={"entries": tuple(entries)}), tasks)


def seconds(browser: Browser, page: Path) -> list[float]:
    """The time to show the ranking, then the grid, and then a failed step's screenshot."""
    tab, times = browser.new_page(), [time.perf_counter()]
    tab.goto(page.as_uri())
    tab.locator(".forest").first.wait_for()
    times.append(time.perf_counter())
    tab.get_by_role("link", name="Apps", exact=True).click()
    tab.locator("a.cell.fail").first.wait_for()
    times.append(time.perf_counter())
    tab.locator("a.cell.fail").first.click()
    tab.locator(".failed img").first.wait_for()
    times.append(time.perf_counter())
    tab.close()
    return [after - before for before, after in itertools.pairwise(times)]


if __name__ == "__main__":
    small = appjudge.Run(sys.argv[1])
    with tempfile.TemporaryDirectory(dir=small.path.parent) as scratch, sync_playwright() as playwright:
        folder, browser = Path(scratch).resolve(), playwright.chromium.launch(executable_path=candidates()[0])
        enlarge(small, folder / "large")
        print("| Apps | Page | Writing | Opening | The grid | One app |")
        opening = []
        for run in (small, appjudge.Run(folder / "large")):
            start = time.perf_counter()
            page = appjudge.write_report(run, folder / f"{len(run.records)}.html").page
            times = [time.perf_counter() - start, *seconds(browser, page)]
            cells = " | ".join(f"{each:.1f} s" for each in times)
            print(f"| {len(run.records):,} | {page.stat().st_size / 1e6:.1f} MB | {cells} |")
            opening.append(times[1])
        print(f"\nThe large report takes {opening[1] / opening[0]:.1f} times as long to open.")

"""Whether skipping the painting of unseen frames changes a pixel, and how much processor time it saves.

    python -m benchmarks.painting FOLDER [NAME ...]

Each HTML file in the folder is an app, and so is each folder in it that has an index.html. Every app is taken through
the same waits and input twice: with every frame painted, and as usual. If a screenshot differs, both are repeated,
since an app that follows real time, as one that shows sound does, differs even from itself. The exit status is 1 if an
app that is the same as itself differs between the two ways.
"""

import argparse
import asyncio
import os
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from appjudge import App, Step, Task
from appjudge.agents.context import AppContext
from appjudge.agents.visit import visit
from appjudge.browser.chromium import Chromium
from appjudge.hosting.cdn.library import Cdn
from appjudge.hosting.cdn.modes import open_cdn


@dataclass(frozen=True)
class Played:
    screenshots: list[bytes]
    loading: float
    """The processor seconds until the page had loaded."""
    steps: Counter[str]
    """The processor seconds of the steps and their screenshots, by the kind of process."""
    problem: str | None


def apps_in(folder: Path) -> dict[str, App]:
    apps = {path.stem: App({"index.html": path.read_bytes()}) for path in folder.glob("*.html")}
    for root in (index.parent for index in folder.glob("*/index.html")):
        files = (path for path in root.rglob("*") if path.is_file())
        apps[root.name] = App({path.relative_to(root).as_posix(): path.read_bytes() for path in files})
    return dict(sorted(apps.items()))


def rounds(seconds: float) -> list[list[Step]]:
    """A screenshot follows each round. A page that has no button to start it just misses that click."""
    wait, start = (
        Step(do="wait", value=str(seconds)),
        "css=button:text-matches('start|play|launch|▶', 'i'):visible >> nth=0",
    )
    return [
        [wait],
        [Step(do="click", target=start), Step(do="press", value="ArrowLeft"), wait],
        [Step(do="drag", target="point=600,400", to="point=680,440"), wait],
    ]


def processor_seconds() -> dict[tuple[int, str], float]:
    seconds = {}
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            command = " ".join(process.cmdline())
            kind = next((kind for kind in ("renderer", "gpu") if f"--type={kind}" in command), "other")
            seconds[process.pid, kind] = sum(process.cpu_times()[:2])
    return seconds


def spent_since(before: dict[tuple[int, str], float]) -> Counter[str]:
    spent = Counter[str]()
    for (pid, kind), seconds in processor_seconds().items():
        spent[kind] += seconds - before.get((pid, kind), 0)
    return spent


async def play(app: App, browser: Chromium, cdn: Cdn, seconds: float, *, every_frame: bool) -> Played:
    os.environ["APPJUDGE_PAINT_EVERY_FRAME"] = str(int(every_frame))
    context, screenshots = AppContext.of(Task(id="t", prompt="p"), app, browser, cdn), []
    began = processor_seconds()
    async with visit(context, patient=True) as current:
        loading, began = spent_since(began).total(), processor_seconds()
        for steps in rounds(seconds):
            await current.run(steps, past_failures=True)
            if current.broken or not current.page:
                break
            await current.page.screenshot()  # It paints what is owed, but a JPEG could hide a small difference.
            screenshots.append(await current.page.raw.screenshot(type="png"))
        problem = current.broken.detail if current.broken else None
        played = Played(screenshots, loading, spent_since(began), problem)
    await browser.release(context.hosting, context.conditions)
    return played


def described(played: Played) -> str:
    parts = " + ".join(f"{played.steps[kind]:.1f}" for kind in ("renderer", "gpu", "other"))
    return f"{played.loading:.1f} | {played.steps.total():.1f} ({parts})"


async def compare(apps: dict[str, App], seconds: float, keep: Path | None) -> bool:
    print("Processor seconds. Those of the steps are split into renderer + GPU process + others.\n")
    print("| App | Every frame: load | Steps | As usual: load | Steps | Ratio of steps | Screenshots |")
    print("|---|--:|--:|--:|--:|--:|---|")
    all_same = True
    async with Chromium() as browser, open_cdn("npm") as cdn:
        await browser.start()
        for name, app in apps.items():
            run = partial(play, app, browser, cdn, seconds)
            full, usual, result = await run(every_frame=True), await run(every_frame=False), "the same"
            if full.problem or usual.problem:
                result = f"not compared: {full.problem or usual.problem}"
            elif full.screenshots != usual.screenshots:
                second_full, second_usual = await run(every_frame=True), await run(every_frame=False)
                if second_full.screenshots != full.screenshots:
                    result = "not compared: it differs from itself"
                elif second_usual.screenshots == full.screenshots:
                    result = "the same only on the second try"
                else:
                    result, all_same = "DIFFERENT", False
            ratio = full.steps.total() / max(usual.steps.total(), 0.01)
            print(f"| {name} | {described(full)} | {described(usual)} | {ratio:.1f} | {result} |", flush=True)
            for label, played in (("full", full), ("usual", usual)) if keep else ():
                for number, screenshot in enumerate(played.screenshots, 1):
                    (keep / f"{name}-{number}-{label}.png").write_bytes(screenshot)
    return all_same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="only these apps")
    parser.add_argument("--wait", type=float, default=2, help="the seconds of each of the three waits")
    parser.add_argument("--keep", type=Path, help="a folder for the screenshots")
    given = parser.parse_args()
    apps = apps_in(given.folder)
    if not apps or set(given.names) - set(apps):
        parser.error(f"the apps in {given.folder} are: {', '.join(apps) or 'none'}")
    if given.keep:
        given.keep.mkdir(parents=True, exist_ok=True)
    chosen = {name: apps[name] for name in given.names or apps}
    sys.exit(0 if asyncio.run(compare(chosen, given.wait, given.keep)) else 1)


if __name__ == "__main__":
    main()

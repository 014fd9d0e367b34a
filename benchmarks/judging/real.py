"""Judges the apps of finished runs again with their stored plans, beside bare Playwright and another checkout.

python -m benchmarks.judging.real RUN... [--against CHECKOUT] [--apps N] [--plans N] [--limit SECONDS]

All sides get the same steps, on the same built app, and one side runs at a time.
"""

import argparse
import asyncio
import json
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pydantic import TypeAdapter

from appjudge import Record, Run
from appjudge.browser.chromium import Chromium
from appjudge.browser.locate import candidates
from appjudge.hosting.files import file_at, start_path
from appjudge.runs.folder import Layout
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.readers.app_files import read_app
from benchmarks.judging.measuring import HERE, Measured, machine, measure
from benchmarks.judging.plans import Kind, Plan, Taken, kind_of, plans_of
from benchmarks.judging.stored_model import stored_model
from tests.helpers import write

_PLANS = TypeAdapter(list[Plan])


@dataclass
class Workload:
    """One app and its plans."""

    id: str
    run: Run
    record: Record
    plans: list[Plan]


@dataclass
class Side:
    name: str
    measured: Measured
    completed: str = ""
    """How many of the planned steps it carried out, with the result that they should have."""
    other_steps: str = ""


def choose(options: argparse.Namespace) -> Iterator[tuple[Kind, list[tuple[str, Run, Record]]]]:
    """The apps of each kind that have plans. One with a server of its own is left out, as bare Playwright has none."""
    usable = []
    for number, run in enumerate(map(Run, options.runs)):
        for at, record in enumerate(run.records):
            evidence, build = run.evidence(record), run.build(record)
            is_named = not options.only or any(word in str(record) for word in options.only)
            if is_named and evidence and any(each.checkpoint for each in evidence.exploration.trials):
                if build and build.summary.launch:
                    print(f"{record} is left out, since it has a server.")
                else:
                    usable.append((kind_of(run, record), (f"r{number}a{at}", run, record)))
    for kind in get_args(Kind):
        if apps := [app for its_kind, app in usable if its_kind == kind][: options.apps]:
            yield kind, apps


async def prepare(apps: Sequence[tuple[str, Run, Record]], most: int | None, kept: Path) -> list[Workload]:
    workloads = []
    async with Chromium() as browser:
        for id, run, record in apps:
            if not (file := kept / f"{id}-{record.key}-{most or 'all'}.json").exists():
                write(kept, {file.name: _PLANS.dump_json(await plans_of(run, record, browser, id, most)).decode()})
            workloads.append(Workload(id, run, record, _PLANS.validate_json(file.read_text())))
    return workloads


def write_inputs(folder: Path, workloads: Sequence[Workload]) -> None:
    """Tasks that every release reads, and the apps' source."""
    tasks = []
    for each in workloads:
        checkpoints = [plan.model_dump(include={"id", "dimension", "text"}) for plan in each.plans]
        prompt = each.run.tasks[each.record.task].prompt
        tasks.append({"id": each.id, "prompt": prompt, "draft": False, "checkpoints": checkpoints})
        write(folder / "apps/system" / each.id, each.run.app(each.record).files)
    write(folder, {"tasks.json": tasks})


def seed_builds(folder: Path, out: Path, workloads: Sequence[Workload]) -> set[str]:
    """Put the stored builds where a run in `out` finds them. Returns their names."""
    names = set()
    for each in workloads:
        if (stored := Layout(each.run.path).build(each.record.app)).exists():
            file = Layout(out).build(read_app(folder / "apps/system" / each.id).digest)
            shutil.copytree(stored.parent, file.parent)
            index = json.loads(file.read_text())
            index["summary"].pop("installed", None)  # The first release does not know this field.
            file.write_text(json.dumps(index))
            names.add(file.parent.name)
    write(out, {".appjudge.lock": ""})  # It marks the folder as a run.
    return names


def open_only(folder: Path, checkout: Path, limit: float) -> Measured:
    """Build the apps or fetch their libraries, and open each once."""
    parts = (word for part in ("code_review", "static_dom", "dynamic") for word in ("--without", part))
    with tempfile.TemporaryDirectory() as out:
        words = ("appjudge", "judge", folder / "tasks.json", folder / "apps", "--out", out, *parts)
        return measure(words, cwd=checkout, limit=limit)


def judge(
    name: str, folder: Path, workloads: Sequence[Workload], checkout: Path, limit: float, *, shared: bool
) -> Side:
    plans = [plan for each in workloads for plan in each.plans]
    planned = {plan.id: plan.shared if shared else plan.written for plan in plans}
    model = stored_model(
        {id: [each.step for each in steps] for id, steps in planned.items()}, {plan.id: plan.verdict for plan in plans}
    )
    out = Path(tempfile.mkdtemp(dir=folder))
    seeded = seed_builds(folder, out, workloads)
    words = ("appjudge", "judge", folder / "tasks.json", folder / "apps", "--out", out, "--time-limit", 100_000)
    measured = measure((*words, "--model", "openai/stored", "--base-url", model.url), cwd=checkout, limit=limit)
    model.close()
    if {each.name for each in out.glob("builds/*")} - seeded:
        sys.exit(f"{name} built a project again, so its time is not that of judging alone.")
    if measured.was_stopped:
        return Side(name, measured, "stopped")
    run = Run(out)
    trials = [each for evidence in map(run.evidence, run.records) if evidence for each in evidence.exploration.trials]
    statuses = {each.checkpoint: [result.status for result in each.steps] for each in trials if each.checkpoint}
    swept = sum(len(each.steps) for each in trials if each.author == "sweep")
    return Side(name, measured, completed(planned, statuses), f"{swept} + {sum(len(each.repeat) for each in trials)}")


def bare(folder: Path, workloads: Sequence[Workload], kind: Kind, limit: float) -> Side:
    apps = []
    for each in workloads:
        build, shelf = each.run.build(each.record), each.run.shelf(each.record)
        site = build.app if build else each.run.app(each.record)
        own = {path: file_at(site, path) for path in (start_path(site), *(site.base + name for name in site.files))}
        served = own | {library.url: shelf.file(library.url) for library in shelf.libraries}
        files = {}
        for number, (address, file) in enumerate(served.items()):
            if file:
                write(folder, {(path := f"served/{each.id}/{number}"): file.content})
                files[address] = str(folder / path), file.content_type
        plans = {
            plan.id: [
                {**taken.step.model_dump(exclude_none=True), "is_obstructed": taken.is_obstructed}
                for taken in plan.shared
            ]
            for plan in each.plans
        }
        is_animated = kind in ("2D canvas", "WebGL")
        apps.append({"start": start_path(site), "files": files, "plans": plans, "is_animated": is_animated})
    write(folder, {"bare.json": {"browser": candidates()[0], "date": Conditions().date.isoformat(), "apps": apps}})
    measured = measure(("benchmarks.judging.bare", folder), limit=limit)
    if measured.was_stopped:
        return Side("Bare Playwright", measured, "stopped")
    planned = {plan.id: plan.shared for each in workloads for plan in each.plans}
    return Side("Bare Playwright", measured, completed(planned, json.loads((folder / "statuses.json").read_text())))


def completed(planned: Mapping[str, Sequence[Taken]], statuses: Mapping[str, Sequence[str]]) -> str:
    pairs = (pair for id, steps in planned.items() for pair in zip(steps, statuses.get(id, ()), strict=False))
    return f"{sum(taken.status == status for taken, status in pairs)} of {sum(map(len, planned.values()))}"


def show(kind: Kind, work: str, sides: Iterable[Side]) -> None:
    """Print each side's row as soon as it is measured. The others are compared with the first."""
    ours = None
    for side in sides:
        theirs, ratios = side.measured, ["", ""]
        if ours and not (ours.was_stopped and theirs.was_stopped):
            bound = "≥ " if ours.was_stopped else "≤ " if theirs.was_stopped else ""
            ratios = [
                f"{bound}{ours.cpu_seconds / theirs.cpu_seconds:.2f}",
                f"{bound}{ours.seconds / theirs.seconds:.2f}",
            ]
        ours, least = ours or theirs, "≥ " if theirs.was_stopped else ""
        costs = f"{least}{theirs.cpu_seconds:.1f}", f"{least}{theirs.seconds:.1f}", f"{least}{theirs.megabytes:,.0f}"
        print(
            "|", " | ".join((kind, work, side.name, side.completed, side.other_steps, *costs, *ratios)), "|", flush=True
        )


def compare(kind: Kind, workloads: Sequence[Workload], folder: Path, options: argparse.Namespace) -> None:
    checkouts, limit = {"This checkout": HERE} | {str(path): path.resolve() for path in options.against}, options.limit

    def judging() -> Iterator[Side]:
        yield from (judge(name, folder, workloads, path, limit, shared=True) for name, path in checkouts.items())
        yield bare(folder, workloads, kind, limit)
        if options.as_written:
            yield judge("This checkout, plans as written", folder, workloads, HERE, limit, shared=False)

    write_inputs(folder, workloads)
    # Only a second build compares like with like, since one side may have had its packages cached and the other not.
    preparations = ["Installing and building", "Building"] if kind == "Project" and options.build else []
    if kind != "Project" and any(each.record.libraries for each in workloads):
        preparations = ["Getting libraries"]
    for work in preparations:
        show(kind, work, (Side(name, open_only(folder, path, limit)) for name, path in checkouts.items()))
    show(kind, "Judging", judging())


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN")
    add("--against", type=Path, action="append", default=[], metavar="CHECKOUT", help="another checkout of appjudge")
    add("--apps", type=int, metavar="N", help="take the first N apps of each kind")
    add("--only", nargs="+", metavar="TEXT", help="take the apps whose SYSTEM/TASK holds one of these")
    add("--plans", type=int, metavar="N", help="take N plans of each app")
    add("--limit", type=float, default=600, metavar="SECONDS", help="stop a side after this long on one kind of app")
    add("--build", action="store_true", help="also measure building the projects")
    add("--as-written", action="store_true", help="also give this checkout the plans as the model wrote them")
    add("--keep", type=Path, metavar="FOLDER", help="keep the rewritten plans here, to save time in the next run")
    options = parser.parse_args(arguments)
    if wrong := [path for path in options.against if not (path / "appjudge/__main__.py").exists()]:
        parser.error(f"{wrong[0]} is not a checkout of appjudge")
    if not (chosen := dict(choose(options))):
        parser.error("no such app in these runs has a stored plan")

    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        kept = options.keep or Path(scratch)
        by_kind = {kind: asyncio.run(prepare(apps, options.plans, kept)) for kind, apps in chosen.items()}
        for kind, workloads in by_kind.items():
            plans = [plan for each in workloads for plan in each.plans]
            print(
                f"{kind}: {', '.join(str(each.record) for each in workloads)}. {len(plans)} plans; "
                f"{sum(plan.left_out for plan in plans)} of their {sum(len(plan.written) for plan in plans)} steps "
                "are left out on all sides."
            )
        print(
            "\n| Apps | Work | Side | Planned steps completed | Sweep + repeats | CPU seconds | Seconds | Peak MB "
            "| CPU, this checkout ÷ side | Time, this checkout ÷ side |\n|---|---|---|--:|--:|--:|--:|--:|--:|--:|"
        )
        for kind, workloads in by_kind.items():
            compare(kind, workloads, Path(tempfile.mkdtemp(dir=scratch)), options)


if __name__ == "__main__":
    main()

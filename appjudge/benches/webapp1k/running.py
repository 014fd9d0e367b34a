"""Taking systems' solutions through WebApp1K's tests, into a run folder."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from appjudge.base import InputError, StrPath, argument, digest, listing, plural
from appjudge.benches.scoreboard import Scoreboard, scoreboard
from appjudge.benches.webapp1k.jest import Jest, jest_result
from appjudge.benches.webapp1k.problems import Problem, Suite, read_suite
from appjudge.benches.webapp1k.solutions import SolutionFolder, Solutions, generated_in
from appjudge.datasets.contestants import Contestants, contestants
from appjudge.datasets.generation import write_replies
from appjudge.datasets.replies import refuse_clashes
from appjudge.hosting.projects.failures import Failure
from appjudge.judges.bench import Bench
from appjudge.judges.options import SandboxOptions, takes_options
from appjudge.judges.record import Entry, Judgment, Record
from appjudge.judges.scorers.checklist import Tests
from appjudge.judges.settings import Settings
from appjudge.models.queue import apps_at_once
from appjudge.models.usage import Meter
from appjudge.options import COUNT, SECONDS, require
from appjudge.runs.folder import Layout, Run
from appjudge.runs.judging import refuse_nesting
from appjudge.runs.manifest import Manifest
from appjudge.runs.plan import usage_of
from appjudge.runs.runner import Runner
from appjudge.runs.store import open_store
from appjudge.tasks.app import AppId

DEFAULT_TIME_LIMIT = 60
USUAL_KS = (1, 2, 3, 5, 10)

log = logging.getLogger("appjudge")


@takes_options
async def webapp1k_async(
    checkout: StrPath,
    *,
    models: Contestants = (),
    solutions: StrPath | None = None,
    suite: str | None = None,
    domains: str | Sequence[str] = (),
    problems: str | Sequence[str] = (),
    limit: int | None = None,
    skip_flawed: bool = False,
    samples: int = 1,
    k: Sequence[int] = (),
    out: StrPath = "runs/webapp1k",
    base_url: str | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
    ask_again: bool = False,
    **options: Unpack[SandboxOptions],
) -> Scoreboard:
    """Test what `models` write, and what the folder `solutions` holds. The same call again resumes.

    `suite` is by default the one that most of the `solutions` answer, or else the first. `problems` are names or
    patterns. `skip_flawed` leaves out those whose test file no solution can pass, which are otherwise `unscored`.
    `k` lists the pass@k to give beside pass@1. `time_limit` is the seconds that one test file may take.
    `ask_again` replaces the empty or unfinished replies that an earlier version of appjudge stored.
    """
    checkout, out, specs = Path(checkout), Path(out), contestants(models, base_url)
    if not specs and solutions is None:
        ways = f"{argument('models', 'PROVIDER/NAME')} or {argument('solutions', 'DIR')}"
        raise InputError(f"Say whose solutions to test: {ways}.")
    require("time_limit", time_limit, SECONDS)
    require("k", min(k, default=1), COUNT)
    at_once = min(apps_at_once(options["concurrency"], with_models=False), os.cpu_count() or 1)

    folder = None if solutions is None else SolutionFolder(Path(solutions))
    answered = folder.answered if folder else None
    whole = read_suite(checkout, suite, answered)
    chosen = whole.choose(_listed(domains), _listed(problems), limit, None if specs else answered)
    found = folder.read(whole, chosen) if folder else Solutions()
    if folder:
        refuse_nesting(out, folder.path)
        refuse_clashes(found.systems, folder.path, specs, Layout(out).generated)

    with open_store(out) as store:
        store.check_holds(_settings("", time_limit))
        jest = await _set_up(chosen, time_limit, options["allow_unconfined"])
        flawed = [each.id for each in chosen if isinstance(jest, Jest) and jest.imports[each.id].flaw(each)]
        if skip_flawed and not (chosen := [problem for problem in chosen if problem.id not in flawed]):
            raise InputError(f"{argument('skip_flawed')} leaves no problem. Run without it to see each one's flaw.")
        account, written = store.account(options["max_cost"]), None
        if specs:
            asked = {problem.id: problem.asked for problem in chosen}
            written = await write_replies(
                asked, specs, store.layout.generated, account, samples, options, ask_again=ask_again
            )
        found |= generated_in(store.layout.generated, chosen, dict.fromkeys(specs, samples))
        if not any(found.slots(problem.id for problem in chosen)):
            raise InputError(f"No solution is left to test. Raise {argument('max_cost')}, or choose other problems.")
        runner = Runner(store, store.account(None), options["on_progress"])
        await _test(found, chosen, jest, time_limit, runner, at_once)

    run = Run(out, stopped=bool(written and written.stopped))
    ks, remarks = _ks(run, k)
    remarks += [*(written.warnings() if written else ()), *found.warnings, *_coverage(run, whole)]
    if flawed:
        fate = "were left out" if skip_flawed else "count as not passed, as in the original, and widen the intervals"
        remarks.append(f"The test files that no solution can pass ({len(flawed):,}) {fate}: {listing(flawed, 3)}.")
    broken = [f"Jest is not set up: {jest.reason}"] if isinstance(jest, Failure) else []
    figures = {f"pass@{each}": f"pass@{each}" for each in ks}
    return scoreboard(run, figures, by=["domain"], remarks=remarks, broken=broken)


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


async def _set_up(problems: Sequence[Problem], seconds: float, allow_unconfined: bool) -> Jest | Failure:
    try:
        return await Jest.set_up(problems, seconds, allow_unconfined=allow_unconfined)
    except Failure as failure:
        log.warning(f"No solution can be tested until this is fixed: {failure.reason}")
        return failure


def _settings(method: str, seconds: float) -> Settings:
    method = f"A solution passes when every test in its problem's file does. {method}".strip()
    bench = Bench(name="webapp1k", title="WebApp1K", unit="problem", scoring=Tests.name, metric="pass@1", method=method)
    return Settings(bench=bench, threshold=1, time_limit=seconds)


async def _test(
    found: Solutions, chosen: Sequence[Problem], jest: Jest | Failure, seconds: float, runner: Runner, at_once: int
) -> None:
    problems = {problem.id: problem for problem in chosen}
    identity, method = (jest.identity, jest.method) if isinstance(jest, Jest) else (None, "")

    def entry_of(id: AppId) -> Entry:
        if (app := found.apps.get(id)) is None:
            return Entry(**id.model_dump(), app=None, key=None)
        key = digest(id.model_dump(), app.digest, problems[id.task].tests, identity)
        return Entry(**id.model_dump(), app=app.digest, key=key, generation=usage_of(app))

    async def test(entry: Entry, _: Meter) -> Judgment:
        app, problem = found.apps[entry.id], problems[entry.task]
        if app.problem:
            result = jest_result("unknown", f"the model gave no reply: {app.problem}")
        elif isinstance(jest, Failure):
            result = jest_result("unknown", f"Jest is not set up: {jest.reason}", jest.log)
        else:
            result = await jest.test(problem, app.files[problem.file])
        if result.verdict == "no" and app.unfinished:
            result = jest_result("no", f"the reply was cut off by the length limit, and {result.reason}", result.output)
        faults = [result.reason] if result.verdict == "unknown" else []
        return Judgment(Record.tested(entry, problem.task, [result], faults=faults), problem.task)

    entries = tuple(map(entry_of, found.slots(problems)))
    attempted = {entry.task for entry in entries}
    skipped = tuple(id for id in problems if id not in attempted)
    manifest = Manifest(settings=_settings(method, seconds), skipped=skipped, warnings=found.warnings, entries=entries)
    with runner.planned(manifest, [problem.task for problem in chosen], lambda entry: found.apps[entry.id]):
        await runner.run(test, at_once)


def _ks(run: Run, asked: Sequence[int]) -> tuple[list[int], list[str]]:
    """Those that some system has the samples for, and remarks on the rest."""
    counts = Counter((record.system, record.task) for record in run.records)
    attempted = {(record.system, record.task) for record in run.records if record.app}
    fewest = {system: counts[system, task] for system, task in sorted(attempted, key=lambda pair: -counts[pair])}
    most = max(fewest.values())
    ks = [k for k in sorted({1, *(asked or (*USUAL_KS, most))}) if k <= most]
    remarks = [f"pass@{k} is undefined, since no system has {k} samples of each problem." for k in asked if k > most]
    return ks, remarks + [
        f"{system} has {plural(count, 'sample')} of some problem, so its pass@k is undefined above that."
        for system, count in sorted(fewest.items())
        if count < ks[-1]
    ]


def _coverage(run: Run, suite: Suite) -> list[str]:
    covered = len({record.task for record in run.records})
    if covered == len(suite.files):
        return [f"This is the {suite.name} suite."]
    return [
        f"This covers {covered:,} of the {suite.name} suite's {len(suite.files):,} problems, so it does not compare "
        "with figures for all of them."
    ]

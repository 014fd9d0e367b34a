"""Taking systems' solutions through WebApp1K's tests, into a run folder."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from appjudge.base import InputError, StrPath, digest, listing, plural
from appjudge.benches.scoreboard import Scoreboard, scoreboard
from appjudge.benches.webapp1k.jest import Imports, Jest, jest_result
from appjudge.benches.webapp1k.problems import Problem, Suite, read_suite
from appjudge.benches.webapp1k.solutions import SolutionFolder, Solutions, generated_in
from appjudge.datasets.contestants import Contestants, contestants
from appjudge.datasets.generation import write_replies
from appjudge.datasets.replies import refuse_clashes
from appjudge.hosting.projects.failures import Failure
from appjudge.judges.bench import Bench
from appjudge.judges.record import Entry, Manifest, Record
from appjudge.judges.settings import Settings
from appjudge.judges.verdicts import CheckpointResult
from appjudge.models.queue import OnProgress, Queue
from appjudge.models.usage import Meter
from appjudge.runs.folder import Layout, Run, read_model
from appjudge.runs.judging import refuse_nesting
from appjudge.runs.plan import usage_of
from appjudge.runs.resources import apps_at_once, check_time_limit
from appjudge.runs.store import Store, open_store
from appjudge.tasks.app import AppId

DEFAULT_TIME_LIMIT = 60
USUAL_KS = (1, 2, 3, 5, 10)

log = logging.getLogger("appjudge")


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
    concurrency: int | None = None,
    max_cost: float | None = None,
    allow_unconfined: bool = False,
    on_progress: OnProgress | None = None,
) -> Scoreboard:
    """Test what `models` write, and what the folder `solutions` holds. The same call again resumes.

    `suite` is by default the one that most of the `solutions` answer, or else the first. `problems` are names or
    patterns. `skip_flawed` leaves out those whose test file no solution can pass, which are otherwise `unscored`.
    `k` lists the pass@k to give beside pass@1. `time_limit` is the seconds that one test file may take.
    """
    checkout, out, specs = Path(checkout), Path(out), contestants(models, base_url)
    if not specs and solutions is None:
        raise InputError("Say whose solutions to test: --model PROVIDER/NAME or --solutions DIR.")
    check_time_limit(time_limit)
    if min(k, default=1) < 1:
        raise InputError(f"--k must be at least 1, not {min(k)}.")
    at_once = min(apps_at_once(concurrency, with_models=False), os.cpu_count() or 1)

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
        examiner = await _Executor.set_up(chosen, time_limit, allow_unconfined)
        flawed = [problem.id for problem in chosen if examiner.finds_flaw_in(problem)]
        if skip_flawed and not (chosen := [problem for problem in chosen if problem.id not in flawed]):
            raise InputError("--skip-flawed leaves no problem. Run without it to see what is wrong with each.")
        account, written = store.account(max_cost), None
        if specs:
            asked = {problem.id: problem.asked for problem in chosen}
            written = await write_replies(
                asked, specs, store.layout.generated, account, samples, concurrency, on_progress
            )
        found |= generated_in(store.layout.generated, chosen, dict.fromkeys(specs, samples))
        if not any(found.slots(problem.id for problem in chosen)):
            raise InputError("No solution is left to test. Raise --max-cost, or choose other problems.")
        await _test(found, chosen, examiner, store, Queue(store.account(None), at_once, on_progress))

    run = Run(out, stopped=bool(written and written.stopped))
    ks, remarks = _ks(run, k)
    remarks += [*(written.warnings() if written else ()), *found.warnings, *_coverage(run, whole)]
    if flawed:
        fate = "were left out" if skip_flawed else "count as not passed, as in the original, and widen the intervals"
        remarks.append(f"The test files that no solution can pass ({len(flawed):,}) {fate}: {listing(flawed, 3)}.")
    return scoreboard(run, {f"pass@{each}": f"pass@{each}" for each in ks}, by=["domain"], remarks=remarks)


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


class _Executor:
    """Jest with what it found in the test files, or why it could not be set up."""

    def __init__(self, jest: Jest | Failure, surveys: Mapping[str, Imports], seconds: float) -> None:
        self._jest = jest
        self._surveys = surveys
        self.identity = jest.identity if isinstance(jest, Jest) else None
        self.settings = _settings(jest.method if isinstance(jest, Jest) else "", seconds)

    @classmethod
    async def set_up(cls, problems: Sequence[Problem], seconds: float, allow_unconfined: bool) -> "_Executor":
        try:
            jest = await Jest.set_up(seconds, allow_unconfined=allow_unconfined)
            return cls(jest, await jest.read_imports(problems), seconds)
        except Failure as failure:
            log.warning(f"No solution can be tested until this is mended: {failure.reason}")
            return cls(failure, {}, seconds)

    def finds_flaw_in(self, problem: Problem) -> bool:
        return bool(self._surveys and self._surveys[problem.id].flaw(problem))

    async def test(self, problem: Problem, solution: bytes) -> CheckpointResult:
        if isinstance(self._jest, Failure):
            return jest_result("unknown", f"Jest is not set up: {self._jest.reason}", self._jest.log)
        return await self._jest.test(problem, self._surveys[problem.id], solution)


def _settings(method: str, seconds: float) -> Settings:
    method = f"A solution passes when every test in its problem's file does. {method}".strip()
    bench = Bench(name="webapp1k", scoring="tests", metric="pass@1", method=method)
    return Settings(bench=bench, threshold=1, time_limit=seconds)


async def _test(found: Solutions, chosen: Sequence[Problem], examiner: _Executor, store: Store, queue: Queue) -> None:
    problems = {problem.id: problem for problem in chosen}
    entries: list[Entry] = []
    left: list[tuple[Entry, AppId]] = []
    for id in found.slots(problems):
        if (app := found.apps.get(id)) is None:
            entries.append(Entry(**id.model_dump(), app=None, key=None))
            continue
        key = digest(id.model_dump(), app.digest, problems[id.task].tests, examiner.identity)
        entries.append(entry := Entry(**id.model_dump(), app=app.digest, key=key, generation=usage_of(app)))
        store.write_app(entry, app)
        if not ((file := store.layout.record(entry)).exists() and read_model(file, Record).settled):
            left.append((entry, id))

    async def test(job: tuple[Entry, AppId]) -> Meter:
        entry, app, problem = job[0], found.apps[job[1]], problems[job[0].task]
        if app.problem:
            result = jest_result("unknown", f"the model gave no reply: {app.problem}")
        else:
            result = await examiner.test(problem, app.files[problem.file])
        if result.verdict == "no" and app.unfinished:
            result = jest_result("no", f"the reply was cut off by the length limit, and {result.reason}", result.output)
        faults = [result.reason] if result.verdict == "unknown" else []
        store.write_record(Record.tested(entry, problem.task, [result], faults=faults))
        return Meter(queue.account)

    attempted = {entry.task for entry in entries}
    skipped = tuple(id for id in problems if id not in attempted)
    manifest = Manifest(settings=examiner.settings, skipped=skipped, warnings=found.warnings, entries=tuple(entries))
    with store.planned(manifest, [problem.task for problem in chosen]):
        await queue.work_through("testing", left, test, [None] * (sum(bool(each.app) for each in entries) - len(left)))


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

"""Taking systems through Web-Bench's projects, into a run folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from appjudge.base import InputError, StrPath, argument, digest, listing, plural
from appjudge.benches.scoreboard import Scoreboard, scoreboard
from appjudge.benches.web_bench.agents import CodingAgent, HttpAgent, ModelAgent
from appjudge.benches.web_bench.checkout import Project, read_projects
from appjudge.benches.web_bench.executor import ProjectExecutor
from appjudge.benches.web_bench.sequence import AgentSolver, ReferenceSolver, run_project, tries_in_doubt
from appjudge.benches.web_bench.specs import DEFAULT_TIME_LIMIT
from appjudge.benches.web_bench.toolchain import Toolchain
from appjudge.datasets.contestants import Contestants, check_system_name, contestants, how_to_name_systems
from appjudge.hosting.projects.failures import Failure
from appjudge.judges.bench import Bench
from appjudge.judges.options import SandboxOptions, takes_options
from appjudge.judges.record import Entry, Judgment, Record
from appjudge.judges.scorers.checklist import Tests
from appjudge.judges.settings import Settings
from appjudge.models.pool import open_models
from appjudge.models.queue import apps_at_once
from appjudge.models.usage import Meter, total
from appjudge.options import SECONDS, require
from appjudge.runs.folder import Run
from appjudge.runs.manifest import Manifest
from appjudge.runs.runner import Runner
from appjudge.runs.store import open_store
from appjudge.tasks.app import App
from appjudge.tasks.readers.replies import doubt_warning

DEFAULT_OUT = "runs/web-bench"
REFERENCE = "reference"

Systems = Mapping[str, CodingAgent | None]
"""None stands for the reference solution."""


@takes_options
async def web_bench_async(
    checkout: StrPath,
    *,
    projects: str | Sequence[str] = (),
    models: Contestants = (),
    agents: str | Sequence[str] | Mapping[str, str] = (),
    reference: bool = False,
    out: StrPath = DEFAULT_OUT,
    base_url: str | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
    ask_again: bool = False,
    **options: Unpack[SandboxOptions],
) -> Scoreboard:
    """Run the named projects, or all the stable ones. The same call again resumes, and pays for nothing twice.

    `agents` are the URLs of outside agents, or a map from systems' names to them. `time_limit` is the seconds that
    one build, or one run of the specs, may take. `ask_again` replaces the empty or unfinished replies that an earlier
    version of appjudge stored.
    """
    checkout, out = Path(checkout), Path(out)
    specs, outsiders = contestants(models, base_url), _outsiders(agents)
    _check_names([*specs, *(name for name, _ in outsiders), *([REFERENCE] if reference else [])])
    require("time_limit", time_limit, SECONDS)
    max_cost = options["max_cost"]
    if max_cost is not None and outsiders:
        raise InputError(f"{argument('max_cost')} cannot be kept, as an outside agent's cost is unknown. Leave it out.")
    at_once = apps_at_once(options["concurrency"], with_models=bool(specs or outsiders))
    chosen = read_projects(checkout, [projects] if isinstance(projects, str) else projects)
    if out.resolve().is_relative_to(checkout.resolve()):
        raise InputError(f"{out}: the checkout is never written to. Give {argument('out')} a folder outside it.")
    if reference and (bare := [project.name for project in chosen if not project.reference]):
        raise InputError(f"{checkout}: there is no reference solution in src/ of {listing(bare)}. Restore it.")
    try:
        tools: Toolchain | Failure = await Toolchain.find(allow_unconfined=options["allow_unconfined"])
    except Failure as failure:
        tools = failure

    async with open_models(list(specs.values()), max_cost) as opened:
        systems: dict[str, CodingAgent | None] = {name: ModelAgent(opened[spec]) for name, spec in specs.items()}
        systems |= dict(outsiders)
        systems |= {REFERENCE: None} if reference else {}
        with open_store(out) as store:
            runner = Runner(store, store.account(max_cost), options["on_progress"])
            invocation = _Invocation(runner, chosen, systems, tools, time_limit)
            finished = await invocation.run(at_once, ask_again)
    run = Run(out, stopped=not finished)
    figures = {"pass@1": "pass@1", "pass@2": "pass@2"}
    return scoreboard(run, figures, by=["project"], remarks=invocation.remarks(run), broken=invocation.broken)


def _outsiders(agents: str | Sequence[str] | Mapping[str, str]) -> list[tuple[str, HttpAgent]]:
    if isinstance(agents, Mapping):
        return [(name, HttpAgent(url)) for name, url in agents.items()]
    return [(agent.name, agent) for agent in map(HttpAgent, [agents] if isinstance(agents, str) else agents)]


def _check_names(names: Sequence[str]) -> None:
    if not names:
        ways = f"{argument('models', 'PROVIDER/NAME')}, {argument('agents', 'URL')} or {argument('reference', True)}"
        raise InputError(f"Say who is to do the tasks: {ways}.")
    for name in names:
        check_system_name(name)
        if names.count(name) > 1:
            raise InputError(f"Two systems would be called {name!r}. Give each a name {how_to_name_systems()}.")


class _Invocation:
    """An entry's app is known only once its project ends. Until then, it is the files that the project starts with."""

    def __init__(
        self, runner: Runner, projects: Sequence[Project], systems: Systems, tools: Toolchain | Failure, seconds: float
    ) -> None:
        self._runner, self._systems, self._layout = runner, systems, runner.store.layout
        self._browser = tools.browser_version if isinstance(tools, Toolchain) else None
        self._settings = Settings(bench=_bench(tools, seconds), threshold=1, time_limit=seconds)
        self._tasks = {project.name: project.as_task() for project in projects}
        controls = runner.store.path / "controls"
        self._executors = {each.name: ProjectExecutor(each, tools, seconds, controls) for each in projects}
        self._kept = 0

    async def run(self, concurrency: int, ask_again: bool) -> bool:
        """Returns False if the cost cap stopped it."""
        self._runner.store.check_holds(self._settings)
        entries = tuple(self._entry(system, project, ask_again) for project in self._tasks for system in self._systems)
        manifest = Manifest(settings=self._settings, entries=entries)
        with self._runner.planned(manifest, list(self._tasks.values()), lambda entry: self._start(entry.task)):
            return await self._runner.run(self._work, concurrency, is_done=self._is_done)

    @property
    def broken(self) -> list[str]:
        return [each.broken.reason for each in self._executors.values() if each.broken]

    def _start(self, project: str) -> App:
        return App(self._executors[project].project.start)

    def _entry(self, system: str, project: str, ask_again: bool) -> Entry:
        agent = self._systems[system]
        key = digest(system, agent and agent.identity, project, self._executors[project].key)
        entry = Entry(system=system, task=project, app=self._start(project).digest, key=key)
        if ask_again and (tries := self._in_doubt(system, project)):
            self._layout.record(entry).unlink(missing_ok=True)  # It is made again from the tries that are left.
            for file in tries:
                file.replace(file.with_name(f".replaced-{file.name}"))
        record = self._layout.read_record(entry)
        self._kept += bool(record and self._is_done(record))
        return record.entry if record else entry

    def _in_doubt(self, system: str, project: str) -> list[Path]:
        is_model = isinstance(self._systems[system], ModelAgent)
        return tries_in_doubt(self._layout.generated / system / project) if is_model else []

    def _is_done(self, record: Record) -> bool:
        """A reference that falls short is run again, since its point is to show whether the set-up has been fixed."""
        is_reference = self._systems[record.system] is None
        return record.settled and not (is_reference and any(each.verdict != "yes" for each in record.checkpoints))

    async def _work(self, entry: Entry, meter: Meter) -> Judgment:
        agent, executor, task = self._systems[entry.system], self._executors[entry.task], self._tasks[entry.task]
        folder = self._layout.generated / entry.system / entry.task
        solver = AgentSolver(agent, executor, folder, meter) if agent else ReferenceSolver(executor)
        results = await run_project(solver, executor.project)
        answers = solver.answers if isinstance(solver, AgentSolver) else []
        app, usage = App(solver.files), total(answer.usage for answer in answers) if answers else None
        entry = entry.model_copy(update={"app": app.digest, "generation": usage})
        faults = list(dict.fromkeys(each.reason for each in results if each.verdict == "unknown"))
        return Judgment(Record.tested(entry, task, results, faults=faults, browser=self._browser), task, app=app)

    def remarks(self, run: Run) -> list[str]:
        remarks = [f"The run is in {run.path}."]
        if self._kept:
            held = plural(self._kept, "result")
            remarks.append(f"It already held {held}, which stand. To start anew, change {argument('out')}.")
        for system in self._systems:
            if doubtful := sum(len(self._in_doubt(system, project)) for project in self._tasks):
                remarks.append(doubt_warning(system, doubtful, f"To replace them, add {argument('ask_again', True)}."))
        for record in run.records:
            miss = next((each for each in record.checkpoints if each.verdict in ("no", "partial")), None)
            if miss and self._systems[record.system] is None:
                remarks.append(f"The reference solution of {record.task} falls short at {miss.id}: {miss.reason}")
        return remarks


def _bench(tools: Toolchain | Failure, seconds: float) -> Bench:
    method = (
        "Each project's tasks were given in sequence, and after each the project's Playwright specs up to that task "
        f"were run, with a limit of {seconds:g} s. A failure got one retry with the error, and a second ended the "
        "project. pass@1 is the share of tasks before the first failure, and pass@2 before the first double failure."
    )
    if isinstance(tools, Toolchain):
        method += f" The specs ran on Node.js {tools.sandbox.node.version} and Chromium {tools.browser_version}."
    return Bench(
        name="web-bench",
        title="Web-Bench",
        scoring=Tests.name,
        metric="pass@1",
        others=("pass@2",),
        sequential=True,
        unit="project",
        method=method,
    )

"""Taking systems through Web-Bench's projects, into a run folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from appjudge.base import InputError, StrPath, digest, listing, plural
from appjudge.benches.scoreboard import Scoreboard, scoreboard
from appjudge.benches.web_bench.agents import CodingAgent, HttpAgent, ModelAgent
from appjudge.benches.web_bench.checkout import Project, read_projects
from appjudge.benches.web_bench.executor import ProjectExecutor
from appjudge.benches.web_bench.sequence import AgentSolver, ReferenceSolver, run_project
from appjudge.benches.web_bench.specs import DEFAULT_TIME_LIMIT
from appjudge.benches.web_bench.toolchain import Toolchain
from appjudge.datasets.contestants import Contestants, check_system_name, contestants
from appjudge.hosting.projects.failures import Failure
from appjudge.judges.bench import Bench
from appjudge.judges.record import Entry, Manifest, Record
from appjudge.judges.settings import Settings
from appjudge.models.queue import OnProgress, Queue
from appjudge.models.usage import Meter, total
from appjudge.runs.folder import Run, read_model
from appjudge.runs.resources import apps_at_once, check_time_limit, open_models
from appjudge.runs.store import Store, open_store
from appjudge.tasks.app import App

DEFAULT_OUT = "runs/web-bench"
REFERENCE = "reference"

Systems = Mapping[str, CodingAgent | None]
"""None stands for the reference solution."""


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
    concurrency: int | None = None,
    max_cost: float | None = None,
    allow_unconfined: bool = False,
    on_progress: OnProgress | None = None,
) -> Scoreboard:
    """Run the named projects, or all the stable ones. The same call again resumes, and pays for nothing twice.

    `agents` are the URLs of outside agents, or a map from systems' names to them. `time_limit` is the seconds that
    one build, or one run of the specs, may take.
    """
    checkout, out = Path(checkout), Path(out)
    specs, outsiders = contestants(models, base_url), _outsiders(agents)
    _check_names([*specs, *(name for name, _ in outsiders), *([REFERENCE] if reference else [])])
    check_time_limit(time_limit)
    if max_cost is not None and outsiders:
        raise InputError("--max-cost cannot be kept, because an outside agent's cost is unknown. Leave it out.")
    at_once = apps_at_once(concurrency, with_models=bool(specs or outsiders))
    chosen = read_projects(checkout, [projects] if isinstance(projects, str) else projects)
    if out.resolve().is_relative_to(checkout.resolve()):
        raise InputError(f"{out}: this is inside the checkout, which is never written to. Give another --out.")
    if reference and (bare := [project.name for project in chosen if not project.reference]):
        raise InputError(f"{checkout}: there is no reference solution in src/ of {listing(bare)}. Restore it.")
    try:
        tools: Toolchain | Failure = await Toolchain.find(allow_unconfined=allow_unconfined)
    except Failure as failure:
        tools = failure

    async with open_models(list(specs.values()), max_cost) as opened:
        systems: dict[str, CodingAgent | None] = {name: ModelAgent(opened[spec]) for name, spec in specs.items()}
        systems |= dict(outsiders)
        systems |= {REFERENCE: None} if reference else {}
        with open_store(out) as store:
            sitting = _Sitting(store, chosen, systems, tools, time_limit)
            finished = await sitting.work(Queue(store.account(max_cost), at_once, on_progress))
    run = Run(out, stopped=not finished)
    figures = {"pass@1": "pass@1", "pass@2": "pass@2"}
    return scoreboard(run, figures, by=["project"], remarks=sitting.remarks(run))


def _outsiders(agents: str | Sequence[str] | Mapping[str, str]) -> list[tuple[str, HttpAgent]]:
    if isinstance(agents, Mapping):
        return [(name, HttpAgent(url)) for name, url in agents.items()]
    return [(agent.name, agent) for agent in map(HttpAgent, [agents] if isinstance(agents, str) else agents)]


def _check_names(names: Sequence[str]) -> None:
    if not names:
        raise InputError("Say who is to do the tasks: --model PROVIDER/NAME, --agent URL or --reference.")
    for name in names:
        check_system_name(name)
        if names.count(name) > 1:
            raise InputError(f"Two systems would be called {name!r}. Give each a name with --system.")


class _Sitting:
    """An entry's app is only known once its project ends, so the plan is written again as each does."""

    def __init__(
        self, store: Store, projects: Sequence[Project], systems: Systems, tools: Toolchain | Failure, seconds: float
    ) -> None:
        self._store = store
        self._systems = systems
        self._browser = tools.browser_version if isinstance(tools, Toolchain) else None
        self._settings = Settings(bench=_bench(tools, seconds), threshold=1, time_limit=seconds)
        self._tasks = {project.name: project.as_task() for project in projects}
        self._examiners = {
            each.name: ProjectExecutor(each, tools, seconds, store.path / "controls") for each in projects
        }
        self._entries: dict[tuple[str, str], Entry] = {}
        self._left: list[Entry] = []
        self._kept: list[Record] = []
        store.check_holds(self._settings)
        for examiner in self._examiners.values():
            for system in systems:
                self._plan(system, examiner)

    def _plan(self, system: str, examiner: ProjectExecutor) -> None:
        agent, start = self._systems[system], App(examiner.project.start)
        key = digest(system, agent and agent.identity, examiner.project.name, examiner.key)
        entry = Entry(system=system, task=examiner.project.name, app=start.digest, key=key)
        record = read_model(file, Record) if (file := self._store.layout.record(entry)).exists() else None
        if record:
            entry = entry.model_copy(update={"app": record.app, "generation": record.generation})
        else:
            self._store.write_app(entry, start)
        self._entries[system, entry.task] = entry
        # A reference that falls short is run again, since its point is to show whether the set-up has been mended.
        if record and record.settled and (agent or all(each.verdict == "yes" for each in record.checkpoints)):
            self._kept.append(record)
        else:
            self._left.append(entry)

    @property
    def _manifest(self) -> Manifest:
        return Manifest(settings=self._settings, entries=tuple(self._entries.values()))

    async def work(self, queue: Queue) -> bool:
        """Returns False if the cost cap stopped it."""
        costs = [record.generation.cost if record.generation else None for record in self._kept]
        with self._store.planned(self._manifest, list(self._tasks.values())):
            return await queue.work_through(
                "testing", self._left, lambda entry: self._take(entry, Meter(queue.account)), costs
            )

    async def _take(self, entry: Entry, meter: Meter) -> Meter:
        agent, examiner = self._systems[entry.system], self._examiners[entry.task]
        folder = self._store.layout.generated / entry.system / entry.task
        solver = AgentSolver(agent, examiner, folder, meter) if agent else ReferenceSolver(examiner)
        rulings = await run_project(solver, examiner)
        answers = solver.answers if isinstance(solver, AgentSolver) else []
        app, usage = App(solver.files), total(answer.usage for answer in answers) if answers else None
        entry = entry.model_copy(update={"app": app.digest, "generation": usage})
        faults = list(dict.fromkeys(ruling.reason for ruling in rulings if ruling.verdict == "unknown"))
        self._store.write_app(entry, app)
        self._store.write_record(
            Record.tested(entry, self._tasks[entry.task], rulings, faults=faults, browser=self._browser)
        )
        self._entries[entry.system, entry.task] = entry
        self._store.write_plan(self._manifest, list(self._tasks.values()))
        return meter

    def remarks(self, run: Run) -> list[str]:
        remarks = [f"The run is in {run.path}."]
        if self._kept:
            remarks.append(
                f"It already held {plural(len(self._kept), 'result')}, which stand. To start anew, change --out."
            )
        for record in run.records:
            slip = next((each for each in record.checkpoints if each.verdict in ("no", "partial")), None)
            if slip and self._systems[record.system] is None:
                remarks.append(f"The reference solution of {record.task} falls short at {slip.id}: {slip.reason}")
        return remarks


def _bench(tools: Toolchain | Failure, seconds: float) -> Bench:
    method = (
        "Each project's tasks were given in sequence, and after each the project's Playwright specs up to that task "
        f"were run, with a limit of {seconds:g} s. A failure got one retry with the error, and a second ended the "
        "project. pass@1 is the share of tasks before the first failure, and pass@2 before the first double failure."
    )
    if isinstance(tools, Toolchain):
        method += f" The specs ran on Node.js {tools.sandbox.node.version} and Chromium {tools.browser_version}."
    return Bench(name="web-bench", scoring="tests", metric="pass@1", method=method)

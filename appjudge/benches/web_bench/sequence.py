"""Web-Bench's protocol: tasks are given in order with two tries each, until one task fails both tries."""

from collections.abc import Sequence
from pathlib import Path

from appjudge.base import Frozen, clip, digest, listing
from appjudge.benches.web_bench.agents import PROMPTS, AgentAnswer, AgentRequest, CodingAgent, NoAnswer
from appjudge.benches.web_bench.checkout import Project, ProjectTask
from appjudge.benches.web_bench.executor import ProjectExecutor
from appjudge.benches.web_bench.files import overlay, shown
from appjudge.benches.web_bench.specs import SpecRun
from appjudge.hosting.projects.failures import Failure
from appjudge.judges.verdicts import CheckpointResult
from appjudge.models.templates import render
from appjudge.models.usage import Meter
from appjudge.runs.folder import read_model
from appjudge.tasks.app import App
from appjudge.tasks.readers.replies import looks_interrupted
from appjudge.tasks.task import Verdict
from appjudge.writing import write_atomically

MAX_OUTPUT = 8000


class ReferenceSolver:
    """The reference solution. Its files never change, so one run of all the specs gives the result of every task."""

    def __init__(self, executor: ProjectExecutor) -> None:
        self._executor = executor
        self.files = executor.project.reference

    async def attempt(self, task: ProjectTask, failed: SpecRun | None) -> SpecRun:
        return (await self._executor.control(2 if failed else 1)).up_to(task.number)


class StoredTry(Frozen):
    """One try as the run folder stores it. It is written as soon as it is paid for, and again once it is tested."""

    task: str
    error_given: str | None
    answer: AgentAnswer
    trial: SpecRun | None = None
    tested_with: str | None = None


class AgentSolver:
    """An agent working on a project. A try that `folder` already holds is not requested or tested again."""

    def __init__(self, agent: CodingAgent, executor: ProjectExecutor, folder: Path, meter: Meter) -> None:
        self._agent = agent
        self._executor = executor
        self._project = project = executor.project
        self._folder = folder
        self._meter = meter
        self.files = project.assets if project.tasks[0].is_init else project.start
        self.answers: list[AgentAnswer] = []

    async def attempt(self, task: ProjectTask, failed: SpecRun | None) -> SpecRun:
        """On a second try, `failed` is the result of the first. Raises `Failure` when no verdict can be given."""
        await self._executor.check_set_up()
        request = self._request(task, failed)
        # The key leaves out the error, whose timings and order change from one run of the specs to the next.
        key = digest(self._agent.identity, request.task, App(self.files).digest, sorted(request.files))
        file = self._folder / f"{task.number:02}-try-{2 if failed else 1}-{key}.json"
        stored = read_model(file, StoredTry) if file.exists() else await self._ask(task, request, file)
        self.answers.append(stored.answer)
        self.files, refused, fragment = overlay(self.files, stored.answer.files or {})

        if stored.answer.files is None:
            return _invalid_answer('the answer is not of the form {"files": {PATH: TEXT}}')
        if fragment:
            return _invalid_answer(f"{fragment} is not a whole page, as it has neither <html> nor <body>")
        if stored.trial and stored.tested_with == self._executor.key:
            spec_run = stored.trial
        else:
            spec_run = await self._executor.test(self.files, task.number)
            _write(file, stored.model_copy(update={"trial": spec_run, "tested_with": self._executor.key}))
        return spec_run if spec_run.passed else _with_note(spec_run, stored.answer, refused)

    def _request(self, task: ProjectTask, failed: SpecRun | None) -> AgentRequest:
        files, error = shown(self.files, self._project.ignored), failed.error if failed else None
        if not task.is_init:
            return AgentRequest(type="normal", task=task.description, files=files, error=error)
        paths = [path for path in self._project.start if path not in self._project.assets]
        text = render("init", PROMPTS, description=task.description, paths=paths)
        return AgentRequest(type="init", task=text, files=files, error=error)

    async def _ask(self, task: ProjectTask, request: AgentRequest, file: Path) -> StoredTry:
        try:
            answer = await self._agent.answer(request, self._meter)
        except NoAnswer as error:
            raise Failure("fault", str(error)) from None
        _write(file, stored := StoredTry(task=task.id, error_given=request.error, answer=answer))
        return stored


def tries_in_doubt(folder: Path) -> list[Path]:
    """The stored tries of a model that may hold its server's outage in place of an answer."""
    answers = {file: read_model(file, StoredTry).answer for file in sorted(folder.glob("[!.]*.json"))}
    return [
        file for file, each in answers.items() if not (each.checked or each.cut_off) and looks_interrupted(each.reply)
    ]


def _write(file: Path, stored: StoredTry) -> None:
    write_atomically(file, stored.model_dump_json(indent=1) + "\n")


def _with_note(spec_run: SpecRun, answer: AgentAnswer, refused: Sequence[str]) -> SpecRun:
    """Add a note on any problem with the answer itself, which the output of the tests would not show."""
    if answer.cut_off:
        note = "the reply was cut off by the length limit"
    elif refused:
        note = f"what cannot name a file of the project was not written ({listing(refused)})"
    elif not answer.files:
        note = "the reply has no file with a path"
    else:
        return spec_run
    return spec_run.model_copy(
        update={"breakage": f"{note}; {spec_run.reason}", "error": f"Note: {note}.\n{spec_run.error}"}
    )


def _invalid_answer(reason: str) -> SpecRun:
    return SpecRun(breakage=reason, error=f"Nothing was tested, since {reason}.")


async def run_project(solver: AgentSolver | ReferenceSolver, project: Project) -> list[CheckpointResult]:
    """Return a result for each scored task: `yes` if it passed at the first try, and `partial` at the second."""
    results: list[CheckpointResult] = []

    def remaining(verdict: Verdict, reason: str, log: str = "") -> list[CheckpointResult]:
        return [
            CheckpointResult(
                id=each.id,
                dimension="dynamic",
                verdict=verdict,
                reason=reason,
                output="" if later else _head_and_tail(log),
            )
            for later, each in enumerate(project.scored[len(results) :])
        ]

    for task in project.tasks:
        spec_runs: list[SpecRun] = []
        try:
            spec_runs.append(await solver.attempt(task, None))
            if not spec_runs[0].passed:
                spec_runs.append(await solver.attempt(task, spec_runs[0]))
        except Failure as failure:
            return results + remaining("unknown", f"at {task.id}: {failure.reason}", failure.log)
        if not task.is_init:
            results.append(_task_result(task, spec_runs))
            if not spec_runs[-1].passed:
                return results + remaining("no", f"not reached, since {task.id} failed twice")
        elif not spec_runs[-1].passed and isinstance(solver, AgentSolver):
            solver.files = project.start
    return results


def _task_result(task: ProjectTask, spec_runs: Sequence[SpecRun]) -> CheckpointResult:
    first, last = spec_runs[0], spec_runs[-1]
    verdict: Verdict = "yes" if first.passed else "partial" if last.passed else "no"
    reasons = {
        "yes": f"passed at the first try ({first.reason})",
        "partial": f"passed at the second try; at the first, {first.reason}",
        "no": f"failed twice; at the second try, {last.reason}",
    }
    outputs = (
        f"Try {attempt}\n" + _head_and_tail(f"{spec_run.error}\n{spec_run.server_log}")
        for attempt, spec_run in enumerate(spec_runs, 1)
        if not spec_run.passed
    )
    return CheckpointResult(
        id=task.id,
        dimension="dynamic",
        verdict=verdict,
        reason=clip(reasons[verdict], 500),
        by="tests",
        output="\n\n".join(outputs),
    )


def _head_and_tail(log: str) -> str:
    half, log = MAX_OUTPUT // 2, log.strip()
    return log if len(log) <= MAX_OUTPUT else f"{log[:half]}\n[...]\n{log[-half:]}"

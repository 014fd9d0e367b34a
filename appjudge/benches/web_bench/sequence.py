"""The protocol: a project's tasks in order, two tries at each, and a stop at the first that fails both."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from appjudge.agents.templates import render
from appjudge.base import Frozen, clip, digest, listing
from appjudge.benches.web_bench.agents import PROMPTS, Agent, Answer, NoAnswer, Request
from appjudge.benches.web_bench.checkout import Assignment, Files
from appjudge.benches.web_bench.executor import Executor
from appjudge.benches.web_bench.files import overlay, shown
from appjudge.benches.web_bench.specs import SpecRun
from appjudge.hosting.projects.failures import Failure
from appjudge.judges.verdicts import CheckpointResult
from appjudge.models.usage import Meter
from appjudge.runs.folder import read_model
from appjudge.tasks.app import App
from appjudge.tasks.task import Verdict
from appjudge.writing import write_atomically

MAX_OUTPUT = 8000


class Solver(Protocol):
    files: Files

    async def attempt(self, assignment: Assignment, failed: SpecRun | None) -> SpecRun:
        """`failed` is the first try, if this is the second. Raises `Failure` where no verdict can be given."""


class Reference:
    """Its files never change, so one run of all the specs stands for the same try at every task."""

    def __init__(self, examiner: Executor) -> None:
        self._examiner = examiner
        self.files = examiner.project.reference

    async def attempt(self, assignment: Assignment, failed: SpecRun | None) -> SpecRun:
        return (await self._examiner.control(2 if failed else 1)).up_to(assignment.number)


class Turn(Frozen):
    """One try, as the run folder keeps it. It is written as soon as it is paid for, and again once it is tested."""

    task: str
    error_given: str | None
    answer: Answer
    trial: SpecRun | None = None
    tested_with: str | None = None


class Contestant:
    """An agent at work on a project. Tries that `folder` already holds are neither asked for nor tested again."""

    def __init__(self, agent: Agent, examiner: Executor, folder: Path, meter: Meter) -> None:
        self._agent = agent
        self._examiner = examiner
        self._project = project = examiner.project
        self._folder = folder
        self._meter = meter
        self.files = project.assets if project.assignments[0].is_init else project.start
        self.answers: list[Answer] = []

    async def attempt(self, assignment: Assignment, failed: SpecRun | None) -> SpecRun:
        await self._examiner.check_set_up()
        request = self._request(assignment, failed)
        # The error is left out of the name: its timings and order change from one run of the specs to the next.
        key = digest(self._agent.identity, request.task, App(self.files).digest, sorted(request.files))
        file = self._folder / f"{assignment.number:02}-try-{2 if failed else 1}-{key}.json"
        turn = read_model(file, Turn) if file.exists() else await self._ask(assignment, request, file)
        self.answers.append(turn.answer)
        self.files, refused, fragment = overlay(self.files, turn.answer.files or {})

        if turn.answer.files is None:
            return _mistake('the answer is not of the form {"files": {PATH: TEXT}}')
        if fragment:
            return _mistake(f"{fragment} is not a whole page, as it has neither <html> nor <body>")
        if turn.trial and turn.tested_with == self._examiner.key:
            trial = turn.trial
        else:
            trial = await self._examiner.examine(self.files, assignment.number)
            _write(file, turn.model_copy(update={"trial": trial, "tested_with": self._examiner.key}))
        return trial if trial.passed else _explained(trial, turn.answer, refused)

    def _request(self, assignment: Assignment, failed: SpecRun | None) -> Request:
        files, error = shown(self.files, self._project.ignored), failed.error if failed else None
        if not assignment.is_init:
            return Request(type="normal", task=assignment.description, files=files, error=error)
        paths = [path for path in self._project.start if path not in self._project.assets]
        task = render("init", PROMPTS, description=assignment.description, paths=paths)
        return Request(type="init", task=task, files=files, error=error)

    async def _ask(self, assignment: Assignment, request: Request, file: Path) -> Turn:
        try:
            answer = await self._agent.answer(request, self._meter)
        except NoAnswer as error:
            raise Failure("fault", str(error)) from None
        _write(file, turn := Turn(task=assignment.id, error_given=request.error, answer=answer))
        return turn


def _write(file: Path, turn: Turn) -> None:
    write_atomically(file, turn.model_dump_json(indent=1) + "\n")


def _explained(trial: SpecRun, answer: Answer, refused: Sequence[str]) -> SpecRun:
    """With what went wrong before the tests, which their output would not show."""
    if answer.cut_off:
        note = "the reply was cut off by the length limit"
    elif refused:
        note = f"what cannot name a file of the project was not written ({listing(refused)})"
    elif not answer.files:
        note = "the reply has no file with a path"
    else:
        return trial
    return trial.model_copy(update={"breakage": f"{note}; {trial.reason}", "error": f"Note: {note}.\n{trial.error}"})


def _mistake(reason: str) -> SpecRun:
    return SpecRun(breakage=reason, error=f"Nothing was tested, since {reason}.")


async def work_through(solver: Solver, examiner: Executor) -> list[CheckpointResult]:
    """A ruling for each scored task: `yes` at the first try, `partial` at the second."""
    project, rulings = examiner.project, list[CheckpointResult]()

    def rest(verdict: Verdict, reason: str, log: str = "") -> list[CheckpointResult]:
        return [
            CheckpointResult(
                id=each.id, dimension="dynamic", verdict=verdict, reason=reason, output="" if later else _ends(log)
            )
            for later, each in enumerate(project.scored[len(rulings) :])
        ]

    for assignment in project.assignments:
        trials: list[SpecRun] = []
        try:
            trials.append(await solver.attempt(assignment, None))
            if not trials[0].passed:
                trials.append(await solver.attempt(assignment, trials[0]))
        except Failure as failure:
            return rulings + rest("unknown", f"at {assignment.id}: {failure.reason}", failure.log)
        if not assignment.is_init:
            rulings.append(_ruling(assignment, trials))
            if not trials[-1].passed:
                return rulings + rest("no", f"not reached, since {assignment.id} failed twice")
        elif not trials[-1].passed and isinstance(solver, Contestant):
            solver.files = project.start
    return rulings


def _ruling(assignment: Assignment, trials: Sequence[SpecRun]) -> CheckpointResult:
    first, last = trials[0], trials[-1]
    verdict: Verdict = "yes" if first.passed else "partial" if last.passed else "no"
    reasons = {
        "yes": f"passed at the first try ({first.reason})",
        "partial": f"passed at the second try; at the first, {first.reason}",
        "no": f"failed twice; at the second try, {last.reason}",
    }
    outputs = (
        f"Try {attempt}\n" + _ends(f"{trial.error}\n{trial.server_log}")
        for attempt, trial in enumerate(trials, 1)
        if not trial.passed
    )
    return CheckpointResult(
        id=assignment.id,
        dimension="dynamic",
        verdict=verdict,
        reason=clip(reasons[verdict], 500),
        by="tests",
        output="\n\n".join(outputs),
    )


def _ends(log: str) -> str:
    half, log = MAX_OUTPUT // 2, log.strip()
    return log if len(log) <= MAX_OUTPUT else f"{log[:half]}\n[...]\n{log[-half:]}"

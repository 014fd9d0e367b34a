"""Running a problem's tests on a solution, each time in a new sandbox."""

import asyncio
import json
import math
import re
import secrets
import shlex
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from appjudge.base import Frozen, clip, digest, listing, plural
from appjudge.benches.webapp1k.problems import WHOLE_FILE, Problem
from appjudge.hosting.processes import Finished, ProcessLimits
from appjudge.hosting.projects.failures import Failure, first_error
from appjudge.hosting.projects.installs import install
from appjudge.hosting.projects.packages import Dependencies
from appjudge.hosting.projects.sandbox import Sandbox
from appjudge.judges.verdicts import CheckpointResult
from appjudge.tasks.task import Verdict

PACKAGES = {
    "react-scripts": "5.0.1",
    "react": "18.3.1",
    "react-dom": "18.3.1",
    "react-router-dom": "6.25.1",
    "fetch-mock": "10.1.1",
    "@testing-library/dom": "10.4.0",
    "@testing-library/jest-dom": "6.4.8",
    "@testing-library/react": "16.0.0",
    "@babel/preset-env": "7.24.8",
    "@babel/preset-react": "7.24.7",
}
"""The packages that the benchmark installs. It asks for `latest`, so these are the versions of July 2024."""

METHOD = 1
"""Increase this whenever a change to the code could change a verdict, so that stored results are tested again."""

HEAP_MEGABYTES = 1024
WALL_CLOCK_FACTOR = 20
"""After this multiple of the time limit has passed in wall-clock time, the machine is considered overloaded."""

_LIMITS = ProcessLimits(memory=2 * 2**30, disk=256 * 2**20, processes=32)
_SCAN_SECONDS = 600
_MAX_OUTPUT = 6000
_SCRIPTS = Path(__file__).parent / "js"


class Imports(Frozen):
    """What a test file imports, as js/survey.cjs reports it."""

    error: str | None = None
    files: tuple[str, ...] = ()
    lacking: tuple[str, ...] = ()
    """The packages that it imports and that are not installed."""

    def flaw(self, problem: Problem) -> str | None:
        """The reason why no solution can pass this test file, here or in the original harness, if there is one."""
        if self.error:
            return f"it does not parse ({self.error})"
        if self.lacking:
            return f"it imports {listing(self.lacking)}, which the benchmark does not install"
        others = [file for file in self.files if _with_suffix(file).casefold() != f"./{problem.file}".casefold()]
        return f"it imports {others[0]}, which is not the solution" if others else None


class _JestReport(Frozen):
    """A report from js/report.cjs. An empty one means that Jest is about to load the tests."""

    tests: int | None = None
    passed: int = 0
    crashed: bool = False
    late: str | None = None
    output: str = ""


def jest_result(verdict: Verdict, reason: str, output: str = "") -> CheckpointResult:
    return CheckpointResult(
        id=WHOLE_FILE.id,
        dimension=WHOLE_FILE.dimension,
        verdict=verdict,
        reason=clip(" ".join(reason.split()), 400),
        by="tests",
        output=clip(output.strip(), _MAX_OUTPUT),
    )


@dataclass(frozen=True)
class Jest:
    sandbox: Sandbox
    modules: Path
    seconds: float
    """The time limit for one test file, not counting time spent waiting for a CPU."""
    imports: Mapping[str, Imports] = field(default_factory=dict)
    """What each problem's test file imports, by the problem's id."""

    @classmethod
    async def set_up(cls, problems: Sequence[Problem], seconds: float, *, allow_unconfined: bool) -> Self:
        """Install Jest, and raise `Failure` unless a solution that is known to be correct passes with it."""
        sandbox = replace(Sandbox.find(allow_unconfined=allow_unconfined), limits=_LIMITS)
        modules, _ = await install(Dependencies(dependencies=PACKAGES), sandbox.node)
        jest = cls(sandbox, modules, seconds)
        control = Problem("", "control", "control", (_SCRIPTS / "control.test.js").read_text())
        result = await jest.test(control, (_SCRIPTS / "control.js").read_bytes())
        if result.verdict != "yes":
            remedy = f"Raise the time limit if it is short, or remove {modules.parent} to install again"
            raise Failure("fault", f"a solution that is known to be right did not pass ({result.reason}). {remedy}")
        return replace(jest, imports=await jest._read_imports(problems))

    @property
    def identity(self) -> str:
        """A digest of everything that could change a verdict, including the versions of transitive dependencies."""
        installed = json.loads((self.modules / ".package-lock.json").read_bytes())["packages"]
        versions = {path: package.get("version") for path, package in installed.items()}
        scripts = [script.read_text() for script in sorted(_SCRIPTS.glob("*.cjs"))]
        confined = self.sandbox.bubblewrap is not None
        return digest(METHOD, versions, scripts, self.sandbox.node.version, float(self.seconds), confined)

    @property
    def method(self) -> str:
        versions = ", ".join(f"{name} {version}" for name, version in PACKAGES.items() if "@" not in name)
        where = "a sandbox with no network" if self.sandbox.bubblewrap else "a process with no sandbox"
        return (
            f"Each solution was tested alone, in {where}, for at most {self.seconds:g} s, by Jest 27 with "
            f"{versions} and Node.js {self.sandbox.node.version}."
        )

    async def _read_imports(self, problems: Sequence[Problem]) -> dict[str, Imports]:
        tests = json.dumps([problem.tests for problem in problems]).encode()
        done, files = await self._run("node harness/survey.cjs", {"tests.json": tests}, _SCAN_SECONDS, read=True)
        if done.status:
            raise Failure("fault", f"the test files could not be read ({first_error(done.log)})")
        scanned = TypeAdapter(list[Imports]).validate_json(files["survey.json"])
        return {problem.id: imports for problem, imports in zip(problems, scanned, strict=True)}

    async def test(self, problem: Problem, solution: bytes) -> CheckpointResult:
        """Test one solution. The verdict is `unknown` if the test file, the machine or the harness is at fault."""
        imports = self.imports.get(problem.id, Imports())
        if flaw := imports.flaw(problem):
            return jest_result(
                "unknown", f"no solution can pass the test file, as {flaw}; fix it, or skip flawed problems"
            )
        password = secrets.token_hex()
        # Some test files spell the solution's name in another case, which works on macOS and Windows.
        names = [_with_suffix(file).removeprefix("./") for file in imports.files] or [problem.file]
        files = {
            "harness/password": password.encode(),
            f"src/react/{problem.id}.test.js": problem.tests.encode(),
            **{f"src/react/{problem.domain}/{name}": solution for name in names},
        }
        # The kernel counts processor time, so it also ends a loop that never yields.
        command = (
            f"ulimit -c 0; ulimit -S -t {math.ceil(self.seconds)}; export TZ=UTC TIME_LIMIT={self.seconds}; "
            f"exec node --max-old-space-size={HEAP_MEGABYTES} harness/run.cjs"
        )
        try:
            done, _ = await self._run(command, files, WALL_CLOCK_FACTOR * self.seconds)
        except OSError as error:
            return jest_result("unknown", f"the machine could not run its tests ({error.strerror})")
        log, *reports = re.split(rf"^{password} (.*)\n", done.log, flags=re.MULTILINE)
        report = _JestReport.model_validate_json(reports[-2]) if reports else None
        return self._result_of(report, done._replace(log=log + "".join(reports[1::2])))

    def _result_of(self, report: _JestReport | None, done: Finished) -> CheckpointResult:
        def ended_by(number: int) -> bool:
            return done.status in (-number, 128 + number)

        if report and report.late:
            return jest_result("no", report.late)
        if report and report.tests is not None:
            return _result_from_counts(report)
        if done.timed_out:
            return jest_result("unknown", "the machine was too busy to run its tests; try again with lower concurrency")
        if report is None:
            why = "it ran out of time" if ended_by(signal.SIGXCPU) else first_error(done.log)
            return jest_result("unknown", f"Jest did not start: {why}", done.log)
        if ended_by(signal.SIGXCPU):
            return jest_result("no", f"its tests took over {self.seconds:g} s")
        if done.exceeded or "JavaScript heap out of memory" in done.log:
            return jest_result("no", f"its tests took over {done.exceeded or f'{HEAP_MEGABYTES:,} MiB of heap'}")
        if ended_by(signal.SIGKILL):
            return jest_result("unknown", "its tests were killed, as when the machine runs out of memory")
        return jest_result("no", "it ended the process before its tests had finished", done.log)

    async def _run(
        self, command: str, files: Mapping[str, bytes], seconds: float, *, read: bool = False
    ) -> tuple[Finished, dict[str, bytes]]:
        harness = {f"harness/{script.name}": script.read_bytes() for script in _SCRIPTS.glob("*.cjs")}
        installs = {"": self.modules}
        if not self.sandbox.bubblewrap:  # The workspace would copy a thousand packages for each solution.
            installs, command = {}, f"ln -s {shlex.quote(str(self.modules))} node_modules; {command}"
        async with self.sandbox.workspace({"package.json": b"{}", **harness, **files}, installs) as workspace:
            done = await workspace.run(command, seconds=seconds)
            return done, await asyncio.to_thread(workspace.read) if read else {}


def _with_suffix(name: str) -> str:
    return name.removesuffix(".js") + ".js"


def _result_from_counts(report: _JestReport) -> CheckpointResult:
    # Jest gives a heading for each failure, and then its message.
    first = re.search(r"●.*\n\s*(.+)", report.output)
    error = re.search(r"^ *(SyntaxError: .*)", report.output, re.MULTILINE) if report.crashed else None
    message = found[1] if (found := error or first) else "the others did not run"
    if report.crashed or not report.tests:
        return jest_result("no", f"its tests do not run: {message}", report.output)
    if report.passed < report.tests:
        return jest_result(
            "no", f"it passes {report.passed} of {plural(report.tests, 'test')}: {message}", report.output
        )
    return jest_result("yes", f"it passes {report.passed} of {plural(report.tests, 'test')}")

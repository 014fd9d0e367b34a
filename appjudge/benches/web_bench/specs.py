"""Building a project and running its specs on one set of files, in the sandbox."""

import posixpath
import re
import shlex
import socket
from pathlib import Path

from pydantic import ValidationError

from appjudge.base import Frozen, clip, plural
from appjudge.benches.web_bench.checkout import Files, Project, spec_number
from appjudge.benches.web_bench.toolchain import WORKERS, Toolchain
from appjudge.browser.locate import REMEDY
from appjudge.hosting.processes import Finished, plain_text
from appjudge.hosting.projects.failures import Failure, first_error
from appjudge.hosting.projects.packages import read_package
from appjudge.hosting.projects.sandbox import Workspace

DEFAULT_TIME_LIMIT = 600
PORT = 3211
MAX_STARTS = 3
"""How many times the original harness runs the specs if their web server does not start."""

_SCRIPTS = Path(__file__).parent / "js"
_MAX_FILE_BYTES = 5 * 2**20
# The projects about bundlers install what the solution's own package.json names. We do that outside the sandbox.
_INSTALLS = re.compile(r"(rimraf node_modules && )?npm i(nstall)?( -y)?(?= &&|$)")
_NOISE = re.compile(r"\[\d+/\d+\]|<| +Error Context: ")
_SERVER_ERROR = re.compile(r"config\.webServer|net::ERR_ABORTED")
_MACHINE_ERROR = re.compile(r"^bwrap: .*|\b(ENOSPC|ENOMEM|EMFILE)\b.*", re.MULTILINE)


class SpecResult(Frozen):
    file: str
    title: str
    passed: bool
    error: str = ""

    @property
    def name(self) -> str:
        return f"{self.file} > {self.title}"

    @property
    def number(self) -> int:
        return spec_number(f"projects/any/test/{self.file}") or 0


class _PlaywrightReport(Frozen):
    tests: tuple[SpecResult, ...] = ()
    errors: tuple[str, ...] = ()


class SpecRun(Frozen):
    tests: tuple[SpecResult, ...] = ()
    breakage: str | None = None
    """Why the specs did not run to completion, if they did not."""
    stalled: bool = False
    """Whether an overloaded machine could have caused the breakage."""
    error: str = ""
    """The error output that an agent is given for its second try."""
    server_log: str = ""
    """Standard error, which the original harness does not show to the agent."""

    @property
    def failures(self) -> list[SpecResult]:
        return [test for test in self.tests if not test.passed]

    def fails_more_than(self, other: "SpecRun") -> bool:
        return bool({test.name for test in self.failures} - {test.name for test in other.failures})

    @property
    def passed(self) -> bool:
        return not (self.breakage or self.failures)

    @property
    def reason(self) -> str:
        if self.breakage or self.passed:
            return self.breakage or f"{plural(len(self.tests), 'test')} passed"
        first = self.failures[0]
        return clip(
            f"{len(self.failures)} of {plural(len(self.tests), 'test')} failed: {first.name}: {first.error}", 400
        )

    def up_to(self, number: int) -> "SpecRun":
        return self.model_copy(update={"tests": tuple(test for test in self.tests if test.number <= number)})


async def run_specs(project: Project, files: Files, number: int, tools: Toolchain, seconds: float) -> SpecRun:
    """Run the specs up to `number`. Raises `Failure` for a problem that the files clearly did not cause."""
    try:
        installs = {"": await tools.packages(project.dependencies)}
    except Failure as failure:
        raise Failure("fault", f"the project's packages are not installed: {failure.reason}", failure.log) from None
    if _INSTALLS.search(project.scripts.get("init", "")) and "package.json" in files:
        try:
            wanted = read_package("package.json", files["package.json"]).dependencies()
            installs |= {f"{project.folder}/src": await tools.packages(wanted)} if wanted else {}
        except Failure as failure:
            if failure.blame != "app":
                raise
            return SpecRun(breakage=failure.reason, error=failure.reason)

    harness = project.harness_for(number) | {
        f"{project.folder}/{js.name}": js.read_bytes() for js in _SCRIPTS.iterdir()
    }
    read_only = sorted({"/".join(path.split("/")[: 3 if path.startswith("projects/") else 1]) for path in harness})
    contents = harness | {f"{project.folder}/src/{path}": content for path, content in files.items()}
    for _ in range(MAX_STARTS):
        async with tools.slots, tools.sandbox.workspace(contents, installs, read_only) as workspace:
            spec_run = await _build_and_test(project, number, workspace, tools.browser, seconds)
        if spec_run.passed or not _SERVER_ERROR.search(spec_run.error):
            break
    return spec_run


async def _build_and_test(
    project: Project, number: int, workspace: Workspace, browser: Path, seconds: float
) -> SpecRun:
    variables = {
        "EVAL": "true",
        "IS_EVAL_PRODUCTION": "true",
        "EVAL_PROJECT_PORT": str(PORT if workspace.confined else _free_port()),
        "MAX_TEST_WORKERS": str(WORKERS),
        "APPJUDGE_BROWSER": str(browser),
        "NEXT_TELEMETRY_DISABLED": "1",
    }

    async def run(command: str) -> Finished:
        script = f'mkdir -p src; export EVAL_PROJECT_ROOT="$PWD/src"; {command}'
        done = await workspace.run(script, seconds=seconds, folder=project.folder, environment=variables)
        if done.exceeded:
            raise Failure("limit", f"it was stopped at the sandbox's limit of {done.exceeded}", done.log)
        if done.status and (problem := _MACHINE_ERROR.search(done.log)):
            raise Failure(
                "fault", f"the machine could not run it ({clip(problem[0], 150)}); free up resources", done.log
            )
        if done.status in (-9, 128 + 9) and not done.timed_out:
            raise Failure("fault", "it was killed, as when the machine runs out of memory; free up memory", done.log)
        return done._replace(log=_cleaned(done.log, project))

    # The original harness ignores whether `init` succeeds.
    await run("; ".join([*_links(project), _INSTALLS.sub("true", project.scripts.get("init") or "true")]))
    if project.scripts.get("build") and (built := await run("npm run --silent build")).status:
        if built.timed_out:
            return _timed_out("build", seconds, built)
        return SpecRun(breakage=f"it does not build: {first_error(built.log)}", error=built.log or "The build failed.")
    if not project.has_specs_for(number):
        return SpecRun()

    done = await run('rm -rf "$TMPDIR/report.json"; playwright test --config appjudge.config.js 2>"$TMPDIR/stderr"')
    if done.timed_out:
        return _timed_out("tests", seconds, done)
    server_log = _cleaned(plain_text(_read_output(workspace, "stderr")), project)[-10_000:]
    try:
        report = _PlaywrightReport.model_validate_json(_read_output(workspace, "report.json"))
    except ValidationError:
        report = _PlaywrightReport()
    if launch := next((test.error for test in report.tests if test.error.startswith("Error: browserType.launch")), ""):
        raise Failure("fault", f"The browser does not start in the sandbox ({launch}). {REMEDY}", done.log)
    # A pass needs both the exit status and the report, since the solution's server runs beside the tests.
    is_explained = bool(report.tests) and (done.status == 0 or not all(test.passed for test in report.tests))
    cause = "; ".join([*report.errors[:1], *([first_error(server_log)] if server_log else [])]) or first_error(done.log)
    return SpecRun(
        tests=report.tests,
        breakage=None if is_explained else f"the tests could not run: {cause}",
        stalled=not is_explained,
        error=(done.log or server_log) if done.status or not is_explained else "",
        server_log=server_log if done.status else "",
    )


def _timed_out(what: str, seconds: float, done: Finished) -> SpecRun:
    reason = f"the {what} outran the time limit of {seconds:g} s"
    error = f"Stopped, as {reason}. Is there an endless loop?"
    return SpecRun(breakage=reason, stalled=True, error=error, server_log=done.log[-10_000:])


def _links(project: Project) -> list[str]:
    """Commands that put the checkout's libraries where Node.js looks for packages."""
    commands = []
    for name, folder in project.libraries.items():
        link = f"../node_modules/{name}"
        commands.append(f"mkdir -p {shlex.quote(posixpath.dirname(link))}")
        commands.append(f'ln -s "$PWD"/../../{shlex.quote(folder)} {shlex.quote(link)}')
    return commands


def _read_output(workspace: Workspace, name: str) -> str:
    if (file := workspace.temporary / name).is_symlink() or not file.is_file():
        return ""
    try:
        with file.open("rb") as stream:
            return stream.read(_MAX_FILE_BYTES).decode(errors="replace")
    except OSError:
        return ""


def _cleaned(log: str, project: Project) -> str:
    """Remove progress lines, blank lines and the sandbox's own paths from a log."""
    root = r"(?:/[^\s/]+){0,20}/app"
    log = re.sub(rf"{root}(?:/{re.escape(project.folder)}(?:/src\b)?|(?=/(?:libraries|node_modules)/))", ".", log)
    return "\n".join(line for line in log.splitlines() if line.strip() and not _NOISE.match(line))


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])

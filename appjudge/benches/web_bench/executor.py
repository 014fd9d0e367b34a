"""Testing a solution, with the reference solution as a control that tells its failures from the environment's."""

import asyncio
import os
import re
from pathlib import Path

from appjudge.base import clip, digest
from appjudge.benches.web_bench.checkout import Files, Project
from appjudge.benches.web_bench.specs import SpecRun, run_specs
from appjudge.benches.web_bench.toolchain import Toolchain
from appjudge.hosting.projects.failures import Failure, environment_failure
from appjudge.runs.folder import read_model
from appjudge.writing import write_atomically

METHOD = 1
"""Increase this whenever a change to the code could change a verdict, so that stored results are tested again."""

_REMOTE_SCRIPT = re.compile(
    rb"""(?:<script\b[^<>]{0,500}\bsrc=|\bfrom\s*|\bimport\s*\(?)["']((?:https?:)?//[^"'\s]+)"""
)


class ProjectExecutor:
    """Runs one project's specs for all the systems. Its methods raise `Failure` when no verdict can be given."""

    def __init__(self, project: Project, tools: Toolchain | Failure, seconds: float, folder: Path) -> None:
        self.project = project
        self._tools = tools
        self._seconds = seconds
        versions = None if isinstance(tools, Failure) else [tools.sandbox.node.version, tools.browser_version]
        self.key = digest(METHOD, project.digest, versions, float(seconds))
        """A digest of everything that could change a test result, except the files under test."""
        self._stored = folder / f"{project.name}-{self.key}.json"
        self._controls: list[SpecRun | Failure] = []
        self._control_lock = asyncio.Lock()
        self._install_failure: Failure | None = None

    @property
    def broken(self) -> Failure | None:
        """Why the project's specs cannot run here, if they cannot."""
        failures = (self._tools, self._install_failure, *self._controls[:1])
        return next((each for each in failures if isinstance(each, Failure)), None)

    async def control(self, attempt: int = 1) -> SpecRun:
        """Run all the specs on the reference solution. Only a passing run is stored for later invocations."""
        async with self._control_lock:
            if not self._controls and self._stored.exists():
                self._controls.append(read_model(self._stored, SpecRun))
            while len(self._controls) < attempt:
                try:
                    self._controls.append(await self._run_control())
                except Failure as failure:
                    self._controls.append(failure)
        if isinstance(control := self._controls[attempt - 1], Failure):
            raise control
        return control

    async def _run_control(self) -> SpecRun:
        spec_run = await self._run(self.project.reference, self.project.scored[-1].number)
        if spec_run.passed and not self._controls:
            write_atomically(self._stored, spec_run.model_dump_json(indent=1))
        if spec_run.breakage or not any(test.passed for test in spec_run.tests):
            log = f"{spec_run.error}\n{spec_run.server_log}"
            cause = known.reason if (known := environment_failure(log)) else spec_run.reason
            remedy = (
                "raise the time limit" if "outran" in spec_run.reason else "see docs/web-bench.md for what it needs"
            )
            raise Failure("fault", f"the project's own reference solution does not work here: {cause}; {remedy}", log)
        return spec_run

    async def check_set_up(self) -> None:
        """Check that the specs can run here, before any model call is paid for."""
        if isinstance(self._tools, Failure):
            raise self._tools
        if self.project.reference:
            await self.control()
            return
        try:
            await self._tools.packages(self.project.dependencies)
        except Failure as failure:
            self._install_failure = failure
            raise

    async def test(self, files: Files, number: int) -> SpecRun:
        """Run the specs up to `number`. A failure is returned only if the files themselves caused it."""
        spec_run = await self._run(files, number)
        if not spec_run.passed:
            self._rule_out_the_network(spec_run, files)
            if not spec_run.breakage and self.project.reference:
                await self._rule_out_the_specs(spec_run)
            if spec_run.stalled or (self.project.reference and _may_be_starved(spec_run)):
                await self._rule_out_the_machine(spec_run, number)
        return spec_run

    def _rule_out_the_network(self, spec_run: SpecRun, files: Files) -> None:
        given = _remote_scripts(self.project.reference) | _remote_scripts(self.project.start)
        if remote := _remote_scripts(files) - given:
            url = clip(min(remote).decode(errors="replace"), 150)
            raise Failure("limit", f"it failed, but it loads {url}, and the sandbox has no network", spec_run.error)

    async def _rule_out_the_machine(self, spec_run: SpecRun, number: int) -> None:
        """Run the reference solution again, since the machine's load may have changed since the control ran."""
        if not self.project.reference:
            raise Failure(
                "fault", f"{spec_run.reason}; restore the reference solution in src/ to find the cause", spec_run.error
            )
        again = await self._run(self.project.reference, number)
        if again.breakage or not (spec_run.breakage or spec_run.fails_more_than(again)):
            reason = f"the reference solution now fails too, as {again.reason}; reduce the machine's load"
            raise Failure("fault", reason, again.error)

    async def _rule_out_the_specs(self, spec_run: SpecRun) -> None:
        for attempt in (1, 2):
            if spec_run.fails_more_than(await self.control(attempt)):
                return
        reason = f"it fails only tests that the reference solution also fails here, such as {spec_run.failures[0].name}"
        raise Failure("fault", f"{reason}; run the reference solution by itself to see why", spec_run.error)

    async def _run(self, files: Files, number: int) -> SpecRun:
        if isinstance(self._tools, Failure):
            raise self._tools
        return await run_specs(self.project, files, number, self._tools, self._seconds)


def _may_be_starved(spec_run: SpecRun) -> bool:
    """Whether CPU load may explain a timeout. Some specs allow only half a second for a click."""
    is_overloaded = os.getloadavg()[0] > 2 * (os.cpu_count() or 1)
    return is_overloaded and not spec_run.breakage and "timeout" in spec_run.error.lower()


def _remote_scripts(files: Files) -> set[bytes]:
    return {url for content in files.values() for url in _REMOTE_SCRIPT.findall(content)}

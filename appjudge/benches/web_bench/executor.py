"""Testing a solution, and telling its failures from the set-up's by how the reference solution fares."""

import asyncio
import os
import re
from pathlib import Path

from appjudge.base import clip, digest
from appjudge.benches.web_bench.checkout import Files, Project
from appjudge.benches.web_bench.specs import SpecRun, run_trial
from appjudge.benches.web_bench.tools import Tools
from appjudge.hosting.projects.failures import Failure, environment_failure
from appjudge.runs.folder import read_model
from appjudge.writing import write_atomically

METHOD = 1
"""Raise this with any change to the code that could change a verdict, so that runs test again."""

_REMOTE_SCRIPT = re.compile(
    rb"""(?:<script\b[^<>]{0,500}\bsrc=|\bfrom\s*|\bimport\s*\(?)["']((?:https?:)?//[^"'\s]+)"""
)


class Executor:
    """One project's, shared by all the systems. Its methods raise `Failure` where no verdict can be given."""

    def __init__(self, project: Project, tools: Tools | Failure, seconds: float, folder: Path) -> None:
        self.project = project
        self._tools = tools
        self._seconds = seconds
        versions = None if isinstance(tools, Failure) else [tools.sandbox.node.version, tools.browser_version]
        self.key = digest(METHOD, project.digest, versions, float(seconds))
        """Changes with whatever could change a trial, but for the files on trial."""
        self._stored = folder / f"{project.name}-{self.key}.json"
        self._controls: list[SpecRun | Failure] = []
        self._controlling = asyncio.Lock()

    async def control(self, attempt: int = 1) -> SpecRun:
        """The reference solution against all the specs. Only a clean run is kept for another sitting."""
        async with self._controlling:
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
        trial = await self._run(self.project.reference, self.project.scored[-1].number)
        if trial.passed and not self._controls:
            write_atomically(self._stored, trial.model_dump_json(indent=1))
        if trial.breakage or not any(test.passed for test in trial.tests):
            log = f"{trial.error}\n{trial.server_log}"
            cause = known.reason if (known := environment_failure(log)) else trial.reason
            remedy = "raise --time-limit" if "outran" in trial.reason else "see docs/web-bench.md for what it needs"
            raise Failure("fault", f"the project's own reference solution does not work here: {cause}; {remedy}", log)
        return trial

    async def check_set_up(self) -> None:
        """Before anything is paid for."""
        if isinstance(self._tools, Failure):
            raise self._tools
        if self.project.reference:
            await self.control()

    async def examine(self, files: Files, number: int) -> SpecRun:
        """A trial that passed, or one whose failure is the files' own doing."""
        trial = await self._run(files, number)
        if not trial.passed:
            self._rule_out_the_network(trial, files)
            if not trial.breakage and self.project.reference:
                await self._rule_out_the_specs(trial)
            if trial.stalled or (self.project.reference and _may_be_starved(trial)):
                await self._rule_out_the_machine(trial, number)
        return trial

    def _rule_out_the_network(self, trial: SpecRun, files: Files) -> None:
        given = _remote_scripts(self.project.reference) | _remote_scripts(self.project.start)
        if remote := _remote_scripts(files) - given:
            url = clip(min(remote).decode(errors="replace"), 150)
            raise Failure("limit", f"it failed, but it loads {url}, and the sandbox has no network", trial.error)

    async def _rule_out_the_machine(self, trial: SpecRun, number: int) -> None:
        """The control may be hours old, so the reference is run again now."""
        if not self.project.reference:
            raise Failure("fault", f"{trial.reason}; restore src/, to tell whose fault that is", trial.error)
        again = await self._run(self.project.reference, number)
        if again.breakage or not (trial.breakage or trial.fails_more_than(again)):
            reason = f"the reference solution now fails too, as {again.reason}; free up the machine"
            raise Failure("fault", reason, again.error)

    async def _rule_out_the_specs(self, trial: SpecRun) -> None:
        for attempt in (1, 2):
            if trial.fails_more_than(await self.control(attempt)):
                return
        reason = f"it fails only tests that the reference solution also fails here, such as {trial.failures[0].name}"
        raise Failure("fault", f"{reason}; run --reference to see why", trial.error)

    async def _run(self, files: Files, number: int) -> SpecRun:
        if isinstance(self._tools, Failure):
            raise self._tools
        return await run_trial(self.project, files, number, self._tools, self._seconds)


def _may_be_starved(trial: SpecRun) -> bool:
    """Some specs allow a click half a second."""
    is_crowded = os.getloadavg()[0] > 2 * (os.cpu_count() or 1)
    return is_crowded and not trial.breakage and "timeout" in trial.error.lower()


def _remote_scripts(files: Files) -> set[bytes]:
    return {url for content in files.values() for url in _REMOTE_SCRIPT.findall(content)}

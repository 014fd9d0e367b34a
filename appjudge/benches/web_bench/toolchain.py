"""What the specs need to run: the sandbox, a Chromium that is visible inside it, and the npm packages."""

import asyncio
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from playwright.async_api import async_playwright

from appjudge.base import SetupError
from appjudge.browser.locate import REMEDY, candidates
from appjudge.cache_folder import claim
from appjudge.hosting.projects.failures import Failure, first_error
from appjudge.hosting.projects.installs import install
from appjudge.hosting.projects.packages import Dependencies
from appjudge.hosting.projects.sandbox import Sandbox

WORKERS = 2
"""The number of Playwright workers in one run of the specs."""
COMPILE_SECONDS = 1800

_BINDING = "build/Release/node_sqlite3.node"


@dataclass(frozen=True)
class Toolchain:
    sandbox: Sandbox
    browser: Path
    browser_version: str
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(max((os.cpu_count() or 1) // 4, 1)))
    """Limits concurrent runs, since the specs have timeouts that an overloaded CPU would turn into failures."""

    @classmethod
    async def find(cls, *, allow_unconfined: bool) -> Self:
        """Find the sandbox and the browser, or raise a `Failure` that says how to install them."""
        sandbox = Sandbox.find(allow_unconfined=allow_unconfined)
        try:
            browser, version = await _first_that_starts()
        except SetupError as error:
            raise Failure("fault", str(error)) from None
        # A launcher script may sit in the user's home folder, so expose the folder only if it holds Chromium's data.
        own = browser.parent if any(browser.parent.glob("*.pak")) else browser
        readable = tuple(path for path in (own, Path("/etc/chromium.d")) if path.exists())
        return cls(replace(sandbox, readable=readable), browser, version)

    async def packages(self, wanted: Dependencies) -> Path:
        """Install the packages and return their node_modules folder. Raises `Failure` if that is not possible."""
        try:
            modules, receipt = await install(wanted, self.sandbox.node)
        except Failure as failure:
            remedy = "; check that `npm install` works here" if failure.blame == "fault" else ""
            raise Failure(failure.blame, failure.reason + remedy, failure.log) from None
        sqlite = receipt.versions.get("sqlite3")
        return await self._with_sqlite(modules, sqlite) if sqlite else modules

    async def _with_sqlite(self, modules: Path, version: str) -> Path:
        """Add sqlite3's native binding, which most projects with a server need and an install without scripts omits."""
        if (complete := modules.parent / "with-sqlite3/node_modules").exists():
            return complete
        binding = modules.parent.with_name(f"sqlite3-{version}-{self.sandbox.node.platform}.node")
        claim(binding)
        async with self.slots:
            compiled = binding.read_bytes() if binding.exists() else await self._compile_sqlite(modules)
            try:
                with tempfile.TemporaryDirectory(dir=modules.parent) as scratch:
                    copy = Path(scratch, "node_modules")
                    await asyncio.to_thread(shutil.copytree, modules, copy, symlinks=True, copy_function=os.link)
                    (copy / "sqlite3" / _BINDING).parent.mkdir(parents=True)
                    for file in (copy / "sqlite3" / _BINDING, Path(scratch, "binding")):
                        file.write_bytes(compiled)
                    Path(scratch, "binding").replace(binding)
                    complete.parent.mkdir(exist_ok=True)
                    copy.rename(complete)
            except OSError as error:
                if not complete.exists():  # Another job may have created it first.
                    raise Failure(
                        "fault", f"{modules.parent} cannot be written ({error}); set APPJUDGE_CACHE"
                    ) from None
        return complete

    async def _compile_sqlite(self, modules: Path) -> bytes:
        node = self.sandbox.node
        prefix = node.program.parent.parent
        headers = tuple(path for path in (Path("/usr/include"), prefix / "include/node") if path.exists())
        variables = {"GYP": str(node.npm / "node_modules/node-gyp/bin/node-gyp.js"), "NODE_PREFIX": str(prefix)}
        command = (
            'cp -R node_modules/sqlite3/ sqlite3 && cd sqlite3 && CFLAGS=-O1 CXXFLAGS=-O1 node "$GYP" rebuild '
            f'--nodedir="$NODE_PREFIX" --jobs={WORKERS} -- -Dnapi_build_version=6'
        )
        async with replace(self.sandbox, readable=headers).workspace({}, {"": modules}) as workspace:
            done = await workspace.run(command, seconds=COMPILE_SECONDS, environment=variables)
            if done.status:
                remedy = "install g++, make, python3 and the headers of Node.js"
                raise Failure("fault", f"sqlite3 does not compile ({first_error(done.log)}); {remedy}", done.log)
            return workspace.read()[f"sqlite3/{_BINDING}"]


async def _first_that_starts() -> tuple[Path, str]:
    """A browser and its version."""
    broken = []
    for candidate in candidates():
        if path := candidate or await _playwrights_chromium():
            if version := await asyncio.to_thread(_version, browser := Path(path).resolve()):
                return browser, version
            broken.append(f"The browser {browser} does not start.")
    raise SetupError(f"{' '.join(broken) or 'No browser was found.'} {REMEDY}")


async def _playwrights_chromium() -> Path | None:
    async with async_playwright() as playwright:
        full = Path(playwright.chromium.executable_path)
    build = next((folder for folder in full.parents if folder.name.startswith("chromium-")), full.parent)
    shell = build.with_name(build.name.replace("chromium-", "chromium_headless_shell-"))
    return next(filter(Path.is_file, (*shell.glob("*/*headless[-_]shell"), full)), None)


def _version(browser: Path) -> str | None:
    try:
        answer = subprocess.run([browser, "--version"], capture_output=True, text=True, timeout=60).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    return version[0] if (version := re.search(r"\d+(\.\d+)+", answer)) else None

"""The one npm client. It runs the user's own npm, which knows their registry, proxy and login, and never a script."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from appjudge.hosting.processes import spawn

INSTALL_SECONDS = 900
OTHER_SECONDS = 300
WELL_KNOWN = "lodash"

_IS_WINDOWS = os.name == "nt"
_REMEDY = "install Node.js 20 or later, with npm"
_OPTIONS = (
    "--ignore-scripts", "--no-update-notifier", "--loglevel=http", "--no-color", "--no-dry-run",
    # With these and a package.json, npm keeps to its folder. `--prefix` would also hide the user's global npmrc.
    "--no-global", "--location=user", "--no-workspaces",
    "--no-prefer-offline",  # A stale list of versions would make a real version seem invented.
)  # fmt: skip
_INSTALL_OPTIONS = (
    # These override those of the user's own settings that could break a project.
    "--include=dev", "--include=optional", "--include=peer", "--bin-links", "--no-engine-strict", "--no-audit",
    "--no-fund", "--install-strategy=hoisted", "--no-package-lock-only", "--package-lock", "--save",
    "--lockfile-version=3",
    # A dependency's own dependencies may name a repository, a host or a file. An older npm knows only the first.
    "--git=false", "--allow-git=none", "--allow-remote=none", "--allow-file=none", "--allow-directory=none",
)  # fmt: skip
# Other commands give up sooner on a registry that is down, since a page may be waiting for them.
_OTHER_OPTIONS = ("--json", "--fetch-retries=1", "--fetch-retry-mintimeout=500")


class NpmError(Exception):
    """npm or Node.js could not be run to its end. This is never an app's fault."""


class Node(NamedTuple):
    program: Path
    npm: Path
    """The folder of npm's own package."""
    version: str
    platform: str

    @property
    def files(self) -> list[Path]:
        """The files that it needs in order to run. The rest of its folder, which may be the home, is left out."""
        libraries = self.program.parent.parent / "lib"
        return [self.program, self.npm, *([libraries] if any(libraries.glob("libnode.so*")) else [])]


@dataclass(frozen=True)
class NpmResult:
    status: int
    log: str
    output: Any
    """Its standard output, parsed as JSON. None if that is not JSON."""

    @property
    def code(self) -> str:
        """npm's code for the error, such as E404. Empty if it gave none."""
        code = re.search(r"^npm (?:error|ERR!) code (\w+)", self.log, re.MULTILINE)
        return code[1] if code else ""

    @property
    def errors(self) -> str:
        """The lines of the error without hosts, since a run folder may be published and a registry may be private."""
        lines = re.findall(r"^npm (?:error|ERR!) (?!A complete log| +at )(.+)", self.log, re.MULTILINE)
        return re.sub(r"\w+://[^/\s]+", "", "\n".join(lines))

    @property
    def is_held_back(self) -> bool:
        """Whether the user's settings forbid so recent a version."""
        return self.code == "ETARGET" and "date before" in self.errors

    @property
    def is_not_found(self) -> bool:
        """Whether the registry lists no such package or version. A listed archive that is missing is an outage."""
        return self.code in ("E404", "ETARGET") and ".tgz" not in self.errors and not self.is_held_back

    @property
    def failed_downloads(self) -> list[str]:
        """The paths that the registry neither delivered nor reported as missing."""
        requests = re.findall(r"^npm http fetch GET (?:(\d+) )?\w+://[^/\s]+/(\S+)", self.log, re.MULTILINE)
        last_status = {path: status for status, path in requests}  # An attempt that failed is logged with none.
        return [path for path, status in last_status.items() if status not in ("200", "304", "404")]


def is_exact(version: str) -> bool:
    return re.fullmatch(r"\d+\.\d+\.\d+(?:[-+][\w.+-]+)?", version, re.ASCII) is not None


async def run_npm(folder: Path, command: str, *arguments: str) -> NpmResult:
    """The folder must hold no file of an app's, so that only the user's own settings choose the registry."""
    if not (manifest := folder / "package.json").exists():
        manifest.write_text("{}")
    options, seconds = (_INSTALL_OPTIONS, INSTALL_SECONDS) if command == "install" else (_OTHER_OPTIONS, OTHER_SECONDS)
    return await _run("npm", [command, *_OPTIONS, *options, *arguments], folder, seconds)


async def run_node(folder: Path, script: Path, *arguments: str) -> NpmResult:
    """Run one of our own scripts. It has no sandbox, so it must run no code of an app's."""
    return await _run("node", [str(script), *arguments], folder, OTHER_SECONDS)


async def registry_works(folder: Path) -> bool:
    """A wrong address or a private registry has none of the public packages, and every app would be blamed for it."""
    return (await run_npm(folder, "view", WELL_KNOWN, "name")).status == 0


async def registry_is_down() -> bool:
    """A machine that has no npm at all has no outage, but a lasting limit."""
    if shutil.which("npm") is None:
        return False
    with tempfile.TemporaryDirectory() as folder:
        try:
            return not await registry_works(Path(folder))
        except NpmError:
            return True


async def _run(program: str, arguments: Sequence[str], folder: Path, seconds: float) -> NpmResult:
    with tempfile.TemporaryFile() as output:
        async with spawn([*_command(program), *arguments], folder, os.environ, stdout=output) as process:
            done = await process.finish(seconds)
        if done.timed_out:
            raise NpmError(f"{program} took over {seconds} s")
        output.seek(0)
        try:
            return NpmResult(done.status, done.log, json.load(output))
        except ValueError:
            return NpmResult(done.status, done.log, None)


def _command(program: str) -> list[str]:
    """On Windows, npm is a batch file, and cmd.exe would take the `|` in a page's version range for a pipe."""
    if not _IS_WINDOWS:
        return [_which(program)]
    node = find_node()
    return [str(node.program), *([str(node.npm / "bin/npm-cli.js")] if program == "npm" else [])]


def find_node() -> Node:
    return _identify(_which("node"), _which("npm"))


def _which(program: str) -> str:
    if (path := shutil.which(program)) is None:
        raise NpmError(f"{program} is not on PATH; {_REMEDY}")
    return path


@cache
def _identify(node: str, npm: str) -> Node:
    """A version manager puts shims on PATH, so Node.js is asked where it really is."""
    expression = "[process.execPath, process.version, `${process.platform}-${process.arch}`].join('\\n')"
    try:
        done = subprocess.run([node, "-p", expression], capture_output=True, text=True, check=True, timeout=60)
        path, version, platform = done.stdout.splitlines()
    except (OSError, ValueError, subprocess.SubprocessError):
        raise NpmError(f"{node} does not run; {_REMEDY}") from None
    program = Path(path).resolve()
    launcher = Path(npm).resolve()
    on_windows = (each.parent / "node_modules/npm" for each in (launcher, program))
    for folder in (launcher.parent.parent, *on_windows, program.parent.parent / "lib/node_modules/npm"):
        if (folder / "bin/npm-cli.js").is_file():
            return Node(program, folder, version, platform)
    raise NpmError(f"the files of {npm} cannot be found; {_REMEDY}")

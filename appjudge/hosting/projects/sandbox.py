"""Running untrusted commands on a copy of some files, with no network and nothing else of the user's.

async with Sandbox.find().workspace(files, {"": node_modules}) as workspace:
    finished = await workspace.run("jest", seconds=60)
"""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from appjudge.hosting import apparmor
from appjudge.hosting.npm import Node, NpmError, find_node
from appjudge.hosting.processes import Finished, Process, ProcessLimits, spawn
from appjudge.hosting.projects.failures import Failure
from appjudge.tasks.app import safe_path

_HERE = Path(__file__).parent
_ISOLATION = (
    "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--hostname", "sandbox",
    "--cap-drop", "ALL", "--die-with-parent", "--proc", "/proc", "--dev", "/dev",
)  # fmt: skip
# Not all of /usr and /etc: /usr/src, /usr/local and npm's global settings hold the user's own things.
_SYSTEM = (
    "/bin", "/sbin", "/lib", "/lib64", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec",
    "/usr/share", "/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache",
)  # fmt: skip
# Tools keep their caches inside node_modules, which is otherwise read-only.
CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".astro")
MAX_OUTPUT_BYTES = 500 * 2**20


@dataclass(frozen=True)
class Sandbox:
    node: Node
    bubblewrap: str | None
    """None if the user chose to run projects unconfined."""
    readable: tuple[Path, ...] = ()
    """More of the machine's files to show, read-only and at their own paths."""
    limits: ProcessLimits = field(default_factory=ProcessLimits)

    @classmethod
    def find(cls, *, allow_unconfined: bool = False) -> Self:
        """Bubblewrap is used wherever it works, even with `allow_unconfined`."""
        program = shutil.which("bwrap")
        problem = _try_bubblewrap(program)
        if problem and (not allow_unconfined or os.name != "posix"):
            raise Failure(
                "fault",
                f"there is no sandbox: {problem}. Otherwise, use the container in docs/projects.md, "
                "or turn the sandbox off as that page explains, to run projects' code with your own rights",
            )
        try:
            return cls(find_node(), None if problem else program)
        except NpmError as error:
            raise Failure("fault", str(error)) from None

    @contextlib.asynccontextmanager
    async def workspace(
        self, files: Mapping[str, bytes], installs: Mapping[str, Path] | None = None, read_only: Sequence[str] = ()
    ) -> AsyncIterator["Workspace"]:
        """`installs` gives the node_modules for each folder of the files; the top one is the empty string.

        `read_only` names those of the files and their folders that a confined command cannot write.
        """
        root = Path(tempfile.mkdtemp(prefix="appjudge-")).resolve()
        try:
            workspace = Workspace(self, root, installs or {}, read_only)
            await asyncio.to_thread(workspace.populate, files)
            yield workspace
        finally:
            await asyncio.to_thread(_remove, root)


def _remove(folder: Path) -> None:
    """`TemporaryDirectory` is not used, since in some versions of Python it follows a link as it resets permissions."""
    subprocess.run(["/bin/sh", "-c", 'chmod -R u+rwX "$0"; rm -rf "$0"', folder], capture_output=True)


@cache
def _try_bubblewrap(program: str | None) -> str | None:
    """Why it cannot be used, if it cannot."""
    if sys.platform != "linux":
        return "bubblewrap runs on Linux only"
    if program is None:
        return "bubblewrap is not installed (on Debian: sudo apt-get install bubblewrap)"
    done = subprocess.run(
        [program, *_ISOLATION, *_read_only_mounts(_SYSTEM), "/bin/true"], capture_output=True, text=True
    )
    if not done.returncode:
        return None
    problem = f"bubblewrap does not start ({done.stderr.strip()})"
    if apparmor.restricts_namespaces():
        problem += f", and AppArmor restricts user namespaces here; allow it with `{apparmor.profile_command(program)}`"
    return problem


def _read_only_mounts(paths: Sequence[str | Path]) -> list[str]:
    return [part for path in map(str, paths) for part in ("--ro-bind-try", path, path)]


class Workspace:
    """Commands share its files, but each has a network of its own, with nothing on it but loopback."""

    def __init__(
        self, sandbox: Sandbox, root: Path, installs: Mapping[str, Path], read_only: Sequence[str] = ()
    ) -> None:
        self._sandbox = sandbox
        self._root = root
        self._own = root / "own"
        self._app = self._own / "app"
        self._installs = installs
        self._read_only = read_only
        self.confined = sandbox.bubblewrap is not None
        self.temporary = self._own / "tmp"
        """The commands' $TMPDIR. They may have put symbolic links there, which must not be followed."""
        self.scripts = Path("/appjudge/js") if self.confined else _HERE / "js"
        """Where commands find our own scripts."""

    def populate(self, files: Mapping[str, bytes]) -> None:
        for place in (self._app, self.temporary, self._own / "shm", self._root / "bin"):
            place.mkdir(parents=True)
        node = self._sandbox.node
        programs = {"node": node.program, "npm": node.npm / "bin/npm-cli.js", "npx": node.npm / "bin/npx-cli.js"}
        for name, target in programs.items():
            (self._root / "bin" / name).symlink_to(target)
        for path, content in files.items():
            if safe_path(path) == path and "node_modules" not in path.split("/"):
                (self._app / path).parent.mkdir(parents=True, exist_ok=True)
                (self._app / path).write_bytes(content)
        for folder, install in self._installs.items():
            if self.confined:
                (self._app / folder / "node_modules").mkdir(parents=True)
            else:  # Nothing can be made read-only, so it gets a copy.
                shutil.copytree(install, self._root / "copies" / folder / "node_modules", symlinks=True)
                (self._app / folder / "node_modules").symlink_to(self._root / "copies" / folder / "node_modules")

    async def run(
        self, command: str, *, seconds: float, folder: str = "", environment: Mapping[str, str] | None = None
    ) -> Finished:
        async with self.start(command, folder=folder, environment=environment) as process:
            return await process.finish(seconds)

    @contextlib.asynccontextmanager
    async def start(
        self, command: str, *, folder: str = "", environment: Mapping[str, str] | None = None
    ) -> AsyncIterator[Process]:
        """Start a shell command, with the packages' programs on its PATH. It is killed on exit."""
        app, temporary, programs = (
            (Path("/app"), Path("/tmp"), Path("/appjudge/bin"))
            if self.confined
            else (self._app, self.temporary, self._root / "bin")
        )
        path = (app / folder / "node_modules/.bin", app / "node_modules/.bin", programs, "/usr/bin", "/bin")
        variables = {
            "PATH": ":".join(map(str, path)),
            "HOME": str(temporary),
            "TMPDIR": str(temporary),
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
            **(environment or {}),
        }
        wrapper = [self._sandbox.bubblewrap, *self._confinement(folder)] if self._sandbox.bubblewrap else []
        # The variables are set only inside: one such as LD_PRELOAD would also act on bubblewrap itself.
        shell = ["/usr/bin/env", "--", *(f"{name}={value}" for name, value in variables.items()), "/bin/sh", "-c"]
        async with spawn(
            [*wrapper, *shell, command], self._app if self.confined else self._app / folder, {}
        ) as process:
            watch = asyncio.create_task(process.watch(self._sandbox.limits, self._own))
            try:
                yield process
            finally:
                watch.cancel()

    def _confinement(self, folder: str) -> list[str]:
        mounts: list[tuple[str, Path, Path | str]] = [
            ("--bind", self._app, "/app"),
            ("--bind", self.temporary, "/tmp"),
            ("--bind", self._own / "shm", "/dev/shm"),
            ("--ro-bind", self._root / "bin", "/appjudge/bin"),
            ("--ro-bind", _HERE / "js", self.scripts),
            *(("--ro-bind", file, f"/etc/{file.name}") for file in (_HERE / "etc").iterdir()),
            *(("--ro-bind", path, path) for path in (*self._sandbox.node.files, *self._sandbox.readable)),
        ]
        # An earlier command could have left a link at a mount, which bubblewrap would follow.
        for place in self._read_only:
            if (outside := self._app / place).resolve() != outside:
                raise Failure("limit", f"it replaced {place} with a link")
            mounts.append(("--ro-bind", outside, Path("/app", place)))
        for number, (place, install) in enumerate(self._installs.items()):
            if (outside := self._app / place / "node_modules").resolve() != outside:
                raise Failure("limit", f"it replaced its folder {place} with a link")
            inside = Path("/app", place, "node_modules")
            mounts.append(("--ro-bind", install, inside))
            for name in (name for name in CACHES if (install / name).is_dir()):
                (scratch := self._own / f"{number}{name}").mkdir(exist_ok=True)
                mounts.append(("--bind", scratch, inside / name))
        return [
            *_ISOLATION,
            *_read_only_mounts(_SYSTEM),
            *(str(part) for mount in mounts for part in mount),
            *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", f"/app/{folder}"),
        ]

    def read(self) -> dict[str, bytes]:
        """Its files, once no command is running. Links are left out: they could lead to any file of the user's."""
        paths = {path.relative_to(self._app).as_posix(): path for path in _plain_files(self._app)}
        if sum(path.stat().st_size for path in paths.values()) > MAX_OUTPUT_BYTES:
            raise Failure("limit", f"its files come to over {MAX_OUTPUT_BYTES // 2**20} MiB")
        return {name: path.read_bytes() for name, path in sorted(paths.items()) if safe_path(name) == name}


def _plain_files(folder: Path) -> Iterator[Path]:
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "node_modules"]
        paths = (Path(place, name) for name in names)
        yield from (path for path in paths if not path.is_symlink() and path.is_file() and os.access(path, os.R_OK))

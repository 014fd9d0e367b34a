"""Child processes with resource limits, which are killed when this process exits, even by a signal."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import psutil

# Only we hold the other end of standard input, so it closes even on kill -9, and the whole group is then killed.
_KILL_WITH_PARENT = 'exec 3<&0 </dev/null; (read _ <&3; kill -KILL 0) & exec "$@" 3<&-'
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_LOG_BYTES = 200_000
_WATCH_SECONDS = 0.25
_IS_POSIX = os.name == "posix"  # On Windows only the npm client starts processes, and they have no group.


def plain_text(log: str) -> str:
    """Strip the ANSI escape codes."""
    return _ESCAPES.sub("", log)


@dataclass(frozen=True)
class ProcessLimits:
    """These apply to a command and all of its descendants together."""

    memory: int = 6 * 2**30
    disk: int = 2 * 2**30
    processes: int = 256


class Finished(NamedTuple):
    status: int
    log: str
    timed_out: bool
    exceeded: str | None
    """The limit other than time at which it was stopped."""


class Process:
    def __init__(self, child: subprocess.Popen[bytes], output: IO[bytes]) -> None:
        self._child = child
        self._output = output
        self.exceeded: str | None = None

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._child.poll()

    @property
    def log(self) -> str:
        """Its output and errors so far. A long log keeps only its start and its end."""
        size, half = os.fstat(self._output.fileno()).st_size, _LOG_BYTES // 2
        data = (
            self._read(0, size)
            if size <= _LOG_BYTES
            else self._read(0, half) + b"\n[...]\n" + self._read(size - half, half)
        )
        return plain_text(data.decode(errors="replace"))

    def _read(self, start: int, length: int) -> bytes:
        if _IS_POSIX:  # The child shares the file's position, which `pread` does not move.
            return os.pread(self._output.fileno(), length, start)
        self._output.seek(start)
        return self._output.read(length)

    async def finish(self, seconds: float) -> Finished:
        deadline = time.monotonic() + seconds
        while self.status is None and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        timed_out = self.status is None
        return Finished(self.kill(), self.log, timed_out, self.exceeded)

    def kill(self) -> int:
        assert self._child.stdin
        if not self._child.stdin.closed:  # Once the group is empty, its id may be reused.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                if _IS_POSIX:
                    os.killpg(self._child.pid, signal.SIGKILL)
                else:
                    self._child.kill()
            self._child.stdin.close()
        return self._child.wait()

    async def watch(self, limits: ProcessLimits, folder: Path) -> None:
        while self.status is None:
            await asyncio.sleep(_WATCH_SECONDS)
            written = os.fstat(self._output.fileno()).st_size
            if exceeded := await asyncio.to_thread(_exceeded_limit, self._child.pid, limits, folder, written):
                self.exceeded = exceeded
                self.kill()


def _exceeded_limit(pid: int, limits: ProcessLimits, folder: Path, written: int) -> str | None:
    tree, memory = [], 0
    with contextlib.suppress(psutil.Error):
        tree = [parent := psutil.Process(pid), *parent.children(recursive=True)]
    if len(tree) > limits.processes:
        return f"{limits.processes} processes"
    for member in tree:
        with contextlib.suppress(psutil.Error):
            memory += member.memory_info().rss
    if memory > limits.memory:
        return f"{limits.memory // 2**20:,} MiB of memory"
    for place, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                written += max(Path(place, name).lstat().st_size, 4096)
    return f"{limits.disk // 2**20:,} MiB of files and output" if written > limits.disk else None


def _shell_for(environment: Mapping[str, str]) -> list[str]:
    """dash drops a variable with a name such as `npm_config_@scope:registry`, and bash passes it on."""
    bash = None if all(map(str.isidentifier, environment)) else shutil.which("bash")
    return [bash, "--posix"] if bash else ["/bin/sh"]


@contextlib.asynccontextmanager
async def spawn(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], *, stdout: IO[bytes] | None = None
) -> AsyncIterator[Process]:
    """Start a program in a session of its own, so with no terminal. It and its children are killed on exit.

    Its standard output goes into its log, unless `stdout` gives a file for it.
    """
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(
            [*_shell_for(environment), "-c", _KILL_WITH_PARENT, "sh", *command] if _IS_POSIX else command,
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=stdout or output,
            stderr=output,
            start_new_session=True,
        )
        process = Process(child, output)
        try:
            yield process
        finally:
            process.kill()

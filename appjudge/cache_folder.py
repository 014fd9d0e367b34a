"""The user's cache folder, and the claims by which a process keeps what it uses from being pruned.

A process lists its claims in a file, and holds a lock beside that file. The lock ends when the process does.
"""

import atexit
import json
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout


def cache_folder() -> Path:
    return Path(os.environ.get("APPJUDGE_CACHE") or platformdirs.user_cache_path("appjudge")).expanduser().resolve()


def _claims_folder() -> Path:
    return cache_folder() / ".appjudge-in-use"


def _gate() -> FileLock:
    """Held while a claim is made, and from a check for claims until the removal, so that neither misses the other."""
    _claims_folder().mkdir(parents=True, exist_ok=True)
    return FileLock(_claims_folder() / "gate")


class _Claims:
    def __init__(self) -> None:
        self._file: Path | None = None
        self._lock: FileLock | None = None
        self._paths: set[Path] = set()
        self._one_thread = threading.Lock()

    def add(self, path: Path) -> None:
        with self._one_thread:
            if self._file and (self._file.parent != _claims_folder() or not self._file.exists()):
                self.release()
            if path in self._paths:
                return
            with _gate():
                if self._file is None:
                    file = _claims_folder() / f"{secrets.token_hex(8)}.jsonl"
                    self._lock = FileLock(file.with_suffix(".lock"), thread_local=False)
                    self._lock.acquire()
                    self._file = file
                with self._file.open("a") as stream:
                    stream.write(json.dumps(str(path)) + "\n")
            self._paths.add(path)

    def release(self) -> None:
        if self._file and self._lock:
            self._lock.release()
            _discard(self._file)
        self._file, self._lock, self._paths = None, None, set()


def _discard(file: Path) -> None:
    with suppress(OSError):
        file.unlink(missing_ok=True)
        file.with_suffix(".lock").unlink(missing_ok=True)


_OURS = _Claims()
atexit.register(_OURS.release)


def claim(path: Path) -> None:
    """Keep a part of a cache until this process ends, and note the time of its use. It need not exist yet."""
    with suppress(OSError):  # A cache that cannot be written may still be read.
        _OURS.add(path.resolve())
    mark_used(path)


def mark_used(path: Path) -> None:
    with suppress(OSError):
        os.utime(path)


def claimed() -> set[Path]:
    """What running processes have claimed, this one included."""
    paths: set[Path] = set()
    for file in _claims_folder().glob("*.jsonl"):
        try:
            FileLock(file.with_suffix(".lock"), blocking=False).acquire().lock.release()
        except (Timeout, PermissionError):
            with suppress(FileNotFoundError):
                paths.update(Path(json.loads(line)) for line in file.read_text().split("\n")[:-1])
        else:
            _discard(file)
    return paths


@contextmanager
def no_new_claims() -> Iterator[set[Path]]:
    """The present claims. Processes that want another wait until the block ends, so it must be short."""
    with _gate():
        yield claimed()

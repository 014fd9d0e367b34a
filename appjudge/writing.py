"""Writing files so that a stop at any moment, or a full disk, leaves nothing half written in use."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from appjudge.base import InputError, SetupError, argument


def write_atomically(path: Path, content: str | bytes) -> None:
    partial = path.with_name(f".{path.name}.part")
    with writing(path):
        try:
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            with suppress(OSError):
                partial.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise SetupError(
            f"{path}: cannot write ({error.strerror}). Make room, or choose another {argument('out')}."
        ) from None


def append_line(file: Path, line: str) -> None:
    with writing(file), file.open("a+b") as stream:
        stream.seek(max(stream.tell() - 1, 0))
        torn = stream.read(1) not in (b"", b"\n")
        stream.write(b"\n" * torn + line.encode() + b"\n")


@contextmanager
def locked(file: Path, what: str) -> Iterator[None]:
    lock = FileLock(file, blocking=False)
    with writing(file):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{file.parent}: another process is writing this {what}. Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()


def add_lines(path: Path, lines: Iterable[str]) -> None:
    """Add the lines that the file lacks, all or none."""
    with writing(path):
        held = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    if (merged := list(dict.fromkeys([*held, *lines]))) != held:
        write_atomically(path, "".join(f"{line}\n" for line in merged))

"""Writing a run folder, so that it can be read whenever the writer is stopped."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from appjudge.agents.evidence import Evidence
from appjudge.base import InputError, SetupError
from appjudge.models.usage import Account, Usage
from appjudge.runs.folder import AppIndex, Call, Layout, read_calls, read_manifest
from appjudge.runs.record import Entry, Manifest, Record
from appjudge.tasks.app import App
from appjudge.tasks.task import Task

_LOCK = ".appjudge.lock"


def write_atomically(path: Path, content: str | bytes) -> None:
    partial = path.with_name(f".{path.name}.part")
    with _writing(path), partial.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
    with _writing(path):
        partial.replace(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise SetupError(f"{path}: cannot write ({error.strerror}). Make room, or choose another --out.") from None


class Store:
    """Nothing is ever deleted: going back to earlier settings finds the earlier records again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.layout = Layout(path)

    def write_plan(self, manifest: Manifest, tasks: Sequence[Task]) -> None:
        rows = [task.as_row() for task in tasks]
        write_atomically(self.layout.tasks, json.dumps(rows, indent=1, ensure_ascii=False) + "\n")
        write_atomically(self.layout.manifest, manifest.model_dump_json(indent=1) + "\n")

    def write_app(self, entry: Entry, app: App) -> None:
        if (file := self.layout.app(entry)).exists():
            return
        contents = {f"files/{path}": content for path, content in app.files.items()}
        if app.reply is not None:
            contents["reply.md"] = app.reply.encode()
        self._write_beside(file, contents)
        index = AppIndex(files=tuple(app.files), has_reply=app.reply is not None, unfinished=app.unfinished)
        write_atomically(file, index.model_dump_json(indent=1) + "\n")

    def write_record(
        self, record: Record, evidence: Evidence | None = None, screenshots: Mapping[str, bytes] | None = None
    ) -> None:
        """The record comes last, so one that exists has all its evidence."""
        if evidence:
            self._write_beside(self.layout.evidence(record), screenshots or {})
            write_atomically(self.layout.evidence(record), evidence.model_dump_json(indent=1, exclude_defaults=True))
        write_atomically(self.layout.record(record), record.model_dump_json(indent=1) + "\n")

    def _write_beside(self, index: Path, contents: Mapping[str, bytes]) -> None:
        for name, content in contents.items():
            with _writing(path := index.parent / name):
                path.write_bytes(content)

    def account(self, cap: float | None) -> Account:
        """The folder's account. Each call is written down as it ends, whatever becomes of its app."""

        def log(model: str, role: str, usage: Usage) -> None:
            with _writing(self.layout.calls), self.layout.calls.open("a+b") as file:
                file.seek(max(file.tell() - 1, 0))
                torn = file.read(1) not in (b"", b"\n")
                file.write(b"\n" * torn + Call(model=model, role=role, usage=usage).model_dump_json().encode() + b"\n")

        return Account(cap, sum(call.usage.cost or 0 for call in read_calls(self.path)), log)


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Take a new or existing run folder for this process alone."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: this is a file. --out names a folder.")
    if Layout(path).manifest.exists():
        read_manifest(path)
    elif path.exists() and not (path / _LOCK).exists() and any(path.iterdir()):
        raise InputError(f"{path}: this folder holds other files and is not a run. Give --out a new folder.")
    lock = FileLock(path / _LOCK, blocking=False)
    with _writing(path / _LOCK):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{path}: another process is writing this run. Wait for it, or use another --out."
            ) from None
    try:
        yield Store(path)
    finally:
        lock.release()

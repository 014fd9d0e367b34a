"""Writing a run folder, so that it can be read whenever the writer is stopped."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from appjudge.agents.evidence import Evidence
from appjudge.base import InputError, SetupError
from appjudge.browser.cdn.shelf import Shelf
from appjudge.browser.projects.build import Build
from appjudge.models.usage import Account, Meter
from appjudge.runs.folder import AppIndex, BuildIndex, Layout, read_calls, read_manifest
from appjudge.runs.record import Entry, Manifest, Record
from appjudge.runs.settings import Settings
from appjudge.tasks.app import App
from appjudge.tasks.task import Task

_LOCK = ".appjudge.lock"


def write_atomically(path: Path, content: str | bytes) -> None:
    partial = path.with_name(f".{path.name}.part")
    with writing(path), partial.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
    with writing(path):
        partial.replace(path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise SetupError(f"{path}: cannot write ({error.strerror}). Make room, or choose another --out.") from None


class Store:
    """No record is ever deleted: going back to earlier settings finds the earlier records again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.layout = Layout(path)
        self.earlier = read_manifest(path) if self.layout.manifest.exists() else None
        self._has_recorded = False

    def check_holds(self, settings: Settings) -> None:
        """Refuse to replace a run of another command."""
        if self.earlier and (held := _command(self.earlier.settings)) != _command(settings):
            raise InputError(
                f"{self.path}: this folder holds a run of `{held}`, which would be replaced. Give another --out."
            )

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
        index = AppIndex(
            files=tuple(app.files),
            has_reply=app.reply is not None,
            unfinished=app.unfinished,
            start=app.start,
            problem=app.problem,
            asked=app.asked,
        )
        write_atomically(file, index.model_dump_json(indent=1) + "\n")

    def write_build(self, app: str, build: Build) -> None:
        file = self.layout.build(app)
        parts = {"site": build.site, "server": build.server}
        contents = {f"{part}/{path}": content for part, files in parts.items() for path, content in files.items()}
        self._write_beside(file, {**contents, "build.log": build.log.encode()})
        index = BuildIndex(summary=build.summary, site=tuple(build.site), server=tuple(build.server))
        write_atomically(file, index.model_dump_json(indent=1) + "\n")

    def write_libraries(self, shelf: Shelf) -> None:
        for sha256, content in shelf.contents.items():
            if not (file := self.layout.library(sha256)).exists():
                write_atomically(file, content)

    def write_record(
        self, record: Record, evidence: Evidence | None = None, screenshots: Mapping[str, bytes] | None = None
    ) -> None:
        """The record comes last, so one that exists has all its evidence."""
        if evidence:
            self._write_beside(self.layout.evidence(record), screenshots or {})
            write_atomically(self.layout.evidence(record), evidence.model_dump_json(indent=1, exclude_defaults=True))
        write_atomically(self.layout.record(record), record.model_dump_json(indent=1) + "\n")
        self._has_recorded = True
        self._close_journal(record)

    def _write_beside(self, index: Path, contents: Mapping[str, bytes]) -> None:
        for name, content in contents.items():
            with writing(path := index.parent / name):
                path.write_bytes(content)

    def account(self, cap: float | None) -> Account:
        return account_in(self.layout.calls, cap)

    def meter(self, entry: Entry, account: Account) -> Meter:
        """The app's meter, with the calls and replies of any attempt that was cut short."""
        journal = self.layout.journal(entry)
        return Meter(account, read_calls(journal), lambda call: append_line(journal, call.model_dump_json()))

    def _close_journal(self, record: Record) -> None:
        journal = self.layout.journal(record)
        if record.settled:
            journal.unlink(missing_ok=True)
        elif journal.exists():
            # The verdicts may be what was at fault, so the next attempt asks for them afresh.
            calls = (
                call.model_dump_json(exclude={"reply"} if call.role == "judge" else None)
                for call in read_calls(journal)
            )
            write_atomically(journal, "".join(f"{call}\n" for call in calls))

    @contextmanager
    def planned(self, manifest: Manifest, tasks: Sequence[Task]) -> Iterator[None]:
        """Put the plan in force. If the set-up fails before any record is written, the old run is put back."""
        if not manifest.rejudged:
            self.check_holds(manifest.settings)
        before = {path: path.read_bytes() for path in (self.layout.tasks, self.layout.manifest) if path.exists()}
        self.write_plan(manifest, tasks)
        try:
            yield
        except SetupError:
            for path, content in () if self._has_recorded else before.items():
                write_atomically(path, content)
            raise


def account_in(ledger: Path, cap: float | None) -> Account:
    """A folder's account. Each call is written down as it ends, whatever becomes of its app."""
    spent = sum(call.usage.cost or 0 for call in read_calls(ledger))
    return Account(cap, spent, lambda call: append_line(ledger, call.model_dump_json(exclude={"request", "reply"})))


def _command(settings: Settings) -> str:
    return f"bench {settings.bench.name}" if settings.bench else "judge"


def append_line(file: Path, line: str) -> None:
    with writing(file), file.open("a+b") as stream:
        stream.seek(max(stream.tell() - 1, 0))
        torn = stream.read(1) not in (b"", b"\n")
        stream.write(b"\n" * torn + line.encode() + b"\n")


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Take a new or existing run folder for this process alone."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: this is a file. --out names a folder.")
    is_ours = Layout(path).manifest.exists() or (path / _LOCK).exists()
    if path.exists() and not is_ours and any(path.iterdir()):
        raise InputError(f"{path}: this folder holds other files and is not a run. Give --out a new folder.")
    with locked(path / _LOCK, "run"):
        yield Store(path)


@contextmanager
def locked(file: Path, what: str) -> Iterator[None]:
    lock = FileLock(file, blocking=False)
    with writing(file):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{file.parent}: another process is writing this {what}. Wait for it, or use another --out."
            ) from None
    try:
        yield
    finally:
        lock.release()

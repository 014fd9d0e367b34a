"""Writing a run folder, so that it can be read whenever the writer is stopped."""

import json
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from appjudge.agents.evidence import Evidence
from appjudge.base import InputError, SetupError, argument
from appjudge.hosting.projects.build import Build
from appjudge.hosting.projects.locks import lock_file
from appjudge.judges.record import Entry, Record
from appjudge.judges.settings import Settings
from appjudge.models.cache import ReplyCache, read_calls
from appjudge.models.usage import Account, Meter
from appjudge.runs.folder import AppIndex, BuildIndex, Layout, read_build, read_ledger, read_manifest, read_model
from appjudge.runs.manifest import Manifest
from appjudge.tasks.app import App
from appjudge.tasks.readers.documents import read_bytes
from appjudge.tasks.readers.task_files import read_tasks
from appjudge.tasks.task import Task
from appjudge.writing import add_lines, append_line, locked, write_atomically, writing

_LOCK = ".appjudge.lock"


class Store:
    """No record is ever deleted: going back to earlier settings finds the earlier records again."""

    def __init__(self, path: Path, cache: ReplyCache | None = None) -> None:
        self.path = path
        self.layout = Layout(path)
        self.cache = cache or ReplyCache(self.layout.replies)
        self.earlier = read_manifest(path) if self.layout.manifest.exists() else None
        self.builds = StoredBuilds(self.layout)
        self._has_recorded = False

    def check_holds(self, settings: Settings) -> None:
        """Refuse to replace a run of another command."""
        if self.earlier and (held := _command(self.earlier.settings)) != _command(settings):
            raise InputError(
                f"{self.path}: this folder holds a run of `{held}`, which would be replaced. "
                f"Give another {argument('out')}."
            )

    def write_plan(self, manifest: Manifest, tasks: Sequence[Task]) -> None:
        rows = [task.as_row() for task in tasks]
        if self.layout.labels.exists() and self.layout.tasks.exists():
            # A label holds only a hash of what its rater read, so the wording that it answered must be kept.
            with suppress(InputError):  # A damaged file has no wording to keep.
                earlier = [task.as_row() for task in read_tasks(self.layout.tasks)]
                now = {row["id"]: row for row in rows}
                add_lines(self.layout.earlier_tasks, (json.dumps(row) for row in earlier if row != now.get(row["id"])))
        write_atomically(self.layout.tasks, json.dumps(rows, indent=1, ensure_ascii=False) + "\n")
        write_atomically(self.layout.manifest, manifest.model_dump_json(indent=1) + "\n")

    def write_app(self, entry: Entry, app: App) -> None:
        if (file := self.layout.app(entry)).exists():
            return
        contents = {f"files/{path}": content for path, content in app.files.items()}
        if app.reply is not None:
            contents["reply.md"] = app.reply.encode()
        _write_beside(file, contents)
        index = AppIndex(
            files=tuple(app.files),
            has_reply=app.reply is not None,
            unfinished=app.unfinished,
            start=app.start,
            problem=app.problem,
            asked=app.asked,
            url=app.url,
        )
        left_out = None if app.url else {"url"}
        write_atomically(file, index.model_dump_json(indent=1, exclude=left_out) + "\n")

    def write_libraries(self, contents: Mapping[str, bytes]) -> None:
        for sha256, content in contents.items():
            if not (file := self.layout.library(sha256)).exists():
                write_atomically(file, content)

    def write_record(
        self, record: Record, evidence: Evidence | None = None, screenshots: Mapping[str, bytes] | None = None
    ) -> None:
        """The record comes last, so one that exists has all its evidence."""
        if evidence:
            _write_beside(self.layout.evidence(record), screenshots or {})
            write_atomically(self.layout.evidence(record), evidence.model_dump_json(indent=1, exclude_defaults=True))
        write_atomically(self.layout.record(record), record.model_dump_json(indent=1) + "\n")
        self._has_recorded = True
        self._close_journal(record)

    def copy_record(self, original: Entry, duplicate: Entry) -> None:
        """Give an app the verdicts and evidence of one that is identical."""
        for file in self.layout.evidence(original).parent.glob("[!.]*"):
            write_atomically(self.layout.evidence(duplicate).with_name(file.name), read_bytes(file))
        self.write_record(read_model(self.layout.record(original), Record).copied_to(duplicate))

    def account(self, cap: float | None) -> Account:
        return account_in(self.layout.calls, cap)

    def meter(self, entry: Entry, account: Account) -> Meter:
        """The app's meter, with the calls of any attempt that was cut short, and the replies that are in the cache."""
        journal = self.layout.journal(entry)
        cached = self.cache.read(entry.app, entry.repeat)
        return Meter(account, read_calls(journal), lambda call: append_line(journal, call.model_dump_json()), cached)

    def _close_journal(self, record: Record) -> None:
        journal = self.layout.journal(record)
        if record.settled:
            self.cache.add(read_calls(journal), record.app, record.repeat)
            journal.unlink(missing_ok=True)
        elif journal.exists() and not record.verdicts_settled:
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


@dataclass(frozen=True)
class StoredBuilds:
    """Projects' builds in a run folder."""

    layout: Layout

    async def find(self, app: str) -> Build | None:
        build = read_build(self.layout.build(app))
        return None if build is None or build.summary.blame else build

    async def keep(self, app: str, build: Build) -> Build:
        if first := await self.find(app):
            return first
        self.write(app, build)
        return build

    def write(self, app: str, build: Build) -> None:
        file = self.layout.build(app)
        parts = {"site": build.site, "server": build.server}
        contents = {f"{part}/{path}": content for part, files in parts.items() for path, content in files.items()}
        for folder, installed in build.summary.installed.items():
            contents[posixpath.join("locks", folder, "package-lock.json")] = lock_file(installed.locked).encode()
        _write_beside(file, {**contents, "build.log": build.log.encode()})
        index = BuildIndex(summary=build.summary, site=tuple(build.site), server=tuple(build.server))
        write_atomically(file, index.model_dump_json(indent=1) + "\n")


def _write_beside(index: Path, contents: Mapping[str, bytes]) -> None:
    for name, content in contents.items():
        with writing(path := index.parent / name):
            path.write_bytes(content)


def account_in(ledger: Path, cap: float | None) -> Account:
    """A folder's account. Each call is written down as it ends, whatever becomes of its app."""
    spent = sum(call.usage.cost or 0 for call in read_ledger(ledger))
    return Account(cap, spent, lambda call: append_line(ledger, call.model_dump_json(exclude={"request", "reply"})))


def _command(settings: Settings) -> str:
    return f"bench {settings.bench.name}" if settings.bench else "judge"


@contextmanager
def open_store(path: Path, cache: ReplyCache | None = None) -> Iterator[Store]:
    """Take a new or existing run folder for this process alone."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: this is a file, and {argument('out')} names a folder.")
    is_ours = Layout(path).manifest.exists() or (path / _LOCK).exists()
    if path.exists() and not is_ours and any(path.iterdir()):
        raise InputError(
            f"{path}: this folder holds other files and is not a run. Give {argument('out')} a new folder."
        )
    with locked(path / _LOCK, "run"):
        yield Store(path, cache)

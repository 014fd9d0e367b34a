"""Reading a run folder. docs/runs.md describes its layout."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from appjudge.agents.evidence import Evidence
from appjudge.base import Frozen, InputError, clip, digest, explain, listing, parse_json
from appjudge.hosting.cdn.assets import AssetStore
from appjudge.hosting.projects.build import Build, Summary
from appjudge.judges.preferences import Preference
from appjudge.judges.record import Entry, Record
from appjudge.judges.settings import Settings
from appjudge.models.usage import Call, Usage, total
from appjudge.runs.manifest import FORMAT, Manifest
from appjudge.runs.pairs import PreferenceSettings, choose_pairs
from appjudge.tasks.app import App, GenerationPrompt, safe_path
from appjudge.tasks.families import families
from appjudge.tasks.grouping import grouped
from appjudge.tasks.ids import composed
from appjudge.tasks.readers.documents import read_bytes
from appjudge.tasks.readers.task_files import read_tasks
from appjudge.tasks.task import Outcome, Task

M = TypeVar("M", bound=Frozen)

NOT_REACHED = "not judged yet; run the same command again to go on"
NOT_COMPARED = "These apps have not been compared since they were judged. Run `prefer` again."


class AppIndex(Frozen):
    files: tuple[str, ...]
    has_reply: bool = False
    unfinished: str | None = None
    start: str | None = None
    problem: str | None = None
    asked: GenerationPrompt | None = None
    url: str | None = None


class BuildIndex(Frozen):
    summary: Summary
    site: tuple[str, ...] = ()
    server: tuple[str, ...] = ()


class Layout:
    def __init__(self, path: Path) -> None:
        self.manifest = path / "run.json"
        self.tasks = path / "tasks.json"
        self.drafts = path / "drafts.yaml"
        self.calls = path / "calls.jsonl"
        self.replies = path / "replies"
        self.labels = path / "labels"
        self.earlier_tasks = self.labels / "earlier-tasks.jsonl"
        self.answers = path / "answers.jsonl"
        self.generated = path / "generated"
        self.preference_settings = path / "preferences" / "settings.json"
        self.preference_calls = path / "preferences" / "calls.jsonl"
        self._path = path

    def _named(self, folder: str, name: str | None) -> Path:
        # Run folders are passed around, so a name in one must not lead out of it.
        if not re.fullmatch(r"\w+", name or ""):
            raise InputError(f"{self._path}: the run folder is damaged; {name!r} is not a name in {folder}/.")
        return self._path / folder / str(name)

    def record(self, entry: Entry) -> Path:
        return self._named("records", entry.key).with_suffix(".json")

    def read_record(self, entry: Entry) -> Record | None:
        if not (file := self.record(entry)).exists():
            return None
        record = read_model(file, Record)
        if (record.id, record.key, record.repeat) != (entry.id, entry.key, entry.repeat):
            raise InputError(
                f"{file}: this is not the record of {entry}, as {self.manifest.name} says it is, so one of the two "
                "files is damaged. Restore it, or remove the record to have the app judged again."
            )
        return record

    def evidence(self, entry: Entry) -> Path:
        return self._named("evidence", entry.key) / "evidence.json"

    def journal(self, entry: Entry) -> Path:
        """Its name has no key in it, so it outlasts new settings."""
        name = digest(entry.model_dump(include={"system", "task", "sample", "app", "repeat"}))
        return self._named("unfinished", name).with_suffix(".jsonl")

    def preference(self, key: str) -> Path:
        return self._named("preferences", key).with_suffix(".json")

    def app(self, entry: Entry) -> Path:
        return self._named("apps", entry.app) / "app.json"

    def build(self, app: str | None) -> Path:
        return self._named("builds", app) / "build.json"

    def library(self, sha256: str) -> Path:
        return self._named("libraries", sha256)


def read_model(path: Path, model: type[M]) -> M:
    try:
        return model.model_validate_json(read_bytes(path))
    except ValidationError as error:
        raise InputError(f"{path}: this file is damaged ({explain(error)}). Restore or remove it.") from None


def read_ledger(file: Path) -> list[Call]:
    """The calls that were paid for. A line that is skipped would lower the cost, and so lift the cap."""
    calls = []
    for number, line in enumerate(read_bytes(file).splitlines() if file.exists() else (), 1):
        try:
            calls.append(Call.model_validate_json(line))
        except ValidationError as error:
            if "EOF while parsing" not in error.errors()[0]["msg"]:  # A killed process leaves half a line.
                raise InputError(
                    f"{file}, line {number}: it is damaged ({explain(error)}). Restore or remove that line."
                ) from None
    return calls


def read_manifest(path: Path) -> Manifest:
    file = Layout(path).manifest
    if not file.is_file():
        raise InputError(f"{path}: this is not a run folder, as it has no run.json. Give a folder that `judge` wrote.")
    try:
        format = parse_json(read_bytes(file))["format"]
    except (ValueError, KeyError, TypeError):
        format = FORMAT  # Reading it in full will say what is wrong.
    if isinstance(format, int) and format > FORMAT:
        raise InputError(f"{path}: this run has format {format}, and this appjudge reads up to {FORMAT}. Upgrade it.")
    manifest = read_model(file, Manifest)
    for id, entries in grouped((entry.id, entry) for entry in manifest.entries).items():
        if sorted(entry.repeat for entry in entries) != list(range(len(entries))):
            raise InputError(f"{file}: this file is damaged ({id} is listed twice, or lacks a repeat). Restore it.")
        if any((entry.app is None) != (entry.key is None) for entry in entries):
            raise InputError(f"{file}: this file is damaged ({id} has only one of `app` and `key`). Restore it.")
    return manifest


def read_build(file: Path) -> Build | None:
    if not file.exists():
        return None
    index, log = read_model(file, BuildIndex), read_bytes(file.with_suffix(".log")).decode(errors="replace")
    site, server = _read_files(file.with_name("site"), index.site), _read_files(file.with_name("server"), index.server)
    return Build(index.summary, log, site, server)


def _read_files(folder: Path, paths: Iterable[str]) -> dict[str, bytes]:
    return {path: read_bytes(folder / path) for path in paths if safe_path(path) == path}


class Run:
    """A run folder, finished or not, as it was when its records were first read."""

    def __init__(self, path: str | os.PathLike[str], *, stopped: bool = False) -> None:
        self.path = Path(path)
        self.stopped = stopped
        """Whether the cost cap stopped the call that returned this run."""
        self.manifest = read_manifest(self.path)
        self._layout = Layout(self.path)
        with suppress(InputError):  # They are read with the manifest, since a later `judge` may rewrite both.
            _ = self.tasks

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def settings(self) -> Settings:
        return self.manifest.settings

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """The tasks as they were judged, drafted checkpoints included."""
        return {task.id: task for task in read_tasks(self._layout.tasks)}

    @cached_property
    def families(self) -> dict[str, str]:
        """Each task's family, which is the task with its variants. It is named after the first of them by id."""
        return families(self.tasks.values())

    @cached_property
    def all_records(self) -> list[Record]:
        """One for every app and repeat. One that is missing or not yet judged is `unscored`, and says so."""
        return list(self.each_record())

    def each_record(self) -> Iterator[Record]:
        """Those of `all_records`, read one at a time and not kept."""
        return map(self._record, self.manifest.entries)

    @cached_property
    def records(self) -> list[Record]:
        """One for every app. With repeats, it is the first."""
        return [record for record in self.all_records if record.repeat == 0]

    def repeats_of(self, record: Entry) -> list[Record]:
        """Every record of the same app, in order."""
        return self._repeats[record.system, record.task, record.sample]

    @cached_property
    def _repeats(self) -> dict[tuple[str, str, str | None], list[Record]]:
        return grouped(((each.system, each.task, each.sample), each) for each in self.all_records)

    @property
    def pending(self) -> list[Record]:
        """What the run has not reached."""
        return [record for record in self.all_records if record.app and record.judged_at is None]

    @property
    def spent(self) -> Usage:
        """Every call made for this folder, including drafting and work that was interrupted or redone."""
        return total(call.usage for call in read_ledger(self._layout.calls))

    @property
    def spent_on_preferences(self) -> Usage:
        """Every call that `prefer` made for this folder. `spent` has none of them."""
        return total(call.usage for call in read_ledger(self._layout.preference_calls))

    @cached_property
    def preference_settings(self) -> PreferenceSettings | None:
        """The judges, guidance and warnings of the last `prefer`, if there was one."""
        file = self._layout.preference_settings
        return read_model(file, PreferenceSettings) if file.exists() else None

    @cached_property
    def preferences(self) -> tuple[Preference, ...]:
        """One for every pair that `prefer` is to compare. A pair whose apps were judged since then is undecided."""
        return self._preferences(self.manifest.entries)

    def preferences_of(self, record: Entry) -> tuple[Preference, ...]:
        """Those of the pairs that the app is in. It reads only its task's records."""
        of_task = self._preferences(entry for entry in self.manifest.entries if entry.task == record.task)
        return tuple(each for each in of_task if record.id in (each.a, each.b) and record.repeat == 0)

    def _preferences(self, entries: Iterable[Entry]) -> tuple[Preference, ...]:
        if (settings := self.preference_settings) is None:
            return ()

        def stored(a: Record, b: Record) -> Preference:
            file = self._layout.preference(settings.key(self.tasks[a.task], a, b))
            found = (
                read_model(file, Preference) if file.exists() else Preference.by_rule(a, b, identical=a.app == b.app)
            )
            return found or Preference.of(a.id, b.id, None, NOT_COMPARED)

        records = (self._record(entry) for entry in entries if entry.repeat == 0)
        return tuple(stored(a, b) for a, b in choose_pairs(records, settings.opponents))

    @property
    def stalled(self) -> tuple[str, ...]:
        """The cause, for each system whose apps met faults, so that not one of them was opened and given a verdict."""
        causes = []
        for system, records in grouped((each.system, each) for each in self.records if each.judged_at).items():
            faulted = [record for record in records if not record.verdicts_settled]
            verdicts = (result.verdict for each in records if each.started for result in each.checkpoints)
            is_measured = any(each.started and each.verdicts_settled for each in records) or {*verdicts} - {"unknown"}
            if faulted and not is_measured:
                causes.append(f"no app of {system} could be judged ({clip(faulted[0].faults[0], 600)})")
        return tuple(causes)

    def counts(self) -> dict[str, Counter[Outcome]]:
        """Each system's outcomes."""
        outcomes = grouped((record.system, record.outcome) for record in self.records)
        return {system: Counter(outcomes[system]) for system in sorted(outcomes)}

    def record(self, system: str, task: str, sample: str | None = None, repeat: int = 0) -> Record:
        """One app's record. `task` may also be written `TASK@SAMPLE`."""
        entries = [entry for entry in self.manifest.entries if composed(entry.system) == composed(system)]
        if not entries:
            systems = listing((entry.system for entry in self.manifest.entries), 20)
            raise InputError(f"{self.path}: there is no system {system!r}. The systems are {systems}.")
        if not (entries := [entry for entry in entries if entry.repeat == repeat]):
            raise InputError(f"{self.path}: its repeats go from 0 to {self.settings.repeats - 1}.")
        name = f"{system}/{task}" + ("" if sample is None else f"@{sample}")
        matches = [entry for entry in entries if composed(str(entry)) == composed(name)]
        matches = matches or [entry for entry in entries if composed(entry.task) == composed(task) and sample is None]
        if len(matches) != 1:
            names = listing((str(entry).removeprefix(f"{system}/") for entry in matches or entries), 20)
            problem = "has several samples" if matches else "is not in this run"
            raise InputError(f"{self.path}: {name} {problem}. Name one of {names}.")
        return self._record(matches[0])

    def evidence(self, record: Entry) -> Evidence | None:
        """None for an app that has not been judged."""
        if record.key is None or not (file := self._layout.evidence(record)).exists():
            return None
        return read_model(file, Evidence)

    def screenshots(self, record: Entry) -> dict[str, Path]:
        """The files of the screenshots that the app's evidence names."""
        return {file.name: file for file in self._layout.evidence(record).parent.glob("*.jpg")}

    def app(self, record: Entry) -> App:
        file = self._layout.app(record)
        index = read_model(file, AppIndex)
        if index.url:
            return App(url=index.url, problem=f"it was running at {index.url}, and a run holds only its evidence")
        files = _read_files(file.with_name("files"), index.files)
        reply = read_bytes(file.with_name("reply.md")).decode(errors="replace") if index.has_reply else None
        return App(files, reply, index.unfinished, index.start, index.problem, index.asked)

    @property
    def url(self) -> str | None:
        """The app's address, if the run is a `check` of a running app. No other command takes one."""
        files = [self._layout.app(entry) for entry in self.manifest.entries[:1] if entry.app]
        return next((read_model(file, AppIndex).url for file in files if file.exists()), None)

    def require_apps(self, purpose: str) -> None:
        """Raises if the run is of a running app, which only `check` may open again."""
        if self.url:
            problem = self.app(self.manifest.entries[0]).problem
            raise InputError(f"{self.path}: the app cannot be {purpose}, since {problem}. Run `check` again.")

    def build(self, record: Entry) -> Build | None:
        """What was made of the app, with the log. None if it is no project, or has not been reached."""
        return read_build(self._layout.build(record.app)) if record.app else None

    def shelf(self, record: Record) -> AssetStore:
        """The library files that the app got when it was judged."""
        names = {library.sha256 for library in record.libraries if library.sha256}
        return AssetStore.stored(record.libraries, {name: read_bytes(self._layout.library(name)) for name in names})

    def _record(self, entry: Entry) -> Record:
        if (task := self.tasks.get(entry.task)) is None:
            raise InputError(f"{self._layout.tasks}: the task {entry.task!r} is missing. Run `judge` again.")
        if entry.key is None:
            return Record.unjudged(entry, task, self.settings, "the system has no app for this task")
        if (stored := self._layout.read_record(entry)) is None:
            return Record.unjudged(entry, task, self.settings, NOT_REACHED)
        self._check_fit(stored, task)
        record = stored.under(self.settings, task)
        return record.model_copy(update={"generation": entry.generation}) if entry.generation else record

    def _check_fit(self, record: Record, task: Task) -> None:
        """All that reads a run pairs a task's checkpoints with a record's verdicts."""
        asked, decided = ([f"{each.id} ({each.dimension})" for each in part.checkpoints] for part in (task, record))
        if asked == decided:
            return
        problem = "has its checkpoints in another order than"
        if lost := [each for each in decided if each not in asked]:
            problem = f"lacks the checkpoint {listing(lost)}, which has a verdict in"
        elif added := [each for each in asked if each not in decided]:
            problem = f"has the checkpoint {listing(added)}, which has no verdict in"
        raise InputError(
            f"{self._layout.tasks}: the task {task.id!r} {problem} {self._layout.record(record)}. Restore the file "
            "that changed. Or run `judge` again, which writes the tasks anew, and judges a record that you remove."
        )

"""Reading one app, or several systems' apps from a folder or from rows."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from appjudge.base import InputError, StrPath, argument, clean, listing, plural
from appjudge.tasks.app import HTML_SUFFIXES, App, AppId, GenerationPrompt, assemble
from appjudge.tasks.grouping import grouped
from appjudge.tasks.ids import composed, match_groups, match_ids
from appjudge.tasks.readers.bundles import MAX_APP_BYTES, children, folder_files, zip_files
from appjudge.tasks.readers.chats import chat_reply, chat_text
from appjudge.tasks.readers.documents import Row, decode, encoding_of, log, normalize_text, read_bytes
from appjudge.tasks.readers.fences import looks_like_a_reply
from appjudge.tasks.readers.replies import app_from_reply, doubt_warning, in_doubt
from appjudge.tasks.readers.rows import PARQUET_SUFFIXES, Rows, has_splits, rows_in, rows_of
from appjudge.tasks.readers.sheets import cell_text, column_name

Apps = StrPath | Rows | Mapping[str, Rows]

_ROW_SUFFIXES = (".jsonl", *PARQUET_SUFFIXES)
_REPLY_SUFFIXES = (".md", ".txt")
_COMPONENT_SUFFIXES = (".jsx", ".tsx", ".vue")
_SUFFIXES = (*HTML_SUFFIXES, *_REPLY_SUFFIXES, *_COMPONENT_SUFFIXES, ".zip")
_REPLY_FIELDS = ("response", "answer", "output", "html")
_CHAT_FIELDS = ("completion", "messages")
_SYSTEM_DEPTH = 3
_LAYOUT = "APPS/<system>/<task id>.html (or .md, .txt, .zip, a folder), or APPS/<system>.jsonl (or .parquet)"


@dataclass(frozen=True)
class Submissions:
    """What a folder of apps holds for a set of tasks."""

    systems: tuple[str, ...]
    apps: dict[AppId, App]
    unmatched: tuple[str, ...]
    """The files and rows that belong to no task."""


def read_app(path: StrPath) -> App:
    """Read an HTML file, a raw reply (.md or .txt), a React or Vue component, a zip, a folder or a chat export."""
    path = Path(path)
    suffix = path.suffix.lower()
    if path.is_dir():
        return assemble(folder_files(path), start=f"{path.name.partition('@')[0]}.html")
    if suffix == ".zip":
        # The chat export beside the zip shows which other packages were installed.
        reply = chat_reply(path.with_suffix(".json"))
        return assemble(zip_files(path), reply, start=f"{path.stem.partition('@')[0]}.html")
    if suffix == ".json" and (reply := chat_reply(path)) is not None:
        return app_from_reply(reply)
    data = read_bytes(path, MAX_APP_BYTES)
    if suffix not in _SUFFIXES:
        raise InputError(f"{path}: an app is a folder, or a file that ends in {', '.join(_SUFFIXES)}.")
    text = decode(data, "replace", path=path)
    if suffix in _COMPONENT_SUFFIXES:
        return App({f"App{suffix}": text.encode()} if text.strip() else {})
    return _reply(data, text) if suffix in _REPLY_SUFFIXES else _page(data, text)


def _reply(data: bytes, text: str) -> App:
    # A few invalid bytes in UTF-8 do no harm, but a reply in another code page would lose all of its words.
    if 4 * text.count("\ufffd") > len(re.findall(r"[^\0-\x7f]", text)) > 3 and encoding_of(data) is None:
        return App(problem="the reply is not UTF-8, and its encoding cannot be told; save it as UTF-8")
    return app_from_reply(text)


def _page(data: bytes, text: str) -> App:
    """Read an HTML page. Pipelines often save the whole reply of a model in its place, so that is accepted too."""
    if looks_like_a_reply(text):
        return _reply(data, text)
    return App({"index.html": data} if text.strip() else {})


class _Candidate(NamedTuple):
    """A file, folder or row that may be the app for a task."""

    place: str
    name: str
    sample: str | None
    read: Callable[[], App]
    label: str
    is_in_doubt: bool = False

    @property
    def interpretations(self) -> list[tuple[str, str | None]]:
        """The task and sample that its name could mean, most literal first."""
        task, _, sample = self.name.rpartition("@")
        split = [(self.name, self.sample), *([(task, self.sample or composed(sample))] if task and sample else [])]
        return [*split, *((unquote(task), sample) for task, sample in split)]


def read_apps(given: Apps, task_ids: Collection[str], *, may_be_one_system: bool = False) -> Submissions:
    """Read every system's apps for the given tasks. With `may_be_one_system`, they may lie in the folder itself."""
    unmatched: list[str] = []
    if not isinstance(given, str | os.PathLike):
        where, layout, sources = "apps", "", _systems_in_memory(given)
    elif (folder := Path(given)).is_dir():
        where, layout = str(folder), f" Apps are laid out as {_LAYOUT}."
        own = list(_file_candidates(folder, folder, folder, task_ids)) if may_be_one_system else []
        if match_ids(_names(own), task_ids):
            sources = [_SystemFiles(composed(clean(folder.resolve().name)), own)]
        else:
            sources = _sources(folder, folder, task_ids, unmatched)
    else:
        raise InputError(f"{folder}: no such folder. Apps are laid out as {_LAYOUT}.")
    apps: dict[AppId, App] = {}
    places: dict[AppId, str] = {}
    all_matches = match_groups([_names(source.candidates) for source in sources], task_ids)
    for (system, candidates), matches in zip(sources, all_matches, strict=True):
        if doubtful := sum(candidate.is_in_doubt for candidate in candidates):
            remedy = f"To replace them, generate again with {argument('ask_again', True)}."
            log.warning(doubt_warning(system, doubtful, remedy))
        for candidate in candidates:
            ids = [
                AppId(system=system, task=matches[name], sample=sample)
                for name, sample in candidate.interpretations
                if name in matches
            ]
            if not ids:
                unmatched.append(candidate.label)
            elif (id := ids[0]) in apps:
                raise InputError(
                    f"{candidate.place}: {id} is already given by {places[id]}. Remove one, or make them samples "
                    "(`<task id>@<sample>`, or rows with a `sample`)."
                )
            else:
                apps[id], places[id] = candidate.read(), candidate.place
    if not apps:
        seen = f" Found {listing(unmatched, 3)}, but the tasks are {listing(task_ids, 3)}." if unmatched else ""
        raise InputError(f"{where}: no app belongs to any task.{seen}{layout}")
    _warn_of_retyped_ids(where, all_matches)
    return Submissions(tuple(dict.fromkeys(source.system for source in sources)), apps, tuple(unmatched))


def _warn_of_retyped_ids(where: str, all_matches: list[dict[str, str]]) -> None:
    pairs = {name: id for matches in all_matches for name, id in matches.items() if composed(name) != composed(id)}
    if pairs:
        examples = listing((f"{name!r} for {id!r}" for name, id in pairs.items()), 3)
        log.warning(f"{where}: matched {plural(len(pairs), 'id')} that the tasks spell another way: {examples}.")


def _names(candidates: Iterable[_Candidate]) -> dict[str, str]:
    return {name: candidate.place for candidate in candidates for name, _ in candidate.interpretations}


class _SystemFiles(NamedTuple):
    system: str
    candidates: list[_Candidate]


def _system_of_rows(system: str, rows: Iterable[Row]) -> _SystemFiles:
    return _SystemFiles(system, list(map(_row_candidate, rows)))


def _systems_in_memory(apps: Rows | Mapping[str, Rows]) -> list[_SystemFiles]:
    """Each system's rows under its name, or rows that name their system."""
    if isinstance(apps, Mapping) and not has_splits(apps):
        return [_system_of_rows(cell_text(name), rows_in(rows, f"apps[{name!r}]")) for name, rows in apps.items()]
    rows = rows_in(apps, "apps")
    column = next((name for name in ("system", "model") if any(name in row.fields for row in rows)), "system")
    systems = grouped((cell_text(row.fields.get(column)), row) for row in rows)
    if unnamed := systems.get(""):
        raise InputError(
            f"{unnamed[0].place}: the row has no `{column}`. Add that column, or give each system's rows under its "
            "name, as in {'my-model': rows}."
        )
    return [_system_of_rows(*each) for each in systems.items()]


def _sources(root: Path, folder: Path, task_ids: Collection[str], unmatched: list[str]) -> list[_SystemFiles]:
    """Find the systems. One called `org/model` is a nested folder, so folders that hold no app are searched too."""

    def has_app(source: _SystemFiles) -> bool:
        return bool(match_ids(_names(source.candidates), task_ids))

    sources = []
    for path in children(folder):
        system = composed(clean(unquote(path.relative_to(root).as_posix())))
        if path.is_file() and path.suffix.lower() in _ROW_SUFFIXES:
            sources.append(_system_of_rows(system[: -len(path.suffix)], rows_of(path, system)))
        elif path.is_dir() and children(path):
            own = _SystemFiles(system, list(_file_candidates(path, path, root, task_ids)))
            may_nest = len(path.relative_to(root).parts) < _SYSTEM_DEPTH and not has_app(own)
            inner_unmatched: list[str] = []
            if any(map(has_app, inner := _sources(root, path, task_ids, inner_unmatched) if may_nest else [])):
                sources += inner
                unmatched += inner_unmatched
            else:
                sources.append(own)
        else:
            unmatched.append(str(path))
    return sources


def _file_candidates(folder: Path, system: Path, root: Path, task_ids: Collection[str]) -> Iterator[_Candidate]:
    """List the files that may be apps. An id is never used as a path, so no id can lead out of the folder."""
    paths = children(folder)
    taken = {path.with_suffix("") if path.is_file() else path for path in paths if path.suffix.lower() != ".json"}
    for path in paths:
        is_chat = path.suffix == ".json" and chat_reply(path) is not None
        if is_chat and path.with_suffix("") in taken:
            continue
        name = clean(path.relative_to(system).as_posix())
        if path.is_dir() and name not in task_ids and _holds_tasks(name, task_ids):
            yield from _file_candidates(path, system, root, task_ids)
            continue
        if not path.is_dir():
            name = name[: -len(path.suffix)] if is_chat or path.suffix.lower() in _SUFFIXES else ""
        yield _Candidate(str(path), name, None, partial(_app_within, path, (system, root)), str(path))


def _holds_tasks(name: str, task_ids: Collection[str]) -> bool:
    return any(composed(id).startswith(f"{composed(name)}/") for id in task_ids if "/" in id)


def _app_within(path: Path, folders: Iterable[Path]) -> App:
    if not (path.is_file() or path.is_dir()):
        return App(problem="its file is a broken link, a pipe or a device")
    if not any(path.resolve().is_relative_to(folder.resolve()) for folder in folders):
        return App(problem="its file is a link out of the folder of apps, which is not followed; put a copy there")
    try:
        return read_app(path)
    except InputError as error:  # One app that cannot be read must not stop the others.
        log.warning(f"{error} It is left unscored.")
        return App(problem=str(error).partition(": ")[2].rstrip("."))


def _row_candidate(row: Row) -> _Candidate:
    fields = {**{column_name(name): value for name, value in row.fields.items()}, **row.fields}
    if not (id := cell_text(fields.get("id"))):
        raise InputError(f"{row.place}: the row has no `id`. Give it its task's id.")
    # Data frames write the sample 1 as 1.0.
    sample = re.sub(r"^(\d+)\.0$", r"\1", cell_text(fields.get("sample"))) or None
    label = f"{row.place} (id {fields['id']!r})"
    return _Candidate(row.place, id, sample, partial(_app_in_row, row.place, fields), label, in_doubt(fields))


def _app_in_row(place: str, fields: Mapping[str, object]) -> App:
    """The app, with the prompt, usage and error that `generate` stores in the same row."""
    app, usage, error = _reply_in_row(place, fields), fields.get("usage"), fields.get("error")
    if app.problem and isinstance(error, str) and error:
        app = replace(app, problem=f"there is no reply: {error}")
    instructions, request = fields.get("instructions"), fields.get("request")
    if isinstance(instructions, str) and isinstance(request, str):
        app = replace(app, asked=GenerationPrompt(instructions=instructions, request=request))
    return replace(app, usage=usage) if isinstance(usage, dict) else app


def _reply_in_row(place: str, fields: Mapping[str, object]) -> App:
    names = [name for name in _REPLY_FIELDS if name in fields] or [name for name in _CHAT_FIELDS if name in fields]
    given = {name: chat_text(fields[name], "assistant") for name in names}
    if not given or not all(isinstance(reply, str | None) for reply in given.values()):
        raise InputError(
            f"{place}: the row needs its reply as text in one of {', '.join(_REPLY_FIELDS + _CHAT_FIELDS)}, "
            "or as chat messages with one from the assistant."
        )
    apps = {
        name: _page(reply.encode(), normalize_text(reply)) if name == "html" else app_from_reply(normalize_text(reply))
        for name, reply in given.items()
        if isinstance(reply, str)
    }
    if not apps:
        return App(problem="the reply is null, as if the call that should have made it failed")
    filled = {name: app for name, app in apps.items() if app.files}
    if len({b"".join(b"".join(app.files.values()).split()) for app in filled.values()}) > 1:
        raise InputError(f"{place}: {' and '.join(filled)} hold different apps. Keep only the one to be judged.")
    return next(iter((filled or apps).values()))

"""Reading one app, or a folder of several systems' apps."""

import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from appjudge.base import InputError, clean, listing
from appjudge.tasks.app import HTML_SUFFIXES, App, AppId, assemble
from appjudge.tasks.documents import Row, decode, read_bytes, read_rows
from appjudge.tasks.fences import looks_like_a_reply
from appjudge.tasks.replies import app_from_reply

MAX_APP_BYTES = 200 * 2**20
MAX_APP_FILES = 10_000

_REPLY_SUFFIXES = (".md", ".txt")
_SUFFIXES = (*HTML_SUFFIXES, *_REPLY_SUFFIXES, ".zip")
_REPLY_FIELDS = ("response", "answer", "output", "html")
_LAYOUT = "APPS/<system>/<task id>.html (or .md, .txt, .zip, a folder), or APPS/<system>.jsonl"


@dataclass(frozen=True)
class Submissions:
    """What a folder of apps holds for a set of tasks."""

    systems: tuple[str, ...]
    apps: dict[AppId, App]
    strays: tuple[str, ...]
    """The files and rows that belong to no task."""


def read_app(path: str | os.PathLike[str]) -> App:
    """Read an HTML file, a raw reply (.md or .txt), a zip or a folder."""
    path = Path(path)
    suffix = path.suffix.lower()
    if path.is_dir():
        return assemble(_folder_files(path), start=f"{path.name.partition('@')[0]}.html")
    if suffix == ".zip":
        return assemble(_zip_files(path), start=f"{path.stem.partition('@')[0]}.html")
    data = read_bytes(path)
    if suffix not in _SUFFIXES:
        raise InputError(f"{path}: an app is a folder, or a file that ends in {', '.join(_SUFFIXES)}.")
    return app_from_reply(decode(data, errors="replace")) if suffix in _REPLY_SUFFIXES else _page(data)


def _page(data: bytes) -> App:
    """Pipelines often save a whole reply where a page belongs."""
    text = decode(data, errors="replace")
    if looks_like_a_reply(text):
        return app_from_reply(text)
    return App({"index.html": data} if text.strip() else {})


def read_apps(folder: str | os.PathLike[str], task_ids: Collection[str]) -> Submissions:
    """Read every system's apps for the given tasks."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Apps are laid out as {_LAYOUT}.")
    systems: dict[str, None] = {}
    apps: dict[AppId, App] = {}
    places: dict[AppId, str] = {}
    strays: list[str] = []
    for source in _children(folder):
        if source.is_dir() and _children(source):
            system, found = clean(source.name), _apps_in_folder(source, task_ids, strays)
        elif source.suffix.lower() == ".jsonl":
            system, found = clean(source.stem), _apps_in_rows(read_rows(source), task_ids, strays)
        else:
            strays.append(str(source))
            continue
        systems[system] = None
        for place, task, sample, app in found:
            id = AppId(system=system, task=task, sample=sample)
            if id in apps:
                raise InputError(
                    f"{place}: {id} is already given by {places[id]}. Remove one, or make them samples "
                    "(`<task id>@<sample>`, or rows with a `sample`)."
                )
            apps[id], places[id] = app, place
    if not apps:
        seen = f" Found {listing(strays, 3)}, but the tasks are {listing(task_ids, 3)}." if strays else ""
        raise InputError(f"{folder}: no app belongs to any task.{seen} Apps are laid out as {_LAYOUT}.")
    return Submissions(tuple(systems), apps, tuple(strays))


_Found = Iterator[tuple[str, str, str | None, App]]


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not _is_clutter(path.name))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("node_modules", "__MACOSX", "__pycache__", "Thumbs.db")


def _split_sample(name: str, task_ids: Collection[str]) -> tuple[str, str | None] | None:
    if name in task_ids:
        return name, None
    task, _, sample = name.rpartition("@")
    return (task, sample) if sample and task in task_ids else None


def _apps_in_folder(folder: Path, task_ids: Collection[str], strays: list[str]) -> _Found:
    for path in _children(folder):
        is_app = path.is_dir() or path.suffix.lower() in _SUFFIXES
        if is_app and (match := _split_sample(clean(path.name if path.is_dir() else path.stem), task_ids)):
            yield str(path), *match, read_app(path)
        else:
            strays.append(str(path))


def _apps_in_rows(rows: Iterable[Row], task_ids: Collection[str], strays: list[str]) -> _Found:
    for place, fields in rows:
        if fields.get("id") is None:
            raise InputError(f"{place}: the row has no `id`. Give it its task's id.")
        if match := _split_sample(_whole(fields["id"], task_ids), task_ids):
            sample = match[1] if fields.get("sample") in (None, "") else _whole(fields["sample"], ())
            yield place, match[0], sample, _app_in_row(place, fields)
        else:
            strays.append(f"{place} (id {fields['id']!r})")


def _whole(id: object, known: Collection[str]) -> str:
    """Data frames write the id 1 as 1.0."""
    return str(id) if str(id) in known else re.sub(r"^(\d+)\.0$", r"\1", str(id))


def _app_in_row(place: str, fields: dict[str, object]) -> App:
    given = {name: fields[name] for name in _REPLY_FIELDS if name in fields}
    if not given or not all(isinstance(reply, str | None) for reply in given.values()):
        raise InputError(f"{place}: the row needs its reply as text in one of {', '.join(_REPLY_FIELDS)}.")
    apps = {
        name: _page(reply.encode()) if name == "html" else app_from_reply(decode(reply.encode()))
        for name, reply in given.items()
        if isinstance(reply, str)
    }
    if not apps:
        return App(problem="the reply is null, as if the call that should have made it failed")
    filled = {name: app for name, app in apps.items() if app.files}
    if len({b"".join(b"".join(app.files.values()).split()) for app in filled.values()}) > 1:
        raise InputError(f"{place}: {' and '.join(filled)} hold different apps. Keep only the one to be judged.")
    return next(iter((filled or apps).values()))


def _check_size(source: Path, sizes: list[int]) -> None:
    if len(sizes) > MAX_APP_FILES or sum(sizes) > MAX_APP_BYTES:
        raise InputError(
            f"{source}: {len(sizes):,} files of {sum(sizes) / 2**20:,.0f} MiB; an app may have "
            f"{MAX_APP_FILES:,} files and {MAX_APP_BYTES // 2**20} MiB. Remove what the app does not need."
        )


def _folder_files(folder: Path) -> dict[str, bytes]:
    def walk(current: Path) -> Iterator[Path]:
        for path in _children(current):
            if path.is_dir() and not path.is_symlink():
                yield from walk(path)
            # A link out of the folder would hand one of the user's files to the page and to the model.
            elif path.is_file() and path.resolve().is_relative_to(folder.resolve()):
                yield path

    paths = list(walk(folder))
    _check_size(folder, [path.stat().st_size for path in paths])
    return {path.relative_to(folder).as_posix(): read_bytes(path) for path in paths}


def _zip_files(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if not member.is_dir() and not any(map(_is_clutter, PurePosixPath(member.filename).parts))
            ]
            _check_size(path, [member.file_size for member in members])
            return {member.filename: archive.read(member) for member in members}
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
        if path.is_file() and path.stat().st_size == 0:
            return {}
        raise InputError(f"{path}: cannot read this zip ({error}). Make it again, or unpack it.") from None

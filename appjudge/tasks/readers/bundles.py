"""The files of an app that comes as a folder or a zip, read within size limits and without following links out."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from appjudge.base import InputError, listing
from appjudge.tasks.app import safe_path
from appjudge.tasks.readers.archives import ZIP_ERRORS, is_link, member_name, read_member
from appjudge.tasks.readers.documents import MAX_DEPTH, log, read_bytes

MAX_APP_BYTES = 200 * 2**20
MAX_APP_FILES = 10_000

# A project may not compile without these. Other hidden files, such as .env, may hold the user's keys.
_BUILD_SETTINGS = (".babelrc", ".browserslistrc", ".parcelrc", ".postcssrc", ".swcrc")


def children(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not _is_ignored(path.name))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None


def folder_files(folder: Path) -> dict[str, bytes]:
    root = folder.resolve()
    kept, skipped = {}, []

    def sizes() -> Iterator[int]:
        for path in _walk(folder):
            name = path.relative_to(folder).as_posix()
            # A link out of the folder would hand one of the user's files to the page and to the model.
            if path.is_file() and path.resolve().is_relative_to(root) and safe_path(name):
                kept[name] = path
                yield path.stat().st_size
            else:
                skipped.append(name)

    _check_sizes(folder, sizes())
    _warn_of_skipped(folder, skipped)
    return {name: read_bytes(path, MAX_APP_BYTES) for name, path in kept.items()}


def zip_files(path: Path) -> dict[str, bytes]:
    try:
        if path.stat().st_size == 0:
            return {}
        with zipfile.ZipFile(path) as archive:
            members = {member_name(member): member for member in archive.infolist()}
            files = {
                name: member
                for name, member in members.items()
                if not name.endswith("/") and not any(map(_is_ignored, name.split("/")))
            }
            kept = {name: member for name, member in files.items() if safe_path(name) and not is_link(member)}
            _check_sizes(path, (member.file_size for member in kept.values()))
            _warn_of_skipped(path, sorted(files.keys() - kept.keys()))
            return {name: read_member(archive, member) for name, member in kept.items()}
    except ZIP_ERRORS as error:
        raise InputError(f"{path}: cannot read this zip ({error}). Make it again, or unpack it.") from None


def _is_ignored(name: str) -> bool:
    is_hidden = name.startswith(".") and name not in (".", "..") and not name.startswith(_BUILD_SETTINGS)
    return is_hidden or name in ("node_modules", "__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")


def _walk(folder: Path, depth: int = 0) -> Iterator[Path]:
    if depth > MAX_DEPTH:
        raise InputError(f"{folder}: an app's folders may be nested {MAX_DEPTH} deep. Remove what it does not need.")
    for path in children(folder):
        yield from _walk(path, depth + 1) if path.is_dir() and not path.is_symlink() else [path]


def _check_sizes(source: Path, sizes: Iterable[int]) -> None:
    total = 0
    for count, size in enumerate(sizes, 1):
        total += size
        if count > MAX_APP_FILES or total > MAX_APP_BYTES:
            limit = f"{MAX_APP_FILES:,} files" if count > MAX_APP_FILES else f"{MAX_APP_BYTES // 2**20} MiB of files"
            raise InputError(f"{source}: an app may have {limit}, and this has more. Remove what it does not need.")


def _warn_of_skipped(source: Path, skipped: list[str]) -> None:
    if skipped:
        log.warning(f"{source}: left out what could lead out of the app: {listing(map(repr, skipped))}.")

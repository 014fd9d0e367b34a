"""Listing and pruning the caches. Only what has the name and the place that we give it is ever counted or removed."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from appjudge.base import Frozen, InputError, SetupError, StrPath, argument
from appjudge.cache_folder import cache_folder, claimed, no_new_claims
from appjudge.calibration.labelling.local import data_folder
from appjudge.models.cache import read_calls
from appjudge.models.usage import Usage, total

NAMES = ("packages", "libraries", "installs", "label-studio")

_DIGEST = "[0-9a-f]{24}"
_REMOVED = ".appjudge-removed-"


class CacheInfo(Frozen):
    """A cache, or the part of it that was pruned."""

    name: str
    """One of packages, libraries, installs, label-studio and replies."""
    path: Path
    entries: int
    size: int
    """In bytes."""
    last_used: datetime | None
    in_use: int
    """How many entries a running process is using. Pruning keeps those, and does not count them in `entries`."""
    paid: Usage | None = None
    """For replies, the calls that got them, which would be paid for again."""


@dataclass(frozen=True)
class _Entry:
    """Files that are of use only together."""

    key: Path
    """What a process claims, and whose time of modification is that of the last use."""
    paths: Sequence[Path]
    paid: Usage = field(default_factory=Usage)

    @property
    def last_used(self) -> float:
        try:
            return self.key.lstat().st_mtime
        except FileNotFoundError:
            return 0

    def is_among(self, claims: set[Path]) -> bool:
        key = self.key.resolve()
        return key in claims or (key.suffix == ".jsonl" and key.parent in claims)


def list_caches(replies: StrPath | Sequence[StrPath] = ()) -> list[CacheInfo]:
    """Each cache, with its size and its last use.

    Models' replies are kept with their runs, so they are listed only for the run folders and `cache` folders that
    `replies` names.
    """
    claims = claimed()
    return [
        _summary(name, path, entries, sum(each.is_among(claims) for each in entries), _size(entries))
        for name, path, entries in _caches(NAMES, replies)
    ]


def prune_caches(
    names: str | Sequence[str] = (),
    *,
    older_than: float | None = None,
    replies: StrPath | Sequence[StrPath] = (),
    dry_run: bool = False,
) -> list[CacheInfo]:
    """Remove the named caches, and return what was removed. With `dry_run`, return what would be.

    `older_than` keeps whatever was used within that many days; given alone, it prunes every cache but the replies.
    Replies were paid for, so they are removed only from the run folders and `cache` folders that `replies` names.
    Labels, results and whatever a running process is using are never removed.
    """
    names = [names] if isinstance(names, str) else names
    if "replies" in names and not replies:
        raise InputError(f"Replies are kept with their runs. Name the folder: {argument('replies', 'FOLDER')}.")
    if unknown := sorted(set(names) - {*NAMES, "replies"}):
        raise InputError(f"There is no cache {unknown[0]!r}. Choose among {', '.join(NAMES)}.")
    if older_than is not None and not older_than >= 0:
        raise InputError(f"{argument('older_than')} is a number of days, from 0 up.")
    if not (names or replies or older_than is not None):
        raise InputError(f"Name a cache ({', '.join(NAMES)}), or give {argument('older_than', 'DAYS')}.")
    cutoff = float("inf") if older_than is None else time.time() - older_than * 24 * 3600
    pruned, claims = [], claimed()
    for name, path, entries in _caches(names if names or replies else NAMES, replies):
        old = [each for each in entries if each.last_used <= cutoff]
        free = [each for each in old if not each.is_among(claims)]
        planned = _summary(name, path, free, len(old) - len(free), _size(free))
        if not dry_run and (kept := [each for each in free if not _remove(each)]):
            gone = [each for each in free if each not in kept]
            summary = _summary(name, path, gone, len(old) - len(gone), max(planned.size - _size(kept), 0))
            planned = summary.model_copy(update={"last_used": planned.last_used})
        pruned.append(planned)
    return pruned


def _summary(name: str, path: Path, entries: Sequence[_Entry], in_use: int, size: int) -> CacheInfo:
    last = max((each.last_used for each in entries), default=0)
    return CacheInfo(
        name=name,
        path=path,
        entries=len(entries),
        size=size,
        last_used=datetime.fromtimestamp(last, UTC) if last else None,
        in_use=in_use,
        paid=total(each.paid for each in entries) if name == "replies" else None,
    )


def _caches(names: Sequence[str], replies: StrPath | Sequence[StrPath]) -> list[tuple[str, Path, list[_Entry]]]:
    root, labels = cache_folder(), data_folder().resolve()
    places = {
        "packages": (root / "cdn/packages", _packages),
        "libraries": (root / "cdn", _libraries),
        "installs": (root / "installs", _installs),
        "label-studio": (root, _environments),
    }
    caches = []
    for name, (path, find) in places.items():
        if name in names:
            leftovers = (_Entry(each, [each]) for each in _named(path, re.escape(_REMOVED) + r"\w+"))
            entries = [*find(path), *leftovers]
            caches.append((name, path, [e for e in entries if not any(map(labels.is_relative_to, e.paths))]))
    folders = dict.fromkeys(map(_reply_folder, [replies] if isinstance(replies, str | os.PathLike) else replies))
    return caches + [("replies", folder, list(_replies(folder))) for folder in folders]


def _named(folder: Path, pattern: str) -> list[Path]:
    return sorted(each for each in folder.iterdir() if re.fullmatch(pattern, each.name)) if folder.is_dir() else []


def _packages(folder: Path) -> Iterator[_Entry]:
    return (_Entry(each, [each]) for each in _named(folder, r".+@\d+\.\d+\.\d+.*") if each.is_dir())


def _libraries(folder: Path) -> Iterator[_Entry]:
    """An answer names a file, so they are one entry."""
    parts = {"answers": rf"{_DIGEST}\.json", "modules": rf"{_DIGEST}\.json", "files": "[0-9a-f]{64}", "": r"\.part-\w+"}
    if paths := [each for part, pattern in parts.items() for each in _named(folder / part, pattern)]:
        yield _Entry(folder, paths)


def _installs(folder: Path) -> Iterator[_Entry]:
    found = _named(folder, rf"{_DIGEST}|sqlite3-.+\.node")
    links = {each: each.resolve() for each in found if each.is_symlink()}
    for install in (each for each in found if each not in links):
        aliases = [link for link, target in links.items() if target == install.resolve()]
        yield _Entry(install, [*aliases, install, *_lock_of(install)])


def _environments(folder: Path) -> Iterator[_Entry]:
    """Without our lock beside it, one could be the user's own."""
    for each in _named(folder, r"label-studio-\d+(\.\d+)+"):
        if (each / "pyvenv.cfg").exists() and (_lock_of(each) or (each / "ready").exists()):
            yield _Entry(each, [each, *_lock_of(each)])


def _lock_of(path: Path) -> list[Path]:
    return [lock] if (lock := path.with_name(f"{path.name}.lock")).exists() else []


def _reply_folder(given: StrPath) -> Path:
    if not (path := Path(given)).is_dir():
        raise InputError(f"{path}: no such folder. Give a run folder, or the folder that `judge` had as its cache.")
    return path / "replies" if (path / "run.json").exists() or (path / "replies").is_dir() else path


def _replies(folder: Path) -> Iterator[_Entry]:
    for file in _named(folder, rf"{_DIGEST}\.jsonl"):
        if file.is_file() and not file.is_symlink() and (calls := [call for call in read_calls(file) if call.reply]):
            yield _Entry(file, [file], total({call.request: call.usage for call in calls}.values()))


def _size(entries: Sequence[_Entry]) -> int:
    """Links are not followed, and a file with several names is counted once."""
    sizes = {}
    for top in (path for entry in entries for path in entry.paths):
        below = () if top.is_symlink() else (Path(place, name) for place, _, names in os.walk(top) for name in names)
        for path in below if top.is_dir() else [top]:
            with suppress(OSError):
                status = path.lstat()
                sizes[status.st_dev, status.st_ino] = status.st_size
    return sum(sizes.values())


def _remove(entry: _Entry) -> bool:
    """False if a process has just claimed it. A folder is first renamed, so that no process finds half of it."""
    renamed = []
    try:
        with no_new_claims() as claims:
            if entry.is_among(claims):
                return False
            for path in entry.paths:
                if path.is_dir() and not path.is_symlink():
                    renamed.append(path.rename(path.with_name(_REMOVED + secrets.token_hex(8))))
                else:
                    path.unlink(missing_ok=True)
        for folder in renamed:
            shutil.rmtree(folder)
    except OSError as error:
        raise SetupError(f"{entry.key}: cannot remove it ({error.strerror}). Check its permissions.") from None
    return True

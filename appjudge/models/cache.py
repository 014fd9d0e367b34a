"""The replies that settled apps have paid for, kept so that the very same request is never bought again.

They are filed by app and repeat, so each repeat gets replies of its own.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from appjudge.base import InputError, argument, digest
from appjudge.cache_folder import claim, mark_used
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Call
from appjudge.writing import append_line, writing


def read_calls(file: Path) -> list[Call]:
    """The replies in a cache or a journal. Unlike in a ledger, a damaged line is skipped: it is only asked again."""
    calls = []
    for line in file.read_bytes().splitlines() if file.exists() else []:
        with suppress(ValidationError):  # The half of a line that a killed process left.
            calls.append(Call.model_validate_json(line))
    return calls


@dataclass(frozen=True)
class ReplyCache:
    folder: Path
    only_from: tuple[ModelSpec, ...] | None = None
    """Where runs share the folder, one name may stand for several models, so a reply must be from the same server."""

    def __post_init__(self) -> None:
        if self.folder.is_file():
            raise InputError(f"{self.folder}: this is a file, and {argument('cache')} names a folder.")
        claim(self.folder)

    def read(self, *subject: object) -> list[Call]:
        mark_used(self._file(subject))
        calls = read_calls(self._file(subject))
        if self.only_from is None:
            return calls
        sources = {(str(spec), spec.public_server) for spec in self.only_from}
        return [call for call in calls if (call.model, call.server) in sources]

    def add(self, calls: Iterable[Call], *subject: object) -> None:
        if lines := [call.model_dump_json() for call in calls if call.reply]:
            append_line(self._file(subject), "\n".join(lines))

    def add_in_turn(self, calls: Iterable[Call], *subject: object) -> None:
        """Add under a lock, since two machines that append at once to a network's file can overwrite each other."""
        with writing(lock := self.folder / "adding.lock"), FileLock(lock):
            self.add(calls, *subject)

    def _file(self, subject: object) -> Path:
        return self.folder / f"{digest(subject)}.jsonl"

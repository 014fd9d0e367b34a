"""A folder beside a run, for work that judges the run's apps again in several ways under one cap on cost."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from appjudge.base import InputError, StrPath, argument
from appjudge.models.usage import Usage, total
from appjudge.runs.folder import Layout, Run, read_ledger
from appjudge.writing import locked, writing


@dataclass(frozen=True)
class StudyFolder:
    """Each part of the work has a folder in it, with an account of its own."""

    path: Path

    def spent(self, but: str | None = None) -> Usage:
        parts = (part for part in self.path.iterdir() if part.is_dir() and part.name != but)
        return total(call.usage for part in parts for call in read_ledger(Layout(part).calls))

    def cap_for(self, part: str, cap: float | None) -> float | None:
        """What the other parts have left of the cap."""
        return None if cap is None else max(cap - (self.spent(but=part).cost or 0), 0)


@contextmanager
def open_study_folder(source: Run, path: StrPath | None, kind: str, option: str = "out") -> Iterator[StudyFolder]:
    """By default it is RUN-`kind`. `option` is the argument with which the caller chooses another."""
    beside = source.path if source.path.name not in ("", "..") else source.path.resolve()
    folder = beside.with_name(f"{beside.name}-{kind}") if path is None else Path(path)
    marker = folder / f".appjudge-{kind}"
    if folder.exists() and not marker.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder}: this holds something else, which must not be mixed in. Give {argument(option)} a new folder."
        )
    with writing(marker):
        marker.touch()
    with locked(folder / ".lock", "folder"):
        yield StudyFolder(folder)

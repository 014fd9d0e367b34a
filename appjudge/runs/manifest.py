"""What a run is to judge, as its run.json holds it."""

from importlib.metadata import version

from pydantic import Field

from appjudge.base import Frozen
from appjudge.judges.record import Entry
from appjudge.judges.settings import Settings
from appjudge.tasks.selection import Subset

FORMAT = 2


class Manifest(Frozen):
    format: int = FORMAT
    appjudge: str = Field(default_factory=lambda: version("appjudge"))
    method: int | None = None
    """The `METHOD` in its records' keys, if that was recorded."""
    settings: Settings
    subset: Subset | None = None
    """None if the run has every app."""
    skipped: tuple[str, ...] = ()
    """The tasks that no system attempted."""
    warnings: tuple[str, ...] = ()
    rejudged: bool = False
    """Whether its evidence comes from another run."""
    entries: tuple[Entry, ...]

"""The conditions under which a page is opened: a run's, and those that a task sets for itself."""

from datetime import UTC, datetime

from pydantic import AwareDatetime, Field

from appjudge.base import Frozen


class Conditions(Frozen):
    """Everything that a page could see differ from one visit to the next, fixed."""

    seed: int = Field(default=0, ge=0, lt=2**31)
    date: AwareDatetime = datetime(2025, 6, 11, 10, tzinfo=UTC)
    time_zone: str = "UTC"
    locale: str = "en-US"
    viewport: tuple[int, int] = (1280, 800)
    touch: bool = False
    location: tuple[float, float] | None = None
    """Latitude and longitude. With none, the page is refused its position."""
    hang_seconds: float = Field(default=5, gt=0)
    """The processor time that a page may use without answering. It gets three times as much on a repeat."""

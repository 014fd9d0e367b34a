"""What a step's result says beyond its status, so that it can be read without the page."""

from appjudge.base import clip, quote
from appjudge.browser.observations import Snapshot, Status
from appjudge.tasks.step import Step

MAX_QUOTED = 1500


def with_context(step: Step, status: Status, detail: str, now: Snapshot, before_acting: Snapshot | None) -> str:
    """Quote the line that bears on an expectation. A substring can be met by accident: 65 is in 565."""
    if status == "ok":
        lines = now.holding(step.text) if step.text else []
        if lines and before_acting and lines == before_acting.holding(step.text or ""):
            return f"by {quote(_around(lines[0], step.text))}, which the page also showed when it opened"
        if len(lines) == 1 and lines[0].removeprefix("# ") != step.text:
            return f"by {quote(_around(lines[0], step.text, 80))}"
    elif step.text and not now.holding(step.text):
        if nearest := now.nearest(step.text):
            return f"{detail}; the nearest is {quote(clip(nearest, 100))}"
    elif step.absent and (lines := now.holding(step.absent)) and lines[0] != step.absent:
        return f"{detail}, in {quote(_around(lines[0], step.absent))}"
    return detail


def with_content(step: Step, detail: str, content: str) -> str:
    """Quote the download, storage or clipboard that an expectation read."""
    size = f"{len(content):,} characters, among them " if len(content) > MAX_QUOTED else ""
    held = f"it holds {size}{quote(_around(content, step.text or step.absent, MAX_QUOTED))}"
    return f"{detail}; {held}" if detail else held


def _around(text: str, sought: str | None, limit: int = 120) -> str:
    start = min(max(text.find(sought or "") - limit // 3, 0), max(len(text) - limit + 1, 0))
    return clip("…" * bool(start) + text[start:], limit)

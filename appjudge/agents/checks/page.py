"""The checks of the page as it first appears."""

import re
from collections.abc import Sequence

from appjudge.agents.checks.running import built_in
from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Evidence
from appjudge.agents.protocols import Checked
from appjudge.base import clip, listing, quote

# "Undefined" in a sentence is prose; after a colon, a sign or nothing at all, it is a value that went wrong.
BROKEN_VALUE = re.compile(r'\bNaN\b|\[object Object\]|Invalid Date|(?:^|[:=$#|"] ?)undefined\b')
_SCROLLBAR = 8


@built_in("static")
def resources(_: AppContext, evidence: Evidence) -> Checked:
    missing = [event.text for event in evidence.opening.events if event.kind == "missing"]
    return _found("files that do not exist", missing)


@built_in("static")
def values(_: AppContext, evidence: Evidence) -> Checked:
    lines = () if evidence.opening.doubt else evidence.opening.snapshot.lines
    return _found("broken values on show", [quote(clip(line, 80)) for line in lines if BROKEN_VALUE.search(line)])


@built_in("static")
def overflow(_: AppContext, evidence: Evidence) -> Checked:
    if (widths := evidence.inspection.overflow) is None:
        return Checked(None, "the page could not be measured")
    excess = [f"{by} px at {width} px" for width, by in widths.items() if by > _SCROLLBAR]
    return _found("wider than the screen by", excess)


@built_in("static")
def accessibility(_: AppContext, evidence: Evidence) -> Checked:
    if (violations := evidence.inspection.violations) is None:
        return Checked(None, "axe-core could not run on this page")
    return _found("axe-core", violations)


def _found(heading: str, problems: Sequence[str]) -> Checked:
    return Checked(not problems, f"{heading}: {listing(problems, 4, '; ')}" if problems else "")


CHECKS = (resources, values, overflow, accessibility)

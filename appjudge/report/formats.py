"""A ranking, an agreement or a calibration as JSON, CSV, Markdown or LaTeX. Each format escapes the names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from appjudge.base import InputError
from appjudge.calibration.agreement import Agreement, PreferenceAgreement
from appjudge.calibration.changes.results import RunComparison
from appjudge.calibration.fitting import Calibration
from appjudge.calibration.ranking import PreferenceRanking, Ranking
from appjudge.calibration.standings import Standing
from appjudge.report import latex
from appjudge.report.changes import comparison_text
from appjudge.report.exports import csv_line
from appjudge.report.sheets import (
    Block,
    Sheet,
    agreement_blocks,
    calibration_blocks,
    one_line,
    ranking_blocks,
    status,
)
from appjudge.report.vote_sheets import preference_agreement_blocks, preference_blocks

Format = Literal["json", "csv", "markdown", "latex"]
Printable = Ranking | Agreement | Calibration


def blocks(result: Printable, *, pairs: bool = False) -> list[Block]:
    if isinstance(result, Calibration):
        return list(calibration_blocks(result))
    if isinstance(result, PreferenceRanking):
        return list(preference_blocks(result, pairs=pairs))
    if isinstance(result, PreferenceAgreement):
        return list(preference_agreement_blocks(result))
    return list(ranking_blocks(result, pairs=pairs) if isinstance(result, Ranking) else agreement_blocks(result))


def render(result: Printable | RunComparison, format: Format, *, pairs: bool = False) -> str:
    """Format a result.

    With `pairs`, a ranking's Markdown and LaTeX also list every pairwise difference, and its CSV lists those instead of
    the systems.
    """
    if format == "json":
        return result.model_dump_json(indent=1) + "\n"
    if format == "csv":
        return _csv(result, pairs=pairs)
    if isinstance(result, RunComparison):
        if format != "markdown":
            raise InputError(f"A comparison of runs has no format {format!r}. Choose among json, csv and markdown.")
        return comparison_text(result, markdown=True)
    if format not in ("markdown", "latex"):
        raise InputError(f"There is no format {format!r}. Choose among json, csv, markdown and latex.")
    parts = blocks(result, pairs=pairs)
    if format == "markdown":
        return "\n\n".join(map(_markdown, parts)) + "\n"
    kind = "ranking" if isinstance(result, Ranking) else "agreement"
    label = "calibration" if isinstance(result, Calibration) else f"{kind}-{result.metric}"
    general: Sequence[Block] = result.notes
    if isinstance(result, Agreement):  # Only these two parts have sentences about a table of their own.
        general = blocks(result.model_copy(update={"unblinded": None, "against": None}))
    return latex.tables(parts, label, general) + "\n"


def _csv(result: Printable | RunComparison, *, pairs: bool) -> str:
    rows = result.to_records()
    if isinstance(result, Ranking):
        rows = [row | {"status": status(Standing.model_construct(**row))} for row in rows]
        if pairs:
            parts = {"": result, **result.groups}
            rows = [{"group": group, **pair.model_dump()} for group, part in parts.items() for pair in part.pairs]
    return as_csv(rows)


def as_csv(rows: Sequence[Mapping[str, object]]) -> str:
    return "".join(map(csv_line, [rows[0], *(row.values() for row in rows)] if rows else []))


def _markdown(block: Block) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~&$#]|^[-+=]", r"\\\g<0>", one_line(text))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    if not isinstance(block, Sheet):
        return escaped(block)
    rule = line("---" if column < block.left else "--:" for column in range(len(block.header)))
    header, *rows = (line(map(escaped, row)) for row in (block.header, *block.rows))
    return "\n".join([f"**{escaped(block.title)}**\n", header, rule, *rows])

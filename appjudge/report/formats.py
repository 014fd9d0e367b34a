"""A ranking, an agreement or a calibration as JSON, CSV, Markdown or LaTeX. Each format escapes the names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from appjudge.base import InputError
from appjudge.calibration.agreement import Agreement
from appjudge.calibration.fitting import Calibration
from appjudge.calibration.ranking import Ranking
from appjudge.calibration.standings import Standing
from appjudge.report.exports import csv_line
from appjudge.report.sheets import Block, Sheet, agreement_blocks, calibration_blocks, ranking_blocks, status

Format = Literal["json", "csv", "markdown", "latex"]
Printable = Ranking | Agreement | Calibration

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}",
}  # fmt: skip


def blocks(result: Printable, *, pairs: bool = False) -> list[Block]:
    if isinstance(result, Calibration):
        return list(calibration_blocks(result))
    return list(ranking_blocks(result, pairs=pairs) if isinstance(result, Ranking) else agreement_blocks(result))


def render(result: Printable, format: Format, *, pairs: bool = False) -> str:
    """Format a result.

    With `pairs`, a ranking's Markdown and LaTeX also list every pairwise difference, and its CSV lists those instead of
    the systems.
    """
    if format == "json":
        return result.model_dump_json(indent=1) + "\n"
    if format == "csv":
        return _csv(result, pairs=pairs)
    if format not in ("markdown", "latex"):
        raise InputError(f"There is no format {format!r}. Choose among json, csv, markdown and latex.")
    write = _markdown if format == "markdown" else _latex
    return "\n\n".join(map(write, blocks(result, pairs=pairs))) + "\n"


def _csv(result: Printable, *, pairs: bool) -> str:
    rows = result.to_records()
    if isinstance(result, Ranking):
        rows = [row | {"status": status(Standing.model_construct(**row))} for row in rows]
        if pairs:
            parts = {"": result, **result.groups}
            rows = [{"group": group, **pair.model_dump()} for group, part in parts.items() for pair in part.pairs]
    return as_csv(rows)


def as_csv(rows: Sequence[Mapping[str, object]]) -> str:
    return "".join(map(csv_line, [rows[0], *(row.values() for row in rows)] if rows else []))


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def _markdown(block: Block) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~&$#]|^[-+=]", r"\\\g<0>", _one_line(text))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    if not isinstance(block, Sheet):
        return escaped(block)
    rule = line("---" if column < block.left else "--:" for column in range(len(block.header)))
    header, *rows = (line(map(escaped, row)) for row in (block.header, *block.rows))
    return "\n".join([f"**{escaped(block.title)}**\n", header, rule, *rows])


def _latex(block: Block) -> str:
    """The tables need LaTeX's booktabs package."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in _one_line(text))

    if not isinstance(block, Sheet):
        return escaped(block)
    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (block.header, *block.rows))
    columns = "l" * block.left + "r" * (len(block.header) - block.left)
    preamble = [r"\begin{table}[ht]", r"\centering\small", rf"\caption{{{escaped(block.title)}.}}"]
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*preamble, *body, r"\end{tabular}", r"\end{table}"])

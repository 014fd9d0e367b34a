"""Tables for a paper. They need the booktabs package, and are scaled to fit if graphicx is loaded too."""

import re
from collections.abc import Collection, Sequence
from importlib.resources import files

from appjudge.report.sheets import Block, Sheet, one_line

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}", "\u2212": "$-$", "\u2013": r"\textendash{}", "\u2014": r"\textemdash{}",
    "\u2026": r"\dots{}",
}  # fmt: skip
_IN_EVERY_FONT = re.compile(r"[ -~]|(?![ÐÞðþ])[À-ÿ]")
_CHARACTER = r"\appjudgechar"
_MINUS = re.compile(r"(?<![^\s(])-(?=\d+(?:\.\d+)?(?:[\s),;]|\.?$|\.\s))")
_FIT = r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"


def tables(blocks: Sequence[Block], label: str, general: Collection[Block] = ()) -> str:
    """A float for each table, with the sentences after it as its notes, since a float is moved and copied alone.

    The `general` sentences are about the whole result, and go in the first table.
    """
    sheets = [block for block in blocks if isinstance(block, Sheet)]
    notes: list[list[str]] = [[] for _ in range(len(sheets) or 1)]
    seen = 0
    for block in blocks:
        if isinstance(block, Sheet):
            seen += 1
        else:
            notes[0 if block in general else max(seen - 1, 0)].append(block)
    label = "tab:" + re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")
    written = [_table(sheet, notes[at], label + f"-{at + 1}" * bool(at)) for at, sheet in enumerate(sheets)]
    return "\n\n".join(written or _with_definition([*map(_prose, notes[0])], 0))


def _table(sheet: Sheet, notes: Sequence[str], label: str) -> str:
    def cell(column: int, text: str) -> str:
        if sheet.header[column] == "Rank" or (text == "-" and column >= sheet.left):
            return "--".join(map(_escaped, text.split("-")))
        return _escaped(text) if column < sheet.left else _prose(text)

    title = _escaped(f"{sheet.title}.")
    # The list of tables and the label keep the short caption, and are read where the macro is not defined.
    short = f"[{{{_escaped(sheet.title.encode('ascii', 'replace').decode())}.}}]" * (_CHARACTER in title)
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{short}{{{title}}}",
        rf"\label{{{label}}}",
        rf"\sbox0{{\begin{{tabular}}{{{'l' * sheet.left + 'r' * (len(sheet.header) - sheet.left)}}}",
        r"\toprule",
        " & ".join(map(_escaped, sheet.header)) + r" \\",
        r"\midrule",
        *(" & ".join(cell(*each) for each in enumerate(row)) + r" \\" for row in sheet.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        _FIT,
        r"\smallskip\usebox0\par",
    ]
    if notes:
        lines += [r"\smallskip", r"\begin{minipage}{\linewidth}\footnotesize\raggedright"]
        lines += [*(rf"{_prose(note)}\par" for note in notes), r"\end{minipage}"]
    return "\n".join(_with_definition([*lines, r"\end{table}"], 1))


def _with_definition(lines: list[str], at: int) -> list[str]:
    if any(_CHARACTER in line for line in lines):
        lines.insert(at, files(__package__).joinpath("character.tex").read_text().strip())
    return lines


def _prose(text: str) -> str:
    """Text in which a hyphen before a number is a minus sign, and backticks enclose code."""
    parts = re.split(r"`([^`]+)`", _MINUS.sub("\u2212", text))
    return "".join(rf"\texttt{{{_escaped(part)}}}" if at % 2 else _escaped(part) for at, part in enumerate(parts))


def _escaped(text: str) -> str:
    def escape(character: str) -> str:
        if character in _ESCAPES or _IN_EVERY_FONT.fullmatch(character):
            return _ESCAPES.get(character, character)
        return rf"{_CHARACTER}{{{ord(character):04X}}}{{{character}}}"

    # TeX would join two hyphens into a dash, and two apostrophes into a quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1\\/", "".join(map(escape, one_line(text))))

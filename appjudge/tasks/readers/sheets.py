"""The rows of a CSV, TSV or XLSX table, under its header."""

import csv
import io
import math
import operator
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

from appjudge.base import InputError, listing, plural
from appjudge.tasks.ids import composed
from appjudge.tasks.readers.documents import MAX_FILE_BYTES, Row, log, read_text, unfenced
from appjudge.tasks.readers.workbooks import WORKBOOK_SUFFIXES, Line, read_workbook

SHEET_SUFFIXES = (".csv", ".tsv", ".tab", *WORKBOOK_SUFFIXES)
MAX_TITLE_ROWS = 50

_SEPARATORS = ",\t;|"
# The ways to stop a spreadsheet from retyping a cell, or from taking it for a formula.
_ESCAPED_CELL = re.compile(r"""="([^"]*)"|'(\s*[=+\-@].*|[0-9.]+)""", re.DOTALL)
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)


def table_rows(path: Path, expected: Collection[str] = ()) -> list[Row]:
    """The rows under their lower-case header, with cells as they were saved.

    The `expected` columns, if given, distinguish the header from a title above it, and the table from other sheets.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return list(_under_header(path, _chosen_sheet(path, expected), expected, is_delimited=False))
    return list(_under_header(path, _delimited(path, expected), expected, is_delimited=True))


def column_name(cell: object) -> str:
    return " ".join(cell_text(cell).split()).lower()


def cell_text(cell: object) -> str:
    """A cell as text. Spreadsheets and data frames turn the id 7 into 7.0, and an empty cell into NaN."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # From pandas.
        return ""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(int(cell)) if cell.is_integer() else str(cell)
    text = str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else composed(str(cell))
    return "".join(match.groups("")) if (match := _ESCAPED_CELL.fullmatch(text)) else text


def _is_filled(cell: object) -> bool:
    return cell is not None and bool(str(cell).strip())


def _filled(lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if any(map(_is_filled, line.cells))]


def _header_score(line: Line, expected: Collection[str]) -> tuple[int, bool]:
    """How much like a header a row is. A title has none of the expected names, and most often fills one cell."""
    names = set(map(column_name, line.cells)) - {""}
    return len(names.intersection(expected)), len(names) > 1


def _header(lines: Sequence[Line], expected: Collection[str]) -> Line:
    return max(lines[: MAX_TITLE_ROWS + 1], key=lambda line: _header_score(line, expected), default=Line(0, ()))


def _chosen_sheet(path: Path, expected: Collection[str]) -> list[Line]:
    sheets = {title: _filled(lines) for title, lines in read_workbook(path).items()}
    scores = {
        title: _header_score(_header(lines, expected), expected) for title, lines in sheets.items() if len(lines) > 1
    }
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise InputError(
            f"{path}: it has several sheets ({listing(map(repr, best))}). Save the one to be read on its own."
        )
    return sheets[best[0]] if best else []


def _delimited(path: Path, expected: Collection[str]) -> list[Line]:
    text = unfenced(read_text(path))
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))  # A cell may hold a whole app.
    if hint := _EXCEL_HINT.match(text):
        text, separators = text[hint.end() - 1 :], hint[1]
    else:
        separators = _SEPARATORS

    def header(separator: str) -> Line:
        with suppress(csv.Error, ValueError):
            return _header(_filled(list(islice(_split(text, separator), 2 * MAX_TITLE_ROWS))), expected)
        return Line(0, ())

    headers = {separator: header(separator) for separator in separators}
    separator = max(
        headers,
        key=lambda each: (_header_score(headers[each], expected), -headers[each].number, len(headers[each].cells)),
    )
    is_padded = any(str(cell).startswith(" ") for cell in headers[separator].cells)
    lines = [Line(0, ())]
    try:
        lines.extend(_split(text, separator, strict=True, skipinitialspace=is_padded))
    except (csv.Error, ValueError) as error:
        raise InputError(f"{path}, row {len(lines)}: not a valid table ({error}). Check its quotes.") from None
    return _filled(lines)


def _split(text: str, separator: str, *, strict: bool = False, skipinitialspace: bool = False) -> Iterator[Line]:
    """Rows are numbered as a spreadsheet shows them, however many lines a cell has."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=strict, skipinitialspace=skipinitialspace)
    return (Line(number, cells) for number, cells in enumerate(reader, 1))


def _under_header(path: Path, lines: list[Line], expected: Collection[str], *, is_delimited: bool) -> Iterator[Row]:
    """With `is_delimited`, a row whose length differs from the header's is refused, as it was split wrongly."""
    header = _header(lines, expected)
    names = [column_name(cell) for cell in header.cells]
    while names and not names[-1]:
        names.pop()
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path}, row {header.number}: there are two columns called {twice[0]!r}. Rename one.")
    # Concatenated files repeat their header.
    body = [line for line in lines if line.number > header.number and not _is_header(line, names)]
    _check_titles(path, [line for line in lines if line.number < header.number], header, body)
    for number, cells in body:
        if is_delimited and (len(cells) < len(names) or any(map(_is_filled, cells[len(names) :]))):
            raise InputError(
                f"{path}, row {number}: it has {plural(len(cells), 'cell')}, and the header (row {header.number}) has "
                f"{len(names)}. Quote any cell that holds the separator, and remove any note among the rows."
            )
        padded = [*cells, *[None] * (len(names) - len(cells))]
        yield Row(f"{path}, row {number}", {name: cell for name, cell in zip(names, padded, strict=False) if name})


def _is_header(line: Line, names: list[str]) -> bool:
    return len(line.cells) >= len(names) and all(map(operator.eq, map(column_name, line.cells), names))


def _check_titles(path: Path, titles: list[Line], header: Line, body: list[Line]) -> None:
    """Refuse data above the header, which is what sorting a sheet together with its header produces."""
    if not titles:
        return
    shapes = set(map(_shape, body))
    for title in titles:
        if len(shape := _shape(title)) > 1 and shape in shapes:
            raise InputError(
                f"{path}, row {title.number}: this looks like data, but is above the header (row {header.number}). "
                "Move the header to the top, or remove the row."
            )
    log.warning(f"{path}: the header is row {header.number}. Left out {plural(len(titles), 'row')} above it.")


def _shape(line: Line) -> tuple[tuple[int, bool], ...]:
    """Which cells are filled, and which of those hold numbers."""
    texts = enumerate(map(cell_text, line.cells))
    return tuple((column, bool(re.fullmatch(r"[-+]?[0-9.,]+ ?%?", text))) for column, text in texts if text)

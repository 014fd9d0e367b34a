"""The rows of a CSV, TSV or XLSX table, under its header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from appjudge.base import InputError, listing, plural
from appjudge.tasks.documents import MAX_FILE_BYTES, Row, read_text
from appjudge.tasks.workbooks import WORKBOOK_SUFFIXES, Line, read_workbook

SHEET_SUFFIXES = (".csv", ".tsv", ".tab", *WORKBOOK_SUFFIXES)
MAX_TITLE_ROWS = 50

_SEPARATORS = ",\t;|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)


def table_rows(path: Path, expected: Collection[str] = ()) -> list[Row]:
    """The rows under their lower-case header, with cells as they were saved.

    The `expected` columns, if given, tell the header from a title above it, and the table from other sheets.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return list(_under_header(path, _chosen_sheet(path, expected), expected, is_split=False))
    return list(_under_header(path, _delimited(path, expected), expected, is_split=True))


def column_name(cell: object) -> str:
    return "" if cell is None else " ".join(str(cell).replace("\ufeff", "").split()).lower()


def _is_filled(cell: object) -> bool:
    return cell is not None and bool(str(cell).strip())


def _filled(lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if any(map(_is_filled, line.cells))]


def _fit(line: Line, expected: Collection[str]) -> tuple[int, bool]:
    """How much like a header a row is. A title has none of the expected names, and most often fills one cell."""
    names = set(map(column_name, line.cells)) - {""}
    return len(names.intersection(expected)), len(names) > 1


def _header(lines: Sequence[Line], expected: Collection[str]) -> Line:
    return max(lines[: MAX_TITLE_ROWS + 1], key=lambda line: _fit(line, expected), default=Line(0, ()))


def _chosen_sheet(path: Path, expected: Collection[str]) -> list[Line]:
    sheets = {title: _filled(lines) for title, lines in read_workbook(path).items()}
    fits = {title: _fit(_header(lines, expected), expected) for title, lines in sheets.items() if len(lines) > 1}
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise InputError(
            f"{path}: it has several sheets ({listing(map(repr, best))}). Save the one to be read on its own."
        )
    return sheets[best[0]] if best else []


def _delimited(path: Path, expected: Collection[str]) -> list[Line]:
    text = read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))  # A cell may hold a whole app.
    if hint := _EXCEL_HINT.match(text):
        text, separators = text[hint.end() - 1 :], hint[1]
    else:
        separators = _SEPARATORS

    def header(separator: str) -> Line:
        with suppress(csv.Error):
            return _header(_filled(list(islice(_split(text, separator), 2 * MAX_TITLE_ROWS))), expected)
        return Line(0, ())

    headers = {separator: header(separator) for separator in separators}
    separator = max(
        headers, key=lambda each: (_fit(headers[each], expected), -headers[each].number, len(headers[each].cells))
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


def _under_header(path: Path, lines: list[Line], expected: Collection[str], *, is_split: bool) -> Iterator[Row]:
    """`is_split` is for text, where a row of another length than the header was split in the wrong places."""
    header = _header(lines, expected)
    names = [column_name(cell) for cell in header.cells]
    while names and not names[-1]:
        names.pop()
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path}, row {header.number}: there are two columns called {twice[0]!r}. Rename one.")
    for number, cells in lines:
        # Files that were joined end to end repeat their header.
        if number <= header.number or (cells and all(map(_is_called, cells, names))):
            continue
        if is_split and (len(cells) < len(names) or any(map(_is_filled, cells[len(names) :]))):
            raise InputError(
                f"{path}, row {number}: it has {plural(len(cells), 'cell')}, and the header (row {header.number}) has "
                f"{len(names)}. Quote any cell that holds the separator, and remove any note among the rows."
            )
        padded = [*cells, *[None] * (len(names) - len(cells))]
        yield Row(f"{path}, row {number}", {name: cell for name, cell in zip(names, padded, strict=False) if name})


def _is_called(cell: object, name: str) -> bool:
    return column_name(cell) == name

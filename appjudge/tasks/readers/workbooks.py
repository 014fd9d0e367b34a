"""The cells of an XLSX workbook, read within limits: a small file can describe billions of them."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from appjudge.base import InputError, clean, clip
from appjudge.tasks.readers.archives import read_member
from appjudge.tasks.readers.documents import read_bytes

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
MAX_WORKBOOK_BYTES = 200 * 2**20
MAX_CELLS = 5_000_000
MAX_ROWS = 2**20

_ESCAPE = re.compile("_x(00[01][0-9A-F])_")  # How Excel stores a control character, such as a carriage return.
_PERCENT_FORMAT = re.compile(r"[0#.,]+\\? ?%")


class Line(NamedTuple):
    number: int
    cells: Sequence[object]


def read_workbook(path: Path) -> dict[str, list[Line]]:
    """Each sheet's rows, by its title."""
    data = read_bytes(path, MAX_WORKBOOK_BYTES)
    try:
        _check_parts(path, data)
        with warnings.catch_warnings(action="ignore"):  # The warnings are about styles and extensions, not cells.
            return _sheets(path, data)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip, XML and number parsers raise.
        raise InputError(
            f"{path}: not a valid workbook ({clip(str(error), 100)}). Save it again as XLSX or CSV, with no password."
        ) from None


def _check_parts(path: Path, data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if (size := sum(part.file_size for part in archive.infolist())) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path}: it unpacks to {size / 2**20:,.0f} MiB, and a workbook may unpack to "
                f"{MAX_WORKBOOK_BYTES // 2**20} MiB. Save the table as CSV."
            )
        for part in archive.infolist():
            if b"<!ENTITY" in read_member(archive, part).replace(b"\0", b""):
                raise ValueError("it defines XML entities, which can expand without limit")


def _sheets(path: Path, data: bytes) -> dict[str, list[Line]]:
    import openpyxl

    values, formulas = (
        openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=only, keep_links=False)
        for only in (True, False)
    )
    sheets: dict[str, list[Line]] = {}
    count = size = 0
    for sheet, formula_sheet in zip(values.worksheets, formulas.worksheets, strict=True):
        lines = sheets[sheet.title] = []
        for number, (row, written) in enumerate(zip(_rows(sheet), _rows(formula_sheet), strict=True), 1):
            count += len(row) or 1
            size += sum(len(cell.value) for cell in row if isinstance(cell.value, str))
            if number > MAX_ROWS or count > MAX_CELLS or size > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{path}, row {number}: a workbook may have {MAX_ROWS:,} rows, {MAX_CELLS:,} cells (empty ones "
                    f"included) and {MAX_WORKBOOK_BYTES // 2**20} MiB of text. Save the table as CSV."
                )
            if any(cell.value is not None for cell in written):
                lines.append(Line(number, [_value(*pair) for pair in zip(row, written, strict=True)]))
    return sheets


def _rows(sheet: Any) -> Iterator[Sequence[Any]]:
    sheet.reset_dimensions()  # Some programs state too small a size, which would cut the table short.
    yield from sheet.iter_rows()


def _value(cell: Any, written: Any) -> object:
    """What the cell holds, or what it shows where its format changes the meaning."""
    value = cell.value
    if value is None:
        # A formula that was never calculated is left as it is, so that it is not taken for an empty cell.
        return None if cell.data_type == "str" else written.value
    if isinstance(value, str):
        return clean(_ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)).replace("\r\n", "\n")
    if type(value) in (int, float) and _PERCENT_FORMAT.fullmatch(cell.number_format):
        return f"{value * 100:.13g}%"
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value

"""The text of a file that an app has made."""

import codecs
import csv
import io
import logging
import zipfile
from collections.abc import Iterator

MAX_BYTES = 20 * 2**20
_MAX_CHARACTERS = 2_000_000
_MAX_PAGES = 200

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # It would print warnings about an app's file.


def text_of(content: bytes) -> str | None:
    """None unless all of it can be read. The kind of file is told from its bytes, since its name may be wrong."""
    try:
        if content.startswith(b"%PDF"):
            return _joined(_pages(content)) or None  # One without text is a picture of its pages.
        if content.startswith(b"PK\x03\x04"):
            return _joined(_rows(content))
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except Exception:  # The parsers raise errors of many kinds for a file that is damaged, or of another format.
        return None
    return None if "\0" in text else text


def _joined(parts: Iterator[str]) -> str:
    whole = io.StringIO()
    for part in parts:
        whole.write(part + "\n")
        if whole.tell() > _MAX_CHARACTERS:
            raise ValueError("too much text")
    return whole.getvalue().strip()


def _pages(content: bytes) -> Iterator[str]:
    import pypdf  # It is slow to import, as is openpyxl, and few runs need either.

    pages = pypdf.PdfReader(io.BytesIO(content)).pages
    if len(pages) > _MAX_PAGES:
        raise ValueError("too many pages")
    return (page.extract_text() for page in pages)


def _rows(content: bytes) -> Iterator[str]:
    """Each sheet's name, and then its rows as CSV."""
    import openpyxl

    if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MAX_BYTES:
        raise ValueError("too large when unpacked")
    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True):
        yield sheet.title
        for row in sheet.iter_rows(values_only=True):
            line = io.StringIO()
            csv.writer(line).writerow(row)
            yield line.getvalue().rstrip("\r\n")

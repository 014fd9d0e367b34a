"""Making the file that an `upload` step describes."""

import csv
import io
import mimetypes
import re
from pathlib import PurePosixPath

from appjudge.browser.observations import Interrupted
from appjudge.browser.page import Page

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
# An app would fail to parse text under one of these names, and be blamed for it.
_CANNOT_MAKE = re.compile(
    r"\.(gif|webp|avif|bmp|ico|tiff?|heic|psd|mp[34]|wav|ogg|flac|aac|m4a|midi?|webm|mov|avi|mkv"
    r"|docx?|xls[mb]?|pptx?|od[tsp]|epub|zip|gz|tar|rar|7z|ttf|otf|woff2?|glb|sqlite|parquet)"
)
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")  # A code such as 007 stays text.
_LINES_PER_PAGE = 45


async def make_file(page: Page, name: str, text: str | None) -> tuple[str, bytes]:
    """Its media type and its content."""
    if made := document(name, text):
        return made
    if _CANNOT_MAKE.fullmatch(suffix := PurePosixPath(name).suffix.lower()):
        raise Interrupted("fault", f"we cannot make a {suffix} file, only text, .xlsx, .pdf, .png and .jpg")
    kind = mimetypes.guess_type(name)[0] or "text/plain"
    if text is None and kind in ("image/png", "image/jpeg"):
        return kind, await page.raw.screenshot(type="png" if kind == "image/png" else "jpeg")
    return kind, (text or "").encode()


def document(name: str, text: str | None) -> tuple[str, bytes] | None:
    """The media type and content of a workbook or a PDF. None for any other kind of file."""
    suffix = PurePosixPath(name).suffix.lower()
    if suffix == ".xlsx":
        return _XLSX, workbook(text or "")
    if suffix == ".pdf":
        return "application/pdf", pdf("A sample document." if text is None else text)
    return None


def workbook(table: str) -> bytes:
    """One sheet, with the rows of a CSV text."""
    from openpyxl import Workbook  # It is slow to import, and few runs need it.
    from openpyxl.utils.exceptions import IllegalCharacterError

    book, file = Workbook(), io.BytesIO()
    try:
        for row in csv.reader(io.StringIO(table), skipinitialspace=True):
            book.worksheets[0].append([float(cell) if _NUMBER.fullmatch(cell) else cell or None for cell in row])
    except (csv.Error, IllegalCharacterError):
        raise Interrupted("fault", "we cannot make a workbook of this text, which is not plain CSV") from None
    book.save(file)
    return file.getvalue()


def pdf(text: str) -> bytes:
    """The lines of the text in Helvetica, which every reader has, on as many pages as they need."""
    try:
        lines = [line.encode("cp1252").hex() for line in text.splitlines()]
    except UnicodeEncodeError:
        raise Interrupted("fault", "we can make a PDF only of text in the Latin alphabet") from None
    pages = [lines[start : start + _LINES_PER_PAGE] for start in range(0, len(lines) or 1, _LINES_PER_PAGE)]
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for page in pages:
        stream = "BT /F1 12 Tf 15 TL 56 736 Td " + " ".join(f"<{line}> Tj T*" for line in page) + " ET"
        resources = "/Resources << /Font << /F1 3 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    file, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        index += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    return f"{file}{index}trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF\n".encode()

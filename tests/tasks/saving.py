import io
import zipfile

import openpyxl


def workbook(*sheets, formats=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        for cell, format in (formats or {}).items():
            sheet[cell].number_format = format
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


with zipfile.ZipFile(io.BytesIO(workbook([["id", "prompt"], [1, "a"], [2, "b"]]))) as _archive:
    _PARTS = {name: _archive.read(name).decode() for name in _archive.namelist()}


def with_sheet(change):
    """A workbook whose sheet's XML has been changed."""
    return zipped({name: change(xml) if name.endswith("sheet1.xml") else xml for name, xml in _PARTS.items()})


def with_rows(xml):
    return with_sheet(lambda sheet: sheet.replace("</sheetData>", f"{xml}</sheetData>"))


def declaring(archive, size):
    """A zip whose directory gives its last file another size."""
    at = archive.rindex(b"PK\x01\x02") + 24
    return archive[:at] + size.to_bytes(4, "little") + archive[at + 4 :]

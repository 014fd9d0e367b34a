import datetime

import pytest

from appjudge import InputError, read_tasks
from appjudge.tasks.readers.sheets import table_rows
from tests.helpers import write
from tests.tasks.saving import workbook

CLEAN = 'id,prompt,level\n001,"A café menu, in €",Très facile\n002,"Two\nlines",Hard\n'
ROWS = [["id", "prompt", "level"], ["001", "A café menu, in €", "Très facile"], ["002", "Two\nlines", "Hard"]]
TASKS = [
    {"id": "001", "prompt": "A café menu, in €", "tags": {"level": "Très facile"}},
    {"id": "002", "prompt": "Two\nlines", "tags": {"level": "Hard"}},
]


def tasks(tmp_path, name, content):
    return [task.as_row() for task in read_tasks(write(tmp_path, {name: content}) / name)]


def separated(separator):
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in ROWS)


SAVED = {
    "plain": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "padded": separated(", "),
    "excel hint": "sep=:\n" + separated(":"),
    "title": "Tasks, second round; draft\n\n" + separated(";"),
    "metadata": "Exported,2025-01-01\nBy,Ann\n" + CLEAN,
    "blank rows": CLEAN.replace("\n002", "\n,,\n\n002") + ",,\n",
    "header case": CLEAN.replace("id,prompt,level", "ID ,Prompt,LEVEL"),
    "joined": CLEAN.replace("\n002", "\n\ufeffid,prompt,level\n002"),
    "guarded ids": CLEAN.replace("001", '="001"').replace("002", "'002"),
    "fenced": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_of_tasks_reads_the_same_however_it_was_saved(tmp_path, way):
    assert tasks(tmp_path, "t.csv", SAVED[way]) == TASKS


def test_a_workbook_gives_its_table_from_among_titles_and_notes(tmp_path):
    table = [["Tasks"], [], *([None, *row] for row in ROWS)]
    assert tasks(tmp_path, "t.xlsx", workbook([["About", "this"], ["Made by", "Ann"]], table)) == TASKS


def test_a_workbooks_cells_are_read_as_they_show(tmp_path):
    rows = [["id", "prompt", "added", "share"], [7, "a_x000D_\nb", datetime.datetime(2025, 3, 4), 0.07]]
    assert tasks(tmp_path, "t.xlsx", workbook(rows, formats={"A2": "000", "D2": "0%"})) == [
        {"id": "007", "prompt": "a\nb", "tags": {"added": "2025-03-04", "share": "7%"}}
    ]


def test_a_guessed_encoding_and_skipped_rows_get_warnings(tmp_path, caplog):
    tasks(tmp_path, "t.csv", f"Title\n{CLEAN}".encode("cp1252"))
    assert "read as Windows-1252" in caplog.text
    assert "the header is row 2. Left out 1 row above it" in caplog.text


def test_a_cell_may_be_very_long(tmp_path):
    (row,) = table_rows(write(tmp_path, {"t.csv": "ID,Page\n1," + "x" * 10**6}) / "t.csv")
    assert row.fields == {"id": "1", "page": "x" * 10**6}


@pytest.mark.parametrize(
    ("encoding", "prompt"),
    [
        ("cp1251", "Сделай таймер"),
        ("cp1253", "Ένα ρολόι"),
        ("cp1250", "Zrób stronę główną"),
        ("gbk", "番茄钟"),
        ("big5", "計算機"),
        ("shift_jis", "タイマーを作る"),
        ("cp949", "타이머"),
    ],
)
def test_another_code_page_is_refused_rather_than_garbled(tmp_path, encoding, prompt):
    with pytest.raises(InputError, match=r"line 2: this is not UTF-8.*Save the file as UTF-8"):
        tasks(tmp_path, "t.csv", f"id,prompt\n1,{prompt}\n".encode(encoding))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,request\n1,a", "no column 'prompt'; the table has 'id', 'request'"),
        ("t.csv", "id,prompt\n1,a, b", "row 2: it has 3 cells"),
        ("t.csv", "id,prompt,\n1,a, b", "row 2: it has 3 cells"),
        ("t.csv", 'id,prompt\n1,"a\nb"\n2,"c', "row 3: not a valid table"),
        ("t.csv", "id,prompt\n1,#NAME?", "row 2: the prompt is the spreadsheet error"),
        ("t.csv", "id,prompt,checkpoints\n1,a,It adds.", "a table cannot hold checkpoints"),
        ("t.csv", "id,prompt\n1.1,a\n1.1,b", "row 3.*already used.*dropped zeros"),
        ("t.csv", "id,prompt\ncafé,a\ncafe\u0301,b", "row 3.*already used"),
        ("t.csv", "clock,a\nid,prompt\ntimer,b", "row 1: this looks like data, but is above the header"),
        ("t.csv", "id,prompt\n1,a\0", "line 2: there is a NUL"),
        ("t.csv", workbook(ROWS), "not text.*save it as .xlsx"),
        ("t.xlsx", CLEAN, "not a valid workbook"),
        ("t.xlsx", workbook(ROWS, ROWS), "several sheets"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_an_ambiguous_table_is_refused_with_its_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        tasks(tmp_path, name, content)

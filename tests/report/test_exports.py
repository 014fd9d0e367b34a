import csv
import io
import json
from xml.etree import ElementTree

import pytest

import appjudge
from appjudge.report.exports import csv_line
from tests.helpers import old_run, write

ODD = '=HYPERLINK("x"), <b>&\x1b[31m\u2028番茄'


@pytest.fixture
def odd_run(tmp_path):
    write(tmp_path, {"tasks.json": [{"id": ODD, "prompt": "p", "tags": {"score": "-1+1"}}]})
    write(tmp_path, {"apps/@system.jsonl": {"id": ODD, "response": "No."}})
    return appjudge.judge(tmp_path / "tasks.json", tmp_path / "apps", out=tmp_path / "run")


def test_json_lines_have_the_promised_keys(tmp_path):
    row = json.loads(appjudge.export(old_run(tmp_path)).splitlines()[0])
    assert (row["system"], row["task"], row["sample"], row["outcome"]) == ("bad", "counter", None, "fail")
    assert (row["scores"]["intention"], row["scores"]["dynamic"]) == (1, 0)
    assert row["checkpoints"][1].items() >= {"id": "counts", "dimension": "dynamic", "verdict": "no"}.items()
    assert row["usage"].items() >= {"calls": 4, "input_tokens": 4000, "output_tokens": 400}.items()
    assert row["usage"]["cost"] > 0
    assert row["reason"].startswith("counts:")


def test_csv_is_a_score_table_in_which_unscored_is_empty(tmp_path):
    rows = csv.DictReader(io.StringIO(appjudge.export(old_run(tmp_path), "csv")))
    assert [(row["outcome"], row["score"]) for row in rows] == [
        ("fail", "0"),
        ("pass", "1"),
        ("unscored", ""),
        ("fail", "0"),
    ]


def test_junit_fails_what_failed_and_skips_what_is_unscored(tmp_path):
    root = ElementTree.fromstring(appjudge.export(old_run(tmp_path), "junit"))
    assert (root.get("tests"), root.get("failures"), root.get("skipped")) == ("4", "2", "1")
    assert [[child.tag for child in case] for case in root.iter("testcase")] == [
        ["failure"],
        ["skipped"],
        [],
        ["failure"],
    ]


def test_a_carriage_return_does_not_start_a_row():
    assert csv_line(["x\r=1+1", 2]) == '"x\r=1+1",2\n'


def test_text_stays_text_in_every_format(odd_run):
    (line,) = appjudge.export(odd_run).splitlines()
    assert json.loads(line)["task"] == ODD
    (row,) = csv.DictReader(io.StringIO(appjudge.export(odd_run, "csv")))
    assert (row["system"], row["task"], row["score"], row["tag_score"]) == ("'@system", f"'{ODD}", "0", "'-1+1")
    case = ElementTree.fromstring(appjudge.export(odd_run, "junit")).find("testsuite/testcase")
    assert case.get("name") == ODD.replace("\x1b", "\ufffd")

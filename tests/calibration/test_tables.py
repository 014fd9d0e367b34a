import json

import openpyxl
import pandas
import pytest

from appjudge import InputError, Table, agree, rank
from tests.helpers import write

HEADER = ["system", "task", "score", "level"]
ROWS = [
    ["a", 1, 1, "Easy"],
    ["a", 2, 0.5, "Hard"],
    ["a", 3, None, "Hard"],
    ["b", 1, 0, "Easy"],
    ["b", 2, 1, "Hard"],
    ["b", 3, 0, "Hard"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(separator=",", header=HEADER):
    return "\n".join(separator.join("" if cell is None else str(cell) for cell in row) for row in [header, *ROWS])


def test_every_kind_of_table_gives_the_same_ranking(tmp_path):
    words = delimited().replace("0.5", "Partial").replace(",1,E", ",PASS,E").replace(",0,", ",false,")
    files = {
        "a.csv": delimited(),
        "b.tsv": delimited("\t").encode("utf-16"),
        "c.csv": "\ufeff" + delimited(";", [name.title() for name in HEADER]).replace("0.5", "0,5") + "\r\n;;;\r\n",
        "d.jsonl": "\n".join(map(json.dumps, RECORDS)),
        "e.csv": words,
    }
    book = openpyxl.Workbook()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    book.save(write(tmp_path, files) / "f.xlsx")
    expected = rank(RECORDS, by="level")
    assert [(each.system, each.estimate, each.unscored) for each in expected.systems] == [
        ("a", 0.5, 1),
        ("b", 1 / 3, 0),
    ]
    assert [each.estimate for each in expected.groups["Hard"].systems] == [0.5, 0.25]
    for source in (
        *sorted(tmp_path.iterdir()),
        pandas.DataFrame(RECORDS),
        pandas.DataFrame(RECORDS).set_index("system"),
    ):
        assert rank(source, by="level") == expected, source


def test_other_names_and_scales_are_mapped_and_frames_come_back():
    stars = [{"site": at, "stars": each, "people": each} for at, each in enumerate([1, 4.2, 5, 3])]
    scores = Table(stars, {"task": "site", "score": "Stars"}, scale=(1, 5))
    assert rank(scores).to_frame()["estimate"].tolist() == [pytest.approx(0.575)]
    assert agree(scores, Table(stars, {"score": "people"}, scale=(1, 5))).overall.confusion.counts == ((2, 0), (0, 2))


def test_repeated_rows_are_averaged_and_uneven_coverage_is_pointed_out():
    ranking = rank([*RECORDS[:-1], RECORDS[0] | {"score": 0}])
    assert {each.system: (each.estimate, each.n) for each in ranking.systems} == {"a": (1 / 3, 3), "b": (0.5, 2)}
    assert any("averaged for 1 item" in note for note in ranking.notes)
    assert any("all 3 items (b)" in note for note in ranking.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the table has no rows"),
        ("task,verdict\n1,1", "no column 'score'; it has 'task', 'verdict'.*Map `score`.*`columns`"),
        ("task,score\n1,1\n2,maybe", "row 3: 'maybe' is not a score"),
        ("task,score\n1,NaN", "row 2: 'NaN' is not a score"),
        ("task,score\n1,4", "row 2: the score 4 is not from 0 to 1.*`scale`"),
        ("task,score\n,1", "row 2: the task is empty"),
        ("system,task,score\na,1,1\n,2,1", "row 3: the system is empty"),
        ("task,score\n1,0,5", "row 2: it has 3 cells"),
        ("task,score\n1", "row 2: it has 1 cell,"),
        ("task,score,Score\n1,1,0", "row 1: there are two columns called 'score'"),
        ("task,score\na,1\nb,0\nc,0\nAverage,0.33", "row 5: 'Average' is the mean of other rows"),
        ("task,score\n1.1,1\n1.9,0\n1.1,0", "row 2: 2 rows are for task '1.1'. A spreadsheet may have"),
        ("system,task,score\na,1.1,1\na,1.10,0\nb,1.1,1\nb,1.1,0", "row 4: 2 rows are for system 'b', task '1.1'"),
        ("task,score\n1.2E+17,1\n1.2E+17,0", "row 2: 2 rows are for .*dropping final zeros or digits"),
        ('task,score\n"1,1\n2,1', "not a valid table"),
    ],
)
def test_a_bad_table_is_refused_with_its_row_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"s.csv.*{message}"):
        rank(write(tmp_path, {"s.csv": text}) / "s.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "system,task,score\na,1,1\nc,1,1",
            "row 3: the label for system 'c', task '1' matches no judged item.*1 of 2 rows",
        ),
        ("task,score\n1,1", "need a `system` column"),
        ("system,task,case,score\na,1,x,1\na,1,y,0", "row 3: .* add a `rater` column.*map `item`"),
        ("system,task,score\na,1,", "nor has any other"),
        ("system,task,rater,score\na,1,x,1\na,1,x,0", "row 3: 'x' gave .* another score at .*row 2"),
        ("system,task,score,probability\na,1,1,0", "row 2: the probability '0' is not between"),
        ("system,task,score,probability\na,1,1,0.5\na,2,1,", "row 3: the probability is empty"),
        ("system,task,score,probability\na,1,1,0.5\na,1,1,0.2", "different probabilities"),
    ],
)
def test_bad_labels_are_refused_with_their_row_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"l.csv.*{message}"):
        rank(RECORDS, write(tmp_path, {"l.csv": text}) / "l.csv")


def test_overall_rows_are_not_averaged_with_their_dimensions():
    rows = [
        {"task": task, "dimension": name, "score": score}
        for task in range(3)
        for name, score in (("", 0), ("static", 1))
    ]
    overall = rank(rows)
    assert (overall.systems[0].estimate, rank(rows, metric="static").systems[0].estimate) == (0, 1)
    assert any("3 items at another level" in note for note in overall.notes)


def test_a_judge_is_not_validated_against_itself():
    with pytest.raises(InputError, match="the same column"):
        agree(Table(RECORDS), Table(RECORDS))


def test_an_uncalculated_formula_is_not_taken_for_an_unscored_item(tmp_path):
    book = openpyxl.Workbook()
    for row in (["task", "score"], [1, "=1/2"]):
        book.active.append(row)
    book.save(tmp_path / "s.xlsx")
    with pytest.raises(InputError, match="row 2: '=1/2' is not a score"):
        rank(tmp_path / "s.xlsx")


def test_a_breakdown_needs_a_tag_that_exists():
    with pytest.raises(InputError, match=r"no such tag or column.*level"):
        rank(RECORDS, by="domain")


def table(ids, scores="1010", system="a"):
    return "".join(f"{system},{id},{score}\n" for id, score in zip(ids, scores, strict=True))


@pytest.mark.parametrize(
    ("written", "retyped"),
    [
        (["001", "002", "003", "004"], ["1", "2.0", "3", "4"]),
        (["1.10", "1.2", "1.30", "2"], ["1.1", "1.2", "1.3", "2"]),
        (["1-13", "1-14", "2-13", "café"], ["13-Jan", "14-Jan", "13-Feb", "cafe\u0301"]),
    ],
)
def test_retyped_ids_give_the_clean_tables_figures(tmp_path, written, retyped):
    head = "system,task,score\n"
    files = {
        "clean.csv": head + table(written) + table(written, "0011", "b"),
        "joined.csv": head + table(written) + table(retyped, "0011", "b"),
        "written.csv": head + table(written, "1110"),
        "retyped.csv": head + table(retyped, "1110"),
    }
    clean, joined, labels, retyped_labels = (write(tmp_path, files) / name for name in files)
    assert rank(joined) == rank(clean)
    assert agree(clean, retyped_labels) == agree(clean, labels)
    assert agree(retyped_labels, labels).overall.accuracy.value == 1


def test_a_label_that_may_be_for_either_of_two_tasks_is_refused(tmp_path):
    scores = [{"task": "1.1", "score": 1}, {"task": "1.10", "score": 0}]
    with pytest.raises(InputError, match=r"row 2: '1.1' could stand for '1.1' or '1.10'"):
        agree(scores, write(tmp_path, {"l.csv": "task,score\n1.1,0"}) / "l.csv")


def test_a_task_may_be_called_average():
    rows = [{"task": task, "score": score} for task, score in (("a", 1), ("b", 0), ("average", 1))]
    assert rank(rows).systems[0].n == 3

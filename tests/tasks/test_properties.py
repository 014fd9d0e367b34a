"""Whatever a file holds, a reader gives what was written or an InputError. The examples are the same on every run."""

import csv
import io
import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from appjudge import InputError, Step, Table, read_app, read_tasks
from appjudge.calibration.tables import read_table
from appjudge.tasks.ids import match_ids
from appjudge.tasks.readers.documents import decode, read_rows
from appjudge.tasks.readers.sheets import table_rows
from appjudge.tasks.step import FIELDS, SIGNATURES, parse_point
from tests.tasks.saving import with_rows, workbook, zipped

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)

TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from("\n\t,;|\"' "), max_size=12)
DATA = st.recursive(
    st.none() | TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3), max_leaves=6
)


def random_text(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")

    def save(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


@seeded
@given(TEXT, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_any_text_survives_utf_8_and_encodings_with_a_byte_order_mark(text, encoding):
    assert decode(f"task,score\r\n{text}".encode(encoding)) == f"task,score\n{text}"


@seeded
@given(st.binary())
def test_any_bytes_can_be_shown_as_text(data):
    assert "\r" not in decode(data, "replace")


@seeded
@given(st.lists(st.tuples(TEXT, TEXT), max_size=5), st.sampled_from(",;\t|"), st.sampled_from(["", "My tasks\n\n"]))
def test_a_written_table_is_read_back(saved, pairs, separator, title):
    rows = [{"id": f"t{number}", "prompt": prompt, "note": note} for number, (prompt, note) in enumerate(pairs)]
    writer = csv.DictWriter(text := io.StringIO(), ["id", "prompt", "note"], delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    assert [row.fields for row in table_rows(saved("t.csv", title + text.getvalue()), ["id", "prompt"])] == rows


@seeded
@given(st.lists(st.fixed_dictionaries({"id": TEXT, "more": DATA}), max_size=3))
def test_written_rows_are_read_back(saved, rows):
    files = {
        "t.json": json.dumps(rows, indent=1),
        "t.jsonl": "\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
        "t.yaml": yaml.safe_dump(rows),
    }
    for name, text in files.items():
        assert [row.fields for row in read_rows(saved(name, text))] == rows


SOUPS = {
    "t.csv": random_text("id,prompt\n", "1,a\n", "sep=", "id", "1", *',;\t"\n\r =\0\ufeff', "```\n"),
    "t.json": random_text('{"id": 1, "prompt": "p"}', '"id":', "1e999", '"\\ud800"', "NaN", *'[]{},"\n'),
    "t.yaml": random_text(
        *("- id: a\n  prompt: p\n", "  tags: ", "- ", "? ", ": ", "&a ", "*a ", "<<: ", "---\n", "\n", "x", "null"),
        *("!!bool ", "!!int ", "!!map ", "!!set ", "!!seq ", "!!binary ", '"\\UFFFFFFFF"', *"[]{},"),
    ),
    "t.xlsx": random_text(
        *('<row r="9">', '<row r="x">', "</row>", '<c t="s"><v>99</v></c>', '<c s="7"><v>1</v></c>', "<c><v>x</v></c>"),
        *("<row><c><v>3</v></c><c><f>A1</f></c></row>", "<row><c><v>4</v></c><c><v>1e999</v></c></row>"),
    ).map(with_rows),
}


@pytest.mark.parametrize("name", SOUPS)
@seeded
@given(data=st.data())
def test_a_garbled_file_gives_tasks_or_an_error_that_names_it(saved, name, data):
    assert_read_or_refused(saved(name, data.draw(SOUPS[name] | st.binary(max_size=30))))


def assert_read_or_refused(path):
    try:
        outcome = read_tasks(path)
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(str(path)) if isinstance(outcome, str) else all(task.prompt.strip() for task in outcome)


NAMES = (
    *("id", "prompt", "index", "query", "instruction", "tags", "eval-reference", "ui_instruct", "checklist", "static"),
    *("checkpoints", "task", "expected_result", "content", "class", "Category", "ID"),
)
FIELD_VALUES = st.recursive(
    st.sampled_from([None, "a", "", 1, True, "{}", "[1]"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=4),
    max_leaves=6,
)


@seeded
@given(st.dictionaries(st.sampled_from(NAMES), FIELD_VALUES, max_size=4))
def test_a_garbled_benchmark_row_gives_a_task_or_an_error_that_names_the_file(saved, fields):
    assert_read_or_refused(saved("t.json", json.dumps({"id": 1, "index": 1, "instruction": "p", **fields})))


@seeded
@given(
    random_text(*"0159.,%-e_ ", "inf", "nan", "yes", "\uff11"), st.sampled_from([(0, 1), (1, 5), (0, 100), (100, 0)])
)
def test_a_score_is_from_0_to_1_or_unscored_or_refused(text, scale):
    with suppress(InputError):
        (row,) = read_table(Table([{"task": "t", "score": text}], scale=scale), "scores")
        assert 0 <= row.score <= 1 if text.strip() else row.score is None


@settings(seeded, max_examples=10)
@given(st.lists(st.integers(0, 1000), min_size=1, max_size=5))
def test_a_score_is_the_same_in_every_notation(saved, thousandths):
    scores = [each / 1000 for each in thousandths]
    files = {
        "comma.csv": "task;score\n" + "".join(f"t{n};{score}\n".replace(".", ",") for n, score in enumerate(scores)),
        "percent.csv": "task,score\n" + "".join(f"t{n},{score:.1%}\n" for n, score in enumerate(scores)),
        "s.xlsx": workbook([["task", "score"], *enumerate(scores)], formats={"B2": "0%"}),
    }
    for name, content in files.items():
        assert [row.score for row in read_table(Table(saved(name, content)), "scores")] == scores


NUMERIC_IDS = [whole + part for whole in ("1", "01", "001", "2") for part in ("", ".0", ".1", ".10", ".2", ".20")]


@seeded
@given(st.lists(st.sampled_from(NUMERIC_IDS), min_size=1, max_size=5, unique=True), st.data())
def test_a_retyped_id_finds_its_own_original_or_is_refused(ids, data):
    spelling = data.draw(st.sampled_from(["{:g}", "{}"]))
    sample = {id: spelling.format(float(id)) for id in data.draw(st.sets(st.sampled_from(ids)))}
    try:
        matches = match_ids(dict.fromkeys(sample.values(), "here"), ids, from_sheet=True)
    except InputError:
        assert len(set(map(float, ids))) < len(ids)
    else:
        assert {id: matches.get(retyped) for id, retyped in sample.items()} == {id: id for id in sample}


@seeded
@given(st.lists(random_text(*"0123-./, e", "Jan", "2025", "²", "true"), max_size=6))
def test_ids_that_are_spelt_alike_match_themselves(ids):
    assert match_ids(dict.fromkeys(ids, "here"), ids, from_sheet=True) == {id: id for id in ids}


@seeded
@given(st.lists(random_text("..", ".", "/", "\\", "a", "C:", " ", "~", "é", "index.html").filter(bool), max_size=5))
def test_no_path_in_a_zip_leads_out_of_the_app(saved, names):
    path = saved("t.zip", zipped(dict.fromkeys(names, "")))
    for name in read_app(path).files:
        assert (path.parent / "app" / name).resolve().is_relative_to(path.parent.resolve() / "app")
        assert not set(name) & set("\\:")


@seeded
@given(st.integers(0, 200), st.integers(0, 255))
def test_a_damaged_zip_never_gives_other_content(saved, position, byte):
    archive = bytearray(zipped({"index.html": "<p>Hi</p>" * 9}))
    archive[position % len(archive)] = byte
    with suppress(InputError):
        assert set(read_app(saved("t.zip", bytes(archive))).files.values()) <= {b"<p>Hi</p>" * 9}


@seeded
@given(
    st.sampled_from(list(SIGNATURES)),
    st.dictionaries(
        st.sampled_from(FIELDS), random_text("point=", "300", ",", "%", "x", " in ", "-", "nan", "a"), max_size=2
    ),
)
def test_a_step_that_is_accepted_survives_being_stored(do, fields):
    with suppress(ValueError):
        step = Step(do=do, **fields)
        assert Step.model_validate_json(step.model_dump_json()) == step
        assert str(step).split()[0] == do


@seeded
@given(st.integers(), st.integers(0, 100), st.sampled_from([None, "css=canvas", "Log in"]))
def test_a_written_point_is_read_back(x, y, within):
    assert parse_point(f"point={x}, {y}%" + (f" in {within}" if within else "")) == (str(x), f"{y}%", within)

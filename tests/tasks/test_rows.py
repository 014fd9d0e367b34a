import datetime as dt
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import appjudge
from appjudge import InputError, Task, read_tasks
from appjudge.calibration.tables import Table, read_table
from appjudge.judges.inputs import as_task
from appjudge.tasks.readers.app_files import read_apps
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_TASK

ROWS = [
    COUNTER_TASK | {"id": "1", "tags": {"level": "easy"}, "conditions": {"location": [48.85, 2.35]}},
    {
        "id": "2",
        "prompt": "A list.",
        "tags": {"items": 3},
        "draft": False,
        "checkpoints": [
            {"id": "rows", "dimension": "static", "text": "Rows.", "weight": 2, "steps": [{"do": "expect", "target": "css=li", "count": 3}]},
            {"id": "looks", "dimension": "static", "text": "It is tidy.", "critical": True},
        ],
    },
    {"id": "3", "prompt": "A clock."},
]  # fmt: skip
TASKS = list(map(Task.model_validate, ROWS))
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "A counter."}]


class DatasetDict(dict):
    """Named like the class of `datasets`, which is how it is recognised."""


def arrow(rows):
    return pa.Table.from_struct_array(pa.array(rows))


def saved(table, path):
    pq.write_table(table, path)
    return path


FORMS = {
    "parquet": lambda table, folder: saved(table, folder / "rows.parquet"),
    "arrow": lambda table, _: table,
    "dicts": lambda table, _: table.to_pylist(),
    "iterator": lambda table, _: iter(table.to_pylist()),
    "frame": lambda table, _: table.to_pandas(),
    "saved frame": lambda table, folder: saved(pa.table(table.to_pandas().rename(index=str)), folder / "frame.parquet"),
}


@pytest.fixture(params=FORMS)
def form(request, tmp_path):
    return lambda table: FORMS[request.param](table, tmp_path)


def test_tasks_come_back_from_arrow_as_they_were_written(form, caplog):
    assert read_tasks(form(arrow([row | {"id": int(row["id"])} for row in ROWS]))) == TASKS
    assert caplog.messages == []


def test_scores_keep_their_values_and_their_gaps(form):
    table = pa.table({"task": [1, 2, 3], "score": pa.array([0.7, None, float("nan")], pa.float32())})
    rows = read_table(Table(form(table)), "scores")
    assert [(row.key.task, row.score) for row in rows] == [("1", 0.7), ("2", None), ("3", None)]


def test_votes_rank_as_they_do_from_a_list(form):
    winners = ["model_a", "model_a", "model_b", "tie", "model_a", None] * 4
    votes = [{"question_id": at, "model_a": "a", "model_b": "b", "winner": each} for at, each in enumerate(winners)]
    ranked, listed = appjudge.rank(form(arrow(votes))).systems, appjudge.rank(votes).systems
    assert (ranked, ranked[0].system) == (listed, "a")


def test_a_runs_export_ranks_from_parquet_as_from_json_lines(tmp_path):
    rows = [
        {
            "system": system,
            "task": str(task),
            "outcome": "pass" if task % every else "fail",
            "tags": {f"t{task % 2}": 1},
        }
        for system, every in (("a", 2), ("b", 5))
        for task in range(10)
    ]
    ranking = appjudge.rank(saved(arrow(rows), tmp_path / "run.parquet"))
    assert {each.system: each.estimate for each in ranking.systems} == pytest.approx({"a": 0.5, "b": 0.8})


@pytest.mark.parametrize("how", ["parquet", "arrow", "frame"])
def test_a_map_is_read_as_tags_even_if_it_is_empty(how, tmp_path):
    tags = pa.array([[("level", "easy")], []], pa.map_(pa.string(), pa.string()))
    tasks = read_tasks(FORMS[how](pa.table({"id": [1, 2], "prompt": ["A.", "B."], "tags": tags}), tmp_path))
    assert [task.tags for task in tasks] == [{"level": "easy"}, {}]


def test_what_datasets_stores_as_json_is_parsed_at_any_depth(tmp_path):
    parts = pa.array(map(json.dumps, COUNTER_TASK["checkpoints"]), pa.json_())
    tags = pa.StructArray.from_arrays([pa.array(['"50"'], pa.json_())], ["size"])
    columns = {"id": ["counter"], "prompt": ["A counter."], "checkpoints": pa.ListArray.from_arrays([0, 2], parts)}
    expected = Task.model_validate(COUNTER_TASK | {"tags": {"size": "50"}})
    assert read_tasks(saved(pa.table(columns | {"tags": tags}), tmp_path / "t.parquet")) == [expected]


STEP_COLUMNS = {"do": [["expect"], ["click", "expect"]], "target": [[None], ["Add", None]], "text": [["Count: 0"], [None, "Count: 1"]]}  # fmt: skip
COLUMNS = {name: [each[name] for each in COUNTER_TASK["checkpoints"]] for name in ("id", "dimension", "text")}


@pytest.mark.parametrize(
    "change",
    [
        {
            "checkpoints": COLUMNS
            | {"steps": [{name: each[at] for name, each in STEP_COLUMNS.items()} for at in (0, 1)]}
        },
        {"checkpoints": COLUMNS | {"steps": STEP_COLUMNS}},
        {"checkpoints": json.dumps(COUNTER_TASK["checkpoints"])},
        {"checkpoints": np.array(COUNTER_TASK["checkpoints"]), "id": np.str_("counter"), "draft": np.True_},
        {"prompt": CHAT},
        {"prompt": {"role": ["user"], "content": [[{"type": "text", "text": "A counter."}, {"type": "image"}]]}},
        {"prompt": b"A counter.", "guidance": pd.NA, "checklist": None, "response": COUNTER},
    ],
)
def test_a_task_is_the_same_in_any_shape_that_a_dataset_gives_it(change):
    expected = Task.model_validate(COUNTER_TASK)
    assert (read_tasks([COUNTER_TASK | change]), as_task(COUNTER_TASK | change)) == ([expected], expected)


def test_a_date_that_became_a_timestamp_is_the_date_again():
    row = {"id": "t", "prompt": "A diary."}
    stamped = as_task(row | {"conditions": {"date": dt.datetime(2025, 12, 31)}})
    assert stamped == as_task(row | {"conditions": {"date": "2025-12-31"}})


def test_a_benchmarks_checklist_is_not_taken_for_an_object_of_lists(form):
    row = {"index": 7, "query": "A clock.", "eval-reference": {"intention": ["It ticks."], "static": ["It has hands."]}}
    (task,) = read_tasks(form(arrow([row])))
    assert [(each.dimension, each.text) for each in task.checkpoints] == [("intention", "It ticks."), ("static", "It has hands.")]  # fmt: skip


def test_replies_are_read_from_parquet_in_the_folder_of_apps(tmp_path):
    replies = [{"id": 1, "sample": 1, "response": COUNTER}, {"id": 1, "sample": 2}, {"id": 2, "response": ""}]
    saved(arrow(replies), tmp_path / "aster.parquet")
    apps = read_apps(tmp_path, ["1", "2"]).apps
    assert [(id.system, id.task, id.sample, bool(app.files), bool(app.problem)) for id, app in apps.items()] == [
        ("aster", "1", "1", True, False),
        ("aster", "1", "2", False, True),
        ("aster", "2", None, False, False),
    ]


@pytest.mark.parametrize(
    "apps",
    [
        {"a": [{"id": 1, "html": COUNTER}], "b": pd.DataFrame([{"id": 1.0, "output": BROKEN_COUNTER}])},
        [{"system": "a", "id": 1, "response": COUNTER}, {"system": "b", "id": 1, "response": BROKEN_COUNTER}],
        [
            {"model": "a", "id": 1, "messages": [*CHAT, {"role": "assistant", "content": COUNTER}]},
            {"model": "b", "id": 1, "completion": [{"role": "assistant", "content": BROKEN_COUNTER}]},
        ],
    ],
)
def test_replies_in_memory_go_to_their_systems(apps):
    pages = {id.system: app.files["index.html"].decode().strip() for id, app in read_apps(apps, ["1"]).apps.items()}
    assert pages == {"a": COUNTER, "b": BROKEN_COUNTER}


def test_the_functions_that_take_tasks_and_apps_take_rows():
    apps = {"a": [{"id": 1, "html": COUNTER}, {"id": 3, "html": COUNTER}]}
    assert appjudge.estimate([TASKS[0], *ROWS[1:]], apps).apps == 2
    kept = appjudge.task_sets.decontaminate(arrow(ROWS), against=arrow(ROWS[1:]))
    assert kept.tasks == TASKS[:1]


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda: read_tasks([ROWS[0], {"id": 2, "prompt": None}]), "tasks, row 2, task 2: prompt: this field is required"),
        (lambda: read_tasks(["A counter."]), "tasks, row 1: expected a dictionary for each row, and not str"),
        (lambda: read_tasks([]), "tasks: there is no task in these rows"),
        (lambda: read_tasks(None), "tasks: give a list of rows or a dataset"),
        (lambda: read_tasks({"id": [1], "prompt": ["A."]}), "use `select` and not a slice"),
        (lambda: read_tasks(DatasetDict(train=ROWS)), "tasks: this dataset has the splits 'train'"),
        (lambda: read_apps(DatasetDict(train=[{"id": 1, "html": ""}]), ["1"]), "apps: this dataset has the splits"),
        (lambda: appjudge.rank(DatasetDict(train=[])), "scores: this dataset has the splits"),
        (lambda: read_apps([{"id": 1, "html": ""}], ["1"]), "apps, row 1: the row has no `system`"),
        (lambda: read_apps({"a": [{"id": 1, "messages": CHAT}]}, ["1"]), r"apps\['a'\], row 1: the row needs its reply"),
        (lambda: read_apps({"a": {"id": 1, "html": ""}}, ["1"]), r"apps\['a'\]: this is one dictionary"),
        (lambda: read_apps({"a": COUNTER}, ["1"]), r"apps\['a'\]: give a list of rows"),
        (lambda: as_task(ROWS[2] | {"viewport": "390x844"}), "`viewport` would be ignored"),
        (lambda: as_task(ROWS[2] | {"checkpoint": []}), "did you mean `checkpoints`"),
    ],
)  # fmt: skip
def test_rows_that_cannot_be_read_are_refused_with_their_place(read, message):
    with pytest.raises(InputError, match=message):
        read()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("t.parquet", lambda data: data[:-20], "cannot read this as Parquet"),
        ("t.parquet", lambda data: data[:4] + bytes(60) + data[64:], "cannot read this as Parquet"),
        ("t.parquet", lambda _: b"", "cannot read this as Parquet"),
        ("t.parquet", lambda _: b"version https://git-lfs.github.com/spec/v1\nsize 9\n", "git lfs pull"),
        ("t.jsonl", lambda _: b"version https://git-lfs.github.com/spec/v1\nsize 9\n", "git lfs pull"),
        ("t.jsonl", lambda data: data, "Give it the extension .parquet"),
    ],
)
def test_a_damaged_file_is_refused_with_its_name(name, damage, message, tmp_path):
    path = saved(arrow(ROWS), tmp_path / name)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_tasks(path)


def test_two_columns_of_one_name_are_refused(tmp_path):
    table = pa.table([["t"], [0], [1]], names=["task", "score", "score"])
    for source in (saved(table, tmp_path / "scores.parquet"), table, table.to_pandas()):
        with pytest.raises(InputError, match="two columns called 'score'"):
            appjudge.rank(source)


def test_a_frame_may_keep_its_index_as_a_column_and_one_of_its_rows_is_refused():
    frame = pd.DataFrame([{"id": "a", "prompt": "A counter."}])
    assert read_tasks(frame.set_index("id", drop=False)) == read_tasks(frame)
    with pytest.raises(InputError, match="expected a dictionary for each row"):
        read_tasks(frame.iloc[0])


def test_pyarrow_is_not_imported_for_other_files():
    code = "import sys, appjudge; appjudge.read_tasks([{'id': 1, 'prompt': 'A.'}]); sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

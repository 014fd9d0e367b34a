import json

import pytest
import yaml

from appjudge import InputError, read_tasks
from tests.helpers import COUNTER_TASK, write


def read(tmp_path, name, content):
    return read_tasks(write(tmp_path, {name: content}) / name)


def test_json_json_lines_and_yaml_give_the_same_tasks(tmp_path):
    rows = [COUNTER_TASK, {"id": 7, "prompt": "番茄钟", "tags": {"level": "Easy"}}]
    expected = read(tmp_path, "a.json", json.dumps(rows, indent=2))
    assert [task.id for task in expected] == ["counter", "7"]
    assert read(tmp_path, "b.jsonl", "\n\n".join(map(json.dumps, rows))) == expected
    assert read(tmp_path, "c.yaml", yaml.safe_dump(rows)) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(tmp_path, encoding):
    (task,) = read(tmp_path, "t.yaml", "- id: a\r\n  prompt: Café\r\n".encode(encoding))
    assert task.prompt == "Café"


def test_field_names_and_keywords_may_be_capitalised(tmp_path):
    text = "- {ID: a, Prompt: p, Checkpoints: [{id: c, dimension: Dynamic, text: t, steps: [{do: Reload}]}]}"
    assert read(tmp_path, "t.yaml", text) == read(tmp_path, "t.json", with_step({"do": "reload"}))


def test_unquoted_yaml_values_stay_as_written(tmp_path):
    text = """
    - id: 000010
      prompt: p
      checkpoints:
        - id: c
          dimension: dynamic
          text: t
          critical: true
          weight: 2.5
          steps:
            - do: expect
              text: 3:00
            - {do: expect, text: 60.00}
            - {do: click, target: No}
    """
    (task,) = read(tmp_path, "t.yaml", text)
    (checkpoint,) = task.checkpoints
    assert task.id == "000010"
    assert checkpoint.critical is True
    assert checkpoint.weight == 2.5
    assert [step.text or step.target for step in checkpoint.steps] == ["3:00", "60.00", "No"]


def with_step(step):
    return [
        {"id": "a", "prompt": "p", "checkpoints": [{"id": "c", "dimension": "dynamic", "text": "t", "steps": [step]}]}
    ]


def with_checkpoint(**fields):
    return [{"id": "a", "prompt": "p", "checkpoints": [{"id": "c", "dimension": "dynamic", "text": "t", **fields}]}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.json", "", "no task in this file"),
        ("t.jsonl", '{"id": "a", "prompt": "p"}\n{"id": "b", ', "line 2, column 13: not valid JSON"),
        ("t.jsonl", '{"id": "a", "prompt": "p"}\n{"id": "b"}', "line 2, task 'b': prompt: this field is required"),
        ("t.jsonl", '{"id": "a", "prompt": "p"}\n{"id": "a", "prompt": "q"}', "already used at .*line 1"),
        ("t.jsonl", '{"id": "a", "prompt": "p", "prompt": "q"}', "'prompt' is given twice"),
        ("t.json", '["a"]', "line 1: expected an object"),
        ("t.json", {"tasks": []}, "not under `tasks`"),
        ("t.json", '[{"id": "кафе"}]'.encode("cp1251"), "line 1: this is not UTF-8"),
        ("t.json", '[{"id": "a"},]', "Remove the comma after the last item"),
        ("t.json", "// Tasks\n[]", "JSON has no comments"),
        ("t.yaml", "- id: a\n\tprompt: p", "Indent with spaces"),
        ("t.yaml", "- id: a\n  prompt: [", "line 2: not valid YAML"),
        ("t.yaml", "- id: a\n  prompt: p\n  prompt: q", "line 3: .*'prompt' is given twice"),
        ("t.yaml", "- id: a\n  prompt: p\n  checkpoint: []", "did you mean `checkpoints`"),
        ("t.yaml", "- {id: a, prompt: p, steps: [{do: reload}]}", "`steps` would be ignored"),
        ("t.yaml", "- {id: a, prompt: p, checkpoints: [{steps: [{absent: null}]}]}", 'write "null" in quotes'),
        ("t.json", with_checkpoint(critcal=True), "checkpoints #1 critcal: no such field"),
        ("t.json", with_checkpoint(dimension="looks"), "dimension: .*'intention'.*not 'looks'"),
        ("t.json", with_checkpoint(weight=0), "weight: .*greater than 0"),
        ("t.json", with_step({"do": "tap"}), "steps #1 do: .*'click'"),
        ("t.json", with_step({"do": "fill", "target": "Bill"}), "`fill` needs `value`"),
        ("t.json", with_step({"do": "click", "target": "Go", "text": "x"}), "`click` takes no `text`"),
        ("t.json", with_step({"do": "expect"}), "`expect` needs `text`"),
        ("t.json", with_step({"do": "expect", "text": " "}), "`text` is empty"),
        ("t.json", with_step({"do": "wait", "value": "soon"}), "`wait` takes seconds"),
        ("t.json", with_step({"do": "click", "target": "point=middle"}), "point=X,Y"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, name, content)


@pytest.mark.parametrize("serialise", [json.dumps, dict])
def test_miniappbench_is_read_as_it_is(tmp_path, serialise):
    reference = {"intention": ["Tells the time."], "static": [{"description": "Has hands."}], "dynamic": []}
    row = {"index": 1, "class": "Tools", "subclass": "Time", "query": "A clock.", "level": "Easy"}
    (task,) = read(tmp_path, "t.json", [{**row, "eval-reference": serialise(reference)}])
    assert (task.id, task.prompt, task.tags["domain"], task.tags["level"]) == ("1", "A clock.", "Tools", "Easy")
    assert [(each.dimension, each.text) for each in task.checkpoints] == [
        ("intention", "Tells the time."),
        ("static", "Has hands."),
    ]
    assert not task.draft


def test_webgen_bench_cases_become_checkpoints(tmp_path):
    case = {"task": "Search.", "expected_result": "Hits.", "task_category": {"primary_category": "Functional Testing"}}
    (task,) = read(tmp_path, "t.jsonl", {"id": "000001", "instruction": "A shop.", "ui_instruct": [case]})
    assert task.id == "000001"
    assert task.checkpoints[0].text == "Search. Expected: Hits."
    assert not task.draft


def test_webtestbench_answers_are_not_read_into_the_task(tmp_path):
    item = {"id": 1, "content": "Orders are kept.", "class": "functionality", "pass": False, "bug": "SECRET"}
    (task,) = read(tmp_path, "t.jsonl", {"index": "W1", "instruction": "A shop.", "checklist": [item]})
    assert task.checkpoints[0].text == "Orders are kept."
    assert "SECRET" not in task.model_dump_json()

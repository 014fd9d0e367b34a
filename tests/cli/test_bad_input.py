"""Damaged runs, deeply nested files, unwritable output and broken set-ups end with status 2 and one message."""

import json
import os
import subprocess

import pytest

from appjudge import Run
from tests.helpers import COUNTER, COUNTER_TASK, FIXTURES, command, in_process, old_run, write

GOOD = FIXTURES / "run-format-2-labelled"
APP = (Run(GOOD).records[0].system, Run(GOOD).records[0].task)
NESTED = "[" * 100_000 + "]" * 100_000

READERS = {
    "show": ("show", "old"),
    "show app": ("show", "old", *APP),
    "export": ("export", "old"),
    "junit": ("export", "old", "--format", "junit"),
    "report": ("report", "old"),
    "against": ("report", GOOD, "--out", "page.html", "--against", "old"),
    "rank": ("rank", "old", "--metric", "checkpoints"),
    "agree": ("agree", "old"),
    "calibrate": ("calibrate", "old"),
    "rejudge": ("rejudge", "old", "--out", "new", "--threshold", "0.5"),
    "replay": ("replay", "old", *APP),
    "sample": ("label", "sample", "old", "--per-system", "1"),
    "table": ("label", "table", "old", "--all"),
}
READ_BY = {
    "run.json": READERS,
    "tasks.json": READERS,
    "records/*.json": READERS,
    "evidence/*/evidence.json": ("show app", "rejudge", "replay"),
    "apps/*/app.json": ("rejudge", "replay"),
    "labels/answers.json": ("agree", "table"),
    "labels/unblinded.jsonl": ("export", "show app"),
    "calls.jsonl": ("show",),
}
DAMAGE = {"binary": b"\xff\xfe\x80\x00x", "nested": NESTED.encode(), "wrong shape": b"[1]", "a folder": None}


def assert_refused(arguments, *named):
    status, message = in_process(*arguments)
    assert (status, message.count("error: ")) == (2, 1), (arguments, message)
    assert all(name in message for name in named), (arguments, message)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return old_run(tmp_path, "2-labelled")


@pytest.mark.end_to_end
@pytest.mark.parametrize("pattern", READ_BY)
def test_each_command_that_reads_a_damaged_file_names_it(run, pattern):
    (file,) = run.glob(pattern)
    for content in DAMAGE.values():
        file.unlink()
        file.mkdir() if content is None else file.write_bytes(content)
        for reader in READ_BY[pattern]:
            assert_refused(READERS[reader], file.name)


@pytest.mark.parametrize(
    ("pattern", "edit", "cause"),
    [
        ("tasks.json", lambda tasks: tasks[0]["checkpoints"].pop(0), "lacks the checkpoint starts"),
        ("tasks.json", lambda tasks: tasks[0]["checkpoints"].reverse(), "another order"),
        ("tasks.json", lambda tasks: tasks[0]["checkpoints"][0].update(dimension="static"), "starts (intention)"),
        ("tasks.json", lambda tasks: tasks[0].update(id="other"), "is missing"),
        ("run.json", lambda run: run["entries"].extend(run["entries"]), "listed twice"),
        ("run.json", lambda run: run["entries"][0].update(key=None), "only one of"),
        ("records/*.json", lambda record: record["checkpoints"].pop(0), "has no verdict"),
        ("records/*.json", lambda record: record.update(system="other"), "is not the record of"),
        ("records/*.json", lambda record: record.update(repeat=1), "is not the record of"),
    ],
)
def test_files_that_are_valid_but_disagree_are_refused(run, pattern, edit, cause):
    (file,) = run.glob(pattern)
    edit(content := json.loads(file.read_text()))
    file.write_text(json.dumps(content))
    for arguments in READERS.values() if cause.startswith("lacks") else [READERS["export"]]:
        assert_refused(arguments, file.name, cause)


def test_half_a_call_from_a_killed_process_is_no_damage(run):
    spent, calls = Run(run).spent, (run / "calls.jsonl").read_text()
    (run / "calls.jsonl").write_text(f"{calls[:30]}\n{calls}{calls[:45]}")
    assert Run(run).spent == spent
    assert spent.calls


@pytest.mark.parametrize(
    "line",
    [
        "tasks show deep.json",
        "tasks show deep.yaml",
        "rank deep.jsonl",
        "label import old deep.json",
        "rejudge old --out new --calibration deep.json",
        "judge tasks.json apps --out new --config deep.yaml",
        "judge tasks.json apps --out new --config deep.toml",
        "bench webtest deep.jsonl --model openai/judge",
        "show nested",
    ],
)
def test_a_deeply_nested_file_is_refused_by_its_reader(run, tmp_path, line):
    name = next((word for word in line.split() if word.startswith("deep.")), "nested/run.json")
    text = "a: " + "{a: " * 1000 + "}" * 1000 if name == "deep.yaml" else f"a = {NESTED}" if "toml" in name else NESTED
    write(tmp_path, {name: text, "tasks.json": [COUNTER_TASK], "apps/a/counter.html": COUNTER})
    assert_refused(line.split(), name)


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("arguments", "redirection", "cause"),
    [
        (("export", GOOD), ">/dev/full", "No space left on device"),
        (("--version",), ">&-", "Bad file descriptor"),
        (("--help",), "", "Broken pipe"),
    ],
)
def test_output_that_cannot_be_written_is_an_error(arguments, redirection, cause):
    unread, pipe = os.pipe()
    os.close(unread)
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh", *command(*arguments)]
    done = subprocess.run(shell, stdout=pipe, stderr=subprocess.PIPE, text=True, timeout=300)
    os.close(pipe)
    (message,) = done.stderr.splitlines()
    assert (done.returncode, f"standard output ({cause})" in message) == (2, True)


@pytest.mark.end_to_end
@pytest.mark.parametrize(
    ("bench", "task"),
    [
        ("miniapp", {"index": 1, "class": "Tools", "query": "A counter.", "level": "Easy", "eval-reference": '{"intention": ["a"], "static": ["b"], "dynamic": ["c"]}'}),
        ("webgen", {"id": "1", "instruction": "A counter.", "ui_instruct": [{"task": "Add.", "expected_result": "One."}]}),
        ("webtest", {"index": "1", "instruction": "A counter.", "checklist": [{"id": 1, "content": "Adds.", "class": "functionality", "pass": True}]}),
    ],
)  # fmt: skip
@pytest.mark.usefixtures("without_bubblewrap")
def test_a_judged_benchmark_whose_projects_cannot_be_built_is_no_result(tmp_path, fake, bench, task):
    project = {"apps/a/1/package.json": {"scripts": {"build": "vite build"}, "dependencies": {"vite": "5"}}}
    write(
        tmp_path,
        {"tasks.jsonl": task, "apps/a/1/index.html": '<script type=module src="/main.jsx"></script>'} | project,
    )
    given = (tmp_path / "tasks.jsonl", tmp_path / "apps", "--out", tmp_path / "run")
    judge = ("--model", "openai/judge", "--base-url", fake.url)
    assert_refused(("bench", bench, *given, *judge), "The set-up is broken", "there is no sandbox")

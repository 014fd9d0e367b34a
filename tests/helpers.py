import contextvars
import io
import json
import logging
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
import yaml

from appjudge import App, Step
from appjudge.cli import main

FIXTURES = Path(__file__).with_name("fixtures")
SCRIPTED = FIXTURES / "scripted"

COUNTER = """<!doctype html><html lang=en><title>Counter</title><meta name=viewport content="width=device-width">
<p id=out>Count: 0</p><button onclick="out.textContent = 'Count: ' + (window.n = (window.n ?? 0) + 1)">Add</button>
</html>"""
BROKEN_COUNTER = COUNTER.replace("+ 1)", "+ 2)")
COUNTS = [{"do": "click", "target": "Add"}, {"do": "expect", "text": "Count: 1"}]
STARTS = [{"do": "expect", "text": "Count: 0"}]
COUNTER_TASK = {
    "id": "counter",
    "prompt": "A counter.",
    "checkpoints": [
        {"id": "starts", "dimension": "intention", "text": "It starts at zero.", "steps": STARTS},
        {"id": "counts", "dimension": "dynamic", "text": "It counts by one.", "steps": COUNTS},
    ],
}
COUNTER_PLANS = {"counts": COUNTS}


def page(html, **files):
    return App({"index.html": html.encode(), **{name.replace("_", "."): text.encode() for name, text in files.items()}})


def step(do, target=None, **fields):
    return Step(do=do, target=target, **fields)


def without_steps(task):
    checkpoints = [{name: value for name, value in each.items() if name != "steps"} for each in task["checkpoints"]]
    return {**task, "checkpoints": checkpoints, "draft": False}


def scripted_tasks():
    return yaml.safe_load((SCRIPTED / "tasks.yaml").read_text())


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def old_run(tmp_path, format=1):
    return shutil.copytree(FIXTURES / f"run-format-{format}", tmp_path / "old")


def command(*arguments):
    return [sys.executable, "-m", "appjudge", *map(str, arguments)]


def cli(*arguments, **options):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=300, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def in_process(*arguments):
    """A command's status and standard error, without the cost of starting Python. Any traceback is raised."""
    log = logging.getLogger("appjudge")
    before = log.handlers, log.propagate, log.level
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors, pytest.raises(SystemExit) as end:
            contextvars.copy_context().run(main.run, list(map(str, arguments)))
    finally:
        log.handlers, log.propagate = before[:2]
        log.setLevel(before[2])
    return end.value.code, errors.getvalue()


def outcomes(run):
    return {str(record): record.outcome for record in run.records}

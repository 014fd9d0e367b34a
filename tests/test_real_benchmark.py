"""The benchmark on real work is fair only if every side takes the same steps."""

import pytest

import appjudge
from benchmarks.judging import real
from benchmarks.judging.measuring import measure
from tests.helpers import write

pytestmark = [pytest.mark.end_to_end, pytest.mark.browser]

APP = """<canvas width=50 height=50></canvas><input aria-label=Name>
<select aria-label=Size><option value=s>Small<option value=l>Large</select>
<p>Ann <button onclick="out.textContent = 'Ann left'">Remove</button>
<p>Ben <button onclick="out.textContent = 'Ben left'">Remove</button><p id=out>"""
STEPS = [
    {"do": "fill", "target": "Name", "value": "Cy"},
    {"do": "select", "target": "Size", "value": "Large"},
    {"do": "click", "target": "Remove", "near": "Ben"},
    {"do": "expect", "text": "Ben left"},
    {"do": "expect", "target": "Remove", "count": 2},  # It is left out.
    {"do": "record", "value": "1"},  # It becomes four steps.
    {"do": "goto", "value": "/"},  # It ends the plan.
    {"do": "expect", "absent": "Ben left"},
]


def test_every_side_completes_the_shared_steps_and_the_rest_are_counted(tmp_path, capsys):
    checkpoint = {"id": "c", "dimension": "dynamic", "text": "Rows can be removed.", "steps": STEPS}
    write(tmp_path, {"tasks.json": [{"id": "t", "prompt": "Rows.", "checkpoints": [checkpoint]}], "apps/s/t.html": APP})
    run = appjudge.judge(tmp_path / "tasks.json", tmp_path / "apps", out=tmp_path / "run")

    real.main([str(run.path), "--as-written"])

    shown = capsys.readouterr().out
    assert "3 of their 8 steps are left out" in shown
    rows = [line.split(" | ") for line in shown.splitlines() if line.startswith("| 2D canvas")]
    assert [(row[2], row[3]) for row in rows] == [
        ("This checkout", "8 of 8"),
        ("Bare Playwright", "8 of 8"),
        ("This checkout, plans as written", "8 of 8"),
    ]


def test_the_time_of_an_orphaned_process_is_counted(tmp_path):
    script = """import os, time
done, working = os.pipe()
if not os.fork():
    while time.process_time() < 1: pass
    os._exit(0)
os.close(working)
os.read(done, 1)
"""
    measured = measure(["orphaning"], cwd=write(tmp_path, {"orphaning.py": script}))
    assert measured.cpu_seconds >= 1
    assert not measured.was_stopped


def test_a_side_that_does_not_end_is_stopped(tmp_path):
    assert measure(["endless"], cwd=write(tmp_path, {"endless.py": "while True: pass"}), limit=0.5).was_stopped

"""Score pages that are held in memory, on one warm browser. The checkpoints have steps, so no model is needed."""

import appjudge
from appjudge import Checkpoint, Step, Task

TASK = Task(
    id="counter",
    prompt="A counter with a button that adds one.",
    checkpoints=(
        Checkpoint(
            id="starts", dimension="intention", text="It starts at 0.", steps=(Step(do="expect", text="Count: 0"),)
        ),
        Checkpoint(
            id="adds",
            dimension="dynamic",
            text="A click adds one.",
            steps=(Step(do="click", target="Add"), Step(do="expect", text="Count: 1")),
        ),
    ),
)
PAGE = """<!doctype html><html lang="en"><title>Counter</title>
<p>Count: <span id="count">0</span></p><button onclick="count.textContent = +count.textContent + STEP">Add</button>
</html>"""

if __name__ == "__main__":
    with appjudge.Judge() as judge:
        for record in judge.score((TASK, PAGE.replace("STEP", step)) for step in ("1", "2")):
            print(f"{record.outcome}: {record.reason}")

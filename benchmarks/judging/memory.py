"""The peak memory of a run with 16 apps under way, each of which wants its pages kept between the tester's turns.

python -m benchmarks.judging.memory APP... [-- OPTIONS OF JUDGE]

Each APP is a page or a folder. The stand-in for the model plays every checkpoint over two turns, and is slow to answer.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.judging.measuring import machine, measure
from tests.fake_model import FakeModel, Raw, Request, diligent, listed_checkpoints

APPS_AT_ONCE = 16
CHECKPOINTS = 4
LATENCY = 10


def first_turn(request: Request) -> object:
    steps = ["press('Space')", "wait(0.2)"]
    return {"plans": [{"checkpoint": id, "steps": steps, "more": True} for id in listed_checkpoints(request)]}


def main(apps: Sequence[Path], options: Sequence[str], folder: Path) -> None:
    checkpoints = [{"id": f"c{at}", "dimension": "dynamic", "text": "It responds."} for at in range(CHECKPOINTS)]
    tasks = [
        {"id": f"t{at}", "prompt": "An app.", "draft": False, "checkpoints": checkpoints} for at in range(len(apps))
    ]
    (folder / "tasks.json").write_text(json.dumps(tasks))
    (system := folder / "apps" / "system").mkdir(parents=True)
    for at, app in enumerate(apps):
        (shutil.copytree if app.is_dir() else shutil.copy)(app, system / f"t{at}{'' if app.is_dir() else app.suffix}")
    model, answer = FakeModel(), diligent({}, plan=first_turn, move={"steps": ["press('ArrowRight')"]})
    model.answer = lambda request: Raw(json.dumps(answer(request)), delay=LATENCY)
    command = ("appjudge", "judge", folder / "tasks.json", folder / "apps", "--out", folder / "run")
    asked = ("--model", "openai/stand-in", "--base-url", model.url, "--concurrency", APPS_AT_ONCE)
    measured = measure((*command, *asked, *options), model)
    print(f"{len(apps)} apps, {measured.calls} calls: {measured.megabytes:,.0f} MB at the peak, over all processes")


if __name__ == "__main__":
    print(machine())
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    with tempfile.TemporaryDirectory() as scratch:
        main(list(map(Path, words[:end])), words[end + 1 :], Path(scratch))

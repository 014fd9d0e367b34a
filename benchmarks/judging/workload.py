"""Small apps that all differ, and checkpoints of three actions and one expectation each."""

import json
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("order.html").read_text()
CHECKPOINTS = 6  # WebGen-Bench has 6.4 for each task.


def steps(number: int) -> list[dict[str, str]]:
    price, quantity = 3 + number, 2 + number % 3
    return [
        {"do": "fill", "target": "Price", "value": str(price)},
        {"do": "fill", "target": "Quantity", "value": str(quantity)},
        {"do": "click", "target": "Add"},
        {"do": "expect", "text": f"Total: {price * quantity}.00"},
    ]


def write_workload(folder: Path, apps: int, checkpoints: int = CHECKPOINTS, *, scripted: bool) -> Path:
    listed = [
        {
            "id": f"c{number}",
            "dimension": "dynamic" if number else "intention",
            "text": f"An order line shows {steps(number)[-1]['text']}.",
            **({"steps": steps(number)} if scripted else {}),
        }
        for number in range(checkpoints)
    ]
    tasks: list[dict[str, Any]] = [
        {"id": f"t{number}", "prompt": f"An order form for shop {number}.", "draft": False, "checkpoints": listed}
        for number in range(apps)
    ]
    (folder / "apps/system").mkdir(parents=True)
    (folder / "tasks.json").write_text(json.dumps(tasks))
    for number, task in enumerate(tasks):
        (folder / f"apps/system/{task['id']}.html").write_text(PAGE.replace("SHOP", f"Shop {number}"))
    return folder

"""Redraw the picture in the README from the graph itself: `make docs`."""

import re
from pathlib import Path

import appjudge


def diagram() -> str:
    return appjudge.Judge().graph.get_graph().draw_mermaid(with_styles=False).strip()


if __name__ == "__main__":
    page = Path(__file__).parents[1] / "README.md"
    page.write_text(re.sub(r"(?s)(?<=```mermaid\n).*?(?=```)", lambda _: diagram() + "\n", page.read_text()))

"""Redraw the picture in the README from the graph itself: `make docs`."""

import re
from pathlib import Path

import appjudge

README = Path(__file__).parents[1] / "README.md"


def page() -> str:
    """The README, with the present graph in its Mermaid block."""
    diagram = appjudge.Judge().graph.get_graph().draw_mermaid(with_styles=False).strip()
    text = README.read_text(encoding="utf-8")
    return re.sub(r"(?s)(?<=```mermaid\n).*?(?=```)", lambda _: diagram + "\n", text, count=1)


if __name__ == "__main__":
    README.write_text(page(), encoding="utf-8")

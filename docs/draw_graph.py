"""Redraw the picture in architecture.md from the graph itself: `make diagram`."""

import re
from pathlib import Path

from appjudge.judges.graph import diagram

page = Path(__file__).with_name("architecture.md")
page.write_text(re.sub(r"(?s)(?<=```mermaid\n).*?(?=```)", lambda _: diagram() + "\n", page.read_text()))

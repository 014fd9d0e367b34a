"""The public benchmarks. Each function writes an ordinary run folder, and returns its `Scoreboard`."""

from appjudge.benches.scoreboard import Scoreboard

__all__ = ["Scoreboard"]

"""The public benchmarks. Each function writes an ordinary run folder, and returns its `Scoreboard`."""

from appjudge.benches.miniapp import miniapp_async
from appjudge.benches.scoreboard import Scoreboard
from appjudge.benches.webgen import webgen_async
from appjudge.runs.blocking import blocking

__all__ = ["Scoreboard", "miniapp", "miniapp_async", "webgen", "webgen_async"]

miniapp = blocking(miniapp_async)
webgen = blocking(webgen_async)

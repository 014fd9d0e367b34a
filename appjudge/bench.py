"""The public benchmarks. Each function writes an ordinary run folder, and returns its figures."""

from appjudge.benches.miniapp import miniapp_async
from appjudge.benches.scoreboard import Scoreboard
from appjudge.benches.web_bench.running import web_bench_async
from appjudge.benches.webapp1k.running import webapp1k_async
from appjudge.benches.webgen import webgen_async
from appjudge.blocking import blocking
from appjudge.meta_eval.webtest import WebTest, webtest_async

__all__ = [
    "Scoreboard", "WebTest", "miniapp", "miniapp_async", "web_bench", "web_bench_async", "webapp1k", "webapp1k_async",
    "webgen", "webgen_async", "webtest", "webtest_async",
]  # fmt: skip

miniapp = blocking(miniapp_async)
webgen = blocking(webgen_async)
webtest = blocking(webtest_async)
web_bench = blocking(web_bench_async)
webapp1k = blocking(webapp1k_async)

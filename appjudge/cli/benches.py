"""The `bench` commands."""

import typer

from appjudge.cli.judged_benches import miniapp, webgen
from appjudge.cli.meta_eval import webtest
from appjudge.cli.web_bench import web_bench
from appjudge.cli.webapp1k import webapp1k

app = typer.Typer(help="Run a public benchmark, from generation to a ranking.", no_args_is_help=True)
app.command("miniapp")(miniapp)
app.command("webgen")(webgen)
app.command("webtest")(webtest)
app.command("web-bench")(web_bench)
app.command("webapp1k")(webapp1k)

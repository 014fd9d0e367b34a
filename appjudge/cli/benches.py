"""The `bench` commands."""

import typer

app = typer.Typer(help="Run a public benchmark, from generation to a ranking.", no_args_is_help=True)

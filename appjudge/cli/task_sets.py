"""The `tasks` commands."""

import typer

from appjudge.cli.reading import show_tasks

app = typer.Typer(help="Work with task files.", no_args_is_help=True)
app.command("show")(show_tasks)

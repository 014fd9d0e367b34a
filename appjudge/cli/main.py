"""The `appjudge` command."""

import gc
import logging
import os
import sys
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from appjudge import __version__
from appjudge.base import AppjudgeError
from appjudge.cli import (
    aligning,
    benches,
    caches,
    comparing,
    doctor,
    generating,
    judging,
    labelling,
    meta_eval,
    preferring,
    reading,
    serving,
    statistics,
    task_sets,
)
from appjudge.cli.options import Command
from appjudge.cli.streams import guard_streams
from appjudge.cli.terminal import WarningHandler, complain

app = typer.Typer(
    help="Judge the web apps that language models generate, in a real browser, with evidence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    judging.demo, doctor.doctor, generating.generate, judging.judge, judging.check, judging.rejudge, preferring.prefer,
    comparing.compare, reading.show, reading.replay, reading.export, reading.report,
    statistics.rank, statistics.agree, statistics.plan, statistics.calibrate, aligning.align,
    meta_eval.mutate, meta_eval.ablate, serving.mcp,
):  # fmt: skip
    app.command()(command)

app.add_typer(labelling.app, name="label")
app.add_typer(benches.app, name="bench")
app.add_typer(task_sets.app, name="tasks")
app.add_typer(caches.app, name="cache")
for group in (app, labelling.app, benches.app, task_sets.app, caches.app):
    for registered in group.registered_commands:
        registered.cls = Command


def _print_version(asked: bool) -> None:
    if asked:
        print("appjudge", __version__)
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    log = logging.getLogger("appjudge")
    log.handlers = [WarningHandler()]
    log.propagate = False
    log.setLevel(logging.DEBUG if os.environ.get("APPJUDGE_DEBUG") else logging.WARNING)


def run(arguments: list[str] | None = None) -> NoReturn:
    """Run a command, and exit with its status."""
    try:
        try:
            app(arguments, prog_name="appjudge")
        except SystemExit:
            sys.stdout.flush()
            raise
    except AppjudgeError as error:
        complain("error", str(error))
    except OSError as error:
        if error.filename is None:
            raise
        complain("error", f"{error.filename}: {error.strerror}. Check that path and its permissions.")
    with suppress(AppjudgeError):
        sys.stdout.flush()
    sys.exit(2)


def main() -> None:
    gc.set_threshold(20_000)  # With the default of 700, collecting takes a seventh of the time to start.
    guard_streams()
    run()

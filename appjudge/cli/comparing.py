"""The command that compares two runs."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import appjudge
from appjudge.cli import options
from appjudge.cli.statistics import Resamples, Seed
from appjudge.cli.terminal import complain, say


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The run folder of the baseline.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run folder to compare with it.")],
    fail_on_regression: Annotated[
        bool,
        typer.Option(
            "--fail-on-regression", help="Exit with 1 if an app that passed no longer does, or NEW is unfinished."
        ),
    ] = False,
    allow_subset: Annotated[
        bool, typer.Option("--allow-subset", help="If NEW is a subset, leave out the apps that it lacks.")
    ] = False,
    format: Annotated[
        Literal["text", "json", "csv", "markdown"], typer.Option(help="How to print it. Markdown suits a pull request.")
    ] = "text",
    as_json: options.Json = False,
    seed: Seed = 0,
    resamples: Resamples = 10_000,
) -> None:
    """Show the apps and checkpoints that changed between two runs, and each system's paired difference."""
    from appjudge.report.changes import comparison_text, headline

    comparison = appjudge.compare(old, new, allow_subset=allow_subset, resamples=resamples, seed=seed)
    format = "json" if as_json else format
    if format == "text":
        say(comparison_text(comparison).rstrip())
    else:
        sys.stdout.write(appjudge.render(comparison, format))
    if fail_on_regression and not comparison.ok:
        complain("missed", headline(comparison))
        raise typer.Exit(1)

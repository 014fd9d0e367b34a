"""The command `prefer`, and how an app's pairs look in the terminal."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import appjudge
from appjudge.base import plural
from appjudge.cli import options
from appjudge.cli.options import with_options
from appjudge.cli.statistics import rank
from appjudge.cli.terminal import complain, say, working
from appjudge.judges.options import PreferOptions

if TYPE_CHECKING:
    from appjudge import Record, Run


@with_options(PreferOptions)
def prefer(
    run: options.RunFolder,
    opponents: Annotated[
        int | None, typer.Option(metavar="N", help="How many other apps each app meets. By default, 2.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate the calls, tokens and dollars.")] = False,
    **given: Any,
) -> None:
    """Ask which of two apps a user would rather have, from a run's stored evidence, and rank the systems by that."""
    from appjudge.report.phrases import usage_line
    from appjudge.report.preferences import preference_summary

    if dry_run:
        estimate = appjudge.estimate_preferences(run, opponents=opponents, **given)
        say(
            f"To compare: {plural(estimate.pairs, 'pair')}. Already settled, or needing no model: {estimate.settled:,}."
        )
        if estimate.pairs:
            say(f"With no reasoning: {usage_line(estimate.low)}")
            say(f"With 2,000 tokens of it in each reply: {usage_line(estimate.high)}")
            say("Neither is a bound; --max-cost is.")
        return
    with working() as on_progress:
        done = appjudge.prefer(run, opponents=opponents, on_progress=on_progress, **given)
    if any(each.winner and each.is_between_systems for each in done.preferences):
        rank(run, metric="preference")
        say()
    for line in preference_summary(done):
        say(line)
    if faulted := sum(not each.settled for each in done.preferences):
        say(f"Left undecided by a fault, and tried again by the same command: {plural(faulted, 'pair')}.")
    if (spent := done.spent_on_preferences).calls:
        say(f"For preferences, in all: {usage_line(spent)}")
    if done.stopped:
        complain("stopped", "--max-cost leaves pairs to compare. Raise it and run again to go on.")
        raise typer.Exit(1)


def print_pairs(run: "Run", record: "Record") -> None:
    """The pairs that the app is in, with the reasons."""
    for each in run.preferences_of(record):
        results = {"model_a": "A is preferred", "model_b": "B is preferred", "tie (bothbad)": "both are bad"}
        result = results.get(each.winner or "", each.winner or "undecided")
        say(f"\nApp A is {each.a}, and App B is {each.b}: {result}", "bold")
        say(f"    {each.reason}")
        for choice in each.choices if each.follows_order else ():
            say(f"    {choice.model}, with {'A' if choice.first == 'model_a' else 'B'} first: {choice.reason}", "dim")

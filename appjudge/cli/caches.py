"""The `cache` commands."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

import appjudge
from appjudge.base import InputError, plural
from appjudge.cli import options
from appjudge.cli.terminal import say

Replies = Annotated[
    list[Path] | None,
    typer.Option(metavar="FOLDER", help="The models' replies in this run folder or --cache folder. Repeatable."),
]

app = typer.Typer(help="List and prune what appjudge has downloaded, installed or paid for.", no_args_is_help=True)


@app.command("list")
def list_caches(replies: Replies = None, as_json: options.Json = False) -> None:
    """Show each cache's size and last use."""
    _print("Caches", appjudge.list_caches(replies or ()), as_json=as_json)
    if not (as_json or replies):
        say("Models' replies are kept with their runs. To list those too, add --replies RUN.")


@app.command()
def prune(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="packages, libraries, installs or label-studio.")
    ] = None,
    older_than: Annotated[
        float | None,
        typer.Option(metavar="DAYS", help="Keep what was used since. Alone, it prunes every cache but the replies."),
    ] = None,
    replies: Replies = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be removed.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Remove replies, although they were paid for.")] = False,
    as_json: options.Json = False,
) -> None:
    """Remove caches by name or age. Labels, results and whatever a running process is using are kept."""
    if replies and not (yes or dry_run):
        planned = appjudge.prune_caches(names or (), older_than=older_than, replies=replies, dry_run=True)
        if paid := _paid_for(planned):
            raise InputError(f"Nothing was removed, since you would lose {paid}. Add --yes to go ahead.")
    pruned = appjudge.prune_caches(names or (), older_than=older_than, replies=replies or (), dry_run=dry_run)
    _print("Would be removed" if dry_run else "Removed", pruned, as_json=as_json)
    if not as_json and (kept := sum(each.in_use for each in pruned)):
        say(f"Kept, because a running process is using them: {plural(kept, 'entry')}.")


def _paid_for(caches: Sequence["appjudge.CacheInfo"]) -> str | None:
    from appjudge.models.usage import total
    from appjudge.report.phrases import dollars

    if not (paid := total(each.paid for each in caches if each.paid)).calls:
        return None
    tokens = plural(paid.input_tokens + paid.output_tokens, "token")
    return f"{plural(paid.calls, 'paid-for reply')} ({tokens}; cost {dollars(paid)})"


def _print(title: str, caches: Sequence["appjudge.CacheInfo"], *, as_json: bool) -> None:
    from appjudge.cli.views import print_blocks
    from appjudge.report.sheets import Sheet

    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in caches], indent=1))
        return
    rows = [
        [
            each.name,
            str(each.path),
            f"{each.last_used.astimezone():%Y-%m-%d %H:%M}" if each.last_used else "-",
            f"{each.entries:,}",
            f"{each.in_use:,}",
            decimal(each.size),
        ]
        for each in caches
    ]
    print_blocks([Sheet(title, ["Cache", "Folder", "Last use", "Entries", "In use", "Size"], rows, left=3)])
    if paid := _paid_for(caches):
        say(f"That includes {paid}. Without them no result is lost, but the same requests would be paid for again.")

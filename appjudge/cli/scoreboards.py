"""How a benchmark's result looks in the terminal."""

import json
import shlex
from collections.abc import Iterator, Mapping

import typer

from appjudge.base import clip, listing, plural
from appjudge.benches.scoreboard import Scoreboard, standing_of
from appjudge.calibration.standings import Standing, Standings
from appjudge.cli.terminal import complain, refuse_broken
from appjudge.cli.views import print_blocks
from appjudge.report.phrases import command_for, dollars, usage_line
from appjudge.report.sheets import Block, Sheet, in_points, ranks, status
from appjudge.tasks.grouping import grouped

MAX_REASONS = 5


def finish(board: Scoreboard, *, as_json: bool) -> None:
    """Print it. Exits with 2 if the set-up is broken, and with 1 if the cost cap stopped the run."""
    if as_json:
        print(json.dumps(board.to_dict(), indent=1))
    else:
        print_blocks(_blocks(board))
    refuse_broken(board.broken)
    if board.run.stopped:
        complain("stopped", "--max-cost leaves the run unfinished. Raise it and run again to go on.")
        raise typer.Exit(1)


def _blocks(board: Scoreboard) -> Iterator[Block]:
    run, systems = board.run, board.headline.systems
    title = run.settings.bench.title if run.settings.bench else "The run"
    unit = "in per cent" + ", and appearance out of 5" * any(board.scale(name) > 1 for name in board.figures)
    yield Sheet(
        f"{title}, {unit}, with 95% intervals",
        ["Rank", "System", "Status", *board.figures, "Items", "Unscored"],
        [
            [
                ranks(each),
                each.system,
                status(each),
                *(_cell(standing_of(each.system, part), board.scale(name)) for name, part in board.figures.items()),
                f"{each.n:,}",
                f"{each.unscored:,}",
            ]
            for each in systems
        ],
        left=3,
    )
    names = [each.system for each in systems]
    for tag, groups in board.breakdowns.items():
        yield _breakdown(f"{next(iter(board.figures))} by {tag}", tag, groups, names)
    if board.counts:
        columns = list(board.counts[names[0]])
        rows = [[name, *(f"{board.counts[name][column]:,}" for column in columns)] for name in names]
        yield Sheet("Counts", ["System", *columns], rows)
    if board.spending:
        yield _spending(board)
    if board.headline.summary:
        yield board.headline.summary
    yield from _unscored(board)
    yield from board.notes
    if run.spent.calls:
        yield f"In all: {usage_line(run.spent)}"
    if example := next((record for record in run.records if record.outcome == "fail"), None):
        yield f"See why one failed: {command_for('show', run, example)}"
    yield f"See it all in a page: {shlex.join(['appjudge', 'report', str(run.path)])}"


def _cell(standing: Standing | None, scale: int = 1) -> str:
    if standing is None:
        return "-"
    if scale == 1:
        return in_points(standing.estimate, standing.low, standing.high)
    return f"{scale * standing.estimate:.2f} ({scale * standing.low:.2f} to {scale * standing.high:.2f})"


def _breakdown(title: str, tag: str, groups: Mapping[str, Standings], systems: list[str]) -> Sheet:
    """The longer side runs down the page."""
    cells = [[_cell(standing_of(system, group)) for system in systems] for group in groups.values()]
    if len(systems) <= len(groups):
        return Sheet(title, [tag, *systems], [[value, *row] for value, row in zip(groups, cells, strict=True)])
    return Sheet(title, ["System", *groups], [list(row) for row in zip(systems, *cells, strict=True)])


def _spending(board: Scoreboard) -> Sheet:
    figure, spending = next(iter(board.figures)), board.spending
    rows = [
        [
            each.system,
            _cell(each),
            f"{spent.tokens_per_app:,.0f}",
            f"{spent.usage.output_tokens / spent.apps:,.0f}",
            dollars(spent.usage),
        ]
        for each in board.headline.systems
        if (spent := spending.get(each.system))
    ]
    return Sheet("What writing them took", ["System", figure, "Tokens an app", "Of which output", "Cost in all"], rows)


def _unscored(board: Scoreboard) -> Iterator[str]:
    reasons = grouped((record.reason, str(record)) for record in board.run.records if record.outcome == "unscored")
    for reason, apps in sorted(reasons.items(), key=lambda group: -len(group[1]))[:MAX_REASONS]:
        yield f"Unscored, {listing(apps, 3)}: {clip(reason, 600)}"
    if len(reasons) > MAX_REASONS:
        yield f"… and {plural(len(reasons) - MAX_REASONS, 'more reason')}, which `appjudge show` lists."

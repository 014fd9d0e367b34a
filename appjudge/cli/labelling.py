"""The `label` commands."""

import json
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import appjudge
from appjudge.base import FLAGS, Frozen, InputError, plural
from appjudge.cli import options
from appjudge.cli.statistics import Columns, Scale, as_table
from appjudge.cli.terminal import complain, say

if TYPE_CHECKING:
    from appjudge.label import Intake, Pushed, Studio

app = typer.Typer(help="Have people label a run, in Label Studio.", no_args_is_help=True)

_SERVER = "A team's own Label Studio"

Url = Annotated[
    str | None, typer.Option("--url", metavar="URL", rich_help_panel=_SERVER, help="Its address, or LABEL_STUDIO_URL.")
]
Token = Annotated[
    str | None, typer.Option(metavar="TEXT", rich_help_panel=_SERVER, help="Its token, or LABEL_STUDIO_API_KEY.")
]
AppsUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="The domain under which raters reach the apps, if not the default.")
]


@app.command()
def sample(
    run: options.RunFolder,
    per_system: Annotated[
        int | None, typer.Option(metavar="N", help="How many cases each system should have in all.")
    ] = None,
    pairs: Annotated[
        int | None, typer.Option(metavar="N", help="Instead, how many pairs of apps people should vote on in all.")
    ] = None,
    unit: Annotated[Literal["app", "checkpoint"], typer.Option(help="Draw whole apps, or single checkpoints.")] = "app",
    systems: Annotated[list[str] | None, typer.Option("--system", metavar="NAME", help="Only this system.")] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of the first draw. By default 0.")] = None,
    unsure: Annotated[
        bool, typer.Option("--unsure", help="Instead, queue the checkpoints that the panel was unsure of.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Draw a random sample for people to label or vote on, or top it up."""
    source = appjudge.Run(run)
    if unsure and pairs is not None:
        raise InputError("--unsure queues checkpoints, so it takes no --pairs.")
    if unsure:
        drawn = appjudge.label.queue_unsure(source, per_system, systems=systems or ())
    else:
        drawn = appjudge.label.sample(source, per_system, pairs=pairs, unit=unit, systems=systems or (), seed=seed)
    if source.pending and not pairs:
        complain("warning", "The run is unfinished. A checkpoint that is drafted later will need labels too.")
    title = "Checkpoints that the panel was unsure of" if unsure else f"A random sample of {unit}s"
    if pairs:
        title = f"A random sample of {plural(sum(each.cases for each in drawn) // 2, 'pair')}, each of two systems"
    _print_rows(title, drawn, as_json=as_json)
    if not as_json and any(each.cases for each in drawn):
        say(f"Next: `appjudge label serve {run}`, and in another terminal `appjudge label push {run}`.")


@app.command()
def serve(
    run: options.RunFolder,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Label Studio's port.")] = 8080,
    apps_port: Annotated[int, typer.Option(min=0, max=65535, help="The apps' port.")] = 8081,
    apps_only: Annotated[bool, typer.Option("--apps-only", help="Start no Label Studio.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Start Label Studio and the apps' server on loopback, until Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not (apps_only or url):
        complain("starting", "Label Studio's first start can take two minutes.")
    serving = appjudge.label.serve(run, port=port, apps_port=apps_port, url=url, token=token, apps_only=apps_only)
    with suppress(KeyboardInterrupt), serving as served:
        say(f"Apps:          {served.apps_url}")
        if served.studio:
            say(f"Label Studio:  {served.studio.url}")
        if served.local:
            say(f"Owner:         {served.local.email}, password {served.local.password}")
            say(f"Invite raters: {served.local.invite_link()}", "bold")
        say("Serving until Ctrl-C.")
        sys.stdout.flush()
        served.wait()


@app.command()
def push(
    run: options.RunFolder,
    raters: Annotated[
        int | None, typer.Option(metavar="N", help="How many people label each case. By default 3.")
    ] = None,
    url: Url = None,
    token: Token = None,
    apps_url: AppsUrl = None,
) -> None:
    """Send the drawn cases to Label Studio. Those already there are not sent again."""
    source, studio = appjudge.Run(run), appjudge.label.Studio(url, token, apps_url)
    _print_pushed(appjudge.label.push(source, studio, raters=raters), studio)


@app.command()
def pull(run: options.RunFolder, url: Url = None, token: Token = None, as_json: options.Json = False) -> None:
    """Bring the labels and votes from Label Studio into the run."""
    _print_intake(run, appjudge.label.pull(appjudge.Run(run), appjudge.label.Studio(url, token)), as_json=as_json)


@app.command()
def adjudicate(
    run: options.RunFolder,
    any_answer: Annotated[
        bool, typer.Option("--any-answer", help="Also where raters differ on a checkpoint but not on the outcome.")
    ] = False,
    url: Url = None,
    token: Token = None,
    apps_url: AppsUrl = None,
) -> None:
    """Pull, then send the cases that raters split on to one more person, whose label is final."""
    source, studio = appjudge.Run(run), appjudge.label.Studio(url, token, apps_url)
    _print_intake(run, appjudge.label.pull(source, studio))
    if pushed := appjudge.label.adjudicate(source, studio, any_answer=any_answer):
        _print_pushed([pushed], studio)
    else:
        say("The raters have not split on any app, so there is nothing to adjudicate. Votes on pairs never are.")


@app.command("second-look")
def second_look(
    run: options.RunFolder,
    raters: Annotated[
        int | None, typer.Option(metavar="N", help="How many people look at each item. By default 1.")
    ] = None,
    url: Url = None,
    token: Token = None,
    apps_url: AppsUrl = None,
) -> None:
    """Send the items where the judge and the blind label differ back to people, with the judge's evidence."""
    source, studio = appjudge.Run(run), appjudge.label.Studio(url, token, apps_url)
    if pushed := appjudge.label.second_look(source, studio, raters=raters):
        _print_pushed([pushed], studio)
        say(f"When they are done: `appjudge label pull {run}`. These answers are not blind, and are kept apart.")
    else:
        say("The judge agrees with every settled label, so no item needs a second look.")


@app.command()
def overrule(
    run: options.RunFolder,
    system: Annotated[str, typer.Argument(metavar="SYSTEM")],
    task: Annotated[str, typer.Argument(metavar="TASK", help="The task's id, or ID@SAMPLE.")],
    checkpoint: Annotated[
        str | None, typer.Argument(metavar="[CHECKPOINT]", help="Without one, the app's outcome is overruled.")
    ] = None,
    verdict: Annotated[
        Literal["yes", "partial", "no", "pass", "fail"] | None,
        typer.Option(help="yes, partial or no for a checkpoint; pass or fail for an app."),
    ] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why the judge is wrong.")] = None,
    rater: Annotated[str | None, typer.Option(metavar="NAME", help="Who overrules it.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Withdraw the overrule instead.")] = False,
) -> None:
    """Record your own verdict beside one of the judge's. It changes no ranking."""
    if undo and (verdict or reason or rater):
        raise InputError("--undo withdraws an overrule, so it takes no --verdict, --reason or --rater.")
    if undo:
        say(f"Withdrawn. It was: {appjudge.label.undo_overrule(run, system, task, checkpoint)}")
        return
    if verdict is None:
        raise InputError("Give your verdict and why, with --verdict and --reason. To withdraw an overrule, add --undo.")
    given = appjudge.label.overrule(run, system, task, checkpoint, verdict=verdict, reason=reason or "", rater=rater)
    say(str(given))
    say("`show`, the exports and the report give it beside the judge's verdict, which rankings still use.")


@app.command()
def export(
    run: options.RunFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.json", help="The config is written beside it, as FILE.xml.")],
    queue: Annotated[
        Literal["sample", "unsure", "adjudication", "second-look", "pairs"], typer.Option(help="Which cases.")
    ] = "sample",
    apps_url: AppsUrl = None,
) -> None:
    """Write the cases and the labelling config as files, to set up a project by hand."""
    count, config = appjudge.label.export(run, out, queue=queue, apps_url=apps_url)
    say(f"Wrote {plural(count, 'case')} to {out}, and the labelling config to {config}.")
    say(f"Raters need the apps served: `appjudge label serve {run} --apps-only`.")


@app.command("import")
def import_labels(
    run: options.RunFolder,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Label Studio's JSON, JSON-MIN or CSV export, or a score table.")
    ],
    rater: Annotated[str | None, typer.Option(metavar="NAME", help="The one person whose labels these are.")] = None,
    random: Annotated[bool, typer.Option("--random", help="Declare a score table a random sample.")] = False,
    as_json: options.Json = False,
    columns: Columns = None,
    scale: Scale = "0:1",
) -> None:
    """Bring labels from a file into the run."""
    # This command has one table, so its flags need no prefix.
    FLAGS.set({**(FLAGS.get() or {}), "human_columns": "--column", "human_scale": "--scale"})
    intake = appjudge.label.import_labels(run, as_table(file, columns, scale), rater=rater, random=random)
    _print_intake(run, intake, as_json=as_json)


@app.command()
def status(run: options.RunFolder, as_json: options.Json = False) -> None:
    """Say how far the labelling has got, as of the last pull."""
    if (rows := appjudge.label.status(run)) or as_json:
        _print_rows("Cases", rows, as_json=as_json)
    else:
        say("No cases are drawn.")


@app.command()
def table(
    run: options.RunFolder,
    ratings: Annotated[bool, typer.Option("--ratings", help="The optional ratings, in place of the answers.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Also the labels that are no random sample.")] = False,
    unblinded: Annotated[
        bool, typer.Option("--unblinded", help="The second looks and overrules, in place of the labels.")
    ] = False,
    votes: Annotated[bool, typer.Option("--votes", help="The votes on pairs, in the Arena's columns.")] = False,
) -> None:
    """Print the run's labels and the raters' notes as a CSV score table."""
    from appjudge.report.formats import as_csv

    if not (
        rows := appjudge.label.table(run, ratings=ratings, everything=everything, unblinded=unblinded, votes=votes)
    ):
        if votes:
            raise InputError(f"{run}: it has no votes. Run `label sample --pairs N`, `label push` and `label pull`.")
        if unblinded:
            raise InputError(f"{run}: it has no second look or overrule.")
        raise InputError(f"{run}: it has no such labels. Run `label pull` or `label import`, or add --all or --votes.")
    sys.stdout.write(as_csv(rows))


def _print_rows(title: str, rows: Sequence[Frozen], *, as_json: bool = False) -> None:
    from appjudge.cli.views import print_blocks
    from appjudge.report.sheets import Sheet

    records = [row.model_dump() for row in rows]
    if as_json:
        print(json.dumps(records, indent=1))
    elif records:
        header = [name.replace("_", " ").capitalize() for name in records[0]]
        left = sum(isinstance(value, str) for value in records[0].values())
        print_blocks([Sheet(title, header, [list(map(str, record.values())) for record in records], left)])


def _print_pushed(pushed: Sequence["Pushed"], studio: "Studio") -> None:
    for each in pushed:
        cases = f"{plural(each.cases, 'case')} ({each.new:,} new), {plural(each.raters, 'rater')} each"
        queue, whom = each.queue.capitalize().replace("-", " "), "them" if each.raters > 1 else "that person"
        say(f"{queue}: {cases}. Send {whom} {each.link}")
    if not studio.shares_a_site_with_apps:
        complain(
            "warning",
            f"Label Studio ({studio.url}) and the apps ({studio.apps_url}) are on different sites, so some browsers "
            "will make raters open each app in a new tab. Put both under one domain, with --url and --apps-url.",
        )


def _print_intake(run: Path, intake: "Intake", *, as_json: bool = False) -> None:
    for label, lines in (("invalid", intake.invalid), ("repeated", intake.repeated), ("note", intake.notes)):
        for line in lines:
            complain(label, line)
    if as_json:
        print(intake.model_dump_json(indent=1))
        return
    taken = f"{intake.new:,} new, {intake.changed:,} changed, {intake.unchanged:,} unchanged"
    withdrawn = f", {intake.withdrawn:,} withdrawn" * bool(intake.withdrawn)
    left_out = f"{plural(intake.skips, 'skip')}, {plural(intake.drafts, 'draft')}, {len(intake.invalid):,} invalid"
    say(f"Labels: {taken}{withdrawn}. Left out: {left_out}.")
    if intake.second_looks:
        say(f"Second looks, which are kept apart: {intake.second_looks:,} new, changed or withdrawn.")
    say()
    _print_rows("Cases", appjudge.label.status(run))

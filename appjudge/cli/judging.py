"""The commands that make a run: demo, judge, check and rejudge."""

import json
import tempfile
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import appjudge
from appjudge.base import InputError, listing, plural
from appjudge.cli import options, running
from appjudge.cli.options import with_options
from appjudge.cli.reading import report
from appjudge.cli.terminal import complain, say, working
from appjudge.judges.options import JudgeOptions, RejudgeOptions, RunOptions

if TYPE_CHECKING:
    from appjudge import Run

DEMO = Path(__file__).with_name("demo")


def demo(out: options.Out = Path("appjudge-demo")) -> None:
    """Judge the bundled apps of three invented systems. It needs no key and no network."""
    with working() as on_progress:
        run = appjudge.judge(DEMO / "tasks.yaml", DEMO / "apps", out=out, on_progress=on_progress)
    _finish(run)
    report(out)


@with_options(RunOptions)
def judge(
    tasks: Annotated[Path, typer.Argument(metavar="TASKS", help="A task file: YAML, JSON, JSON Lines or Parquet.")],
    apps: Annotated[
        Path, typer.Argument(metavar="APPS", help="A folder with a folder, .jsonl or .parquet per system.")
    ],
    out: options.Out,
    fail_under: options.FailUnder = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate the calls, tokens and dollars.")] = False,
    **given: Any,
) -> None:
    """Judge every system's apps, and say why each failed."""
    if dry_run:
        from appjudge.cli.views import print_estimate

        print_estimate(appjudge.estimate(tasks, apps, out=out, **given))
        return
    with working() as on_progress:
        run = appjudge.judge(tasks, apps, out=out, on_progress=on_progress, **given)
    _finish(run, fail_under)


@with_options(JudgeOptions)
def check(
    app: Annotated[str, typer.Argument(metavar="APP|URL", help="An HTML file, a raw reply, a zip, a folder or a URL.")],
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="What the app was meant to do.")] = None,
    tasks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="In place of --prompt, a task file with the app's task.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="Keep the evidence in this run folder.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 if the app is unscored, too.")] = False,
    as_json: options.Json = False,
    allow_origins: running.AllowOrigins = None,
    reset: running.Reset = None,
    login: running.Login = None,
    insecure: running.Insecure = False,
    **given: Any,
) -> None:
    """Judge one app, straight to the terminal. Exits with 1 if it fails.

    At a URL, the agent will really submit forms, and the server's state is not reset between checkpoints.
    """
    from appjudge.cli.views import print_feedback
    from appjudge.report.exports import with_feedback
    from appjudge.report.feedback.gathering import stored_feedback

    if (prompt is None) == (tasks is None):
        raise InputError("Say what the app was meant to do, with either --prompt TEXT or --tasks FILE.")
    subject = running.path_or_url(app, allow_origins, reset, login, insecure=insecure)
    task = _task_of(subject, tasks) if tasks else prompt or ""
    with tempfile.TemporaryDirectory(prefix="appjudge-") as scratch:
        with working(resumable=out is not None and isinstance(subject, Path)) as on_progress:
            run = appjudge.check(subject, task, out=out or scratch, on_progress=on_progress, **given)
        (record,) = run.records
        feedback = stored_feedback(run, record, given=subject, files=out is not None)
        if as_json:
            print(json.dumps(with_feedback(run, record, feedback)))
        else:
            print_feedback(feedback)
        if _stopped_by_cost(run) or record.outcome == "fail" or (strict and record.outcome != "pass"):
            raise typer.Exit(1)


def _task_of(app: "Path | appjudge.App", file: Path) -> "appjudge.Task":
    tasks = appjudge.read_tasks(file)
    if not isinstance(app, Path):
        if len(tasks) != 1:
            raise InputError(f"{file}: this file has {plural(len(tasks), 'task')}. For a URL, give a file with one.")
        return tasks[0]
    names = (app.name, app.stem, app.name.rpartition("@")[0])
    matches = [task for task in tasks if task.id in names or len(tasks) == 1]
    if not matches:
        ids = listing(task.id for task in tasks)
        raise InputError(f"{file}: no task has the id {app.stem!r}. Name the app after one of {ids}.")
    return matches[0]


@with_options(RejudgeOptions)
def rejudge(run: options.RunFolder, out: options.Out, fail_under: options.FailUnder = None, **given: Any) -> None:
    """Judge a run's stored evidence with other judges, another threshold or a calibration."""
    with working() as on_progress:
        source = appjudge.Run(run)
        new = appjudge.rejudge(source, out=out, on_progress=on_progress, **given)
    changed = sum(
        before.outcome != after.outcome
        for before, after in zip(source.records, new.records, strict=True)
        if after.judged_at
    )
    say(f"Changed from {run}: {plural(changed, 'outcome')}.\n")
    _finish(new, fail_under)


def _stopped_by_cost(run: "Run") -> bool:
    if run.stopped:
        left = plural(sum(not record.settled for record in run.all_records), "app")
        complain("stopped", f"--max-cost leaves {left} to judge. Raise it and run again to go on.")
    return run.stopped


def _finish(run: "Run", fail_under: float | None = None) -> None:
    from appjudge.cli.views import print_run

    print_run(run)
    missed = _stopped_by_cost(run)
    for system, counts in run.counts().items():
        if fail_under is not None and Fraction(counts["pass"], counts.total()) < Fraction(str(fail_under)):
            unscored = f" ({counts['unscored']} unscored)" if counts["unscored"] else ""
            passed = f"{counts['pass']} of {counts.total()}{unscored}"
            passed += f" in a subset with {run.manifest.subset}" if run.manifest.subset else ""
            complain("missed", f"{system} passed {passed}, which is under --fail-under {fail_under:g}.")
            missed = True
    if missed:
        raise typer.Exit(1)

"""The commands that read a run or a task file: show, replay, export, report and tasks show."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import appjudge
from appjudge.base import InputError, clip, plural
from appjudge.cli import options
from appjudge.cli.preferring import print_pairs
from appjudge.cli.statistics import Human, Seed
from appjudge.cli.terminal import plain, say

_TASK_HELP = "The task's id, or ID@SAMPLE."


def show(
    run: options.RunFolder,
    system: Annotated[str | None, typer.Argument(metavar="[SYSTEM]")] = None,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help=_TASK_HELP)] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Show every step, not only where it fell short.")] = False,
    repeat: options.Repeat = 0,
) -> None:
    """Show a run's table again, or one app's verdicts and evidence."""
    from appjudge.cli.views import print_feedback, print_run
    from appjudge.report.feedback.gathering import stored_feedback

    folder = appjudge.Run(run)
    if system is None:
        print_run(folder)
    elif task is None:
        raise InputError(f"Name the task too: appjudge show {run} {system} TASK")
    else:
        record = folder.record(system, task, repeat=repeat)
        print_feedback(stored_feedback(folder, record, every_step=steps))
        print_pairs(folder, record)


def replay(
    run: options.RunFolder,
    system: Annotated[str, typer.Argument(metavar="SYSTEM")],
    task: Annotated[str, typer.Argument(metavar="TASK", help=_TASK_HELP)],
    checkpoint: Annotated[str | None, typer.Option(metavar="ID", help="Only this checkpoint's steps.")] = None,
    screenshots: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save one for each step here.")] = None,
    repeat: options.Repeat = 0,
    no_sandbox: options.NoSandbox = False,
) -> None:
    """Take an app's recorded steps again, with no model, and say whether they go the same way."""
    from appjudge.cli.views import print_trajectory
    from appjudge.writing import write_atomically

    replays = appjudge.replay(run, system, task, checkpoint=checkpoint, repeat=repeat, allow_unconfined=no_sandbox)
    for each in replays:
        verdict = plain("as recorded", "green") if each.same else plain("DIFFERENT from the record", "red")
        print_trajectory(plain(f"{each.recorded.checkpoint or 'the sweep'}: ", "bold") + verdict, each.replayed)
        for id, result in each.replayed.numbered():
            if screenshots and result.screenshot:
                write_atomically(screenshots / f"{id}.jpg", each.screenshots[result.screenshot])
    if replays:
        say(f"\n{sum(each.same for each in replays)} of {plural(len(replays), 'trajectory')} went as recorded.")
    else:
        say(f"No steps were recorded: {appjudge.Run(run).record(system, task).reason}.")


def export(
    run: options.RunFolder,
    format: Annotated[
        Literal["jsonl", "csv", "junit", "chat", "votes", "dpo", "playwright"],
        typer.Option(
            help="The format. `chat` is training data: the generations that reach a bar. After `prefer`, `votes` has "
            "its pairs in the Arena's columns, and `dpo` has the chosen and rejected apps. `playwright` has a test for "
            "each failure."
        ),
    ] = "jsonl",
    bars: Annotated[
        list[str] | None,
        typer.Option(
            "--bar",
            metavar="SCORE=LEAST",
            help="For chat, in place of passing: such as dynamic=0.9 or appearance=3. Repeat it for several.",
        ),
    ] = None,
    per_task: Annotated[int | None, typer.Option(metavar="N", help="For chat: only each task's best N.")] = None,
    system: Annotated[str | None, typer.Option(metavar="NAME", help="For playwright: only this system.")] = None,
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="For playwright: only this task, or ID@SAMPLE.")
    ] = None,
) -> None:
    """Write a run to standard output, with one row for each app or pair, or a test for each failure."""
    least = dict(map(_bar, bars or ()))
    sys.stdout.write(appjudge.export(run, format, bars=least, per_task=per_task, system=system, task=task))


def _bar(text: str) -> tuple[str, float]:
    name, _, least = ("pass=1" if text == "pass" else text).partition("=")
    try:
        return name.strip(), float(least)
    except ValueError:
        raise InputError(f"--bar {text}: write SCORE=LEAST, such as dynamic=0.9.") from None


def report(
    run: options.RunFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="By default, report.html in the run folder.")
    ] = None,
    against: Annotated[Path | None, typer.Option(metavar="RUN", help="An earlier run to compare with.")] = None,
    human: Human = None,
    seed: Seed = 0,
    max_megabytes: Annotated[
        float, typer.Option(min=0, help="Above this size, the evidence goes in a folder beside the page.")
    ] = 25,
) -> None:
    """Write one HTML page that shows the ranking, every app's evidence, and how far to trust the judge."""
    written = appjudge.write_report(
        run, out or run / "report.html", human=human, against=against, seed=seed, max_megabytes=max_megabytes
    )
    say(f"Open the report: {written.page}")
    if written.folder:
        say(f"Its evidence is in {written.folder}, which must stay beside it.")


def show_tasks(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A task file, ours or a benchmark's.")],
    as_json: options.Json = False,
) -> None:
    """Check a task file, and show it as appjudge reads it."""
    tasks = appjudge.read_tasks(file)
    checkpoints = [checkpoint for task in tasks for checkpoint in task.checkpoints]
    scripted = sum(bool(checkpoint.steps) for checkpoint in checkpoints)
    if as_json:
        print(json.dumps({"tasks": len(tasks), "checkpoints": len(checkpoints), "scripted": scripted}))
        return
    for task in tasks:
        say(f"{task.id}: {clip(' '.join(task.prompt.split()), 100)}", "bold")
        for checkpoint in task.checkpoints:
            say(f"  {checkpoint.id} ({checkpoint.dimension}{', critical' * checkpoint.critical}): {checkpoint.text}")
            for step in checkpoint.steps:
                say(f"    {step}", "dim")
    say(f"\n{plural(len(tasks), 'task')}, {plural(len(checkpoints), 'checkpoint')}, {scripted:,} with steps.")

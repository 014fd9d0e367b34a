"""The `generate` command."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import appjudge
from appjudge.cli import options
from appjudge.cli.options import with_options
from appjudge.cli.terminal import complain, say, working
from appjudge.judges.options import WorkOptions

Kind = Annotated[Literal["page", "project"], typer.Option(help="Ask for one HTML page, or for an npm project.")]
Instructions = Annotated[Path | None, typer.Option(metavar="FILE", help="A system prompt to use in place of ours.")]


def read_instructions(file: Path | None) -> str | None:
    from appjudge.tasks.readers.documents import read_text

    return None if file is None else read_text(file).strip()


@with_options(WorkOptions)
def generate(
    tasks: Annotated[Path, typer.Argument(metavar="TASKS", help="A task file, ours or a benchmark's.")],
    out: Annotated[Path, typer.Option(metavar="APPS", help="The folder to write. The same one again resumes.")],
    models: options.Contestants = None,
    systems: options.Systems = None,
    kind: Kind = "page",
    instructions: Instructions = None,
    samples: options.Samples = 1,
    base_url: options.BaseUrl = None,
    ask_again: options.AskAgain = False,
    **given: Any,
) -> None:
    """Have models write an app for each task, and keep their raw replies, tokens and cost."""
    from appjudge.cli.views import print_blocks
    from appjudge.report.phrases import dollars
    from appjudge.report.sheets import Sheet

    with working() as on_progress:
        generated = appjudge.generate(
            tasks,
            models=options.named(models, systems),
            out=out,
            kind=kind,
            instructions=read_instructions(instructions),
            samples=samples,
            base_url=base_url,
            ask_again=ask_again,
            on_progress=on_progress,
            **given,
        )
    rows = []
    for system, replies in generated.replies.items():
        stops, usage = Counter(reply.stop for reply in replies), generated.usage(system)
        answered = len(replies) - stops[None]
        numbers = (answered, stops["cut_off"], stops["refusal"], generated.wanted - answered)
        rows.append([system, *(f"{n:,}" for n in (*numbers, usage.input_tokens, usage.output_tokens)), dollars(usage)])
    header = ["System", "Replies", "Cut off", "Refused", "Lacking", "Tokens in", "Out", "Cost"]
    print_blocks([Sheet(f"Written to {out}", header, rows)])
    say(f"Judge them: {shlex.join(['appjudge', 'judge', str(tasks), str(out)])} --out RUN --model PROVIDER/NAME")
    if generated.stopped:
        complain("stopped", "--max-cost leaves replies to write. Raise it and run again to go on.")
        raise typer.Exit(1)

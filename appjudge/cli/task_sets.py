"""The `tasks` commands."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import appjudge
from appjudge.base import FLAGS, InputError, clip, listing, plural
from appjudge.cli import options
from appjudge.cli.options import with_options
from appjudge.cli.reading import show_tasks
from appjudge.cli.terminal import complain, say, working
from appjudge.judges.options import WorkOptions

if TYPE_CHECKING:
    from appjudge.datasets.task_sets.balancing import Balanced
    from appjudge.datasets.task_sets.builder import Built, LeftOut
    from appjudge.datasets.task_sets.decontaminating import Decontaminated

app = typer.Typer(help="Check task files, and build task sets.", no_args_is_help=True)
app.command("show")(show_tasks)

TaskFile = Annotated[Path, typer.Argument(metavar="TASKS", help="A task file, or a .txt file with one request a line.")]
Out = Annotated[Path, typer.Option(metavar="FILE", help="The task file to write: .yaml, .json or .jsonl.")]
Writer = Annotated[
    str,
    typer.Option("--model", metavar="PROVIDER/NAME", help="The model, with options as in judge."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")]

_NOT_INDEPENDENT = (
    "A task and its variants are resampled as one, so variants narrow an interval less than new tasks do. "
    "To keep one of each, use `appjudge tasks balance --per-family 1`."
)


@app.command()
@with_options(WorkOptions)
def draft(
    tasks: TaskFile,
    model: Writer,
    out: Out,
    domains: Annotated[str | None, typer.Option(metavar="A,B,…", help="By default, MiniAppBench's six.")] = None,
    levels: Annotated[
        str | None, typer.Option(metavar="A,B,…", help="Easiest first. By default, Easy,Mid,Hard.")
    ] = None,
    base_url: options.BaseUrl = None,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Keep the requests that need interaction and a real-world principle, tag them, and write their checkpoints."""
    from appjudge.datasets.task_sets.drafting import DOMAINS, LEVELS

    with working() as on_progress:
        built = appjudge.task_sets.draft(
            tasks,
            model=model,
            out=out,
            domains=DOMAINS if domains is None else domains.split(","),
            levels=LEVELS if levels is None else levels.split(","),
            base_url=base_url,
            on_progress=on_progress,
            **given,
        )
    _finish(built, "request", "Read the checkpoints and correct them: a model wrote them.", as_json)


@app.command()
@with_options(WorkOptions)
def expand(
    tasks: TaskFile,
    model: Writer,
    out: Out,
    variants: Annotated[int, typer.Option(metavar="N", help="How many variants each task should have.")] = 2,
    base_url: options.BaseUrl = None,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Write the tasks with variants that keep their intent."""
    with working() as on_progress:
        built = appjudge.task_sets.expand(
            tasks, model=model, out=out, variants=variants, base_url=base_url, on_progress=on_progress, **given
        )
    _finish(built, "attempt", _NOT_INDEPENDENT, as_json)


@app.command()
def balance(
    tasks: TaskFile,
    mix: Annotated[
        list[str],
        typer.Option(
            metavar="TAG[=VALUE:SHARE,…]",
            help="Such as level=Easy:30,Mid:40,Hard:30, or just domain for equal shares. Repeat it for each tag.",
        ),
    ],
    out: Out,
    size: Annotated[int | None, typer.Option(metavar="N", help="By default, the most that meet the mix.")] = None,
    per_family: Annotated[
        int | None, typer.Option(metavar="N", help="At most this many from a task and its variants.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed draws the same sample.")] = 0,
    force: Force = False,
    as_json: options.Json = False,
) -> None:
    """Draw a sample with a stated mix of tags. Exits with 1 if it could only come near the mix."""
    from appjudge.datasets.task_sets.balancing import balance_tasks, parse_mix

    sample = balance_tasks(tasks, parse_mix(mix), size=size, per_family=per_family, seed=seed, out=out, force=force)
    if as_json:
        print(json.dumps({"out": str(out), **sample.to_dict()}, indent=1))
    else:
        _print_sample(sample, out)
    if sample.families < len(sample.tasks):
        complain("warning", f"Only {sample.families:,} of these tasks are unrelated. {_NOT_INDEPENDENT}")
    if not sample.met:
        complain("missed", " ".join(_shortfalls(sample)))
        raise typer.Exit(1)


_limit = partial(typer.Option, metavar="0-1|off", rich_help_panel="Limits of similarity")


@app.command()
def decontaminate(
    tasks: TaskFile,
    out: Out,
    against: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A test set. Repeat it for more.")] = None,
    embeddings: Annotated[bool, typer.Option("--embeddings", help="Compare meaning too, by all-MiniLM-L6-v2.")] = False,
    embedding_model: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Compare meaning too, by the ONNX model in this folder.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A preamble to leave out of the comparison. Repeatable.")
    ] = None,
    edits: Annotated[str | None, _limit(help="1 less the edit distance over the longer length. Default 0.9.")] = None,
    ngrams: Annotated[str | None, _limit(help="The Jaccard index of word 5-grams. Default 0.6.")] = None,
    words: Annotated[str | None, _limit(help="The share of words in common with a test task. Default 0.75.")] = None,
    meaning: Annotated[str | None, _limit(help="The cosine with a test task. Default 0.55.")] = None,
    duplicate_meaning: Annotated[str | None, _limit(help="The cosine within the set. Default 0.95.")] = None,
    force: Force = False,
    as_json: options.Json = False,
) -> None:
    """Remove the tasks that overlap with a test set, and near-duplicates."""
    FLAGS.set({**(FLAGS.get() or {}), "embeddings": "--embedding-model"})
    if (meaning or duplicate_meaning) and not (embeddings or embedding_model):
        raise InputError("A limit on meaning needs a model. Add --embeddings.")
    given = {
        "edits": edits,
        "ngrams": ngrams,
        "words": words,
        "meaning": meaning,
        "duplicate_meaning": duplicate_meaning,
    }
    limits = appjudge.task_sets.Limits(
        **{name: _likeness(name, text) for name, text in given.items() if text is not None}
    )
    with working(resumable=False) as on_progress:
        result = appjudge.task_sets.decontaminate(
            tasks,
            against=against or (),
            out=out,
            limits=limits,
            embeddings=embedding_model or embeddings,
            ignore=ignore or (),
            force=force,
            on_progress=on_progress,
        )
    if as_json:
        print(json.dumps({"out": str(out), **result.to_dict()}, indent=1))
        return
    _print_removals(result, out)
    if against and not (embeddings or embedding_model):
        say("Only wording was compared. To find paraphrases too, add --embeddings.")


def _likeness(name: str, text: str) -> float | None:
    try:
        return None if text.lower() == "off" else float(text)
    except ValueError:
        raise InputError(f"--{name.replace('_', '-')} takes a number up to 1, or off, not {text!r}.") from None


def _line(prompt: str) -> str:
    return clip(" ".join(prompt.split()), 100)


def _finish(built: "Built", dropped: str, advice: str, as_json: bool) -> None:
    """Exits with 1 if there is work left."""
    if as_json:
        print(json.dumps(built.to_dict(), indent=1))
    else:
        from appjudge.report.phrases import usage_line

        _print_left_out(f"Dropped {plural(len(built.dropped), dropped)}", built.dropped)
        _print_left_out(f"The model failed on {plural(len(built.faults), 'task')}", built.faults)
        earlier = f", and left the {built.earlier:,} from before as they are" * bool(built.earlier)
        say(f"Added {plural(len(built.added), 'task')} to {built.out}{earlier}.", "bold")
        say(f"In all: {usage_line(built.usage)}")
        if built.added:
            say(advice)
    if built.faults:
        complain("unfinished", f"The same command tries {listing(each.id for each in built.faults)} again.")
    if built.waiting:
        complain("stopped", f"--max-cost leaves {plural(built.waiting, 'task')} unfinished. Raise it and run again.")
    if built.faults or built.waiting:
        raise typer.Exit(1)


def _print_left_out(title: str, items: Sequence["LeftOut"]) -> None:
    if items:
        say(title, "bold")
        for item in items:
            say(f"  {item.id}: {_line(item.prompt)}")
            say(f"    {item.reason}", "dim")
        say()


def _print_sample(sample: "Balanced", out: Path) -> None:
    from appjudge.cli.views import print_blocks
    from appjudge.report.sheets import Sheet

    rows = [
        [
            each.tag,
            each.value,
            f"{each.share:.1%}",
            f"{each.available:,}",
            f"{each.wanted:,.1f}".removesuffix(".0"),
            f"{each.chosen:,}",
            "" if each.met else f"{each.chosen - each.wanted:+,.1f}".removesuffix(".0"),
        ]
        for each in sample.margins
    ]
    print_blocks([Sheet("The mix", ["Tag", "Value", "Share", "Available", "Wanted", "Chosen", "Off by"], rows, left=2)])
    if sample.outside:
        say(f"Passed over {plural(sample.outside, 'task')} with a missing tag, or a value that has no share.")
    is_exact = all(each.chosen == each.wanted for each in sample.margins)
    how = "exactly" if is_exact else "as nearly as whole tasks allow"
    verdict = f"The mix is met {how}." if sample.met else "The mix is not met."
    say(f"Wrote {plural(len(sample.tasks), 'task')} to {out}, with seed {sample.seed}. {verdict}", "bold")


def _shortfalls(sample: "Balanced") -> Iterator[str]:
    yield f"No {len(sample.tasks):,} of these tasks have that mix, so the nearest were written."
    if scarce := [each for each in sample.margins if each.available <= each.wanted - 1]:
        yield f"There are too few of {listing(f'{each.tag} {each.value} ({each.available:,})' for each in scarce)}."
    else:
        yield "Each value has enough tasks, but not in the combinations or from the families that are needed."
    if sample.largest:
        yield f"--size {sample.largest} meets it."


def _print_removals(result: "Decontaminated", out: Path) -> None:
    for each in result.removed:
        if each.score is None:
            say(f"{each.id} is of one family with {each.matched}, which overlaps with {each.test_set}", "bold")
            continue
        what = f"overlaps with {each.matched} in {each.test_set}" if each.test_set else f"repeats {each.matched}"
        say(f"{each.id} {what} ({each.measure} {each.score:.2f})", "bold")
        say(f"  removed: {_line(each.prompt)}")
        say(f"  matched: {_line(each.matched_prompt)}", "dim")
    causes = Counter(f"for overlap with {each.test_set}" if each.test_set else "as repeats" for each in result.removed)
    removed = ", ".join(f"{count:,} {cause}" for cause, count in causes.items()) or "none"
    say("\n" * bool(causes) + f"Wrote {plural(len(result.tasks), 'task')} to {out}. Removed {removed}.", "bold")

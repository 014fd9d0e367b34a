"""The measurements of the judge itself, as tables and sentences."""

import shlex
import textwrap
from collections.abc import Iterator, Sequence

from appjudge.base import clip, listing, plural
from appjudge.meta_eval.ablation import Ablation, Variant
from appjudge.meta_eval.costs import Cost
from appjudge.meta_eval.mutation.operators import FAULTS
from appjudge.meta_eval.mutation.preserving import PRESERVING_EDITS
from appjudge.meta_eval.mutation.results import Edit, Mutation, Share
from appjudge.meta_eval.webtest import WebTest
from appjudge.models.usage import Usage
from appjudge.report.phrases import command_for, dollars, usage_line
from appjudge.report.sheets import Block, Sheet, shown

MAX_EDITS = 30
MAX_STEPS = 6


def mutation_blocks(result: Mutation) -> Iterator[Block]:
    """The tables come last, where the eye lands."""
    for heading, edits in (("Survived", result.misses), ("Flipped", result.flips)):
        yield from (f"{heading}: {_edit(edit)}\n" for edit in edits[:MAX_EDITS])
        if len(edits) > MAX_EDITS:
            yield f"… and {len(edits) - MAX_EDITS:,} more, which --json lists.\n"
    yield _shares(result, "Mutants that changed behaviour", FAULTS, "Killed")
    yield _shares(result, "Behaviour-preserving edits", PRESERVING_EDITS, "Flipped")
    if result.unchanged:
        yield f"Not counted: {plural(result.unchanged, 'equivalent mutant')}, which showed no change in the browser."
    yield "A mutant is killed if the app no longer passes. Mutants are not real faults, so this is not an accuracy."
    yield from _closing(result.notes, result.usage)


def _shares(result: Mutation, title: str, kinds: Sequence[str], moved: str) -> Sheet:
    shares = {kind: result.kinds[kind] for kind in kinds}
    shares["all"] = Share.of([edit for edit in result.edits if edit.kind in kinds])
    rows = [
        [kind, *(f"{count:,}" for count in (each.edits, each.moved, each.unscored)), shown(each.share, points=True)]
        for kind, each in shares.items()
    ]
    return Sheet(f"{title}, with 95% intervals", ["Kind", "Edits", moved, "Of which unscored", "Per cent"], rows)


def _edit(edit: Edit) -> str:
    lines = [clip(line, 200) for line in edit.diff.splitlines()] if edit.kind in FAULTS else []
    if change := edit.change:
        steps = [*["…"] * (len(change.steps) > MAX_STEPS), *map(str, change.steps[-MAX_STEPS:])]
        lines += [f"After {'; '.join(steps)}:" if steps else "As it opens:", textwrap.indent(change.seen, "  ")]
    if edit.moved:
        lines.append(f"From {edit.before} to {edit.after}: {clip(edit.reason, 400)}")
    elif edit.noticed_by:
        lines.append(f"It did worse on {listing(edit.noticed_by)}, but not by enough to fail.")
    lines.append(command_for("show", edit.run, edit.judged_as))
    return f"{edit.original}, {edit.kind}\n" + textwrap.indent("\n".join(lines), "    ")


def ablation_blocks(result: Ablation) -> Iterator[Block]:
    against = "the labels" if result.reference == "labels" else "the whole judge"
    for level, unit in (("pass", "outcomes"), ("checkpoints", "checkpoints")):
        rows = [
            [
                _name(each),
                f"{fit.decided:,} of {fit.items:,}",
                shown(fit.accuracy, points=True),
                shown(fit.kappa),
                shown(fit.gain, points=True) if fit.gain else "",
            ]
            for each in result.variants
            for name, fit in each.fits.items()
            if name == level
        ]
        if rows:
            header = ["Judge", "Decided", "Per cent alike", "Kappa", "Change, of all"]
            yield Sheet(f"Agreement with {against} on {unit}, with 95% intervals", header, rows)
    yield Sheet(
        "Outcomes, and the cost of one app",
        ["Judge", "Pass", "Fail", "Unscored", *_COST_COLUMNS],
        [[_name(each), *(f"{n:,}" for n in each.outcomes.values()), *_cost(each.cost)] for each in result.variants],
    )
    yield "The change is in points against the whole judge on the same items, with an undecided one taken as wrong."
    if result.reference != "labels":
        yield "There are no labels, so this shows what each part changes, and not which verdict is right."
    yield from _closing(result.notes, result.usage)


def _name(variant: Variant) -> str:
    return f"without {variant.without}" if variant.without else "whole"


_COST_COLUMNS = ("Calls", "Tokens in", "Tokens out", "Cost")


def _cost(cost: Cost) -> list[str]:
    tokens = (f"{count:,.0f}" for count in (cost.input_tokens, cost.output_tokens))
    return [f"{cost.calls:.1f}", *tokens, dollars(Usage(cost=cost.dollars))]


def webtest_blocks(result: WebTest) -> Iterator[Block]:
    parts, overall = {"all": result.overall, **result.classes}, result.overall
    yield Sheet(
        f"{listing(result.judges)} against WebTestBench's labels on {plural(result.projects, 'project')}, "
        "with 95% intervals",
        ["Items", "Decided", "Accuracy", "Kappa"],
        [
            [name, f"{each.decided:,} of {each.items:,}", shown(each.accuracy), shown(each.kappa)]
            for name, each in parts.items()
        ],
    )
    yield Sheet(
        "On defects, where `no` and `partial` both report one",
        ["Items", "Defects", "Precision", "Recall", "F1"],
        [
            [name, f"{each.defects:,}", *map(shown, (each.precision, each.recall, each.f1))]
            for name, each in parts.items()
        ],
    )
    yield Sheet(
        "The cost of one project",
        ["", *_COST_COLUMNS, "Most tokens in"],
        [["mean", *_cost(result.cost), f"{result.cost.most_input_tokens:,}"]],
    )
    if undecided := overall.items - overall.decided:
        yield (
            f"The tables leave out {plural(undecided, 'undecided item')}. With those taken as wrong, accuracy is "
            f"{shown(overall.accuracy_of_all)} and recall {shown(overall.recall_of_all)}."
        )
    if overall.items:
        yield f"A judge that passed every item would have an accuracy of {1 - overall.defects / overall.items:.2f}."
    yield from _closing(result.notes, result.usage)
    yield f"See what each part of the judge adds: {shlex.join(['appjudge', 'ablate', result.run])}"


def _closing(notes: Sequence[str], usage: Usage) -> Iterator[str]:
    yield from notes
    if usage.calls:
        yield f"In all: {usage_line(usage)}"

"""How a run and a single app look in the terminal."""

import shlex
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich import box
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from appjudge.agents.evidence import Trajectory
from appjudge.agents.transcript import trajectory_lines
from appjudge.base import clip, listing, plural
from appjudge.calibration.labelling.unblinded import overruled_outcome, unblinded_answers
from appjudge.cli.terminal import out, plain, say
from appjudge.judges.record import Record
from appjudge.models.usage import total
from appjudge.report.feedback.fields import Feedback
from appjudge.report.phrases import command_for, dollars, score_text, usage_line
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import DIMENSIONS

if TYPE_CHECKING:
    from appjudge.report.sheets import Block
    from appjudge.runs.estimating import Estimate

MAX_ROWS = 50

_STYLES = {"pass": "green", "yes": "green", "fail": "red", "no": "red", "partial": "yellow"}


def _marked(word: str) -> Text:
    return Text(word, _STYLES.get(word, "yellow"))


def _scores(record: Record) -> list[str]:
    return [score_text(record, dimension) for dimension in DIMENSIONS]


def _table(*left: str, right: Iterable[str] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold", collapse_padding=True)
    for heading in left:
        table.add_column(heading, overflow="fold")
    for heading in right:
        table.add_column(heading, justify="right")
    return table


def print_run(run: Run) -> None:
    """Why each app that did not pass did not, and then the counts. It is not a ranking, so it is in name order."""
    in_order = sorted(run.records, key=lambda record: record.system)
    if failed := [record for record in in_order if record.outcome == "fail"]:
        shown = len(DIMENSIONS) * run.settings.has_dimensions
        table = _table("Failed", right=map(str.capitalize, DIMENSIONS[:shown]))
        table.columns[0].max_width = max(out.width // 3, 24)
        table.add_column("Why", overflow="fold")
        for record in failed[:MAX_ROWS]:
            table.add_row(plain(record, "red"), *_scores(record)[:shown], plain(clip(record.reason, 400)))
        _print_rows(table, len(failed))
    if unscored := grouped((record.reason, record) for record in in_order if record.outcome == "unscored"):
        table = _table("Unscored", "Why")
        table.columns[0].max_width = max(out.width * 2 // 5, 24)
        for reason, records in sorted(unscored.items(), key=lambda group: -len(group[1]))[:MAX_ROWS]:
            table.add_row(plain(listing(map(str, records), 3), "yellow"), plain(clip(reason, 600)))
        _print_rows(table, len(unscored))

    spent = run.spent
    priced = spent.calls > 0 and bool(run.settings.models)
    table = _table("System", right=("Apps", "Pass", "Fail", "Unscored", *(("Tokens", "Cost") if priced else ())))
    for system, counts in run.counts().items():
        usage = total(record.usage for record in run.all_records if record.system == system)
        numbers = (counts.total(), counts["pass"], counts["fail"], counts["unscored"])
        bill = (f"{usage.input_tokens + usage.output_tokens:,}", dollars(usage)) if priced else ()
        table.add_row(plain(system), *(f"{number:,}" for number in numbers), *bill)
    out.print(table)
    say()

    if subset := run.manifest.subset:
        say(subset.caveat, "yellow")
    if spent.calls:
        say(f"{'For the new panel' if run.manifest.rejudged else 'In all'}: {usage_line(spent)}")
    votes = [vote for record in run.all_records for result in record.checkpoints for vote in result.votes]
    cast = Counter(vote.model for vote in votes)
    for model, lost in Counter(vote.model for vote in votes if vote.fault or vote.rejected).items():
        say(f"{model} gave no usable verdict on {lost:,} of {plural(cast[model], 'checkpoint')}.", "yellow")
    if duplicates := sum(record.same_as is not None for record in run.records):
        say(f"Identical to another app, and so given its verdicts: {plural(duplicates, 'app')}.")
    if (reused := total(record.reused for record in run.all_records)).calls:
        say(f"Not paid again: {usage_line(reused)}")
    if skipped := run.manifest.skipped:
        say(f"Skipped {plural(len(skipped), 'task')} that no system attempted: {listing(skipped)}.")
    if faulted := [record for record in run.all_records if record.judged_at and not record.settled]:
        state = "unscored" + " or ungraded" * run.settings.grades_appearance
        say(f"Left {state} by a fault, and tried again by the same command: {plural(len(faulted), 'app')}.")
    if stood_in := sum(any(each.status == "stand-in" for each in record.libraries) for record in run.records):
        say(f"Stand-ins took the place of CDN files in {plural(stood_in, 'app')}; see `libraries` in the export.")
    if injecting := [str(record) for record in run.records if record.findings]:
        say(f"A prompt injection, or text that addresses the judge, was found in {listing(injecting)}.", "yellow")
    if split := sum(result.split for record in run.records for result in record.checkpoints):
        say(f"The panel split on {plural(split, 'checkpoint')}, marked `split` in the export.")
    if overruled := _overruled(run):
        say(f"People overruled the judge on {listing(overruled)}. The tables show the judge's own verdicts.", "yellow")
    if run.settings.repeats > 1:
        say(f"The tables show the first repeat. {_noise(run)}")
    if example := next((record for record in (*failed, *in_order) if record.judged_at), None):
        say(f"See the evidence: {command_for('show', run, example)}")
    if len(run.counts()) > 1:
        say(f"Rank them, with error bars: {shlex.join(['appjudge', 'rank', str(run.path)])}")
    if run.settings.appearance:
        say(f"Their looks: {shlex.join(['appjudge', 'rank', str(run.path), '--metric', 'appearance'])}")


def _overruled(run: Run) -> list[str]:
    answers = unblinded_answers(run)
    outcomes = ((record, overruled_outcome(record, run.tasks[record.task], answers)) for record in run.records)
    return [f"{record} (their outcome: {outcome})" for record, outcome in outcomes if outcome]


def print_estimate(estimate: "Estimate") -> None:
    say(
        f"To judge: {plural(estimate.apps, 'app')}. Already settled: {estimate.settled:,}. "
        f"Identical to another: {estimate.identical:,}.\n"
    )
    table = _table("Estimate", right=("Calls", "Input tokens", "Output tokens", "Cost"))
    cases = {"Low": estimate.low, "High": estimate.high, "Like the apps so far": estimate.so_far}
    for name, usage in cases.items():
        if usage:
            numbers = (usage.calls, usage.input_tokens, usage.output_tokens)
            table.add_row(name, *(f"{number:,}" for number in numbers), dollars(usage))
    out.print(table)
    say()
    if not estimate.high.calls:
        say("No model would be called.")
        return
    say("Low: every first plan works, and the models reply without reasoning.")
    say("High: every checkpoint takes three more turns, and each reply has 2,000 tokens of reasoning.")
    say("Neither is a bound; --max-cost is. No discount for cached input is taken off.")
    if estimate.high.cost is None:
        say("A price is unknown. State it in dollars per million tokens: --model NAME,price=IN/OUT", "yellow")


def _noise(run: Run) -> str:
    from appjudge.calibration.items import JudgeScores
    from appjudge.calibration.noise import noise
    from appjudge.calibration.results import Resampling
    from appjudge.report.sheets import noise_sentence

    found = noise(JudgeScores(run), Resampling())
    return noise_sentence(found) if found else ""


def _print_rows(table: Table, rows: int) -> None:
    out.print(table)
    if rows > MAX_ROWS:
        say(f"… and {rows - MAX_ROWS:,} more, which `appjudge export` lists.")
    say()


def print_feedback(feedback: Feedback) -> None:
    for line in feedback.as_lines():
        if line.indented:
            _indented([line.text], line.style)
        else:
            out.print(plain("") + _marked(line.mark) + plain(line.text, line.style), soft_wrap=True)


def print_blocks(blocks: Iterable["Block"]) -> None:
    for block in blocks:
        if isinstance(block, str):
            say(block)
            continue
        table = _table(*block.header[: block.left], right=block.header[block.left :])
        for row in block.rows:
            table.add_row(*map(plain, row))
        say(block.title, "bold")
        # A narrow terminal may wrap the table, but must not cut a number short.
        out.print(
            table, width=max(out.width, out.measure(table, options=out.options.update_width(1000)).maximum), crop=False
        )
        say()


def print_trajectory(heading: Text, trajectory: Trajectory) -> None:
    out.print(heading)
    _indented(trajectory_lines(trajectory))


def _indented(lines: Iterable[str], style: str = "dim") -> None:
    for line in lines:
        out.print(Padding(plain(line, style), (0, 0, 0, 4), expand=False))

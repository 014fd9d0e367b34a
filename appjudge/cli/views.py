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
from appjudge.agents.transcript import finding_line, motion_line, search_lines, trajectory_lines
from appjudge.base import clip, listing, plural
from appjudge.calibration.labelling.unblinded import Unblinded, overrule_of, overruled_outcome, unblinded_answers
from appjudge.calibration.metrics import app_key
from appjudge.cli.terminal import out, plain, say
from appjudge.judges.record import Record
from appjudge.judges.verdicts import Defect, standing_of
from appjudge.models.usage import total
from appjudge.report.phrases import command_for, dollars, grade_text, has_verdict, score_text, usage_line
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import DIMENSIONS

if TYPE_CHECKING:
    from appjudge.report.sheets import Block
    from appjudge.runs.estimating import Estimate

MAX_ROWS = 50
MAX_LOG_LINES = 30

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


def print_record(run: Run, record: Record, *, every_step: bool, files: bool = True) -> None:
    """One app's verdicts, with the steps of the checkpoints that fell short."""
    out.print(_marked(record.outcome) + plain(f": {record.reason}"), soft_wrap=True)
    answers, key = unblinded_answers(run), app_key(record)
    _indented(map(str, answers.get(key, ())), "cyan")
    if not overrule_of(answers, key) and (outcome := overruled_outcome(record, run.tasks[record.task], answers)):
        _indented([f"With the overruled verdicts, the outcome would be: {outcome}"], "cyan")
    if run.settings.has_dimensions:
        scores = ", ".join(f"{each} {score}" for each, score in zip(DIMENSIONS, _scores(record), strict=True))
        say(f"{scores} (threshold {record.threshold:g})")
    for grade in record.grades:
        say(f"\n{grade.name}: {grade_text(grade)}", "bold")
        _indented(dict.fromkeys((grade.reason, *grade.doubts)), "")
    if not record.rule.has_judge and record.judged_at:
        _print_tests(record, answers, every_output=every_step)
    if (evidence := run.evidence(record)) is None:
        return
    screenshots = run.screenshots(record) if files else {}

    def print_trajectories(trajectories: Iterable[Trajectory]) -> None:
        for trajectory in trajectories:
            _indented(trajectory_lines(trajectory))
            for id, step in trajectory.numbered():
                if step.recording and (sheet := screenshots.get(step.screenshot or "")):
                    say(f"    {'Frames' if step.recording.moved else 'Screenshot'} of {id}: {sheet}", "dim")
            last = (trajectory.repeat or trajectory.steps)[-1]
            if not last.recording and (shot := screenshots.get(last.screenshot or "")):
                say(f"    Screenshot: {shot}", "dim")

    for checkpoint, result in zip(run.tasks[record.task].checkpoints, record.checkpoints, strict=True):
        critical = ", critical" if checkpoint.critical else ""
        say()
        line = plain(f"{result.id} ({result.dimension}{critical}): {checkpoint.text}")
        if has_verdict(record, result):
            out.print(_marked(result.verdict) + "  " + line)
            _indented([result.reason + (f" [{listing(result.evidence)}]" if result.evidence else "")], "")
        else:
            out.print(line)
        _indented(map(str, answers.get(key._replace(item=result.id), ())), "cyan")
        if result.predicted not in (None, result.verdict):
            _indented([f"From the source alone, the code reviewer expected: {result.predicted}"])
        if len(result.votes) > 1:
            _indented([", ".join(f"{vote.model}: {vote.counted}" for vote in result.votes)])
        if every_step or result.verdict != "yes":
            print_trajectories(evidence.trials_of(result.id))
            _indented(line for each in evidence.searches_of(result.id) for line in search_lines(each))

    say()
    say(f"Checks passed: {', '.join(check.name for check in record.checks if check.passed) or 'none'}")
    for check in record.checks:
        if not check.passed:
            kind = "critical" if check.critical else "cosmetic"
            out.print(
                _marked("no" if check.passed is False else "unknown") + plain(f"  {check.id} ({kind}): {check.detail}")
            )
    sweeps = [trajectory for trajectory in evidence.exploration.trials if trajectory.author == "sweep"]
    print_trajectories(trajectory for trajectory in sweeps if every_step or trajectory.steps[-1].froze)
    build, findings = run.build(record), evidence.review.findings
    log = build.log.splitlines()[-MAX_LOG_LINES:] if build and build.summary.blame else []
    for heading, lines in (
        ("The end of the build log:", [clip(line, 300) for line in log]),
        ("Other defects, which change no verdict:", [line for each in record.defects for line in _defect_lines(each)]),
        ("Code findings:", [finding_line(each, standing_of(each.id, record.checkpoints)) for each in findings]),
        ("Observations:", [f"{each.id}: {each.text}" for each in evidence.observations]),
        ("Libraries:", [f"{each.status}: {each}" for each in record.libraries]),
        ("Faults:", record.faults),
    ):
        if lines:
            say(heading)
            _indented(lines, "")
    if shot := screenshots.get(evidence.opening.screenshot or ""):
        say(f"As it opens: {shot}")
    if motion := evidence.inspection.motion:
        say(motion_line(motion))
        if sheet := screenshots.get(motion.screenshot or ""):
            say(f"Its frames: {sheet}")
    if record.usage.calls:
        say(usage_line(record.usage))


def _defect_lines(defect: Defect) -> list[str]:
    steps = "; ".join(map(str, defect.steps)) or "none; the page opens with it"
    return [f"{defect.severity}: {defect.text} [{listing(defect.evidence)}]", f"  Steps: {steps}"]


def _print_tests(record: Record, answers: Unblinded, *, every_output: bool) -> None:
    say()
    for result in record.checkpoints:
        out.print(_marked(result.verdict) + plain(f"  {result.id}: {result.reason}"), soft_wrap=True)
        _indented(map(str, answers.get(app_key(record)._replace(item=result.id), ())), "cyan")
        if every_output or result.verdict != "yes":
            _indented(result.output.splitlines())
    if record.generation:
        say(f"Writing it took {usage_line(record.generation)}")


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

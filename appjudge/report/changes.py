"""A comparison of two runs, as text for a terminal or as Markdown for a pull request."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from appjudge.base import T, clip, listing, plural
from appjudge.calibration.changes.results import AppChange, CheckpointChange, RunComparison, SystemChange
from appjudge.report.sheets import in_points, metric_name, one_line


class _Style(NamedTuple):
    heading: str
    quoted: Callable[[str], str]
    """What is done to text that a user, a model or an app wrote."""
    rows: int
    """The most systems, and the most apps of one kind."""
    checkpoints: int


def _code_span(text: str) -> str:
    """GitHub links mentions, issue numbers and URLs even when they are escaped, but not in code."""
    line = clip(one_line(text), 160).replace("`", "'")
    return f"`{''.join(filter(str.isprintable, line)).strip() or '-'}`"


_TEXT = _Style("{}", lambda text: clip(one_line(text), 400), 50, 10)
# These limits keep it under the 65,536 characters of a comment. It has no table, in which a pipe would end a cell.
_MARKDOWN = _Style("**{}**", _code_span, 10, 3)


def comparison_text(comparison: RunComparison, *, markdown: bool = False) -> str:
    return "\n\n".join(_paragraphs(comparison, _MARKDOWN if markdown else _TEXT)) + "\n"


def headline(comparison: RunComparison) -> str:
    count, passed = len(comparison.regressions), comparison.passed_before
    sentences = []
    if count:
        kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(each.new for each in comparison.regressions).items())
        sentences.append(
            f"{plural(count, 'regression')} among the {plural(passed, 'app')} that passed before: {kinds}."
        )
    if comparison.pending:
        sentences.append(f"The new run is unfinished, with {plural(comparison.pending, 'app')} not judged yet.")
    if not sentences and not passed:
        return "No app passed before, so none could regress."
    return " ".join(sentences) or f"No regression among the {plural(passed, 'app')} that passed before."


def _paragraphs(comparison: RunComparison, style: _Style) -> Iterator[str]:
    yield style.heading.format(headline(comparison))
    for caveat in comparison.caveats:
        yield f"{caveat.text}: {listing(map(style.quoted, caveat.names), 8)}." if caveat.names else caveat.text
    for title, changes in (
        ("Regressions", comparison.regressions),
        ("Improvements", comparison.improvements),
        ("Other changes", comparison.other_changes),
    ):
        if changes:
            yield style.heading.format(f"{title} ({len(changes):,})")
            yield _list(changes, lambda each: "\n".join(_app(each, style)), style.rows)
    if comparison.systems:
        yield style.heading.format(f"{metric_name(comparison.metric)}, on the tasks that both runs have")
        yield _list(comparison.systems, lambda each: _system(each, style), style.rows)
        yield (
            "The intervals are paired, at 95%. They allow for the sampling of tasks and for unscored items, which "
            "count as 0 in an estimate, but not for the judge's errors."
        )


def _list(items: Sequence[T], worded: Callable[[T], str], most: int, indent: str = "") -> str:
    more = [f"… and {len(items) - most:,} more, which the JSON lists"] * (len(items) > most)
    return "\n".join(f"{indent}- {item}" for item in (*map(worded, items[:most]), *more))


def _app(change: AppChange, style: _Style) -> Iterator[str]:
    remarks = [
        *["identical source"] * change.identical,
        *["the task changed"] * change.task_changed,
        *[f"repeats: {change.repeats.count('pass')} of {len(change.repeats)} pass"] * bool(change.repeats),
        *[f"people's outcome: {change.overruled}"] * bool(change.overruled),
    ]
    states = f"still {change.new}" if change.old == change.new else f"{change.old} → {change.new}"
    line = f"{style.quoted(str(change))}: {states}" + f" ({'; '.join(remarks)})" * bool(remarks)
    # The outcome's reason often quotes a checkpoint's.
    is_repeated = any(each.new != "yes" and each.reason in change.reason for each in change.checkpoints)
    has_reason = change.reason and change.new != "pass" and not is_repeated
    yield f"{line}: {style.quoted(change.reason)}" if has_reason else line
    if checkpoints := sorted(change.checkpoints, key=lambda each: each.new == "yes"):
        yield _list(checkpoints, lambda each: _checkpoint(each, style), style.checkpoints, "  ")


def _checkpoint(change: CheckpointChange, style: _Style) -> str:
    line = f"{style.quoted(change.id)}: {change.old} → {change.new}"
    return line if change.new == "yes" else f"{line}: {style.quoted(change.reason)}"


def _system(change: SystemChange, style: _Style) -> str:
    name = " → ".join(map(style.quoted, dict.fromkeys((change.old_system, change.system))))
    result = "significant" if change.separated else "not significant"
    return (
        f"{name}: {change.old:.1%} → {change.new:.1%} on {plural(change.tasks, 'task')}. The difference in points is "
        f"{in_points(change.difference, change.low, change.high)}, which is {result}."
    )

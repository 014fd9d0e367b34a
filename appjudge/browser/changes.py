"""How a page's text changed, in lines that can be understood without the rest of the page.

A line starts with `+` if it was added, `-` if it was removed, and `=` if it is unchanged and shown for context.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, takewhile

from appjudge.base import clip, plural

NEW_SCREEN = "(a new screen, shown whole)"
ORDER_CHANGED = "(the order changed; the lines above are in the new order)"
MAX_CHANGES = 9000
"""The most characters that one step's changes may take."""

_MAX_LINES = 3000
_MAX_REMOVED = 8
_SHORT_LINE = 200
_BUTTON = r"\[(?:button|radio|clickable|image)[^\[\]=]*\]"
_CONTROL = re.compile(rf"(?:[-+=] )?{_BUTTON}")
_RUN = re.compile(rf"({_BUTTON})(?: \| \1)+")
_WORD = re.compile(r"[^\W\d_]{3}|[\u3040-\u9fff]")


def changes_between(before: Sequence[str], after: Sequence[str], under_test: Collection[str] = ()) -> tuple[str, ...]:
    """Lines that hold one of the texts `under_test` are the last to be cut."""
    if before == after:
        return ()
    before, after = folded(before), folded(after)
    old, new = set(before), set(after)
    added, deleted = [line for line in after if line not in old], [line for line in before if line not in new]
    is_mostly_new = 2 * _size(added) > _size(after)
    is_new_screen = _path(before) != _path(after) or (
        len(deleted) > min(_MAX_REMOVED, max(len(before) / 2, 3)) and is_mostly_new
    )
    if is_new_screen and len(added) > 2:
        return (NEW_SCREEN, *fit([f"{'=' if line in old else '+'} {line}" for line in after], MAX_CHANGES, under_test))
    lines = list(_differences(before[:_MAX_LINES], after[:_MAX_LINES], under_test))
    if before[_MAX_LINES:] != after[_MAX_LINES:]:
        lines.append(f"(the page also changed below its first {_MAX_LINES:,} lines, which is not shown)")
    return tuple(fit(lines, MAX_CHANGES, under_test))


def folded(lines: Sequence[str]) -> list[str]:
    """The lines, with a count in place of a control that comes several times running, such as a rating's stars."""
    counted = []
    for line, run in groupby(map(_folded_line, lines)):
        count = len(list(run))
        counted += [f"{line} x{count}"] if count > 1 and _CONTROL.fullmatch(line) else [line] * count
    return counted


def _folded_line(line: str) -> str:
    # A line that was cut short may have lost some of a run.
    return line if line.endswith("…") else _RUN.sub(lambda run: f"{run[1]} x{run[0].count(run[1])}", line)


def _size(lines: Sequence[str]) -> int:
    return sum(map(len, lines))


def _path(lines: Sequence[str]) -> str:
    return next((line.partition("?")[0].rstrip("]") for line in lines[:1] if line.startswith("[address ")), "")


def _is_row(line: str) -> bool:
    text = line.lstrip("+-= ")
    is_card = text.startswith(("[link", "[clickable", "[draggable")) and len(text) > 70
    return is_card or (" | " in text and not text.startswith(("[dialog", "[menuitem", "[option")))


def _differences(before: Sequence[str], after: Sequence[str], under_test: Collection[str]) -> Iterator[str]:
    # The matcher's shortcut ignores common lines, which only a long page can afford.
    operations = SequenceMatcher(None, before, after, autojunk=len(after) > 500).get_opcodes()
    edits = [each[1:] for each in operations if each[0] != "equal"]
    removed = {line for start, end, _, _ in edits for line in _outside_dialog(before[start:end])}
    moved = removed & {line for _, _, start, end in edits for line in _outside_dialog(after[start:end])}
    context = _context(before, after, edits, moved)
    for kind, start, end, new_start, new_end in operations:
        if kind == "equal":
            yield from (f"= {clip(after[at], _SHORT_LINE)}" for at in range(new_start, new_end) if at in context)
            continue
        deleted = [line for line in before[start:end] if line not in moved]
        added = [f"{'=' if line in moved else '+'} {line}" for line in after[new_start:new_end]]
        if len(deleted) == len(added) and all(map(_is_an_edit, deleted, added)):
            yield from (line for old, new in zip(deleted, added, strict=True) for line in (f"- {old}", new))
            continue
        shown = [
            each
            for at, each in enumerate(deleted)
            if len(deleted) <= _MAX_REMOVED or at < 2 or _holds(each, under_test)
        ]
        yield from (f"- {clip(line, _SHORT_LINE // 2)}" for line in shown[:_MAX_REMOVED])
        if unshown := len(deleted) - len(shown[:_MAX_REMOVED]):
            yield f"- (and {plural(unshown, 'more line')}, down to {clip(deleted[-1], 60)})"
        yield from added
    if moved:
        yield ORDER_CHANGED


def _outside_dialog(lines: Sequence[str]) -> Iterator[str]:
    """A dialog that comes or goes often repeats a line of the page, such as its button's name. That is no move."""
    return takewhile(lambda line: not line.startswith("[dialog"), lines)


def _is_an_edit(old: str, new: str) -> bool:
    return max(len(old), len(new)) < 40 or SequenceMatcher(None, old.split(), new.split()).ratio() > 0.5


def _context(
    before: Sequence[str], after: Sequence[str], edits: Sequence[tuple[int, int, int, int]], moved: Collection[str]
) -> set[int]:
    """The unchanged lines to show: the rest of a list that gained, lost or moved a row, and a bare number's label."""
    context: set[int] = set()
    reordered: list[int] = []
    for start, end, new_start, new_end in edits:
        old, new = before[start:end], after[new_start:new_end]
        if any(line in moved for line in (*old, *new)):
            reordered += (new_start, new_end)
        heads = [[line.partition(" | ")[0] if _is_row(line) else None for line in lines] for lines in (old, new)]
        for end_of_edit, at, direction in ((slice(1), new_start - 1, -1), (slice(-1, None), new_end, 1)):
            was, now = (each[end_of_edit] for each in heads)
            is_a_figure = len(old) == len(new) and all(len(line) <= 60 for line in new)
            while was != now and any(was + now) and not is_a_figure and 0 <= at < len(after) and _is_row(after[at]):
                context.add(at)
                at += direction
        if new and not _WORD.search(new[0]) and new_start and len(after[new_start - 1]) <= 60:
            context.add(new_start - 1)
    return context | set(range(min(reordered, default=0), max(reordered, default=0)))


def _holds(line: str, texts: Collection[str]) -> bool:
    return any(text in line for text in texts)


def fit(lines: Sequence[str], budget: int, under_test: Collection[str] = ()) -> list[str]:
    """The lines within a budget of characters. The least important go first, and each gap says how many it omits.

    The middle of a long list matters least, then what did not change. What is under test matters most.
    """
    if _size(lines) <= budget:
        return list(lines)
    depth: list[int] = []
    for is_list, run in groupby(lines, key=lambda line: _is_row(line) or ' target="css=' in line):
        length = len(list(run))
        depth += [min(at, 2 * (length - 1 - at)) if is_list else 0 for at in range(length)]

    def importance(at: int) -> tuple[bool, int, bool, int]:
        return _holds(lines[at], under_test), -max(depth[at] - 2, 0), not lines[at].startswith("= "), -at

    # Every row's beginning says more than a few whole rows do.
    texts, size = list(lines), _size(lines)
    order = sorted(range(len(lines)), key=importance)
    for at in order:
        if size > budget and depth[at] > 2 and not _holds(lines[at], under_test):
            texts[at] = clip(lines[at], _SHORT_LINE)
            size -= len(lines[at]) - len(texts[at])
    dropped = set()
    for at in order:
        if size > budget:
            dropped.add(at)
            size -= len(texts[at])
    kept: list[str] = []
    for is_dropped, group in groupby(range(len(lines)), key=dropped.__contains__):
        places = list(group)
        kept += [f"({plural(len(places), 'line')} here not shown)"] if is_dropped else [texts[at] for at in places]
    return kept

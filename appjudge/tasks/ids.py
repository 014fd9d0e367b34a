"""Matching ids that a spreadsheet or a data frame has retyped: `000001` as `1`, `1` as `1.0`, `3-4` as `4-Mar`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from appjudge.base import InputError, listing
from appjudge.tasks.grouping import grouped

KEEP_AS_TEXT = "Format the column as text, and enter the ids again as they were."

_NUMBER = re.compile(r"[+-]?[0-9]{1,40}([.,][0-9]{1,40})?([eE][+-]?[0-9]{1,3})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,.' ])[0-9]{3}(\1[0-9]{3})*")
_DATE = re.compile(r"(\w{1,9})[-/. ]+(\w{1,9})(?:[-/., ]+([0-9]{2}|[0-9]{4}))?(?:[ t]0?0:00(?::00)?)?")
_INVISIBLE = str.maketrans("\xa0\u202f", "  ", "\u200b\ufeff")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def composed(name: str) -> str:
    """Normalise to NFC with plain spaces, because macOS writes `é` as two characters and pasted text has odd spaces."""
    return (name if name.isascii() else unicodedata.normalize("NFC", name.translate(_INVISIBLE))).strip()


def match_ids(given: Mapping[str, str], known: Iterable[str], *, from_sheet: bool = False) -> dict[str, str]:
    """Map each given id to the known id that it stands for. Ids with no match are left out.

    `given` maps each id to its file and row, which the error names if the id is ambiguous. Either side may have been
    retyped. With `from_sheet`, an exact match such as `1.1` is also ambiguous when `1.10` is known too, unless some
    given id has kept its zeros, which shows that the spreadsheet did not retype the column.
    """
    known = list(dict.fromkeys(known))
    by_value = grouped((value, id) for id in known for value in _parsed_values(id))
    zeros = keeps_zeros(given), keeps_zeros(known)
    distrust_exact = from_sheet and not any(map(is_padded, given))
    matches = {}
    for id, place in given.items():
        candidates = list(dict.fromkeys(other for value in _parsed_values(id) for other in by_value.get(value, ())))
        same = [id] if id in candidates else [other for other in candidates if composed(other) == composed(id)]
        if not same:
            found = [other for other in candidates if _is_retyped(id, other, *zeros)]
        else:
            alternatives = (other for other in candidates if other not in given and _numbers(other) & _numbers(id))
            found = [*same, *alternatives] if distrust_exact else same
        if len(found) > 1:
            raise InputError(
                f"{place}: {id!r} could stand for {listing(map(repr, sorted(found)), separator=' or ')}, "
                f"which a spreadsheet saves alike. {KEEP_AS_TEXT}"
            )
        if found:
            matches[id] = found[0]
    # No spreadsheet adds zeros to one cell and not to another, so `01` beside `1` is an id of its own.
    match_counts = Counter(matches.values())
    return {id: match for id, match in matches.items() if id == match or match_counts[match] == 1 or not is_padded(id)}


def match_groups(groups: Sequence[Mapping[str, str]], known: Collection[str]) -> list[dict[str, str]]:
    """Apply `match_ids` to several sources. An id that has no match in one source is not matched in the others."""
    matches = [match_ids(group, known) for group in groups]
    unmatched = {id for group, found in zip(groups, matches, strict=True) for id in group if id not in found}
    return [{id: match for id, match in found.items() if id not in unmatched} for found in matches]


def may_be_several(id: str) -> bool:
    """Whether a spreadsheet could have turned several ids into this one, as it turns `1.10` into `1.1`."""
    return bool(re.fullmatch(r"[0-9]+[.,][0-9]*[1-9]", id)) or is_rounded(id)


def is_padded(id: str) -> bool:
    """Whether it has zeros that a spreadsheet would drop."""
    return bool(re.fullmatch(r"0[0-9]+([.,][0-9]+)?|[0-9]+[.,][0-9]+0", id))


def is_rounded(id: str) -> bool:
    """Whether it looks like a long number that has lost its last digits."""
    return bool(re.fullmatch(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]{2}|[0-9]{15}0+", id))


def _parsed_values(id: str) -> set[Hashable]:
    """The values that a spreadsheet could parse an id as. Two ids can match only if they share one."""
    text = composed(id)
    found: set[Hashable] = {text.lower() if text.lower() in ("true", "false") else text}
    return found | _numbers(text) | {(date.month, date.day) for date in _dates(text)}


def keeps_zeros(ids: Iterable[str]) -> bool:
    """Whether there is an id like `1.10`, which shows that these ids' decimals were not retyped."""
    return any(re.fullmatch(r"[0-9]+[.,][0-9]*[1-9]0+", id) for id in ids)


def _is_retyped(id: str, other: str, given_zeros: bool, known_zeros: bool) -> bool:
    """Whether two ids that parse to the same value are one id, rather than neighbours such as sections 1.1 and 1.10."""
    id, other = composed(id), composed(other)
    if shared := _numbers(id) & _numbers(other):
        if any(number == int(number) for number in shared):
            return True
        if len(id) > len(other):
            return not known_zeros
        return len(id) == len(other) or not given_zeros
    if id.lower() == other.lower():
        return True
    return any(_is_same_day(a, b) for a in _dates(id) for b in _dates(other))


def _numbers(text: str) -> set[Decimal]:
    numbers = {Decimal(text.replace(",", "."))} if _NUMBER.fullmatch(text) else set()
    return numbers | {Decimal(re.sub(r"\D", "", text))} if _GROUPED.fullmatch(text) else numbers


class _Date(NamedTuple):
    form: str
    year: str
    month: int
    day: int


def _is_same_day(a: _Date, b: _Date) -> bool:
    # Retyping changes the form, so `1-2` is never `2-1`. Only with the year first is the order certain.
    if (a.month, a.day) != (b.month, b.day) or a.form == b.form != "year first":
        return False
    if a.year and b.year:
        return a.year.endswith(b.year) or b.year.endswith(a.year)
    return len(a.year + b.year) != 2  # A spreadsheet may add the year to `1.2`, but `1.2.10` is a section.


def _dates(text: str) -> list[_Date]:
    """Every date that the text could be, whether the day or the month comes first."""
    if not (match := _DATE.fullmatch(text.lower())):
        return []
    first, second, third = match.groups()
    if third and re.fullmatch("[0-9]{4}", first):
        form, year, orders = "year first", first, [(second, third)]
    else:
        form = "year last" if third else "numbers" if (first + second).isdigit() else "named month"
        year, orders = third, [(first, second), (second, first)]
    return [
        _Date(form, year or "", number, int(day))
        for month, day in orders
        if (number := _month(month)) and day.isdecimal() and 1 <= int(day) <= 31
    ]


def _month(text: str) -> int | None:
    if text in _MONTHS:
        return _MONTHS.index(text) + 1
    return int(text) if text.isdecimal() and 1 <= int(text) <= 12 else None

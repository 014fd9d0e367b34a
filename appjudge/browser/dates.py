"""Putting a date into the browser's own fields, and into date pickers."""

import re
from contextlib import suppress
from datetime import datetime

from appjudge.browser import popups
from appjudge.browser.elements import Element
from appjudge.browser.mouse import click_on
from appjudge.browser.observations import Interrupted
from appjudge.browser.widgets import load, related

_NATIVE = {
    "date": "{0.year:04}-{0:%m-%d}",
    "datetime-local": "{0.year:04}-{0:%m-%dT%H:%M}",
    "month": "{0.year:04}-{0:%m}",
    "week": "{0:%G-W%V}",
    "time": "{0:%H:%M}",
}
_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::[\d.]+)?Z?)?"
_DATES = re.compile(rf"\s*({_DATE})(?:\s*(?:to|/|,|-|~)\s*({_DATE}))?\s*")
_MAX_PAGINGS = 150
_MAX_MONTHS_BY_MOUSE = 3


def as_native(kind: str, value: str) -> str:
    """Any ISO form of a date or time, in the one form that an <input> of this type takes."""
    if kind not in _NATIVE:
        return value
    moment = None
    with suppress(ValueError):
        moment = datetime.fromisoformat(value.strip())
    for form in ("%H:%M", "%H:%M:%S", "%I:%M %p") if kind == "time" else ():
        with suppress(ValueError):
            moment = datetime.strptime(value.strip(), form)
    if moment is None:
        return value
    seconds = f":{moment:%S}" if moment.second and "time" in kind else ""
    return _NATIVE[kind].format(moment) + seconds


def parse(value: str) -> list[datetime]:
    """An ISO date, or the two ends of a range. Empty for any other text."""
    match = _DATES.fullmatch(value)
    try:
        return [datetime.fromisoformat(text) for text in match.groups() if text] if match else []
    except ValueError:
        return []


async def pick(control: Element, dates: list[datetime]) -> bool:
    """Open the control, and choose the dates as a person would. Returns whether it has a calendar at all."""
    await popups.record_visible(control)
    await load(control.frame, "calendars")
    if not await control.call("monthsShown"):
        await popups.open_from(control)
        if not await control.call("monthsShown"):
            return False
    try:
        for date in dates:
            await _pick_day(control, date, is_range=len(dates) > 1)
    except Interrupted:
        await _close(control)
        raise
    await _close(control)
    return True


async def _close(control: Element) -> None:
    """Many pickers stay open over the rest of the form."""
    await popups.close(control, "calendarFloats")


async def _pick_day(control: Element, date: datetime, *, is_range: bool) -> None:
    month = date.year * 12 + date.month - 1
    await _go_to_month(control, month)
    day = await related(control, "day", month, date.day)
    if day is None:
        raise Interrupted("fault", f"we could not find {date:%Y-%m-%d} in the calendar")
    state = await day.call("describeDay")
    if state["disabled"]:
        raise Interrupted("missed", f"the calendar refuses {date:%Y-%m-%d}: the day is disabled")
    if is_range or not state["selected"]:  # A second click on the chosen day would clear it.
        await click_on(day)
        await popups.wait_for_popup(control.page)
    if (date.hour or date.minute) and not await control.call("setTime", date.hour, date.minute):
        raise Interrupted("fault", "we chose the day, but cannot set a time in this picker")


async def _go_to_month(control: Element, month: int) -> None:
    page, shown = control.page, await control.call("monthsShown")
    if shown and abs(month - shown[0]) > 12:
        await control.call("chooseYear", str(month // 12))
        await popups.wait_for_popup(page)
        shown = await control.call("monthsShown")
    for _ in range(_MAX_PAGINGS):
        if month in shown:
            return
        if not shown:
            break
        forward = month > shown[-1]
        last = shown[-1] if forward else shown[0]
        button = await related(control, "pagingButton", forward)
        # Some pickers remove the button at the end of their range, and leave the opposite one.
        if await (button.call("isDisabledButton") if button else related(control, "pagingButton", not forward)):
            side = "after" if forward else "before"
            raise Interrupted("missed", f"the calendar offers no month {side} {_name(last)}")
        if button is None:
            break
        if (distance := abs(month - last)) > _MAX_MONTHS_BY_MOUSE:
            await button.call("clickRepeatedly", (distance - 1) // len(shown))
        else:
            await click_on(button)
        await popups.wait_for_popup(page)
        before, shown = shown, await control.call("monthsShown")
        if shown == before:
            break
    raise Interrupted("fault", f"we could not turn the calendar to {_name(month)}")


def _name(month: int) -> str:
    return f"{month // 12}-{month % 12 + 1:02}"

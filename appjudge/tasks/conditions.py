"""The browser conditions under which a page is opened. A run sets them, and a task can override them."""

import datetime as dt
import difflib
import locale
import re
import zoneinfo
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, PlainSerializer

from appjudge.base import Frozen

_DEFAULT_DATE = dt.datetime(2025, 6, 11, 10, tzinfo=dt.UTC)
_SIDES = range(100, 8193)
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(-[a-z]{4})?(-(?:[a-z]{2}|\d{3}))?(-u(?:-[a-z\d]{2,8})+)?", re.ASCII)


@cache
def _zones() -> dict[str, str]:
    names = zoneinfo.available_timezones() - {"Factory", "localtime"}  # No browser knows these two.
    return {name.lower(): name for name in names}


def _time_zone(name: str) -> str:
    if name == "UTC":
        return name
    if known := _zones().get(name.strip().lower()):
        return known
    close = [each for each in sorted(_zones()) if each.endswith("/" + name.lower().replace(" ", "_"))]
    close += difflib.get_close_matches(name.lower(), _zones(), 1, 0.8)
    hint = f"did you mean {_zones()[close[0]]}" if close else "give an IANA name, such as Europe/Paris"
    raise ValueError(f"there is no time zone {name!r}; {hint}")


def _locale(name: str) -> str:
    known = (*locale.locale_alias.values(), *locale.windows_locale.values())
    languages = {re.split(r"[_.-]", each)[0] for each in known}
    tag = _LANGUAGE_TAG.fullmatch(name.strip().lower().replace("_", "-"))
    if not tag or tag[1] not in languages:
        raise ValueError(f"there is no locale {name!r}; give a language tag, such as de, en-GB or zh-Hant-TW")
    language, script, region, extension = tag.groups("")
    return language + script.title() + region.upper() + extension


def _pair(value: Any, separator: str) -> tuple[float, float] | None:
    try:
        first, second = map(float, re.split(separator, value) if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return None
    return first, second


def _viewport(value: Any) -> tuple[float, float]:
    if not (size := _pair(value, "[xX\u00d7]")):
        raise ValueError(f"give the width and height in pixels, such as 390x844, not {value!r}")
    if not all(side in _SIDES for side in size):
        raise ValueError(f"each side must be a whole number of pixels from {_SIDES[0]} to {_SIDES[-1]}, not {value!r}")
    return size


def _location(value: Any) -> tuple[float, float]:
    if not (place := _pair(value, ",")):
        raise ValueError(f"give a latitude and a longitude, such as 48.85 and 2.35, not {value!r}")
    if not (abs(place[0]) <= 90 and abs(place[1]) <= 180):
        raise ValueError(f"the latitude must be from -90 to 90, and then the longitude from -180 to 180, not {value!r}")
    return place


def _date(value: Any) -> dt.datetime:
    text = str(value).strip()
    try:
        date = dt.datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"give a date such as 2025-12-31 or 2025-12-31T23:30, not {value!r}") from None
    if not 1970 < date.year < 9999:
        raise ValueError(f"the year must be from 1971 to 9998, not {date.year}")
    # At midnight, an app that mixes local time with UTC would be off by a day in half of the time zones.
    return date if len(text) > len("2025-12-31") else date.replace(hour=_DEFAULT_DATE.hour)


_TimeZone = Annotated[str, AfterValidator(_time_zone)]
_Location = Annotated[tuple[float, float], BeforeValidator(_location)]
_Viewport = Annotated[
    tuple[int, int], BeforeValidator(_viewport), PlainSerializer(lambda size: f"{size[0]}x{size[1]}", when_used="json")
]


class Conditions(Frozen):
    """Fixed values for everything that could otherwise differ between two visits to a page."""

    seed: int = Field(default=0, ge=0, lt=2**31)
    date: AwareDatetime = _DEFAULT_DATE
    time_zone: _TimeZone = "UTC"
    locale: str = "en-US"
    viewport: tuple[int, int] = (1280, 800)
    touch: bool = False
    location: _Location | None = None
    """Latitude and longitude. If it is None, the page is denied geolocation."""
    hang_seconds: float = Field(default=5, gt=0)
    """The CPU seconds that a page may use without responding. A retry gets three times as many."""

    @property
    def local_date(self) -> dt.datetime:
        """The date as the page's clock shows it."""
        return self.date.astimezone(_zone(self.time_zone))


class TaskConditions(Frozen):
    """Conditions as people write them, in a task or on the command line. An omitted field overrides nothing."""

    viewport: _Viewport | None = None
    touch: bool | None = None
    locale: Annotated[str, AfterValidator(_locale)] | None = None
    time_zone: _TimeZone | None = None
    date: Annotated[dt.datetime, BeforeValidator(_date)] | None = None
    """With no offset, it is read in the time zone that is in effect."""
    location: _Location | None = None

    @property
    def stated(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    def __bool__(self) -> bool:
        return bool(self.stated)

    def __str__(self) -> str:
        return ", ".join(
            ("touch" if value else "no touch") if name == "touch" else f"{name.replace('_', ' ')} {value}"
            for name, value in self.stated.items()
        )

    def applied_to(self, conditions: Conditions) -> Conditions:
        changed = conditions.model_copy(update=self.model_dump(exclude_none=True))
        date = changed.local_date if changed.date.tzinfo else changed.date.replace(tzinfo=_zone(changed.time_zone))
        return changed.model_copy(update={"date": date})


def _zone(name: str) -> dt.tzinfo:
    return dt.UTC if name == "UTC" else zoneinfo.ZoneInfo(name)

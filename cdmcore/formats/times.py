"""Reads dates and times, and settles those such as 3/4/2031 by the dates around them."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from cdmcore.formats.limits import UnreadableError
from cdmcore.formats.values import ABSENT, plain, quoted

_TIME = re.compile(
    r"(?P<day>.{6,30}?)(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d*)?))?"
    r" ?(?P<half>[AP]M)? ?(?:Z|UTC|GMT)?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)
_LONGEST_TIME = 100
_CLEAR_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
_FORMATS_BY_ORDER = {
    "day first": ("%d %m %Y", "%d %m %y"),
    "month first": ("%m %d %Y", "%m %d %y"),
    "year first": ("%y %m %d",),
}
_ANY_ORDER = frozenset(_FORMATS_BY_ORDER)
# Providers screen about ten days ahead, and a few messages are created after TCA. Swapping day and month moves a
# date by 27 days or more.
_LEAST_NOTICE, _MOST_NOTICE = timedelta(days=-2), timedelta(days=15)


class AmbiguousDateError(UnreadableError):
    """A date can be read in more than one way."""


class Orders(NamedTuple):
    """The orders of day, month and year that fit a message's or a table's dates."""

    possible: frozenset[str] = _ANY_ORDER  # every date exists
    likely: frozenset[str] = _ANY_ORDER  # and TCA comes soon after the creation date


def read_time(text: str) -> datetime | None:
    """Read a date with a time of day, which is UTC unless it gives an offset."""
    if time := _iso_time(text.strip()):
        return time
    if plain(text).upper() in ABSENT:
        return None
    times = set(_readings(text).values())
    if len(times) > 1:
        raise AmbiguousDateError(
            f"{quoted(text)} could be day-first or month-first, and no other date settles it; write it as YYYY-MM-DD"
        )
    if re.fullmatch(r"\d{5}[.,]\d+", text.strip()):
        raise UnreadableError(f"{quoted(text)} is a spreadsheet's day number; format the column as a date and time")
    if not times:
        raise UnreadableError(f"{quoted(text)} is not a date and time such as 2024-03-13T22:37:52.618")
    return times.pop()


def settle_dates(texts: Sequence[str], of_table: Callable[[], Orders] = Orders) -> Sequence[str]:
    """Rewrite a message's dates (creation, TCA, then any others) in ISO form, if only one order fits them."""
    if all(_iso_time(text) or not text for text in texts):
        return texts
    readings = [_readings(text) for text in texts]
    if all(len(set(times.values())) < 2 for times in readings):
        return texts

    def only_reading(orders: frozenset[str]) -> Sequence[str] | None:
        ways = {
            tuple(times[order].isoformat() if times else text for times, text in zip(readings, texts, strict=True))
            for order in orders
        }
        return ways.pop() if len(ways) == 1 else None

    own = _orders(readings)
    if settled := only_reading(own.possible):
        return settled
    table = of_table()
    orders = own.likely & (table.possible or _ANY_ORDER)  # a table joined from two may have no one order
    if own.likely and not orders:
        raise AmbiguousDateError(
            f"{quoted(texts[1])} could be day-first or month-first; the row and the table disagree"
        )
    return only_reading(orders) or only_reading(orders & table.likely) or texts


def table_orders(rows: Iterable[Sequence[str]]) -> Orders:
    """Give the orders that fit every row, leaving out a row that none fits."""
    possible = likely = _ANY_ORDER
    for texts in rows:
        if (own := _orders([_readings(text) for text in texts])).possible:
            possible, likely = possible & own.possible, likely & own.likely
    return Orders(possible, likely)


def _orders(readings: Sequence[dict[str, datetime]]) -> Orders:
    possible = _ANY_ORDER.intersection(*filter(None, readings))
    created, tca = readings[:2]
    soon = {order for order in possible if created and tca and _is_soon(tca[order] - created[order])}
    return Orders(possible, frozenset(soon) or possible)


def _is_soon(notice: timedelta) -> bool:
    return _LEAST_NOTICE <= notice <= _MOST_NOTICE


def _iso_time(text: str) -> datetime | None:
    if text[8:9] == "T" and text[4] == "-" and text[11:12] == ":" and len(text) <= 24:  # the day of the year
        text = _calendar_day(text[:8]) + text[8:]
    if text[13:14] == ":" and text[7] == "-":
        for spelling in (text + "Z", text):  # most give no offset
            try:
                time = datetime.fromisoformat(spelling)
            except ValueError:
                continue
            return time if time.tzinfo else time.replace(tzinfo=UTC)
    return None


@lru_cache(maxsize=1024)
def _calendar_day(text: str) -> str:
    days = set(_days(text).values())
    return days.pop().isoformat() if len(days) == 1 else text


def _readings(text: str) -> dict[str, datetime]:
    """Give the time under each order in which it can be read."""
    text = plain(text).upper()
    if time := _iso_time(text):
        return dict.fromkeys(_ANY_ORDER, time)
    if len(text) <= _LONGEST_TIME and (match := _TIME.fullmatch(text)):
        with suppress(ValueError, OverflowError):
            return {order: _at_time_of_day(day, match) for order, day in _days(match["day"]).items()}
    return {}


@lru_cache(maxsize=1024)
def _days(text: str) -> dict[str, date]:
    words = " ".join(re.findall(r"\w+", text))
    if re.fullmatch(r"\d{4} \d{3}", words):
        day = _day(words, ("%Y %j",))
        # strptime rolls day 366 of a common year into the next.
        return dict.fromkeys(_ANY_ORDER, day) if day and day.year == int(words[:4]) else {}
    if day := _day(words, _CLEAR_FORMATS):
        return dict.fromkeys(_ANY_ORDER, day)
    return {order: day for order, formats in _FORMATS_BY_ORDER.items() if (day := _day(words, formats))}


def _day(words: str, formats: Iterable[str]) -> date | None:
    for day_format in formats:
        with suppress(ValueError):
            return datetime.strptime(words, day_format).replace(tzinfo=UTC).date()
    return None


def _at_time_of_day(day: date, match: re.Match[str]) -> datetime:
    hour = int(match["hour"]) % 12 + 12 * (match["half"] == "PM") if match["half"] else int(match["hour"])
    seconds = float((match["second"] or "0").replace(",", "."))
    if seconds >= 61:  # second 60 is a leap second
        raise ValueError(seconds)
    minute = datetime.fromisoformat(f"{day}T{hour:02}:{match['minute']}{match['offset'] or 'Z'}")
    return minute + timedelta(seconds=seconds)

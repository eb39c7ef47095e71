"""Reads single names, numbers and times, as providers and spreadsheets spell them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from cdmcore.formats.limits import UnreadableError

ABSENT = frozenset({"", "NAN", "-NAN", "N/A", "#N/A", "NA", "<NA>", "NULL", "NONE", "NIL", "-"})

_OBJECT_TYPES = {"R/B": "ROCKET BODY", "DEB": "DEBRIS", "PAY": "PAYLOAD"}  # the satellite catalogue's short forms
_MAX_TYPE_CHARACTERS = 50
_FLAGS = dict.fromkeys(("YES", "Y", "TRUE", "1"), True) | dict.fromkeys(("NO", "N", "FALSE", "0"), False)
_LENGTHS_M = {"m": 1.0, "km": 1e3, "cm": 1e-2}
_UNIT = re.compile(r"(m|km|cm)((?:\*\*|\^)?2)?(?:/s(?:ec)?(?:(?:\*\*|\^)?2)?)?")
_DASHES = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}", "-"))
_NUMBER = re.compile(r"([-+]?(?:\d++\.?\d*+|\.\d++)(?:[eEdD][-+]?\d++)?)(?:\s*+\[([^\]]*+)\]?|\s++([a-z%][\w*/^]*))?")
_TIME = re.compile(
    r"(?P<day>.{8,30}?)(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d*)?))?"
    r" ?(?P<half>[AP]M)? ?(?:Z|UTC|GMT)?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)
_DAY_FORMATS = ("%Y %j", "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d")


def quoted(text: str) -> str:
    """Quote a bad value for an error message, without letting it run on."""
    text = text.strip()
    return repr(text if len(text) <= 60 else text[:60] + "...")


def plain(text: str) -> str:
    """Undo what word processors do to digits, spaces and minus signs."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFKC", text).translate(_DASHES).strip()


def normal_key(name: str) -> str:
    """Spell a keyword or column heading one way: `Miss distance` is `MISS_DISTANCE`."""
    return "_".join(re.findall(r"[A-Z0-9]+", plain(name).upper()))


def read_text(text: str) -> str | None:
    text = " ".join(plain(text).split())
    return None if text.upper() in ABSENT else text


def read_flag(text: str) -> bool | None:
    """Read yes or no. Anything else is unknown, as an absent flag is not a no."""
    return _FLAGS.get(plain(text).upper().rstrip("."))


def read_object_type(text: str) -> str | None:
    name = plain(text).upper().replace("_", " ").rstrip(".\N{REPLACEMENT CHARACTER}")
    return read_text(_OBJECT_TYPES.get(name, name)[:_MAX_TYPE_CHARACTERS])


def read_id(text: str) -> str | None:
    """Read an id, which a spreadsheet may have turned from 25544 into 25544.0."""
    whole, _, fraction = (text := plain(text)).partition(".")
    return whole if whole.isdigit() and not fraction.strip("0") else read_text(text)


def read_number(text: str, unit: str = "") -> float | None:
    """Read a number that may be followed by its unit, and give it in `unit`; None if it is marked as absent."""
    digits, _, stated = text.partition("[")
    try:
        number = float(digits)
    except ValueError:
        if plain(digits).upper() in ABSENT:
            return None
        if not (match := _NUMBER.fullmatch(plain(text))):
            raise UnreadableError(f"{quoted(text)} is not a number") from None
        number, stated = float(match[1].lower().replace("d", "e")), match[2] or match[3] or ""
    if number != number:
        return None
    if math.isinf(number) or "_" in digits:
        raise UnreadableError(f"{quoted(text)} is not a finite number")
    stated = stated.rstrip("] \t")
    return number * _conversion(stated, unit) if stated and stated != unit else number


def read_plain_numbers(texts: Iterable[str | None], unit: str) -> list[float] | None:
    """Read several numbers in one go if they are finite and in `unit`, as nearly all are; else give None."""
    try:
        joined = "\0".join(texts).replace(f"[{unit}]", " ")  # type: ignore[arg-type]  # None raises TypeError
        numbers = list(map(float, joined.split("\0")))
    except (TypeError, ValueError):
        return None
    return numbers if "_" not in joined and math.isfinite(sum(numbers)) else None


def _conversion(stated: str, unit: str) -> float:
    """Compare only the units of length, as real messages put `[m]` on a velocity."""
    wanted = _UNIT.fullmatch(unit)
    stated = re.sub("met(?:er|re)s?", "m", plain(stated).lower().replace(" ", ""))
    if not unit and stated == "%":
        return 0.01
    if not wanted or stated.upper() in ABSENT:
        return 1.0
    if not (given := _UNIT.fullmatch(stated.rstrip("*^/"))):
        raise UnreadableError(f"the unit {quoted(stated)} can't be turned into {unit}")
    return (_LENGTHS_M[given[1]] / _LENGTHS_M[wanted[1]]) ** (2 if wanted[2] else 1)


def read_time(text: str) -> datetime | None:
    """Read a date with a time of day, which is UTC unless it gives an offset."""
    text = plain(text).upper()
    if text in ABSENT:
        return None
    if text[13:14] == ":" and text[7] == "-":
        for spelling in (text + "Z", text):  # most give no offset
            try:
                time = datetime.fromisoformat(spelling)
            except ValueError:
                continue
            return time if time.tzinfo else time.replace(tzinfo=UTC)
    if match := _TIME.fullmatch(text):
        days = _possible_days(match["day"])
        if len(days) > 1:
            raise UnreadableError(f"{quoted(text)} could be day-first or month-first; write it as YYYY-MM-DD")
        with suppress(ValueError, KeyError, OverflowError):
            return _at_time_of_day(days.pop(), match)
    raise UnreadableError(f"{quoted(text)} is not a date and time such as 2024-03-13T22:37:52.618")


def _possible_days(text: str) -> set[date]:
    words = " ".join(re.findall(r"\w+", text))
    days = set()
    for day_format in _DAY_FORMATS[:1] if re.fullmatch(r"\d{4} \d{3}", words) else _DAY_FORMATS[1:]:
        with suppress(ValueError):
            day = datetime.strptime(words, day_format).replace(tzinfo=UTC).date()
            if str(day.year) in words:  # strptime rolls day 366 of a common year into the next
                days.add(day)
    return days


def _at_time_of_day(day: date, match: re.Match[str]) -> datetime:
    hour = int(match["hour"]) % 12 + 12 * (match["half"] == "PM") if match["half"] else int(match["hour"])
    seconds = float((match["second"] or "0").replace(",", "."))
    if seconds >= 61:  # second 60 is a leap second
        raise ValueError(seconds)
    minute = datetime.fromisoformat(f"{day}T{hour:02}:{match['minute']}{match['offset'] or 'Z'}")
    return minute + timedelta(seconds=seconds)

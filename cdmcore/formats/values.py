"""Reads single names and numbers, as providers and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from pydantic import FiniteFloat, TypeAdapter

from cdmcore.formats.limits import UnreadableError

ABSENT = frozenset({"", "NAN", "-NAN", "N/A", "#N/A", "NA", "<NA>", "NULL", "NONE", "NIL", "-"})

_OBJECT_TYPES = {"R/B": "ROCKET BODY", "DEB": "DEBRIS", "PAY": "PAYLOAD"}  # the satellite catalogue's short forms
_MAX_TYPE_CHARACTERS = 50
_FLAGS = dict.fromkeys(("YES", "Y", "TRUE", "1"), True) | dict.fromkeys(("NO", "N", "FALSE", "0"), False)
_LENGTHS_M = {"m": 1.0, "km": 1e3, "cm": 1e-2}
_UNIT = re.compile(r"(m|km|cm)((?:\*\*|\^)?2)?(?:/s(?:ec)?(?:(?:\*\*|\^)?2)?)?")
_DASHES = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}", "-"))
_NUMBER = re.compile(r"([-+]?(?:\d++\.?\d*+|\.\d++)(?:[eEdD][-+]?\d++)?)(?:\s*+\[([^\]]*+)\]?|\s++([a-z%][\w*/^]*))?")
_FINITE_NUMBERS = TypeAdapter(list[FiniteFloat]).validator  # several times faster than float() on long numbers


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
    if number - number or "_" in digits:  # true of NaN and infinity
        if number != number:
            return None
        raise UnreadableError(f"{quoted(text)} is not a finite number")
    if stated and (stated := stated.rstrip().rstrip("] \t")) and stated != unit:
        return number * _conversion(stated, unit)
    return number


def read_plain_numbers(texts: Iterable[str], units: Iterable[str]) -> list[float] | None:
    """Read several numbers in one go if each is finite, and bare or followed by its unit as given; else give None."""
    digits = list(map(str.removesuffix, map(str.rstrip, texts), units))
    try:
        return None if "_" in "".join(digits) else _FINITE_NUMBERS.validate_python(digits)
    except ValueError:
        return None


@lru_cache(maxsize=256)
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

"""Turns a message's keywords, whichever form they came in, into the validated record."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from cdmcore.cdm.record import FIRST_YEAR, LAST_YEAR, Cdm
from cdmcore.formats.limits import MAX_MESSAGE_CHARACTERS, UnreadableError
from cdmcore.formats.results import Message, Refusal
from cdmcore.formats.values import (
    normal_key,
    quoted,
    read_flag,
    read_id,
    read_number,
    read_object_type,
    read_plain_numbers,
    read_text,
    read_time,
)

POSITION = ("X", "Y", "Z")
VELOCITY = ("X_DOT", "Y_DOT", "Z_DOT")
COVARIANCE = ("CR_R", "CT_R", "CT_T", "CN_R", "CN_T", "CN_N")
VELOCITY_COVARIANCE = {
    f"C{row}_{column}": "m**2/s**2" if column.endswith("DOT") else "m**2/s"
    for count, row in enumerate(("RDOT", "TDOT", "NDOT"), 4)
    for column in ("R", "T", "N", "RDOT", "TDOT", "NDOT")[:count]
}
CONTACTS = {
    "contact_position": "OPERATOR_CONTACT_POSITION",
    "operator": "OPERATOR_ORGANIZATION",
    "phone": "OPERATOR_PHONE",
    "email": "OPERATOR_EMAIL",
}
EMERGENCY_MARKS = frozenset(
    prefix + name
    for prefix in ("", "COMMENT_", "USER_DEFINED_")
    for name in ("MEETS_EMERGENCY_CRITERIA", "EMERGENCY_REPORTABLE", "MEETS_ALERTABLE_CRITERIA")
)
RELATIVE_POSITION = ("RELATIVE_POSITION_R", "RELATIVE_POSITION_T", "RELATIVE_POSITION_N")

MESSAGE_KEYWORDS = frozenset(
    {"MESSAGE_ID", "CDM_ID", "ORIGINATOR", "MESSAGE_FOR", "CREATION_DATE", "TCA", "MISS_DISTANCE", "RELATIVE_SPEED"}
    | {"COLLISION_PROBABILITY", "COLLISION_PERCENTILE", "COMMENT_SIMULATED", *RELATIVE_POSITION, *EMERGENCY_MARKS}
)
OBJECT_KEYWORDS = frozenset(
    {"OBJECT", "OBJECT_DESIGNATOR", "OBJECT_NAME", "OBJECT_TYPE", "EPHEMERIS_NAME", "REF_FRAME", "AREA_PC", "SEDR"}
    | {"TIME_LASTOB_END", "OBS_USED", "RESIDUALS_ACCEPTED", "WEIGHTED_RMS", *POSITION, *VELOCITY, *COVARIANCE}
    | {"HBR", "COMMENT_HBR", "COMMENT_OPERATOR_HARD_BODY_RADIUS", "COMMENT_EXCLUSION_VOLUME_RADIUS"}
)
# A fault in one of these never refuses a message.
DISPENSABLE = frozenset(
    {*VELOCITY_COVARIANCE, *CONTACTS.values(), *EMERGENCY_MARKS, "COVARIANCE_METHOD", "MANEUVERABLE"}
)
KEYWORDS = MESSAGE_KEYWORDS | OBJECT_KEYWORDS | DISPENSABLE

_RADIUS_COMMENTS = frozenset(keyword for keyword in KEYWORDS if keyword.endswith("_RADIUS"))
_MEETS_CRITERIA = re.compile(
    r"\W*(?:(?:THIS )?(?:CDM|EVENT|CONJUNCTION) )?MEETS (?:EMERGENCY|ALERTABLE) CRITERIA[.!* ]*"
)
_MAX_TEXT_CHARACTERS = 200
_read_label = lru_cache(maxsize=4096)(read_text)  # names, frames and originators repeat from message to message


class Section(dict[str, str]):
    """The keywords of the message or of one object, with their values as written."""

    label = ""

    def put(self, keyword: str, value: str) -> None:
        earlier = self.setdefault(keyword, value)
        if earlier is value or earlier.split() == value.split():
            return
        if keyword in VELOCITY_COVARIANCE:
            self[keyword] = ""
        elif keyword in EMERGENCY_MARKS:
            self[keyword] = value if _marks_emergency(value) else earlier
        elif keyword not in DISPENSABLE and not keyword.startswith("COMMENT"):
            raise UnreadableError(f"{self.label}{keyword} is given twice, as {quoted(earlier)} and {quoted(value)}")

    def text(self, keyword: str) -> str | None:
        return _read_label(self[keyword].strip()[:_MAX_TEXT_CHARACTERS]) if keyword in self else None

    def number(self, keyword: str, unit: str = "") -> float | None:
        try:
            return read_number(self[keyword], unit) if keyword in self else None
        except UnreadableError as error:
            raise UnreadableError(f"{self.label}{keyword}: {error}") from None

    def each_number(self, keywords: tuple[str, ...], unit: str) -> Sequence[float | None]:
        return read_plain_numbers(map(self.get, keywords), unit) or [self.number(keyword, unit) for keyword in keywords]

    def numbers(self, keywords: tuple[str, ...], unit: str) -> Sequence[float | None] | None:
        """Read a vector or matrix, which is of use only when it is whole."""
        numbers = self.each_number(keywords, unit)
        if None not in numbers:
            return numbers
        missing = [keyword for keyword in keywords if keyword not in self]
        if 0 < len(missing) < len(keywords):
            raise UnreadableError(f"{self.label}{missing[0]} is missing")
        return None

    def size(self, keyword: str, unit: str = "") -> float | None:
        """Read a figure that the assessment can do without; a garbled or negative one counts as absent."""
        if keyword not in self:
            return None
        try:
            number = read_number(self[keyword], unit)
        except UnreadableError:
            return None
        return None if number is None or number < 0 else number

    def required_time(self, keyword: str) -> datetime:
        try:
            time = read_time(self.get(keyword, ""))
        except UnreadableError as error:
            raise UnreadableError(f"{keyword}: {error}") from None
        if time is None:
            raise UnreadableError(f"{keyword} is missing")
        return time


class Keywords:
    """A message's three sections, filled from keywords and values in the order they are written."""

    def __init__(self, entries: Iterable[tuple[str, str]] = ()) -> None:
        self.message, self.object1, self.object2 = Section(), Section(), Section()
        self.object1.label, self.object2.label = "OBJECT1 ", "OBJECT2 "
        current = self.message
        radii: list[tuple[str, str]] = []  # a comment heads what follows it, which may be the next object
        for keyword, value in entries:
            if keyword in _RADIUS_COMMENTS:
                radii.append((keyword, value))
                continue
            if keyword == "OBJECT":
                current = self._object_named(value)
            section = self.message if keyword in MESSAGE_KEYWORDS else current
            if section.setdefault(keyword, value) is not value:
                section.put(keyword, value)
            while radii:
                current.put(*radii.pop(0))
        for radius in radii:
            current.put(*radius)

    def _object_named(self, value: str) -> Section:
        name = "".join(value.split()).upper()
        if name not in ("OBJECT1", "OBJECT2"):
            raise UnreadableError(f"OBJECT is {quoted(value)}, not OBJECT1 or OBJECT2")
        return self.object1 if name == "OBJECT1" else self.object2


def in_comment(text: str) -> list[tuple[str, str]]:
    """Give the keyword and value that a comment carries, if it is one that the assessment uses."""
    if _MEETS_CRITERIA.fullmatch(text.upper().strip()):
        return [("EMERGENCY_REPORTABLE", "YES")]
    written, equals, value = text.partition("=")
    keyword = comment_or_keyword("COMMENT " + written) if equals else None
    return [(keyword, value)] if keyword and keyword != "COMMENT" else []


@lru_cache(maxsize=4096)
def comment_or_keyword(written: str) -> str | None:
    """Give the standard spelling of a KVN keyword or an XML tag, or None if the assessment has no use for it."""
    keyword = normal_key(written.rpartition("}")[2])
    is_wanted = (keyword in KEYWORDS or keyword == "COMMENT") and not written.lstrip().startswith("#")
    return keyword if is_wanted else None


def read_message(source: str, line: int, text: str, parse: Callable[[], Keywords]) -> Message | Refusal:
    """Read one message with its form's parser, or say why it can't be read."""
    if len(text) > MAX_MESSAGE_CHARACTERS:
        return Refusal(source, line, f"the message is over the limit of {MAX_MESSAGE_CHARACTERS:,} characters", None)
    try:
        return Message(source, line, text, _record(parse()))
    except UnreadableError as error:
        return Refusal(source, line, str(error), text)
    except ValidationError as error:
        first = error.errors()[0]
        value = f"{' '.join(map(str, first['loc']))} is {quoted(str(first['input']))}: " if first["loc"] else ""
        return Refusal(source, line, value + first["msg"].removeprefix("Value error, ").lower(), text)


def _record(keywords: Keywords) -> Cdm:
    message, objects = keywords.message, (keywords.object1, keywords.object2)
    # NASA's `COMMENT HBR` is the combined radius wherever it stands, unless each object has its own.
    commented_m = [section.size("COMMENT_HBR", "m") or None for section in objects]
    combined_m = message.size("COMMENT_HBR", "m") or message.size("HBR", "m") or None
    if not all(commented_m):
        combined_m, commented_m = combined_m or commented_m[0] or commented_m[1], [None, None]
    relative_position_m = message.each_number(RELATIVE_POSITION, "m")
    return Cdm.model_validate(
        {
            "message_id": _message_id(message),
            "originator": (message.text("ORIGINATOR") or "").rstrip(".") or "UNKNOWN",
            "message_for": message.text("MESSAGE_FOR"),
            "tca": message.required_time("TCA"),
            "created_at": message.required_time("CREATION_DATE"),
            "miss_distance_m": message.number("MISS_DISTANCE", "m"),
            "relative_speed_m_s": message.number("RELATIVE_SPEED", "m/s"),
            "relative_position_m": None if None in relative_position_m else relative_position_m,
            "pc": _reported_pc(message),
            "hbr_m": combined_m,
            "emergency": any(_marks_emergency(message[mark]) for mark in EMERGENCY_MARKS if mark in message),
            "simulated": (message.text("COMMENT_SIMULATED") or "").upper().startswith("YES"),
            "object1": _object(objects[0], commented_m[0]),
            "object2": _object(objects[1], commented_m[1]),
        }
    )


def _marks_emergency(value: str) -> bool:
    return bool(read_flag(value) or _MEETS_CRITERIA.fullmatch(value.upper().strip()))


def _message_id(message: Section) -> str:
    """An id is only a label, so one such as `NA` is kept as it is written, and none is no fault."""
    written = " ".join(message.get("MESSAGE_ID", "").split()) or read_id(message.get("CDM_ID", "")) or ""
    return written[:_MAX_TEXT_CHARACTERS]


def _reported_pc(message: Section) -> float | None:
    """Take the highest where the 2.0 draft gives one probability for each percentile."""
    if "COLLISION_PERCENTILE" in message and len(values := message.get("COLLISION_PROBABILITY", "").split()) > 1:
        return max(read_number(value) or 0.0 for value in values)
    return message.number("COLLISION_PROBABILITY")


def _object(section: Section, commented_hbr_m: float | None) -> dict[str, Any]:
    if not (designator := read_id(section.get("OBJECT_DESIGNATOR", ""))):
        raise UnreadableError(f"{section.label}OBJECT_DESIGNATOR is missing")
    hbr_m = section.size("HBR", "m") or section.size("COMMENT_OPERATOR_HARD_BODY_RADIUS", "m") or commented_hbr_m
    return {
        "id": designator,
        "name": section.text("OBJECT_NAME"),
        "type": read_object_type(section["OBJECT_TYPE"]) if "OBJECT_TYPE" in section else None,
        "ephemeris_name": section.text("EPHEMERIS_NAME"),
        "frame": (section.text("REF_FRAME") or "").upper() or None,
        "position_km": section.numbers(POSITION, "km"),
        "velocity_km_s": section.numbers(VELOCITY, "km/s"),
        "covariance_m2": section.numbers(COVARIANCE, "m**2"),
        "velocity_covariance": _velocity_covariance(section),
        "covariance_method": (section.text("COVARIANCE_METHOD") or "").upper() or None,
        "manoeuvrable": read_flag(section.get("MANEUVERABLE", "")),
        **{field: section.text(keyword) for field, keyword in CONTACTS.items()},
        "hbr_m": hbr_m,
        "exclusion_radius_m": section.size("COMMENT_EXCLUSION_VOLUME_RADIUS", "m") or None,
        "area_m2": section.size("AREA_PC", "m**2") or None,
        "last_observed_at": _last_observed_at(section),
        "obs_used": section.size("OBS_USED"),
        "residuals_accepted_percent": section.size("RESIDUALS_ACCEPTED", "%"),
        "weighted_rms": section.size("WEIGHTED_RMS"),
        "sedr_w_kg": section.size("SEDR", "W/kg"),
    }


def _velocity_covariance(section: Section) -> list[float | None] | None:
    try:
        terms = [section.number(keyword, unit) for keyword, unit in VELOCITY_COVARIANCE.items()]
    except UnreadableError:
        return None
    return terms if all(term is not None and math.isfinite(term) for term in terms) else None


def _last_observed_at(section: Section) -> datetime | None:
    try:
        time = read_time(section["TIME_LASTOB_END"]) if "TIME_LASTOB_END" in section else None
    except UnreadableError:
        return None
    return time if time and FIRST_YEAR <= time.year <= LAST_YEAR else None

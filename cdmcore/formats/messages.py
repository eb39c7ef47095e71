"""Turns a message's keywords, whichever form they came in, into the validated record."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

from pydantic import ValidationError

from cdmcore.cdm.record import FIRST_YEAR, LAST_YEAR, Cdm
from cdmcore.formats.keywords import (
    CONTACTS,
    COVARIANCE,
    POSITION,
    RELATIVE_POSITION,
    VELOCITY,
    VELOCITY_COVARIANCE,
    Keywords,
    Section,
    marks_emergency,
)
from cdmcore.formats.limits import MAX_MESSAGE_CHARACTERS, UnreadableError
from cdmcore.formats.results import Message, Refusal
from cdmcore.formats.times import AmbiguousDateError, read_time, settle_dates
from cdmcore.formats.values import (
    quoted,
    read_flag,
    read_id,
    read_number,
    read_object_type,
    read_plain_numbers,
    read_text,
)

_MAX_TEXT_CHARACTERS = 200
# Five digits or more, or Alpha-5, where a letter stands for the first two. 0 and 99999 are placeholders.
_CATALOGUE_NUMBER = re.compile(r"(?!0*(?:99999)?$)(?:[0-9]{1,9}|[A-Z][0-9]{4})")
_NOT_UTF8 = "; the text is not UTF-8 (perhaps Windows-1252), so save it as UTF-8"


def read_message(source: str, line: int, text: str, parse: Callable[[str], Keywords]) -> Message | Refusal:
    """Read one message with its form's parser, or say why it can't be read."""
    if len(text) > MAX_MESSAGE_CHARACTERS:
        return Refusal(source, line, f"the message is over the limit of {MAX_MESSAGE_CHARACTERS:,} characters", None)
    try:
        return Message(source, line, text, _record(parse(text)))
    except UnreadableError as error:
        return Refusal(source, line, str(error) + _NOT_UTF8 * ("\N{REPLACEMENT CHARACTER}" in str(error)), text)
    except ValidationError as error:
        first = error.errors()[0]
        value = f"{' '.join(map(str, first['loc']))} is {quoted(str(first['input']))}: " if first["loc"] else ""
        return Refusal(source, line, value + first["msg"].removeprefix("Value error, ").lower(), text)


def _record(keywords: Keywords) -> Cdm:
    message = keywords.message
    try:
        tca, created_at = _time(message, "TCA"), _time(message, "CREATION_DATE")
        observed = [_last_observed_at(keywords.object1), _last_observed_at(keywords.object2)]
    except AmbiguousDateError:
        _settle_dates(keywords)
        tca, created_at = _time(message, "TCA"), _time(message, "CREATION_DATE")
        observed = [_last_observed_at(section, must_be_clear=False) for section in keywords.sections[1:]]
    relative_position_m = _RELATIVE_POSITION.plain(message) or _each_number(message, RELATIVE_POSITION)
    fields = {
        "message_id": _message_id(message),
        "originator": (_label(message.get("ORIGINATOR", "")) or "").rstrip(".") or "UNKNOWN",
        "message_for": _label(message.get("MESSAGE_FOR", "")),
        "tca": tca,
        "created_at": created_at,
        "miss_distance_m": _number(message, "MISS_DISTANCE", "m"),
        "relative_speed_m_s": _number(message, "RELATIVE_SPEED", "m/s"),
        "relative_position_m": None if None in relative_position_m else relative_position_m,
        "pc": _reported_pc(message),
        "emergency": "EMERGENCY" in message and marks_emergency(message["EMERGENCY"]),
        "simulated": (_code(message.get("COMMENT_SIMULATED", "")) or "").startswith("YES"),
        "object1": _object(keywords.object1, observed[0]),
        "object2": _object(keywords.object2, observed[1]),
    }
    _add_commented_radii(fields, keywords)
    return Cdm.model_validate(fields)


def _message_id(message: Section) -> str:
    """An id is only a label, so one such as `NA` is kept as it is written, and none is no fault."""
    written = " ".join(message.get("MESSAGE_ID", "").split()) or read_id(message.get("CDM_ID", "")) or ""
    return written[:_MAX_TEXT_CHARACTERS]


def _reported_pc(message: Section) -> float | None:
    """Take the highest where the 2.0 draft gives one probability for each percentile."""
    if "COLLISION_PERCENTILE" in message and len(values := message.get("COLLISION_PROBABILITY", "").split()) > 1:
        return max(read_number(value) or 0.0 for value in values)
    return _number(message, "COLLISION_PROBABILITY", "")


def _add_commented_radii(fields: dict[str, Any], keywords: Keywords) -> None:
    """`COMMENT HBR` and `EFFECTIVE_HBR` are the combined radius wherever they stand, unless each object has its own."""
    combined_m, first_m, second_m = map(_commented_radius_m, keywords.sections)
    if not combined_m and "HBR" in keywords.message:
        combined_m = _radius_m(keywords.message["HBR"])
    if first_m and second_m:
        for body, radius_m in ((fields["object1"], first_m), (fields["object2"], second_m)):
            body["hbr_m"] = body.get("hbr_m") or radius_m
        fields["hbr_m"] = combined_m
    else:
        fields["hbr_m"] = combined_m or first_m or second_m


def _commented_radius_m(section: Section) -> float | None:
    radius_m = _radius_m(section["COMMENT_HBR"]) if "COMMENT_HBR" in section else None
    if "EFFECTIVE_HBR" in section:
        return max(radius_m or 0, _radius_m(section["EFFECTIVE_HBR"]) or 0) or None
    return radius_m


def _object(section: Section, last_observed_at: datetime | None) -> dict[str, Any]:
    fields: dict[str, Any] = {"last_observed_at": last_observed_at}
    for keyword, field, read in _OBJECT_FIELDS:
        if keyword in section and (value := read(section[keyword])) is not None:
            fields[field] = value
    if "id" not in fields:
        raise UnreadableError(f"{section.label}OBJECT_DESIGNATOR is missing")
    if terms := _STATE_AND_COVARIANCE.plain(section):
        fields["position_km"], fields["velocity_km_s"] = terms[:3], terms[3:6]
        fields["covariance_m2"], fields["velocity_covariance"] = terms[6:12], terms[12:]
    else:
        fields["position_km"], fields["velocity_km_s"] = _numbers(section, POSITION), _numbers(section, VELOCITY)
        fields["covariance_m2"] = _numbers(section, COVARIANCE)
        fields["velocity_covariance"] = _velocity_covariance(section)
    return fields


class _Terms:
    """Several numbers that are read in one go when all are there in their standard units, as nearly all are."""

    def __init__(self, units: dict[str, str]) -> None:
        self._written, self._suffixes = itemgetter(*units), [f"[{unit}]" for unit in units.values()]

    def plain(self, section: Section) -> Sequence[float | None] | None:
        try:
            return read_plain_numbers(self._written(section), self._suffixes)
        except KeyError:
            return None


_RELATIVE_POSITION = _Terms(RELATIVE_POSITION)
_STATE_AND_COVARIANCE = _Terms(POSITION | VELOCITY | COVARIANCE | VELOCITY_COVARIANCE)


def _number(section: Section, keyword: str, unit: str) -> float | None:
    try:
        return read_number(section[keyword], unit) if keyword in section else None
    except UnreadableError as error:
        raise UnreadableError(f"{section.label}{keyword}: {error}") from None


def _each_number(section: Section, units: dict[str, str]) -> list[float | None]:
    return [_number(section, keyword, unit) for keyword, unit in units.items()]


def _numbers(section: Section, units: dict[str, str]) -> list[float | None] | None:
    """Read a vector or matrix, which is of use only when it is whole."""
    numbers = _each_number(section, units)
    if None not in numbers:
        return numbers
    missing = [keyword for keyword in units if keyword not in section]
    if 0 < len(missing) < len(units):
        raise UnreadableError(f"{section.label}{missing[0]} is missing")
    return None


def _velocity_covariance(section: Section) -> list[float | None] | None:
    try:
        terms = _numbers(section, VELOCITY_COVARIANCE) if "CRDOT_R" in section else None
    except UnreadableError:
        return None
    return terms if terms and all(math.isfinite(term or 0) for term in terms) else None


def _time(message: Section, keyword: str) -> datetime:
    try:
        time = read_time(message.get(keyword, ""))
    except UnreadableError as error:
        raise type(error)(f"{keyword}: {error}") from None
    if time is None:
        raise UnreadableError(f"{keyword} is missing")
    # Space-Track gives whole seconds, and the milliseconds in a key of their own.
    if time.microsecond or not (fraction := message.get(keyword + "_FRACTION")):
        return time
    milliseconds = _size("", fraction) or 0
    return time + timedelta(milliseconds=milliseconds) if milliseconds < 1000 and time.year <= LAST_YEAR else time


def _last_observed_at(section: Section, must_be_clear: bool = True) -> datetime | None:
    try:
        time = read_time(section["TIME_LASTOB_END"]) if "TIME_LASTOB_END" in section else None
    except UnreadableError as error:
        if must_be_clear and isinstance(error, AmbiguousDateError):
            raise
        return None
    return time if time and FIRST_YEAR <= time.year <= LAST_YEAR else None


def _settle_dates(keywords: Keywords) -> None:
    message, first, second = keywords.sections
    places = [(message, "CREATION_DATE"), (message, "TCA"), (first, "TIME_LASTOB_END"), (second, "TIME_LASTOB_END")]
    settled = settle_dates([section.get(keyword, "") for section, keyword in places])
    for (section, keyword), text in zip(places, settled, strict=True):
        section[keyword] = text


def _size(unit: str, text: str) -> float | None:
    """Read a figure that the assessment can do without; a garbled or negative one counts as absent."""
    try:
        number = read_number(text, unit)
    except UnreadableError:
        return None
    return None if number is None or number < 0 else number


def _radius_m(text: str) -> float | None:
    return _size("m", text) or None


def _catalogue_number(text: str) -> str | None:
    return number if (number := read_id(text)) and _CATALOGUE_NUMBER.fullmatch(number) else None


_remembered = lru_cache(maxsize=4096)  # names, frames and originators repeat from message to message


@_remembered
def _label(text: str) -> str | None:
    return read_text(text.strip()[:_MAX_TEXT_CHARACTERS])


@_remembered
def _code(text: str) -> str | None:
    return label.upper() if (label := _label(text)) else None


# Where two keywords give one field, the later is preferred.
_OBJECT_FIELDS: tuple[tuple[str, str, Callable[[str], object]], ...] = (
    ("OBJECT_DESIGNATOR", "id", read_id),
    ("NORAD_ID", "id", _catalogue_number),  # so that a provider with ids of its own joins the others' event
    ("OBJECT_NAME", "name", _label),
    ("OBJECT_TYPE", "type", _remembered(read_object_type)),
    ("EPHEMERIS_NAME", "ephemeris_name", _label),
    ("REFERENCE_FRAME", "frame", _code),
    ("REF_FRAME", "frame", _code),
    ("COVARIANCE_METHOD", "covariance_method", _code),
    ("MANEUVERABLE", "manoeuvrable", _remembered(read_flag)),
    *((keyword, field, _label) for field, keyword in CONTACTS.items()),
    ("OPERATOR_HBR", "hbr_m", _radius_m),
    ("HBR", "hbr_m", _radius_m),
    ("EXCLUSION_RADIUS", "exclusion_radius_m", _radius_m),
    ("AREA_PC", "area_m2", lambda text: _size("m**2", text) or None),
    ("OBS_USED", "obs_used", partial(_size, "")),
    ("RESIDUALS_ACCEPTED", "residuals_accepted_percent", partial(_size, "%")),
    ("WEIGHTED_RMS", "weighted_rms", partial(_size, "")),
    ("SEDR", "sedr_w_kg", partial(_size, "W/kg")),
)

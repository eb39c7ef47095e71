"""Reads a message laid out as one flat record, as Space-Track, TraCSS and LeoLabs do, in JSON, XML or a table."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from cdmcore.formats.keywords import SPELLINGS, Keywords, in_comment
from cdmcore.formats.values import normal_key, read_text

PUBLIC_ORIGINATOR = "cdm_public"  # those rows name none, and must not displace the full CDMs of the same event

# Keys are compared without their underscores, so that `missDistance` is MISS_DISTANCE.
_KEY = re.compile(r"(?:(?:SAT|OBJECT)([12]))?(.+?)(UNITS?)?")
_KEYWORDS = {spelling.replace("_", ""): keyword for spelling, keyword in SPELLINGS.items()}
_OF_MESSAGE = _KEYWORDS | {"CREATED": "CREATION_DATE", "MINRNG": "MISS_DISTANCE", "PC": "COLLISION_PROBABILITY"}
_OF_OBJECT = _KEYWORDS | {"ID": "OBJECT_DESIGNATOR", "NAME": "OBJECT_NAME", "EXCLVOL": "EXCLUSION_RADIUS"}
_LONGEST_KEY = 200


class Place(NamedTuple):
    section: int  # 0 for the message's own, else the object's number
    keyword: str
    is_unit: bool
    is_comment: bool  # its value may repeat its name, as in `Exclusion Volume Radius = 5 [m]`


@lru_cache(maxsize=4096)
def place_of(key: str) -> Place | None:
    if len(key) > _LONGEST_KEY or not (parts := _KEY.fullmatch(normal_key(key).replace("_", ""))):
        return None
    if not (keyword := (_OF_OBJECT if parts[1] else _OF_MESSAGE).get(parts[2])):
        return None
    section = int(parts[1]) if parts[1] and keyword != "EMERGENCY" else 0
    return Place(section, keyword, bool(parts[3]), parts[2].startswith("COMMENT"))


def flat_keywords(record: Iterable[tuple[str, str]]) -> Keywords:
    keywords = Keywords()
    units = []
    for key, value in record:
        if not (place := place_of(key)):
            continue
        section, keyword, is_unit, is_comment = place
        if not value.isprintable():  # JSON can escape NUL and half a surrogate pair, which no database takes
            value = value.replace("\0", "\N{REPLACEMENT CHARACTER}").encode(errors="replace").decode()
        if is_unit:
            units.append((keywords.sections[section], keyword, value))
        elif keyword != "COMMENT":
            keywords.sections[section].put(keyword, _without_name(value) if is_comment else value)
        elif entry := in_comment(value):
            keywords.sections[0 if entry[0] == "EMERGENCY" else section].put(*entry)
    for values, keyword, unit in units:
        if read_text(unit) and "[" not in values.get(keyword, "["):
            values[keyword] += f" [{unit}]"
    if "CDM_ID" in keywords.message and "MESSAGE_ID" not in keywords.message:
        keywords.message.setdefault("ORIGINATOR", PUBLIC_ORIGINATOR)
    return keywords


def _without_name(value: str) -> str:
    return entry[1] if "=" not in value and (entry := in_comment(value)) else value.rpartition("=")[2]

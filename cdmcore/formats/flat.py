"""Reads messages laid out as one flat record: Space-Track's `cdm` and `cdm_public`, and TraCSS, in JSON or CSV."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any

from cdmcore.formats.keywords import CONTACTS, KEYWORDS, Keywords, read_message
from cdmcore.formats.limits import MAX_MESSAGE_CHARACTERS, UnreadableError
from cdmcore.formats.results import Message, Refusal
from cdmcore.formats.tables import Layout, rows
from cdmcore.formats.values import normal_key, quoted, read_text

LOOKS_LIKE_JSON = re.compile(r'\A\s*\[\s*\]\s*\Z|^[\[ \t]*+\{\s*["}]', re.MULTILINE)
PUBLIC_ORIGINATOR = "cdm_public"  # those rows name none, and must not displace the full CDMs of the same event

_OF_OBJECT = re.compile(r"(?:SAT|OBJECT)_?([12])_(.+)")
_PUBLIC_KEYWORDS = {"CREATED": "CREATION_DATE", "MIN_RNG": "MISS_DISTANCE", "PC": "COLLISION_PROBABILITY"}
_PUBLIC_OBJECT_KEYWORDS = {
    "ID": "OBJECT_DESIGNATOR",
    "NAME": "OBJECT_NAME",
    "EXCL_VOL": "COMMENT_EXCLUSION_VOLUME_RADIUS",
}
_NAMES = ("MESSAGE_ID", "MESSAGE_FOR", "ORIGINATOR", "OBJECT_NAME", "EPHEMERIS_NAME", *CONTACTS.values())
_WRAPPER = re.compile(r'\{(?:[^{}]|\{[^{}]{0,2000}\}){0,200}?"\s*:\s*\[\s*(?=\{)')
_ARRAY_START = re.compile(r"\s*\[")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)


def read_json(source: str, text: str) -> Iterator[Message | Refusal]:
    """Decode one record at a time, whether it stands alone, on a line of its own, in an array or under a key."""
    line, counted_to, end = 1, 0, 0
    last_was_refused = False
    while (start := text.find("{", end)) >= 0:
        line, counted_to = line + text.count("\n", counted_to, start), start
        if (wrapper := _WRAPPER.match(text, start)) and '"TCA"' not in wrapper[0].upper():
            end = wrapper.end()
            continue
        try:
            record, length = _DECODER.raw_decode(text[start : start + MAX_MESSAGE_CHARACTERS])
        except (ValueError, RecursionError) as error:
            end = following if (following := text.find("{", start + 1)) >= 0 else len(text)
            cause = f"the JSON record is damaged, cut off or over {MAX_MESSAGE_CHARACTERS:,} characters: {error}"
            yield Refusal(source, line, cause, text[start : min(end, start + MAX_MESSAGE_CHARACTERS)])
            last_was_refused = True
        else:
            end = start + length
            yield read_message(source, line, text[start:end], partial(_parse_json, record))
            last_was_refused = False
    if _ARRAY_START.match(text) and not last_was_refused and text.find("]", end) < 0:
        yield Refusal(source, line, "the JSON array is cut off after this record", None)


def _parse_json(record: dict[str, Any]) -> Keywords:
    if "error" in record:
        raise UnreadableError(f"it is an error reply, not a CDM: {quoted(str(record['error']))}")
    return _keywords((key, "" if value is None else str(value)) for key, value in record.items())


def read_csv(source: str, text: str, layout: Layout) -> Iterator[Message | Refusal]:
    wanted = [(index, name, place[1]) for index, name in enumerate(layout.names) if (place := _place(name))]

    def parse(row: str) -> Keywords:
        cells = layout.cells(row)
        return _keywords(
            (name, cells[index] if keyword in _NAMES else layout.standard_number(cells[index]))
            for index, name, keyword in wanted
        )

    for line, row in rows(text, layout):
        yield read_message(source, line, f"{layout.header}\n{row}\n", partial(parse, row))


@lru_cache(maxsize=4096)
def _place(key: str) -> tuple[int, str, bool] | None:
    """Give the section (0 for the message's own), the keyword, and whether the key holds that keyword's unit."""
    key = normal_key(key)
    name = key.removesuffix("_UNIT")
    if of_object := _OF_OBJECT.fullmatch(name):
        section, keyword = int(of_object[1]), _PUBLIC_OBJECT_KEYWORDS.get(of_object[2], of_object[2])
    else:
        section, keyword = 0, _PUBLIC_KEYWORDS.get(name, name)
    return (section, keyword, name != key) if keyword in KEYWORDS else None


def _keywords(record: Iterable[tuple[str, str]]) -> Keywords:
    keywords = Keywords()
    sections = (keywords.message, keywords.object1, keywords.object2)
    units = []
    for key, value in record:
        if not (place := _place(key)):
            continue
        section, keyword, is_unit = place
        if not value.isprintable():  # JSON can escape NUL and half a surrogate pair, which no database takes
            value = value.replace("\0", "\N{REPLACEMENT CHARACTER}").encode(errors="replace").decode()
        if is_unit:
            units.append((sections[section], keyword, value))
        else:
            sections[section].put(keyword, value.rpartition("=")[2] if keyword.startswith("COMMENT") else value)
    for values, keyword, unit in units:
        if read_text(unit) and "[" not in values.get(keyword, "["):
            values[keyword] += f" [{unit}]"
    if "CDM_ID" in keywords.message and "MESSAGE_ID" not in keywords.message:
        keywords.message.setdefault("ORIGINATOR", PUBLIC_ORIGINATOR)
    return keywords

"""Reads flat records written as XML elements. TraCSS's have no root element, so no XML parser takes them."""

import re
from collections.abc import Iterator
from html import unescape

from cdmcore.formats.flat import flat_keywords, place_of
from cdmcore.formats.keywords import DISPENSABLE, Keywords
from cdmcore.formats.limits import UnreadableError
from cdmcore.formats.messages import read_message
from cdmcore.formats.results import Message, OtherText, Refusal
from cdmcore.formats.values import quoted

LOOKS_LIKE_FLAT_XML = re.compile(r"<(?:[\w.-]{1,40}:)?(?:SAT_?[12]_|TRACSS_CDM_VERS)", re.IGNORECASE)

_TAG = re.compile(
    r"<!--[^<]*?-->|<(?P<closing>/)?(?:[\w.-]{1,40}:)?(?P<name>[\w.-]++)(?P<attributes>[^<>]*+)>"
    r"(?:(?<=/>)(?P<empty>)|(?:<!\[CDATA\[(?P<raw>[^<]*?)\]\]>|(?P<value>[^<]*+))</(?:[\w.-]{1,40}:)?(?P=name)\s*>)?"
)
_UNITS = re.compile(r"""\sunits\s*=\s*["']([^"']+)""")


def read_flat_xml(source: str, text: str, line: int = 1) -> Iterator[Message | Refusal | OtherText]:
    previous_end = 0
    for start, end in _spans(text):
        if not previous_end == start == 0:
            yield OtherText(line, _TAG.sub("", text[previous_end:start]))
        line += text.count("\n", previous_end, start)
        yield read_message(source, line, text[start:end], _parse)
        line, previous_end = line + text.count("\n", start, end), end
    if not previous_end:
        raise UnreadableError("it is XML with no <cdm> element")
    yield OtherText(line, _TAG.sub("", text[previous_end:]))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """A record ends with the element around it, or else where a key comes again."""
    seen: set[str] = set()
    start = end = 0
    for tag in _TAG.finditer(text):
        name = tag["name"] or ""
        is_key = not tag["closing"] and (name.upper().endswith("_CDM_VERS") or _is_single(name))
        closes = tag["closing"] and any(_is_of_second(key) for key in seen)
        if closes or (is_key and name in seen):
            yield start, end
            seen.clear()
        if is_key:
            start = start if seen else tag.start()
            seen.add(name)
        end = tag.end()
    if seen:
        yield start, len(text) if "<" in text[end:] else end


def _is_single(name: str) -> bool:
    return bool((place := place_of(name)) and place.keyword != "COMMENT")


def _is_of_second(name: str) -> bool:
    return bool((place := place_of(name)) and place.section == 2)


def _parse(text: str) -> Keywords:
    record = []
    end = 0
    for tag in _TAG.finditer(text):
        end = tag.end()
        if not tag["name"] or tag["closing"] or not (place := place_of(tag["name"])):
            continue
        if tag["empty"] is None and tag["raw"] is None and tag["value"] is None:
            if place.keyword not in DISPENSABLE or place.keyword.endswith(("HBR", "RADIUS")):
                raise UnreadableError(f"the XML is damaged or cut off at {quoted(text[tag.start() : end + 20])}")
            continue
        value = tag["raw"] or unescape(tag["value"] or "")
        units = _UNITS.search(tag["attributes"])
        record.append((tag["name"], f"{value} [{units[1]}]" if units else value))
    if rest := text[end:].strip():
        raise UnreadableError(f"the XML is cut off at {quoted(rest)}")
    keywords = flat_keywords(record)
    keywords.check_whole()
    return keywords

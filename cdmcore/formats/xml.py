"""Reads CCSDS 508.0 XML messages: alone, one after another, or inside an `ndm` element."""

import re
from collections.abc import Iterator
from functools import partial

from lxml import etree

from cdmcore.formats.keywords import (
    DISPENSABLE,
    EMERGENCY_MARKS,
    Keywords,
    comment_or_keyword,
    in_comment,
    read_message,
)
from cdmcore.formats.limits import UnreadableError
from cdmcore.formats.results import Message, Refusal

LOOKS_LIKE_XML = re.compile(r"\A\s*<[?!\w]|^[ \t]*<(?:\?xml|cdm)\s", re.MULTILINE)

_BOUNDARY = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|(?P<closing>/)?(?:[\w.-]{1,40}:)?(?P<cdm>cdm|CDM)(?=[\s>])\s*>?)", re.DOTALL
)
_BOUNDARY_HINTS = tuple(map(re.compile, ("!--", "cdm", "CDM")))
_LONGEST_TAG_START = 43  # "</", a prefix and its colon
_NAMESPACE = re.compile(r"""(xmlns:[\w.-]+)\s*=\s*(?:"[^"<]*"|'[^'<]*')""")
_PREAMBLE_CHARACTERS = 10_000
# lxml locks a parser while it is in use, so threads may share it.
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)


def read_xml(source: str, text: str) -> Iterator[Message | Refusal]:
    """Parse each message by itself, so that a broken one stops no other and no entity is ever declared."""
    line, counted_to = 1, 0
    namespaces = None
    for start, end in _spans(text):
        if namespaces is None:
            preamble = text[: min(start, _PREAMBLE_CHARACTERS)]
            namespaces = {match[1]: match[0] for match in _NAMESPACE.finditer(preamble)}
        line, counted_to = line + text.count("\n", counted_to, start), start
        message = _with_namespaces(text[start:end], namespaces)
        yield read_message(source, line, message, partial(_parse, message))
    if namespaces is None:
        raise UnreadableError("it is XML with no <cdm> element")


def _spans(text: str) -> Iterator[tuple[int, int]]:
    start = None
    previous_end = 0
    for boundary in _boundaries(text):
        if boundary["closing"]:
            yield previous_end if start is None else start, boundary.end()
            start, previous_end = None, boundary.end()
        elif boundary["cdm"]:
            if start is not None:
                yield start, boundary.start()
            start = boundary.start()
    if start is not None:
        yield start, len(text)


def _boundaries(text: str) -> Iterator[re.Match[str]]:
    """Find what `_BOUNDARY.finditer` would, trying it only near its fixed words rather than at every tag."""
    end = 0
    for hint in sorted([found.start() for pattern in _BOUNDARY_HINTS for found in pattern.finditer(text)]):
        start = text.rfind("<", max(end, hint - _LONGEST_TAG_START), hint)
        if start >= 0 and (boundary := _BOUNDARY.match(text, start)):
            end = boundary.end()
            yield boundary


def _with_namespaces(message: str, namespaces: dict[str, str]) -> str:
    """Carry over the prefixes that an enclosing element declared."""
    if not namespaces:
        return message
    tag, bracket, rest = message.partition(">")
    inherited = "".join(f" {declaration}" for prefix, declaration in namespaces.items() if prefix not in tag)
    return tag + inherited + bracket + rest


def _parse(text: str) -> Keywords:
    try:
        root = etree.fromstring(text.encode(), _PARSER)
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"the XML is damaged or cut off: {error.msg}") from None
    entries = []
    for element in root.iter():
        tag = element.tag
        if not (keyword := comment_or_keyword(element.get("parameter", "") if tag.endswith("USER_DEFINED") else tag)):
            continue
        if tag.endswith("USER_DEFINED") and keyword not in EMERGENCY_MARKS:
            continue
        value = element.text or element.get("value", "") if keyword in EMERGENCY_MARKS else element.text or ""
        if keyword == "COMMENT":
            entries += in_comment(value)
        elif len(element) and keyword not in DISPENSABLE:
            raise UnreadableError(f"{keyword} holds other elements instead of a value")
        else:
            entries.append((keyword, f"{value} [{unit}]" if (unit := element.get("units")) else value))
    return Keywords(entries)

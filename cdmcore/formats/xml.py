"""Reads CCSDS 508.0 XML messages: alone, one after another, or inside an `ndm` element."""

import re
from collections.abc import Iterator
from html import unescape

from lxml import etree

from cdmcore.formats.flat_xml import LOOKS_LIKE_FLAT_XML, read_flat_xml
from cdmcore.formats.keywords import DISPENSABLE, Entry, Keywords, in_comment, keyword_of
from cdmcore.formats.limits import UnreadableError
from cdmcore.formats.messages import read_message
from cdmcore.formats.results import Message, OtherText, Refusal
from cdmcore.formats.signs import has_signs
from cdmcore.formats.templates import Slot, Templates
from cdmcore.formats.web_pages import shown_text

LOOKS_LIKE_XML = re.compile(r"\A\s*+<[?!\w]|<(?:\?xml|(?:[\w.-]{1,40}:)?cdm|\w{1,6}_CDM_VERS)[\s>]")

_ONE_MESSAGE = re.compile(r"""(?:<\?xml[\w\s="'.-]{0,100}+\?>)?\s*+(?=<cdm[\s>])""")
_BOUNDARY = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|(?P<closing>/)?(?:[\w.-]{1,40}:)?(?P<cdm>cdm|CDM)(?=[\s>])\s*>?)", re.DOTALL
)
_BOUNDARY_HINTS = tuple(map(re.compile, ("!--", "cdm", "CDM")))
_LONGEST_TAG_START = 43  # "</", a prefix and its colon
_NAMESPACE = re.compile(r"""(xmlns:[\w.-]+)\s*=\s*(?:"[^"<]*"|'[^'<]*')""")
_PREAMBLE_CHARACTERS = 10_000
_LONGEST_DECLARATION = 60
# lxml locks a parser while it is in use, so threads may share it.
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_CONTROL_CHARACTERS = [chr(code) for code in range(32) if chr(code) not in "\t\n"]
_OTHER_REFERENCE = re.compile("&(?!(?:amp|lt|gt|quot|apos);)")
_PLAIN_TAG = re.compile(r"""(/?)(?:[\w.-]+:)?([\w.-]+)((?:\s+[\w.:-]+\s*=\s*(?:"[^">]*"|'[^'>]*'))*)\s*(/?)>""")
_PARAMETER = re.compile(r"""\sparameter\s*=\s*["']([^"']+)""")
_UNITS = re.compile(r"""\sunits\s*=\s*["']([^"']+)""")


def read_xml(source: str, text: str) -> Iterator[Message | Refusal | OtherText]:
    """Parse each message by itself, so that a broken one stops no other and no entity is ever declared."""
    if alone := _ONE_MESSAGE.match(text):
        start = alone.end()
        result = read_message(source, 1 + text.count("\n", 0, start), text[start:].rstrip(), _parse_known)
        if isinstance(result, Message):
            return iter([result])
    return _read_each(source, text)


def _read_each(source: str, text: str) -> Iterator[Message | Refusal | OtherText]:
    line, previous_end = 1, 0
    namespaces = None
    for start, end in _spans(text):
        if namespaces is None:
            preamble = text[: min(start, _PREAMBLE_CHARACTERS)]
            namespaces = {match[1]: match[0] for match in _NAMESPACE.finditer(preamble)}
        yield from _between(line, text[previous_end:start])
        line += text.count("\n", previous_end, start)
        message = _with_namespaces(text[start:end], namespaces)
        result = read_message(source, line, message, _parse)
        if isinstance(result, Refusal) and LOOKS_LIKE_FLAT_XML.search(message):
            yield from read_flat_xml(source, message, line)
        else:
            yield result
        line, previous_end = line + text.count("\n", start, end), end
    if namespaces is not None:
        yield from _between(line, text[previous_end:])
    elif LOOKS_LIKE_FLAT_XML.search(text):
        yield from read_flat_xml(source, text)
    else:
        yield from _as_web_page(text)


def _between(line: int, text: str) -> Iterator[OtherText]:
    if len(text) > _LONGEST_DECLARATION:
        yield OtherText(line, _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text))


def _as_web_page(text: str) -> Iterator[OtherText]:
    if not has_signs(shown := shown_text(text)):
        raise UnreadableError("it is XML with no <cdm> element")
    yield OtherText(1, shown, is_string=True)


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


def _parse_known(text: str) -> Keywords:
    """A template matches one whole message and no more, so most files need no search for where messages start."""
    if _is_plain(text) and (keywords := TEMPLATES.read(text)):
        return keywords
    raise UnreadableError("its layout is not known")


def _parse(text: str) -> Keywords:
    is_plain = _is_plain(text)
    if is_plain and (keywords := TEMPLATES.read(text)):
        return keywords
    try:
        root = etree.fromstring(text.encode(), _PARSER)
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"the XML is damaged or cut off: {error.msg}") from None
    keywords = Keywords.in_order(list(filter(None, map(_element_entry, root.iter()))))
    if is_plain:
        TEMPLATES.learn(text, keywords)
    return keywords


def _is_plain(text: str) -> bool:
    """Whether the text is well-formed XML if its tags are, so that a template may read it instead of lxml."""
    is_all_in_tags = text.startswith("<") and text.find(">", text.rfind("<")) == len(text) - 1
    if not (is_all_in_tags and text.isascii()) or any(map(text.__contains__, _CONTROL_CHARACTERS)):
        return False
    return not (("]" in text and "]]>" in text) or ("&" in text and _OTHER_REFERENCE.search(text)))


def _element_entry(element: etree._Element) -> Entry | None:
    tag, value = element.tag, element.text or ""
    if tag.endswith("USER_DEFINED"):
        tag, value = "USER_DEFINED_" + element.get("parameter", ""), value or element.get("value", "")
    if not (keyword := keyword_of(tag)):
        return None
    if keyword == "COMMENT":
        return in_comment(value)
    if len(element) and keyword not in DISPENSABLE:
        raise UnreadableError(f"{keyword} holds other elements instead of a value")
    return keyword, f"{value} [{unit}]" if (unit := element.get("units")) else value


def _slot(piece: str) -> Slot | None:
    if not (tag := _PLAIN_TAG.match(piece)) or "value" in tag[3] or "&" in tag[3]:
        return None if piece else Slot("", None)
    closing, name, attributes, empty = tag.groups()
    keyword = None if closing else keyword_of(name)
    unit = f" [{units[1]}]" if (units := _UNITS.search(attributes)) else ""
    if name.endswith("USER_DEFINED") and not closing:
        named = _PARAMETER.search(attributes)
        keyword = keyword_of("USER_DEFINED_" + named[1]) if named else None
    if keyword == "COMMENT":
        return Slot(tag[0], None, read=None if empty else in_comment)
    if keyword and empty:
        return Slot(tag[0], None, read=lambda _: (keyword, unit))
    if keyword == "OBJECT":
        return Slot(tag[0], None, read=lambda value: ("OBJECT", value + unit))
    return Slot(tag[0], keyword, unit)


TEMPLATES = Templates("<", _slot, unescape)

"""Reads CCSDS 508.0 keyword = value messages, any number to a file."""

import re
from collections.abc import Iterator

from cdmcore.formats.keywords import (
    DISPENSABLE,
    KEYWORDS,
    MESSAGE_KEYWORDS,
    Entry,
    Keywords,
    in_comment,
    keyword_of,
)
from cdmcore.formats.limits import MAX_MESSAGE_CHARACTERS, UnreadableError
from cdmcore.formats.messages import read_message
from cdmcore.formats.results import Message, OtherText, Refusal
from cdmcore.formats.signs import has_signs
from cdmcore.formats.templates import Slot, Templates
from cdmcore.formats.values import quoted

LOOKS_LIKE_KVN = re.compile(
    r"^[^\S\n]*+(?:(?:CCSDS|TRACSS)_CDM_VERS|CREATION_DATE|TCA)[^\S\n]*=", re.IGNORECASE | re.MULTILINE
)

# Not tied to a line's start, so that a whole message appended to a cut-off one is still found.
_VERSION = re.compile(r"(?:CCSDS|TRACSS)_CDM_VERS[^\S\n]*=", re.IGNORECASE)
_VERSION_HINT = re.compile(r"_[Cc][Dd][Mm]_")
_SECOND_OBJECT = re.compile(r"^[^\S\n]*+OBJECT[^\S\n]*=[^\S\n]*OBJECT ?2", re.IGNORECASE | re.MULTILINE)
_OF_MESSAGE = re.compile(
    rf"^[^\S\n]*+(?:{'|'.join(sorted(MESSAGE_KEYWORDS - DISPENSABLE))})[^\S\n]*=", re.IGNORECASE | re.MULTILINE
)
_NOT_KVN = re.compile(r"^(?![^\S\n]*+(?:$|\w++[^\S\n]*=|COMMENT\b))", re.IGNORECASE | re.MULTILINE)
_COVARIANCE_TERM = re.compile(r"\s*(C([RTN]|[RTN]DOT|DRG|SRP|THR)_(?:[RTN]|[RTN]DOT|DRG|SRP|THR))\s*(?:=|$)")
_KEYWORD_LINE = re.compile(r"^[^\S\n]*+(COMMENT\b|\w++(?=[^\S\n]*+=))", re.IGNORECASE | re.MULTILINE)
_TERM_LINE = re.compile(r"^[^\S\n]*+C[A-Z]{1,4}_[A-Z]{1,4}[^\S\n]*=", re.MULTILINE)
_CUT_OFF = "the message is cut off"


def read_kvn(source: str, text: str) -> Iterator[Message | Refusal | OtherText]:
    start, line = 0, 1
    for end in _later_starts(text):
        piece = text[start:end]
        if start or _VERSION.match(piece):
            yield from _read_piece(source, line, piece)
        else:
            yield OtherText(line, piece)  # a title, a summary, or a message with no first line
        start, line = end, line + piece.count("\n")
    if not start and not _VERSION.match(text) and (start := _first_keyword(text)):
        yield OtherText(line, text[:start])
        line += text.count("\n", 0, start)
    yield from _read_piece(source, line, text[start:])


def _first_keyword(text: str) -> int:
    """Find where a message with no version line starts, below any prose or CDM in another form."""
    lines = _KEYWORD_LINE.finditer(text)
    return next((line.start() for line in lines if line[1].upper().startswith("COMMENT") or keyword_of(line[1])), 0)


def _later_starts(text: str) -> Iterator[int]:
    for hint in _VERSION_HINT.finditer(text):
        version = _VERSION.search(text, max(hint.start() - len("TRACSS"), 0), hint.end() + 100)
        if version and 0 < version.start() < hint.start():
            yield version.start()


def _read_piece(source: str, line: int, text: str) -> Iterator[Message | Refusal | OtherText]:
    """Read a message, and hand on whatever stands between it and the next."""
    result = read_message(source, line, text, _parse)
    ends_as_usual = isinstance(result, Message) and _COVARIANCE_TERM.match(_last_line(text))
    if ends_as_usual or not (end := _end_of_message(text)):
        yield result
    else:
        yield read_message(source, line, text[:end], _parse)
        yield OtherText(line + text.count("\n", 0, end), text[end:])


def _end_of_message(text: str) -> int | None:
    """Find where a CDM in another form starts, or another message's summary. Prose may stay, as it does no harm."""
    if not (second := _SECOND_OBJECT.search(text, 0, MAX_MESSAGE_CHARACTERS)):
        return None
    ends = []
    if (again := _OF_MESSAGE.search(text, second.end())) and LOOKS_LIKE_KVN.search(text, again.start()):
        ends.append(again.start())
    # A stray line within object 2 is not its end, so look beyond its last number.
    *_, last = second, *_TERM_LINE.finditer(text, second.end(), min([*ends, MAX_MESSAGE_CHARACTERS]))
    if (other := _NOT_KVN.search(text, last.end())) and has_signs(text[other.start() :]):
        ends.append(other.start())
    return min(ends, default=None)


def _parse(text: str) -> Keywords:
    if not (keywords := TEMPLATES.read(text)):
        keywords = Keywords.in_order(list(filter(None, map(_entry, text.split("\n")))))
        TEMPLATES.learn(text, keywords)
    keywords.check_whole()
    _check_last_line(text)
    return keywords


def _entry(line: str) -> Entry | None:
    written, equals, value = line.partition("=")
    if equals:
        if (keyword := keyword_of(written)) == "COMMENT":  # Space-Track writes `COMMENT =text`
            return in_comment(value)
        return (keyword, value) if keyword else None
    words = line.replace(":", " ", 1).split(maxsplit=1)
    if len(words) == 2 and words[0].upper() == "COMMENT":
        return in_comment(line.lstrip()[len("COMMENT") + 1 :])
    if words and words[0] in KEYWORDS and words[0] not in DISPENSABLE and words[0] != "OBJECT":
        raise UnreadableError(f"the line {quoted(line)} has no '='; it is damaged or cut off")
    return None


def _slot(line: str) -> Slot:
    written, equals, _ = line.partition("=")
    if not equals or (keyword := keyword_of(written)) in ("COMMENT", "OBJECT"):
        return Slot("", None, read=_entry)
    return Slot(written + equals, keyword)


TEMPLATES = Templates("\n", _slot)


def _last_line(text: str) -> str:
    return (text := text.rstrip())[text.rfind("\n") + 1 :]


def _check_last_line(text: str) -> None:
    """KVN has no closing mark, so compare the last line with what object 1 led us to expect."""
    last_line = _last_line(text)
    if not text.rstrip(" \t").endswith("\n"):
        written, equals, value = last_line.partition("=")
        if written.strip() and not written.lstrip().startswith("COMMENT"):
            in_object1 = text.find("\n" + written, 0, -len(last_line) - 2)
            had_unit = in_object1 >= 0 and "[" in text[in_object1 : text.find("\n", in_object1 + 1)]
            if (had_unit and "[" not in value) or (equals and not value.strip()):
                raise UnreadableError(f"{_CUT_OFF} in the line {quoted(last_line)}")
    if term := _COVARIANCE_TERM.match(last_line):
        closing = f"C{term[2]}_{term[2]}" if term[2] in ("DRG", "SRP", "THR") else "CNDOT_NDOT"
        if term[1] != closing and text.count(closing) == 1:
            raise UnreadableError(f"{_CUT_OFF} after {term[1]}")

"""Reads CCSDS 508.0 keyword = value messages, any number to a file."""

import re
from collections.abc import Iterator
from itertools import repeat

from cdmcore.formats.keywords import DISPENSABLE, KEYWORDS, Keywords, comment_or_keyword, in_comment, read_message
from cdmcore.formats.limits import UnreadableError
from cdmcore.formats.results import Message, Refusal
from cdmcore.formats.values import quoted

LOOKS_LIKE_KVN = re.compile(r"^[ \t]*(?:CCSDS_CDM_VERS|CREATION_DATE|TCA)[^\S\n]*=", re.IGNORECASE | re.MULTILINE)

# Not tied to a line's start, so that a whole message appended to a cut-off one is still found.
_VERSION = re.compile(r"_(?<=(?i:CCSDS)_)(?i:CDM_VERS)[^\S\n]*=")
_COVARIANCE_TERM = re.compile(r"C([RTN]|[RTN]DOT|DRG|SRP|THR)_(?:[RTN]|[RTN]DOT|DRG|SRP|THR)")
_CUT_OFF = "the message is cut off"


def read_kvn(source: str, text: str) -> Iterator[Message | Refusal]:
    start, line = 0, 1
    for version in _VERSION.finditer(text):
        end = version.start() - len("CCSDS")
        if LOOKS_LIKE_KVN.search(piece := text[start:end]) or start:  # anything else is a title or a mail header
            yield _read_one(source, line, piece)
        start, line = end, line + piece.count("\n")
    yield _read_one(source, line, text[start:])


def _read_one(source: str, line: int, text: str) -> Message | Refusal:
    return read_message(source, line, text, lambda: _parse(text))


def _parse(text: str) -> Keywords:
    entries = []
    for written, equals, value in map(str.partition, text.split("\n"), repeat("=")):
        if not equals:
            words = written.replace(":", " ").split(maxsplit=1)
            if len(words) == 2 and words[0].upper() == "COMMENT":
                entries += in_comment(words[1])
            elif words and words[0] in KEYWORDS and words[0] not in DISPENSABLE and words[0] != "OBJECT":
                raise UnreadableError(f"the line {quoted(written)} has no '='; it is damaged or cut off")
        elif keyword := comment_or_keyword(written):
            if keyword == "COMMENT":  # Space-Track writes `COMMENT =text`
                entries += in_comment(value)
            else:
                entries.append((keyword, value))
    keywords = Keywords(entries)
    _check_whole(text, keywords)
    return keywords


def _check_whole(text: str, keywords: Keywords) -> None:
    """KVN has no closing mark, so compare the end of object 2 with what object 1 led us to expect."""
    if not keywords.object2:
        raise UnreadableError(f"{_CUT_OFF}, or has no OBJECT2")
    for keyword in ("Z_DOT", "CN_N"):
        if keyword in keywords.object1 and keyword not in keywords.object2 and "CN_N" not in keywords.object2:
            raise UnreadableError(f"{_CUT_OFF}, or OBJECT2 has no {keyword}")

    last_line = text.rstrip().rpartition("\n")[2]
    written, equals, value = last_line.partition("=")
    last = written.strip()
    if not text.rstrip(" \t").endswith("\n") and last and not last.startswith("COMMENT"):
        in_object1 = text.find("\n" + written, 0, -len(last_line) - 2)
        had_unit = in_object1 >= 0 and "[" in text[in_object1 : text.find("\n", in_object1 + 1)]
        if (had_unit and "[" not in value) or (equals and not value.strip()):
            raise UnreadableError(f"{_CUT_OFF} in the line {quoted(last_line)}")
    if term := _COVARIANCE_TERM.fullmatch(last):
        closing = f"C{term[1]}_{term[1]}" if term[1] in ("DRG", "SRP", "THR") else "CNDOT_NDOT"
        if last != closing and text.count(closing) == 1:
            raise UnreadableError(f"{_CUT_OFF} after {last}")

"""Recognises the form of a text, and reads every CDM in it, even where it mixes forms."""

import re
from collections.abc import Iterator
from dataclasses import replace

from cdmcore.formats.csv_rows import read_csv
from cdmcore.formats.json_records import LOOKS_LIKE_JSON, read_json
from cdmcore.formats.kelvins import read_kelvins_table
from cdmcore.formats.kvn import LOOKS_LIKE_KVN, read_kvn
from cdmcore.formats.limits import MAX_REFUSALS, MAX_TEXT_DEPTH, UnreadableError
from cdmcore.formats.results import KelvinsTable, Message, OtherText, Refusal
from cdmcore.formats.signs import ENCODED_FILE, has_signs
from cdmcore.formats.tables import Layout, find_layout
from cdmcore.formats.values import quoted
from cdmcore.formats.xml import LOOKS_LIKE_XML, read_xml

_HEAD_CHARACTERS = 20_000
_QUOTE_MARKS = re.compile(r"^(?:[ \t]*+>)++ ?", re.MULTILINE)
_QUOTED_LINE = re.compile(r"\n[ \t]*+>")  # quick to look for
_QUOTED_CDM = re.compile(r"^[ \t]*+>.*?(?:CDM_VERS|TCA)", re.MULTILINE | re.IGNORECASE)
_SOCRATES = re.compile(r"NORAD_CAT_ID_1.{1,1000}MAX_PROB", re.DOTALL | re.IGNORECASE)

_Found = Message | KelvinsTable | Refusal | OtherText


def read_text(source: str, text: str) -> Iterator[Message | KelvinsTable | Refusal]:
    refusal_count = 0
    for result in _read_all(source, text, 0):
        refusal_count += isinstance(result, Refusal)
        if refusal_count > MAX_REFUSALS:
            cause = f"it has over {MAX_REFUSALS:,} bad messages or rows, so the rest was not read"
            yield Refusal(source, None, cause, None)
            return
        yield result


def _read_all(source: str, text: str, depth: int) -> Iterator[Message | KelvinsTable | Refusal]:
    try:
        if depth > MAX_TEXT_DEPTH:
            raise UnreadableError(f"one form holds another more than {MAX_TEXT_DEPTH} deep; save each CDM by itself")
        for found in _read_by_form(source, text):
            if not isinstance(found, OtherText):
                yield found
            elif has_signs(found.text):
                yield from (_placed(result, found) for result in _read_all(source, found.text, depth + 1))
    except UnreadableError as error:
        yield Refusal(source, None, str(error), None)


def _placed(result: Message | KelvinsTable | Refusal, within: OtherText) -> Message | KelvinsTable | Refusal:
    if isinstance(result, KelvinsTable):
        return result
    return replace(result, line=within.line + (0 if within.is_string else (result.line or 1) - 1))


def _read_by_form(source: str, text: str) -> Iterator[_Found]:
    if LOOKS_LIKE_XML.match(text):
        return read_xml(source, text)
    if ">" in text and (text[0] == ">" or _QUOTED_LINE.search(text)) and _QUOTED_CDM.search(text):
        text = _QUOTE_MARKS.sub("", text)
    return read_kvn(source, text) if LOOKS_LIKE_KVN.match(text) else _read_among_prose(source, text)


def _read_among_prose(source: str, text: str) -> Iterator[_Found]:
    if encoded := ENCODED_FILE.search(text):
        cause = "an encoded attachment here could not be unpacked; save it by itself, or the whole mail as .eml"
        yield Refusal(source, text.count("\n", 0, encoded.start()) + 1, cause, None)
        text = ENCODED_FILE.sub("", text)
        if not has_signs(text):
            return
    yield from _search_for_form(source, text)


def _search_for_form(source: str, text: str) -> Iterator[_Found]:
    head = text[:_HEAD_CHARACTERS]
    if _SOCRATES.search(head) and not has_signs(text):
        raise UnreadableError(
            "it is a CelesTrak SOCRATES report, not a CDM: it has only a maximum Pc, from element sets with no"
            " covariance; ask your provider for the CDM of that pass"
        )
    if LOOKS_LIKE_JSON.match(head):
        return read_json(source, text)
    for sample in (head, text):  # a large table is known by its head, but a mail's CDM may come after much prose
        if LOOKS_LIKE_KVN.search(sample):
            return read_kvn(source, text)
        if layout := find_layout(text):
            return _read_table(source, text, layout)
        if LOOKS_LIKE_JSON.search(sample):
            return read_json(source, text)
        if LOOKS_LIKE_XML.search(sample):
            return read_xml(source, text)
    if not text or text.isspace():
        raise UnreadableError("the file is empty")
    raise UnreadableError(f"it is not a CDM in KVN, XML, JSON or CSV, nor a Kelvins table; it starts {quoted(head)}")


def _read_table(source: str, text: str, layout: Layout) -> Iterator[_Found]:
    yield OtherText(1, text[: max(layout.body_start - len(layout.header) - 1, 0)])
    yield from (read_csv if "TCA" in layout.names else read_kelvins_table)(source, text, layout)

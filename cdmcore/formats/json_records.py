"""Finds the CDMs in JSON: flat or nested records, or whole messages in strings, at any depth of a reply."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from cdmcore.formats.decoding import decode
from cdmcore.formats.flat import flat_keywords, place_of
from cdmcore.formats.keywords import Keywords, object_number
from cdmcore.formats.limits import MAX_JSON_DEPTH, MAX_MESSAGE_CHARACTERS, UnreadableError
from cdmcore.formats.messages import read_message
from cdmcore.formats.results import Message, OtherText, Refusal
from cdmcore.formats.signs import has_signs
from cdmcore.formats.values import quoted

LOOKS_LIKE_JSON = re.compile(
    r'\A\s*+\[\s*+(?:\]\s*+\Z|"(?:<|\w+_CDM_VERS))|^[\[ \t]*+\{\s*+["}]|\A\s*+\[\s*+\{', re.MULTILINE
)

_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_START = re.compile(r'\{|\[(?=\s*+(?:[\[{"]|\Z))')
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_BRACE = re.compile(r"\{")
_PUNCTUATION = re.compile(r"(?:[\s,:\d.eE+-]++|true|false|null|NaN|Infinity)*+")
_KEY = re.compile(r'"(\w{1,80})"\s*+:')
_UNDECODED = "{?"
_SHORTEST_MESSAGE = 100
_TOO_DEEP = f"the JSON is damaged, or nested more than {MAX_JSON_DEPTH} deep, so the rest was not read"
_OBJECT_KEY = re.compile(r"(?:SAT|OBJECT)_?([12])", re.IGNORECASE)

Record = dict[str, Any]
_Found = Message | Refusal | OtherText


def read_json(source: str, text: str) -> Iterator[_Found]:
    try:
        yield from _Reader(source, text).read()
    except RecursionError:
        raise UnreadableError(_TOO_DEEP) from None


class _Reader:
    """Decodes one record at a time, so that a damaged one stops no other, and steps into whatever holds records."""

    def __init__(self, source: str, text: str) -> None:
        self._source, self._text = source, text
        self._position = 0
        self._line, self._counted_to = 1, 0
        self._open: list[str] = []  # the brackets and braces around the position
        self._was_damaged = False

    def read(self) -> Iterator[_Found]:
        text = self._text
        while token := self._next_token():
            if not self._open:
                yield from self._between(token.start())
            elif self._is_astray(token):
                yield self._damaged(self._position, "it is not JSON here")
                continue
            self._position = token.end()
            if token[0] == "{":
                yield from self._object(token.start())
            elif token[0] == "[":
                self._open.append("[")
            elif token[0] in "]}":
                self._open.pop()
            elif len(token[0]) > _SHORTEST_MESSAGE:
                yield OtherText(self._line_at(token.start()), _string(token[0]), is_string=True)
            if len(self._open) > MAX_JSON_DEPTH:
                raise UnreadableError(_TOO_DEEP)
        if self._open:
            yield Refusal(self._source, self._line, "the JSON is cut off after this line", None)
        yield from self._between(len(text))

    def _next_token(self) -> re.Match[str] | None:
        # After damage there is no telling what is in a string, so look only for the next record.
        pattern = _TOKEN if self._open else _BRACE if self._was_damaged else _START
        return pattern.search(self._text, self._position)

    def _is_astray(self, token: re.Match[str]) -> bool:
        """Whether what was taken for a reply is damaged, or is itself a message that could not be decoded."""
        if not _PUNCTUATION.fullmatch(self._text, self._position, token.start()):
            return True
        return self._open[-1] == _UNDECODED and len(token[0]) < _SHORTEST_MESSAGE and _names_an_object(token[0])

    def _between(self, end: int) -> Iterator[OtherText]:
        if end - self._position > _SHORTEST_MESSAGE:
            yield OtherText(self._line_at(self._position), self._text[self._position : end])

    def _object(self, start: int) -> Iterator[_Found]:
        text = self._text[start : start + MAX_MESSAGE_CHARACTERS]
        try:
            record, length = _DECODER.raw_decode(text)
        except (ValueError, RecursionError) as error:
            own_keys = _KEY.findall(text, 0, following if (following := text.find("{", 1)) > 0 else len(text))
            if self._was_damaged or "header" in own_keys or "TCA" in own_keys or _has_summary(own_keys):
                yield self._damaged(start, str(error))
            else:  # a reply that is too long, or damaged further on
                self._open.append(_UNDECODED)
            return
        holders = [] if _is_nested(record) else [key for key, value in record.items() if _holds_cdms(value)]
        is_inside = self._was_damaged or any(mark != "[" for mark in self._open)
        if _is_message(record) or not (holders or _is_no_fault(record, is_inside)):
            own = {key: value for key, value in record.items() if key not in holders} if holders else record
            written = json.dumps(own) if holders else text[:length]
            yield read_message(self._source, self._line_at(start), written, partial(_parse, own))
        if holders:
            self._open.append("{")
        else:
            self._position = start + length

    def _damaged(self, start: int, detail: str) -> Refusal:
        end = following if (following := self._text.find("{", start + 1)) >= 0 else len(self._text)
        self._position, self._was_damaged, self._open = end, True, []
        cause = f"the JSON record is damaged, cut off or over {MAX_MESSAGE_CHARACTERS:,} characters: {detail}"
        kept = self._text[start : min(end, start + MAX_MESSAGE_CHARACTERS)]
        return Refusal(self._source, self._line_at(start), cause, kept)

    def _line_at(self, position: int) -> int:
        self._line += self._text.count("\n", self._counted_to, position)
        self._counted_to = position
        return self._line


def _string(token: str) -> str:
    try:
        text = _DECODER.decode(token)
    except ValueError:
        return token[1:-1]
    return decode(text.encode(errors="replace"))


def _is_message(record: Record) -> bool:
    return _is_nested(record) or any(map(_names_an_object, record))


def _names_an_object(key: str) -> bool:
    return bool((place := place_of(key)) and place.section and place.keyword == "OBJECT_DESIGNATOR")


def _is_nested(record: Record) -> bool:
    """Whether it has the standard's own shape, with a segment for each object."""
    body = record.get("body")
    return any(
        isinstance(part.get("segment") or part.get("segments"), list) or isinstance(part.get("object2"), dict)
        for part in (record, body if isinstance(body, dict) else {})
    )


def _holds_cdms(value: object) -> bool:
    if isinstance(value, str):
        return len(value) > _SHORTEST_MESSAGE and has_signs(value)
    if isinstance(value, dict):
        return _is_message(value) or _has_summary(value) or any(map(_holds_cdms, value.values()))
    return isinstance(value, list) and any(map(_holds_cdms, value))


def _has_summary(keys: Iterable[str]) -> bool:
    return sum(1 for key in keys if place_of(key)) >= 3


def _is_no_fault(record: Record, is_inside: bool) -> bool:
    """A reply's metadata is no fault, and nor is a reply with an empty list of records."""
    if _has_summary(record):
        return False
    return is_inside or ([] in record.values() and not any(record.get(key) for key in ("error", "errors")))


def _parse(record: Record, _: str) -> Keywords:
    if not _is_message(record) and (error := record.get("error") or record.get("errors")):
        raise UnreadableError(f"it is an error reply, not a CDM: {quoted(str(error))}")
    return flat_keywords(_pairs(record, "", _is_nested(record)))


def _pairs(record: Record, prefix: str, is_nested: bool) -> Iterator[tuple[str, str]]:
    """Flatten a record, putting `SAT1_` or `SAT2_` before each key of an object."""
    if "parameter" in record:
        yield f"USER_DEFINED_{record['parameter']}", _scalar(record)
        return
    for key, value in record.items():
        if isinstance(value, str):
            yield prefix + key, value
            continue
        for index, item in enumerate(value if isinstance(value, list) else [value], 1):
            if not isinstance(item, dict) or (place_of(prefix + key) and not _OBJECT_KEY.fullmatch(key)):
                yield prefix + key, _scalar(item)
            elif is_nested:
                yield from _pairs(item, _prefix(key, index, item) or prefix, is_nested)


def _prefix(key: str, index: int, item: Record) -> str | None:
    if numbered := _OBJECT_KEY.fullmatch(key):
        return f"SAT{numbered[1]}_"
    if key.lower() not in ("segment", "segments"):
        return None
    if index > 2:
        raise UnreadableError("it has more than two segments")
    named = next((value for name, value in _pairs(item, "", True) if name.upper() == "OBJECT"), None)
    return f"SAT{object_number(named) if named else index}_"


def _scalar(value: object) -> str:
    """Spell a value, which may be an object such as `{"units": "m", "Value": 55}`."""
    if not isinstance(value, dict):
        return "" if value is None else str(value)
    parts = {key.lower().lstrip("@#"): part for key, part in value.items()}
    if parts.keys() - {"value", "text", "unit", "units", "parameter", "nil"}:
        return str(value)
    number, unit = _scalar(parts.get("value", parts.get("text"))), parts.get("units") or parts.get("unit")
    return f"{number} [{unit}]" if unit else number

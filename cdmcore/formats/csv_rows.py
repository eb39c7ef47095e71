"""Reads a table that has a message in each row."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from cdmcore.formats.flat import flat_keywords, place_of
from cdmcore.formats.keywords import CONTACTS, Keywords
from cdmcore.formats.limits import UnreadableError
from cdmcore.formats.messages import read_message
from cdmcore.formats.results import Message, Refusal
from cdmcore.formats.tables import Layout, decimal_mark, find_layout, rows
from cdmcore.formats.times import Orders, settle_dates, table_orders

_NAMES = frozenset({"MESSAGE_ID", "MESSAGE_FOR", "ORIGINATOR", "OBJECT_NAME", "EPHEMERIS_NAME", *CONTACTS.values()})
_DATES = ((0, "CREATION_DATE"), (0, "TCA"), (1, "TIME_LASTOB_END"), (2, "TIME_LASTOB_END"))
_SAMPLE_ROWS = 200
_DIGIT = re.compile(r"\d")
_TCA_HEADING = re.compile(r"(?<![a-z])tca(?![a-z])", re.IGNORECASE)
_CELL_START = re.compile(r'[\w",;|\t]')
_DECIMAL_COMMA = re.compile(r",\d")


class _Table:
    def __init__(self, layout: Layout, body: list[tuple[int, str]]) -> None:
        self._layout, self._body = layout, body
        places = {index: place for index, name in enumerate(layout.names) if (place := place_of(name))}
        self._names = {index: layout.names[index] for index in places}
        self._numbers = [index for index, place in places.items() if not (place.is_unit or place.keyword in _NAMES)]
        columns = {place[:2]: index for index, place in places.items() if not place.is_unit}
        self._dates = [columns.get(date) for date in _DATES]
        self._orders = cache(self._find_orders)

    def read(self, source: str, line: int, row: str) -> Message | Refusal:
        standard: list[tuple[str, str]] = []

        def parse(_: str) -> Keywords:
            cells = self._layout.cells(row)
            record = self._standard_record(cells)
            if record != self._record(cells) or self._could_mislead_alone(row, cells):
                standard.extend(record)
            return flat_keywords(record)

        result = read_message(source, line, f"{self._layout.header}\n{row}\n", parse)
        if standard and isinstance(result, Message):
            # The rest of the table decided how its numbers or dates are read, so keep them as they were understood.
            # Of two columns with one name, the first counts.
            record = dict(standard) | dict(reversed(standard))
            return replace(result, text=json.dumps(record, indent=1, ensure_ascii=False))
        return result

    def _could_mislead_alone(self, row: str, cells: list[str]) -> bool:
        looks_like_table = _CELL_START.match(self._layout.header) and _CELL_START.match(row) and "\n" not in row
        return not looks_like_table or bool(_DECIMAL_COMMA.search(" ".join(cells)))

    def _record(self, cells: list[str]) -> list[tuple[str, str]]:
        return [(name, cells[index]) for index, name in self._names.items()]

    def _standard_record(self, written: list[str]) -> list[tuple[str, str]]:
        cells = written.copy()
        for index in self._numbers:
            cells[index] = self._layout.standard_number(cells[index])
        for column, date in zip(self._dates, settle_dates(self._dates_in(written), self._orders), strict=True):
            if column is not None:
                cells[column] = date
        return self._record(cells)

    def _dates_in(self, cells: list[str]) -> list[str]:
        return ["" if column is None else cells[column] for column in self._dates]

    def _find_orders(self) -> Orders:
        dates = []
        for _, row in self._body:
            with suppress(UnreadableError):
                dates.append(self._dates_in(self._layout.cells(row)))
        return table_orders(dates)


def read_csv(source: str, text: str, layout: Layout) -> Iterator[Message | Refusal]:
    """A second header starts a second table, whose columns may be others."""
    body: list[tuple[int, str]] = []
    for line, row in rows(text, layout):
        if _TCA_HEADING.search(row) and (following := find_layout(row)):
            yield from _read_body(source, layout, body)
            layout, body = following, []
        elif _DIGIT.search(row):  # a line with no digit is prose
            body.append((line, row))
    if not body:
        raise UnreadableError("the table has a header but no rows")
    yield from _read_body(source, layout, body)


def _read_body(source: str, layout: Layout, body: list[tuple[int, str]]) -> Iterator[Message | Refusal]:
    sample = "\n".join(row for _, row in body[:_SAMPLE_ROWS]) + "\n"
    table = _Table(replace(layout, decimal_mark=decimal_mark(sample, layout.separator)), body)
    return (table.read(source, line, row) for line, row in body)

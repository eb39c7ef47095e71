"""Finds the header, separator and decimal mark of a CSV file, and walks its rows."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from cdmcore.formats.limits import MAX_TABLE_CELLS, MAX_TABLE_ROWS, UnreadableError
from cdmcore.formats.values import normal_key, plain

_SEPARATORS = ",;\t|"
_KNOWN_HEADINGS = {"EVENT_ID", "TIME_TO_TCA", "RISK", "TRUE_RISK", "TCA", "CDM_ID", "MESSAGE_ID", "CREATION_DATE"}
_HEADER_WITHIN_LINES = 500
_SAMPLE_CHARACTERS = 100_000
_QUOTED_CELL_CHARACTERS = 2_000  # how far a quote may stay open before it counts as a stray one
_TOTAL_ROW = re.compile(r'"?(?:(?:grand |sub)?totals?|sum|average):?"?[,;\t|]', re.IGNORECASE)
_LOCAL_NUMBER = {
    mark: re.compile(rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d*)(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Layout:
    """How a table is written."""

    header: str
    names: tuple[str, ...]  # upper case, with underscores
    separator: str
    decimal_mark: str
    body_start: int
    header_line: int

    def cells(self, row: str) -> list[str]:
        """Split a row into one cell for each heading, forgiving only empty cells at its end."""
        try:
            cells = _split(row, self.separator)
        except csv.Error as error:
            raise UnreadableError(f"the row's quotes are broken, or it is cut off: {error}") from None
        width = len(self.names)
        if any(self.names[len(cells) :]) or any(cell.strip() for cell in cells[width:]):
            raise UnreadableError(f"the row has {len(cells)} cells, but the header has {width}")
        return cells[:width] + [""] * (width - len(cells))

    def standard_number(self, cell: str) -> str:
        """Rewrite a number with a decimal point and no thousands marks; leave any other text alone."""
        if _LOCAL_NUMBER[self.decimal_mark].fullmatch(number := plain(cell)):
            whole, mark, fraction = number.partition(self.decimal_mark)
            return re.sub("[., ']", "", whole) + ("." if mark else "") + fraction
        return cell


def find_layout(text: str) -> Layout | None:
    """Find the first line with two headings that we know; lines above it are titles."""
    sample = text[:_SAMPLE_CHARACTERS]
    body_start = 0
    for number, line in enumerate(sample.split("\n")[:_HEADER_WITHIN_LINES], 1):
        body_start += len(line) + 1
        separator = max(_SEPARATORS, key=line.count)
        if separator not in line:
            continue
        with suppress(csv.Error):
            names = tuple(normal_key(re.sub(r"(?s)[\[(].*", "", cell)) for cell in _split(line, separator))
            if len(_KNOWN_HEADINGS.intersection(names)) >= 2:
                return Layout(line, names, separator, decimal_mark(sample[body_start:], separator), body_start, number)
    return None


def rows(text: str, layout: Layout) -> Iterator[tuple[int, str]]:
    """Give each row with its line number, leaving out empty rows, comments, totals and repeats of the header."""
    most_rows = min(MAX_TABLE_ROWS, MAX_TABLE_CELLS // len(layout.names))
    if text.count("\n", layout.body_start) > most_rows:
        raise UnreadableError(f"a table of {len(layout.names)} columns may have {most_rows:,} rows; split it by event")
    start, line = layout.body_start, layout.header_line + 1
    filler = layout.separator + ' \t"-=`\N{NO-BREAK SPACE}\x1a'
    has_rows = False
    while start < len(text):
        end = _line_end(text, start)
        row = text[start:end]
        line_count = 1
        if '"' in row and row.count('"') % 2:
            end = _end_of_quoted_row(text, start, end, layout)
            row = text[start:end]
            line_count += row.count("\n")
        is_comment = row.startswith("#") and row.count(layout.separator) < len(layout.names) - 1
        is_header = row.lstrip("\N{BYTE ORDER MARK}") == layout.header
        if row.lstrip(filler) and not (is_comment or is_header or _TOTAL_ROW.match(row)):
            has_rows = True
            yield line, row
        start, line = end + 1, line + line_count
    if not has_rows:
        raise UnreadableError("the table has a header but no rows")


def _split(row: str, separator: str) -> list[str]:
    return next(csv.reader([row.rstrip(" ")], delimiter=separator, skipinitialspace=True, strict=True), [])


def _line_end(text: str, start: int) -> int:
    return end if (end := text.find("\n", start)) >= 0 else len(text)


def _end_of_quoted_row(text: str, start: int, end: int, layout: Layout) -> int:
    """Take in further lines only if that makes a whole row, so that a stray quote spoils no other."""
    if (closing := text.find('"', end, end + _QUOTED_CELL_CHARACTERS)) >= 0:
        with suppress(UnreadableError):
            layout.cells(text[start : (longer := _line_end(text, closing))])
            return longer
    return end


def decimal_mark(body: str, separator: str) -> str:
    """Go by the numbers that can be read only one way: 1,5 and 1.2345 can, and 1,234 can't."""
    cells = []
    for row in body.split("\n")[:-1] or [body]:
        with suppress(csv.Error):
            cells += _split(row, separator)
    marked = [plain(cell) for cell in cells if "," in cell or "." in cell]
    counts = {mark: sum(1 for cell in marked if pattern.fullmatch(cell)) for mark, pattern in _LOCAL_NUMBER.items()}
    return "," if counts[","] > counts["."] else "."

"""Gives each sheet of an xlsx workbook that may hold CDMs, as a tab-separated table."""

import csv
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from functools import partial
from typing import IO, Any

from cdmcore.formats.limits import MAX_FILE_BYTES, MAX_WORKBOOK_CELLS, MAX_WORKBOOK_SHEETS, UnreadableError
from cdmcore.formats.signs import has_signs


def sheets(stream: IO[bytes], unpacked_bytes: int) -> Iterator[tuple[str, Callable[[], IO[bytes]]]]:
    if unpacked_bytes > MAX_FILE_BYTES:
        raise UnreadableError(f"the workbook unpacks to over {MAX_FILE_BYTES / 1e6:g} MB; save its tables as CSV")
    has_tables = False
    try:
        for name, text in _sheet_texts(stream):
            if has_signs(text):
                has_tables = True
                yield name, partial(io.BytesIO, text.encode(errors="replace"))
    except UnreadableError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise UnreadableError(f"the workbook is damaged: {error!r:.200}") from None
    if not has_tables:
        raise UnreadableError("no sheet of the workbook has a table of CDMs")


def _sheet_texts(stream: IO[bytes]) -> Iterator[tuple[str, str]]:
    import openpyxl  # slow to import, and seldom needed

    warnings.filterwarnings("ignore", module="openpyxl")  # it warns of styles and extensions that it would not keep
    cells_left, characters_left = MAX_WORKBOOK_CELLS, MAX_FILE_BYTES
    with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)) as workbook:
        if len(workbook.worksheets) > MAX_WORKBOOK_SHEETS:
            raise UnreadableError(f"the workbook has over {MAX_WORKBOOK_SHEETS} sheets; split it")
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # some programs state too small a range, which would hide rows
            text = io.StringIO()
            writer = csv.writer(text, delimiter="\t", lineterminator="\n")
            width = 0
            for row in sheet.iter_rows(values_only=True):
                cells = list(map(_cell_text, row))
                while cells and not cells[-1]:
                    cells.pop()
                width = max(width, len(cells))
                cells_left -= max(len(row), width if cells else 1)
                characters_left -= sum(map(len, cells))  # one long string can be used by every cell
                if cells_left < 0 or characters_left < 0:
                    limits = f"{MAX_WORKBOOK_CELLS:,} cells or {MAX_FILE_BYTES / 1e6:g} MB of text"
                    raise UnreadableError(f"the workbook has over {limits}; save its tables as CSV")
                if width > 1 and cells:
                    writer.writerow(cells + [""] * (width - len(cells)))
                else:  # a title, or a message pasted into the first column
                    text.write("".join(cells) + "\n")
            yield sheet.title, text.getvalue()


def _cell_text(value: Any) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    text = "" if value is None else str(value)
    # With a fourth decimal, a number can't be taken for one with a thousands mark.
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text

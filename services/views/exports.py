"""Spells views for other programs, as JSON and CSV."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, TextIO

from services.phrases import one_line

FORMULA_STARTS = ("=", "+", "-", "@")


def json_ready(value: object) -> Any:
    """Serve as `json`'s `default`: a time is ISO 8601, and a view is an object of its fields."""
    return value.isoformat() if isinstance(value, datetime) else vars(value)


def write_csv(file: TextIO, records: Iterable[Mapping[str, Any]], fields: Sequence[str]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(fields)
    writer.writerows([csv_cell(record[field]) for field in fields] for record in records)


def csv_cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if not isinstance(value, str):
        return value
    text = one_line(value)
    # A spreadsheet would run it as a formula.
    return "'" + text if text.lstrip().startswith(FORMULA_STARTS) and not text[1:].isdigit() else text

"""Spells views for other programs, as JSON and CSV."""

from datetime import datetime
from typing import Any

from services.phrases import one_line

FORMULA_STARTS = ("=", "+", "-", "@")


def json_ready(value: object) -> Any:
    """Serve as `json`'s `default`: a time is ISO 8601, and a view is an object of its fields."""
    return value.isoformat() if isinstance(value, datetime) else vars(value)


def csv_cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if not isinstance(value, str):
        return value
    text = one_line(value)
    # A spreadsheet would run it as a formula.
    return "'" + text if text.lstrip().startswith(FORMULA_STARTS) and not text[1:].isdigit() else text

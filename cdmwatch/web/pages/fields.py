"""The kinds of value that the console's forms and addresses carry."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from fastapi import Path
from pydantic import AfterValidator, BeforeValidator, Field

from cdmcore.cdm.record import FIRST_YEAR, LAST_YEAR
from cdmcore.errors import InputError
from services.phrases import one_line, read_time

LARGEST_ID = 2**63 - 1


def _split(values: list[str]) -> list[str]:
    return [part for value in values for part in value.split(",")]


# A browser sends a field that was left empty as empty text.
OrBlank = BeforeValidator(lambda value: value or None)

Id = Annotated[int, Field(ge=0, le=LARGEST_ID)]
PathId = Annotated[int, Path(ge=0, le=LARGEST_ID)]
Ids = Annotated[list[Id], BeforeValidator(_split)]  # one checkbox may stand for several, with commas between
Words = Annotated[str, Field(max_length=200), AfterValidator(lambda text: one_line(text).strip())]
Day = Annotated[Annotated[date, Field(ge=date(FIRST_YEAR, 1, 1), le=date(LAST_YEAR, 12, 31))] | None, OrBlank]


def start_of(day: date | None) -> datetime | None:
    return datetime.combine(day, time(), UTC) if day else None


def end_of(day: date | None) -> datetime | None:
    return start_of(day + timedelta(days=1)) if day else None


def typed_time(what: str, text: str) -> datetime | None:
    try:
        return read_time(text) if text.strip() else None
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def typed_number(what: str, text: str) -> float | None:
    """Read a number here and not in FastAPI, so that a slip gives the form back with all that was typed."""
    try:
        return float(text.replace("\N{MINUS SIGN}", "-")) if text.strip() else None
    except ValueError:
        raise InputError(f"{what} is not a number such as 12.5: {text[:40]!r}") from None

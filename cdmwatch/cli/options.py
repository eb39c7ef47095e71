"""Options that several commands share, and the settings and database they work on."""

import re
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cdmcore.errors import InputError

if TYPE_CHECKING:
    from services.home import Home

LARGEST_ID = 2**63 - 1


def parse_time(text: str) -> datetime:
    from services.phrases import read_time  # imported late, so that --help stays quick

    try:
        return read_time(text)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


def parse_alert_id(text: str) -> int:
    """Take an alert's number, or the id of a message about it."""
    if not (found := re.fullmatch(r"(?:alert-|reminder-)?([0-9]{1,18})(?:-[a-z0-9]+)?", text)):
        raise typer.BadParameter(f"{text!r} is not an alert such as 7 or alert-7")
    return int(found[1])


class LevelName(StrEnum):
    LOW = "low"
    REVIEW = "review"
    WATCH = "watch"
    HIGH = "high"
    CRITICAL = "critical"


Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Files, folders, or zip or gzip archives.", show_default=False)
]
EventId = Annotated[int, typer.Argument(min=0, max=LARGEST_ID, help="Its number in the worklist.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
OfSatellite = Annotated[str | None, typer.Option("--satellite", metavar="ID|NAME", help="Only this object's.")]
MinLevel = Annotated[LevelName | None, typer.Option("--level", case_sensitive=False, help="This level and above.")]
Since = Annotated[datetime | None, typer.Option(parser=parse_time, metavar="TIME", help="From this time.")]
Until = Annotated[datetime | None, typer.Option(parser=parse_time, metavar="TIME", help="Up to this time.")]


def open_home() -> "Home":
    from services import home  # imported late, so that --help stays quick

    return home.open_home()

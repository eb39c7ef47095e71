"""The command that writes the briefing."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from cdmcore.errors import InputError
from cdmwatch.cli.commands.worklist import chosen_filters
from cdmwatch.cli.options import LARGEST_ID, MinLevel, OfSatellite, Since, Until, open_home
from services.phrases import one_line


def report(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where the page goes.")] = Path("briefing.html"),
    event: Annotated[
        list[int] | None,
        typer.Option(metavar="N", min=0, max=LARGEST_ID, help="Just this event, past or not. May be repeated."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Add low and past events.")] = False,
    satellite: OfSatellite = None,
    level: MinLevel = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Write the briefing, one self-contained HTML page. Times filter on TCA."""
    if event and (everything or satellite or level or since or until):
        raise InputError("--event names the events itself, so it can't go with --all or a filter")
    from services.pages.briefing import write_briefing

    filters = chosen_filters(satellite, level, since, until)
    count = write_briefing(*open_home(), datetime.now(UTC), out, filters, everything, event or ())
    print(one_line(f"Wrote the briefing of {count:,} {'event' if count == 1 else 'events'} to {out}"))

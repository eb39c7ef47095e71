"""The command that writes the briefing, or the activity report."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from cdmcore.errors import InputError
from cdmwatch.cli.commands.worklist import chosen_filters
from cdmwatch.cli.options import LARGEST_ID, MinLevel, OfSatellite, Since, Until, open_home
from services.phrases import one_line, time_text


def report(
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where the page goes: briefing.html, or activity.html.")
    ] = None,
    event: Annotated[
        list[int] | None,
        typer.Option(metavar="N", min=0, max=LARGEST_ID, help="Just this event, past or not. May be repeated."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Add low and past events.")] = False,
    satellite: OfSatellite = None,
    level: MinLevel = None,
    since: Since = None,
    until: Until = None,
    activity: Annotated[
        bool, typer.Option("--activity", help="Report on a period instead: the last week, or --since to --until.")
    ] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the activity report as CSV.")] = False,
) -> None:
    """Write the briefing, one self-contained HTML page. Times filter on TCA."""
    if activity:
        if event or everything or satellite or level:
            raise InputError("--activity covers the whole fleet, so its only filters are --since and --until")
        _report_activity(since, until, out, as_csv)
        return
    if as_csv:
        raise InputError("--csv goes with --activity; cdmwatch events --csv gives the worklist")
    if event and (everything or satellite or level or since or until):
        raise InputError("--event names the events itself, so it can't go with --all or a filter")
    from services.pages.briefing import write_briefing

    filters, out = chosen_filters(satellite, level, since, until), out or Path("briefing.html")
    count = write_briefing(*open_home(), datetime.now(UTC), out, filters, everything, event or ())
    print(one_line(f"Wrote the briefing of {count:,} {'event' if count == 1 else 'events'} to {out}"))


def _report_activity(since: datetime | None, until: datetime | None, out: Path | None, as_csv: bool) -> None:
    from services.views.activity import chosen_period, view_activity
    from services.views.activity_rows import activity_csv

    now = datetime.now(UTC)
    period = chosen_period(since, until, now)
    found = view_activity(*open_home(), period, now)
    if as_csv and not out:
        print(activity_csv(found), end="")
        return
    from services.pages.event_parts import WORDING
    from services.pages.page import render, write_page

    out = out or Path("activity.html")
    write_page(out, activity_csv(found) if as_csv else render("activity.html", report=found, now=now, **WORDING))
    print(one_line(f"Wrote the activity from {time_text(period.since)} to {time_text(period.until)} to {out}"))

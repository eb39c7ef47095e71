"""Commands that show what is stored."""

from dataclasses import fields
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from cdmcore.triage.levels import Level
from cdmwatch.cli.options import (
    LARGEST_ID,
    AsCsv,
    AsJson,
    EventId,
    LevelName,
    MinLevel,
    OfSatellite,
    Since,
    Until,
    open_home,
)
from cdmwatch.cli.output import print_csv, print_json, remark

if TYPE_CHECKING:
    from db.worklist import Filters

ALERTS_IN_TABLE = 50


def events(
    everything: Annotated[bool, typer.Option("--all", help="Add low and past events.")] = False,
    satellite: OfSatellite = None,
    level: MinLevel = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show the worklist, most urgent first. Times filter on TCA."""
    from services.views.events import ListedEvent
    from services.views.reading import count_due_events, count_open_events, list_events, thresholds_in_force

    engine, settings = open_home()
    now = datetime.now(UTC)
    filters = chosen_filters(satellite, level, since, until)
    found = list_events(engine, settings, now, filters, everything, with_chances=as_json or as_csv)
    if as_json:
        print_json(found)
    elif as_csv:
        print_csv(map(vars, found), [field.name for field in fields(ListedEvent)])
    elif found:
        from cdmwatch.cli.tables import print_events

        print_events(found, now, thresholds_in_force(engine))
    elif everything or satellite or level or since or until:
        print("No event matches." if everything else "No event on the worklist matches; --all adds low and past ones.")
    else:
        print(f"Nothing needs attention among {count_open_events(engine):,} open events. --all adds low and past ones.")
    if due := count_due_events(engine, now):
        remark(f"This may be out of date. Events waiting for cdmwatch assess: {due:,}.")


def alerts(
    satellite: OfSatellite = None,
    level: MinLevel = None,
    since: Since = None,
    until: Until = None,
    last: Annotated[
        int | None, typer.Option(min=1, max=LARGEST_ID, help=f"Only the newest. The table shows {ALERTS_IN_TABLE}.")
    ] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show the alert history. Times filter on when an alert was raised."""
    from db.views import AlertRow
    from services.views.reading import list_alerts, thresholds_in_force

    engine, _ = open_home()
    shown = last if last or as_json or as_csv else ALERTS_IN_TABLE
    found = list_alerts(engine, chosen_filters(satellite, level, since, until), shown)
    if as_json:
        print_json(found)
    elif as_csv:
        print_csv(map(vars, found), [field.name for field in fields(AlertRow)])
    elif found:
        from cdmwatch.cli.tables import print_alerts

        print_alerts(found, thresholds_in_force(engine))
        if not last and len(found) == ALERTS_IN_TABLE:
            remark(f"These are the newest {ALERTS_IN_TABLE}; --last N, --json or --csv give more.")
    else:
        print("No alerts.")


def show(
    event: EventId,
    as_json: AsJson = False,
) -> None:
    """Show one event in full: CDMs, objects, burn options, forecast, votes and alerts."""
    from cdmwatch.cli.event_text import print_event
    from services.views.reading import view_event

    (engine, settings), now = open_home(), datetime.now(UTC)
    view = view_event(engine, settings, event, now)
    if as_json:
        print_json(view)
    elif view.may_need_burn:
        from services.planning.plans import plan_or_reason

        print_event(view, now, plan_or_reason(engine, view, now))
    else:
        print_event(view, now)


def chosen_filters(
    satellite: str | None, level: LevelName | None, since: datetime | None, until: datetime | None
) -> "Filters":
    from db.worklist import Filters

    return Filters(satellite, Level.named(level) if level else None, since, until)

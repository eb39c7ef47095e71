"""Commands that record what people did about an event."""

import getpass
from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from cdmcore.errors import InputError
from cdmwatch.cli.commands.worklist import chosen_filters
from cdmwatch.cli.options import (
    AsJson,
    EventId,
    MinLevel,
    OfSatellite,
    Since,
    Until,
    open_home,
    parse_alert_id,
    parse_time,
)
from cdmwatch.cli.output import print_json, remark
from services import phrases

if TYPE_CHECKING:
    from services.decisions.log import Decision
    from services.home import Home
    from services.views.events import EventView

By = Annotated[str | None, typer.Option(help="Who does this. Your login by default.")]
First = Annotated[str, typer.Argument(metavar="ID", help="One object's catalogue number.", show_default=False)]
Second = Annotated[str, typer.Argument(metavar="ID", help="The other's.", show_default=False)]


class Outcome(StrEnum):
    PLANNED = "planned"
    FLOWN = "flown"
    CANCELLED = "cancelled"
    ACCEPTED = "accepted"


def ack(
    alerts: Annotated[
        list[int] | None,
        typer.Argument(parser=parse_alert_id, metavar="ALERT...", help="Alerts' numbers, not events'."),
    ] = None,
    by: By = None,
    note: Annotated[str | None, typer.Option(help="What is being done.")] = None,
    manoeuvred: Annotated[bool, typer.Option("--manoeuvred", "--maneuvered", help="As decide EVENT flown.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Every open event on the worklist.")] = False,
    satellite: OfSatellite = None,
    level: MinLevel = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Acknowledge alerts, by number or by the worklist's filters. That stops their reminders."""
    has_filter = everything or satellite or level or since or until
    if bool(alerts) == bool(has_filter):
        raise typer.BadParameter("name alerts, or choose them with --all, --satellite, --level, --since or --until")
    if manoeuvred and has_filter:
        raise InputError("--manoeuvred stops an event's reminders for good, so name its alert")
    from services.decisions.log import acknowledge
    from services.views.reading import list_events, views_by_id

    home, now = open_home(), datetime.now(UTC)
    if not alerts:
        listed = list_events(*home, now, chosen_filters(satellite, level, since, until), with_chances=False)
        alerts = [event.alert_id for event in listed if event.needs_acknowledging and event.alert_id]
    if not alerts:
        print("No alert matches that needs acknowledging.")
    event_ids = acknowledge(*home, alerts, by or getpass.getuser(), now, note, manoeuvred)
    events = views_by_id(*home, event_ids.values(), now)
    for alert_id, event_id in event_ids.items():
        print(f"Acknowledged alert {alert_id}, of {_standing(events[event_id])}")
    _finish(home, list(events.values()))


def decide(
    event: EventId,
    outcome: Annotated[Outcome, typer.Argument(case_sensitive=False, help="A burn's stage, or accepted for no burn.")],
    by: By = None,
    note: Annotated[str | None, typer.Option(help="Why. For accepted: the risk is accepted, or they move.")] = None,
    burn_at: Annotated[datetime | None, typer.Option(parser=parse_time, metavar="TIME")] = None,
    dv_mm_s: Annotated[float | None, typer.Option(metavar="X", help="Positive along the velocity.")] = None,
    ephemeris: Annotated[str | None, typer.Option(metavar="NAME", help="The one screened with this burn.")] = None,
) -> None:
    """Record a decision. It sets the event's status, and never its level."""
    from cdmcore.triage.status import Action
    from services.decisions.log import Decision

    view = _record(event, Decision(Action(outcome), by or getpass.getuser(), note, burn_at, dv_mm_s, ephemeris))
    screened = {name.lower() for cdm in view.cdms for name in (cdm.satellite_ephemeris, cdm.other_ephemeris) if name}
    if ephemeris and ephemeris.strip().lower() not in screened:
        remark(f"No CDM of this event has the ephemeris {ephemeris} yet. It will count when one comes.")
    if outcome == Outcome.ACCEPTED and not note:
        remark(f"No reason is recorded. Add one with: cdmwatch note {view.event_id} TEXT")


def note(event: EventId, text: Annotated[str, typer.Argument(show_default=False)], by: By = None) -> None:
    """Add a note to an event's log."""
    from cdmcore.triage.status import Action
    from services.decisions.log import Decision

    _record(event, Decision(Action.NOTE, by or getpass.getuser(), text))


def mute(
    first: First,
    second: Second,
    reason: Annotated[str, typer.Option(help="Why, for whoever is on call next.", show_default=False)],
    days: Annotated[float, typer.Option(help="How long the mute lasts.")] = 30,
    critical_too: Annotated[bool, typer.Option("--critical-too", help="Silence even a critical.")] = False,
    by: By = None,
) -> None:
    """Silence a pair of objects. Their alerts are stored, but only a critical is sent."""
    from services.decisions import mutes as service

    home, now = open_home(), datetime.now(UTC)
    event_ids = service.mute(*home, (first, second), by or getpass.getuser(), reason, now, days, critical_too)
    what = (
        "Not even a critical will be sent"
        if critical_too
        else "A critical is still sent, unless you add --critical-too"
    )
    print(phrases.one_line(f"Muted {first} and {second} for {days:g} days. {what}."))
    if not event_ids:
        remark("No open event has this pair. A mute goes by catalogue numbers, not by names.")
    _finish(home, [])


def unmute(first: First, second: Second, by: By = None) -> None:
    """End a mute. Whatever it silenced that still stands is sent."""
    from services.decisions import mutes as service

    home = open_home()
    service.unmute(*home, (first, second), by or getpass.getuser(), datetime.now(UTC))
    print(phrases.one_line(f"{first} and {second} are no longer muted."))
    _finish(home, [])


def mutes(as_json: AsJson = False) -> None:
    """List the pairs that are muted."""
    from cdmwatch.cli.tables import print_table
    from services.decisions.mutes import list_mutes

    found = list_mutes(open_home().engine, datetime.now(UTC))
    rows = [
        (
            f"{m.first_id} {m.second_id}",
            phrases.time_text(m.ends_at),
            "muted" if m.includes_critical else "sent",
            m.made_by,
            m.reason,
        )
        for m in found
    ]
    if as_json:
        print_json(found)
    elif rows:
        print_table(("Pair", "Until", "Criticals", "By", "Reason"), rows, wrapping=("By", "Reason"))
    else:
        print("No pair is muted.")


def _record(event_id: int, decision: "Decision") -> "EventView":
    from services.decisions import log
    from services.views.reading import view_event

    home, now = open_home(), datetime.now(UTC)
    view = view_event(*home, log.decide(*home, event_id, decision, now), now)
    print(f"Recorded {'a note' if decision.action == 'note' else decision.action}, on {_standing(view)}")
    _finish(home, [] if decision.action == "note" else [view])
    return view


def _standing(event: "EventView") -> str:
    figures = f"now {event.level or 'not assessed'} at a Pc of {phrases.pc_text(event.lead.risk)}"
    return f"event {event.event_id}: {phrases.pair_text(event)}, {figures}. Its status is {event.status}."


def _finish(home: "Home", events: list["EventView"]) -> None:
    """Send any alert that the entry has raised, as no service may be running, and say what is still unanswered."""
    from services.alerting.deliver import deliver

    for event in events:
        if event.needs_acknowledging:
            remark(
                f"Event {event.event_id} has a newer alert, which this does not cover: cdmwatch ack {event.alert_id}"
            )
    deliver(*home, datetime.now(UTC))

"""Commands that record what people did about an event."""

import getpass
from datetime import UTC, datetime
from typing import Annotated

import typer

from cdmwatch.cli.options import open_home, parse_alert_id
from cdmwatch.cli.output import remark
from services.phrases import pair_text


def ack(
    alert: Annotated[int, typer.Argument(parser=parse_alert_id, help="The alert's number, not the event's.")],
    by: Annotated[str | None, typer.Option(help="Who has it in hand. Your login by default.")] = None,
    note: Annotated[str | None, typer.Option(help="What is being done.")] = None,
    manoeuvred: Annotated[
        bool, typer.Option("--manoeuvred", "--maneuvered", help="The satellite moved, so never train on this event.")
    ] = False,
) -> None:
    """Acknowledge an alert, which stops its reminders."""
    from services.decisions.acknowledge import acknowledge
    from services.views.reading import view_event

    (engine, settings), now = open_home(), datetime.now(UTC)
    event = view_event(
        engine, settings, acknowledge(engine, alert, by or getpass.getuser(), note, manoeuvred, now), now
    )
    print(f"Acknowledged alert {alert}, of event {event.event_id}: {pair_text(event)}, now {event.level}.")
    if event.alert_id != alert:
        remark(f"This does not cover its newer alert: cdmwatch ack {event.alert_id}")

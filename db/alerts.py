"""Alerts, which are only ever added to, and the reminders that apply to them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from db.dialect import among
from db.tables.assessment import alerts, events


def insert_alerts(connection: Connection, rows: Sequence[dict[str, Any]]) -> dict[int, int]:
    """Store at most one alert for each event, and give each event's new alert id."""
    statement = insert(alerts).returning(alerts.c.event_id, alerts.c.alert_id)
    return dict(connection.execute(statement, rows).all()) if rows else {}


def alerts_of_events(connection: Connection, event_ids: Iterable[int]) -> Sequence[Row[*tuple[Any, ...]]]:
    query = select(alerts).where(among(connection, alerts.c.event_id, event_ids))
    return connection.execute(query.order_by(alerts.c.sequence)).all()


def applying_reminder_ids(connection: Connection, now: datetime) -> set[str]:
    query = select(events.c.reminder_id).where(events.c.tca > now, events.c.closed_at.is_(None))
    return set(connection.scalars(query.where(events.c.reminder_id.is_not(None))))

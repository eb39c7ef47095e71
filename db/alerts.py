"""Alerts and their acknowledgements. Both are only ever added to."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from db.tables.assessment import acknowledgements, alerts, events


def insert_alerts(connection: Connection, rows: Sequence[dict[str, Any]]) -> list[int]:
    """Store the alerts, and give their ids in the same order."""
    statement = insert(alerts).returning(alerts.c.alert_id, sort_by_parameter_order=True)
    return list(connection.scalars(statement, rows)) if rows else []


def lock_event_of_alert(connection: Connection, alert_id: int) -> int | None:
    of_alert = select(alerts.c.event_id).where(alerts.c.alert_id == alert_id).scalar_subquery()
    query = select(events.c.event_id).where(events.c.event_id == of_alert)
    return connection.scalar(query.with_for_update(key_share=True))


def insert_acknowledgement(connection: Connection, **columns: Any) -> None:
    connection.execute(insert(acknowledgements).values(columns))


def set_acknowledged_risk(connection: Connection, event_id: int, risk: float) -> None:
    connection.execute(update(events).where(events.c.event_id == event_id).values(acknowledged_risk=risk))


def standing_alerts(connection: Connection, level: str, now: datetime) -> Sequence[Row[*tuple[Any, ...]]]:
    """Give the newest alert of each live event at this level, with the event's `acknowledged_risk`."""
    is_newest = (alerts.c.event_id == events.c.event_id) & (alerts.c.sequence == events.c.alert_count)
    is_live = events.c.closed_at.is_(None) & ~events.c.archived & (events.c.tca > now)
    query = select(alerts.c.alert_id, alerts.c.raised_at, events.c.acknowledged_risk).join(events, is_newest)
    return connection.execute(query.where(is_live, events.c.level == level).order_by(alerts.c.alert_id)).all()

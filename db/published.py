"""Which alerts Prefect has been given as events."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, func, select

from db.dialect import upsert
from db.tables.assessment import alerts, events
from db.tables.health import published_alerts

NEWEST_ALERTS = 2000  # only these are searched, so that the cost does not grow with the history


def unpublished_alert_ids(connection: Connection, since: datetime, until: datetime) -> list[int]:
    """List the alerts on live events that were raised between the two times."""
    newest = select(func.max(alerts.c.alert_id)).correlate(None).scalar_subquery()
    is_published = select(published_alerts).where(published_alerts.c.alert_id == alerts.c.alert_id).exists()
    query = (
        select(alerts.c.alert_id)
        .join(events, events.c.event_id == alerts.c.event_id)
        .where(alerts.c.alert_id > newest - NEWEST_ALERTS, alerts.c.raised_at.between(since, until))
        .where(~events.c.archived, ~is_published)
    )
    return sorted(connection.scalars(query))


def newest_published_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(published_alerts.c.alert_id))) or 0


def mark_published(connection: Connection, alert_ids: Sequence[int]) -> set[int]:
    """Give those that were not marked before."""
    statement = upsert(connection, published_alerts).on_conflict_do_nothing().returning(published_alerts.c.alert_id)
    return set(connection.scalars(statement, [{"alert_id": alert_id} for alert_id in alert_ids]))

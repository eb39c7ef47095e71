"""Cheap signs of how far the service has come, which it reads every few seconds."""

from datetime import datetime

from sqlalchemy import Connection, func, select

from db.due import IS_AWAITING_FORECAST
from db.tables.assessment import acknowledgements, alerts, decisions, events, mutes

_KEYS = alerts.c.alert_id, acknowledgements.c.acknowledgement_id, decisions.c.decision_id, mutes.c.mute_id
_NEWEST_IDS = select(*(select(func.max(key)).scalar_subquery() for key in _KEYS))


def newest_ids(connection: Connection) -> tuple[int | None, ...]:
    """Give values that change with every alert, and with everything that a person records."""
    return tuple(connection.execute(_NEWEST_IDS).one())


def count_awaiting_forecast(connection: Connection, since: datetime) -> int:
    query = select(func.count()).where(IS_AWAITING_FORECAST, events.c.assessed_at <= since)
    return connection.execute(query).scalar_one()

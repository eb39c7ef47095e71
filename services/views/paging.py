"""The worklist and the alert history, a page at a time."""

from datetime import datetime

from sqlalchemy import Engine

from db import paging
from db.views import AlertRow
from db.worklist import Filters, alerts_by_id, surviving_ids
from services.settings import Settings
from services.views.events import ListedEvent
from services.views.reading import as_listed


def page_of_events(
    engine: Engine, settings: Settings, now: datetime, filters: Filters, everything: bool, offset: int, limit: int
) -> list[ListedEvent]:
    with engine.connect() as connection:
        summaries = paging.page_of_events(connection, filters, everything, offset, limit)
        return as_listed(connection, summaries, settings, now)


def alerts_after(engine: Engine, filters: Filters, after: int, limit: int) -> list[AlertRow]:
    """A caller that always asks after the last id that it was given misses no alert."""
    with engine.connect() as connection:
        return paging.alerts_after(connection, filters, after, limit)


def has_event(engine: Engine, event_id: int) -> bool:
    with engine.connect() as connection:
        return bool(surviving_ids(connection, [event_id]))


def find_alert(engine: Engine, alert_id: int) -> AlertRow | None:
    with engine.connect() as connection:
        return alerts_by_id(connection, [alert_id]).get(alert_id)

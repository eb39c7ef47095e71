"""Which events are due. These queries are cheap, so that a service can ask several times a second."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, func, literal_column, select, union, update

from db.dialect import among
from db.tables.assessment import events, fleet_revisions

CLOCKS_MAY_DIFFER_BY = timedelta(minutes=10)

# SQLAlchemy would write "= 1" for SQLite, which then passes over the partial index and reads every event.
IS_AWAITING_FORECAST = events.c.fault.is_(None) & literal_column("events.awaits_forecast")
_REVISION_IN_FORCE = select(func.coalesce(func.max(fleet_revisions.c.revision), 0)).scalar_subquery()


def due_for_triage(
    connection: Connection, now: datetime, as_of: bool = False, only: Iterable[int] | None = None
) -> list[int]:
    """List the live events that have news or have reached a set time, and those that were assessed under another
    fleet or by a clock that was ahead."""
    is_to_come = events.c.tca > now
    is_outdated = events.c.closed_at.is_(None) & events.c.fleet_revision.is_distinct_from(_REVISION_IN_FORCE)
    if not as_of:
        was_ahead = events.c.assessed_at > now + CLOCKS_MAY_DIFFER_BY
        is_outdated |= was_ahead | events.c.archived | events.c.closed_at.is_not(None)
    return _ids(
        connection,
        only,
        (events.c.due_at <= now) & (~events.c.archived | is_to_come),
        is_to_come & is_outdated & events.c.merged_into.is_(None) & events.c.fault.is_(None),
    )


def due_for_forecast(connection: Connection, only: Iterable[int] | None = None) -> list[int]:
    return _ids(connection, only, IS_AWAITING_FORECAST)


def due_in_archive(connection: Connection, now: datetime, only: Iterable[int] | None = None) -> list[int]:
    """List the events that were already past when they were loaded, and have news."""
    is_past = events.c.tca.is_(None) | (events.c.tca <= now)
    return _ids(connection, only, (events.c.due_at <= now) & events.c.archived & is_past)


def set_aside(connection: Connection, event_id: int, fault: str, retry_at: datetime) -> None:
    connection.execute(update(events).where(events.c.event_id == event_id).values(fault=fault, due_at=retry_at))


def faults(connection: Connection) -> dict[int, str]:
    """Give why each event that is set aside failed."""
    query = select(events.c.event_id, events.c.fault).where(events.c.fault.is_not(None), events.c.merged_into.is_(None))
    return dict(connection.execute(query.order_by(events.c.event_id)).all())


def _ids(connection: Connection, only: Iterable[int] | None, *conditions: ColumnElement[bool]) -> list[int]:
    """A union lets each condition use its own index."""
    chosen = [] if only is None else [among(connection, events.c.event_id, only)]
    queries = [select(events.c.event_id).where(condition, *chosen) for condition in conditions]
    return sorted(connection.scalars(union(*queries) if len(queries) > 1 else queries[0]))

"""Stored events, read and written in batches."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

import pandas as pd
from sqlalchemy import Connection, Row, delete, select, update

from db.dialect import among
from db.frames import insert_frame, next_ids, read_frame, update_frame
from db.tables.assessment import events, forecasts, series
from db.tables.intake import cdms

LOAD_LOCK = "load"  # held while CDMs are added, so that ids and event membership can't race
AT_ONCE = datetime(1970, 1, 1, tzinfo=UTC)  # due whatever time an assessment is run for

Lock = Literal["skip", "wait"]  # what to do about an event that another worker holds


def new_event_ids(connection: Connection, count: int) -> range:
    return next_ids(connection, events.c.event_id, count)


def insert_events(connection: Connection, rows: pd.DataFrame) -> None:
    insert_frame(connection, events, rows)


def update_events(connection: Connection, by_event_id: pd.DataFrame) -> None:
    update_frame(connection, events, by_event_id)


def events_of_pairs(connection: Connection, pairs: Iterable[str], earliest: datetime, latest: datetime) -> pd.DataFrame:
    """Give the events of these pairs that have a TCA between the two times."""
    columns = events.c[
        "event_id", "pair", "tca_earliest", "tca_latest", "announced_level", "status", "watching", "fleet_revision"
    ]
    query = select(*columns).where(
        among(connection, events.c.pair, pairs), events.c.tca_latest >= earliest, events.c.tca_earliest <= latest
    )
    return read_frame(connection, query)


def kelvins_digests(connection: Connection, source_event_ids: Iterable[str]) -> pd.DataFrame:
    """Give a row for each stored CDM of the Kelvins events that had these ids in their files."""
    query = select(*events.c["event_id", "source_event_id", "cdm_count"], cdms.c.digest).join(cdms)
    return read_frame(connection, query.where(among(connection, events.c.source_event_id, source_event_ids)))


def make_due(connection: Connection, event_ids: Iterable[int], now: datetime) -> None:
    chosen = among(connection, events.c.event_id, event_ids)
    connection.execute(update(events).where(chosen).values(due_at=AT_ONCE, updated_at=now))


def open_events_of_objects(connection: Connection, object_ids: Collection[str]) -> list[int]:
    """List the open events whose two objects are both among these."""
    are_both = events.c.satellite_id.in_(object_ids) & events.c.other_id.in_(object_ids)
    return sorted(connection.scalars(select(events.c.event_id).where(events.c.closed_at.is_(None), are_both)))


def read_events(connection: Connection, event_ids: Iterable[int], lock: Lock | None = None) -> pd.DataFrame:
    """Give the events that have not been merged, each with its stored `forecast` level."""
    query = select(events).where(among(connection, events.c.event_id, event_ids), events.c.merged_into.is_(None))
    if lock:
        query = query.order_by(events.c.event_id).with_for_update(skip_locked=lock == "skip", key_share=True)
    found = read_frame(connection, query).set_index("event_id")
    # A statement of its own, so that it sees a forecast committed just before the locks were won.
    stored = select(forecasts.c.event_id, forecasts.c.level.label("forecast")).where(
        among(connection, forecasts.c.event_id, found.index.tolist())
    )
    return found.join(read_frame(connection, stored).set_index("event_id"))


def replace_series(connection: Connection, event_ids: Iterable[int], rows: pd.DataFrame) -> None:
    connection.execute(delete(series).where(among(connection, series.c.event_id, event_ids)))
    insert_frame(connection, series, rows)


def alerted_events(connection: Connection, now: datetime) -> Sequence[Row[Any]]:
    """Give the real events still to come that have had an alert."""
    is_live = events.c.closed_at.is_(None) & events.c.merged_into.is_(None) & (events.c.tca > now)
    return connection.execute(select(events).where(is_live, events.c.alert_count > 0, ~events.c.simulated)).all()


def finished_event_ids(connection: Connection, simulated: bool) -> list[int]:
    """List the events that ran their course, which one with a manoeuvre did not."""
    is_past = events.c.closed_at.is_not(None) | events.c.archived
    query = select(events.c.event_id).where(is_past, events.c.simulated == simulated, ~events.c.manoeuvred)
    return sorted(connection.scalars(query))


def all_events(connection: Connection, columns: Iterable[str]) -> pd.DataFrame:
    """Give these columns of every event."""
    query = select(*(events.c[name] for name in columns))
    return read_frame(connection, query.where(events.c.merged_into.is_(None)).order_by(events.c.event_id))

"""Stored events, read and written in batches."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Row, select, update

from db.dialect import among
from db.frames import insert_frame, next_ids, read_frame, update_frame
from db.tables.assessment import acknowledgements, alerts, events, forecasts
from db.tables.intake import cdms

LOAD_LOCK = "load"  # held while CDMs are added, so that ids and event membership can't race
AT_ONCE = datetime(1970, 1, 1, tzinfo=UTC)  # due whatever time an assessment is run for

_WAS_MANOEUVRED = events.c.event_id.in_(
    select(alerts.c.event_id).join(acknowledgements).where(acknowledgements.c.manoeuvred)
)


def new_event_ids(connection: Connection, count: int) -> range:
    return next_ids(connection, events.c.event_id, count)


def insert_events(connection: Connection, rows: pd.DataFrame) -> None:
    insert_frame(connection, events, rows)


def update_events(connection: Connection, by_event_id: pd.DataFrame) -> None:
    update_frame(connection, events, by_event_id)


def events_of_pairs(connection: Connection, pairs: Iterable[str], earliest: datetime, latest: datetime) -> pd.DataFrame:
    """Give the events of these pairs that have a TCA between the two times."""
    query = select(*events.c["event_id", "pair", "tca_earliest", "tca_latest", "announced_level"]).where(
        among(connection, events.c.pair, pairs), events.c.tca_latest >= earliest, events.c.tca_earliest <= latest
    )
    return read_frame(connection, query)


def kelvins_digests(connection: Connection, source_event_ids: Iterable[str]) -> pd.DataFrame:
    """Give a row for each stored CDM of the Kelvins events that had these ids in their files."""
    query = select(*events.c["event_id", "source_event_id", "cdm_count"], cdms.c.digest).join(cdms)
    return read_frame(connection, query.where(among(connection, events.c.source_event_id, source_event_ids)))


def lock_open_events(connection: Connection) -> list[int]:
    is_open = events.c.closed_at.is_(None) & events.c.pair.is_not(None)
    return list(connection.scalars(select(events.c.event_id).where(is_open).with_for_update(key_share=True)))


def make_due(connection: Connection, event_ids: Iterable[int], now: datetime) -> None:
    chosen = among(connection, events.c.event_id, event_ids)
    connection.execute(update(events).where(chosen).values(due_at=AT_ONCE, updated_at=now))


def due_event_ids(connection: Connection, now: datetime, archived: bool) -> Sequence[int]:
    query = select(events.c.event_id).where(events.c.due_at <= now, events.c.archived == archived)
    return sorted(connection.scalars(query))


def claim_events(connection: Connection, event_ids: Sequence[int], now: datetime) -> pd.DataFrame:
    """Lock the events that are still due and that no other worker holds; add each one's stored forecast level."""
    due = select(events).where(among(connection, events.c.event_id, event_ids), events.c.due_at <= now)
    claimed = read_frame(connection, due.with_for_update(skip_locked=True, key_share=True)).set_index("event_id")
    # A statement of its own, so that it sees a forecast committed just before the locks were won.
    stored = select(forecasts.c.event_id, forecasts.c.level.label("cutoff_level")).where(
        among(connection, forecasts.c.event_id, claimed.index.tolist())
    )
    return claimed.join(read_frame(connection, stored).set_index("event_id"))


def alerted_events(connection: Connection, now: datetime) -> Sequence[Row[Any]]:
    """Give the real events still to come that have had an alert."""
    is_live = events.c.closed_at.is_(None) & events.c.merged_into.is_(None) & (events.c.tca > now)
    return connection.execute(select(events).where(is_live, events.c.alert_count > 0, ~events.c.simulated)).all()


def finished_event_ids(connection: Connection, simulated: bool) -> list[int]:
    """List the events that ran their course, which one with a manoeuvre did not."""
    is_past = events.c.closed_at.is_not(None) | events.c.archived
    query = select(events.c.event_id).where(is_past, events.c.simulated == simulated, ~_WAS_MANOEUVRED)
    return sorted(connection.scalars(query))


def all_events(connection: Connection, columns: Iterable[str]) -> pd.DataFrame:
    """Give these columns of every event, and whether it was `manoeuvred`."""
    query = select(*(events.c[name] for name in columns), _WAS_MANOEUVRED.label("manoeuvred"))
    return read_frame(connection, query.where(events.c.merged_into.is_(None)).order_by(events.c.event_id))

"""What people did: acknowledgements, decisions, notes and mutes. All are only ever added to."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, insert, select

from db.dialect import among
from db.rows import read_rows
from db.tables.assessment import acknowledgements, decisions, events, mutes
from db.views import LogEntry, MuteRow, event_log, mute_history

LOG_LOCK = "log"


def insert_acknowledgement(connection: Connection, **columns: Any) -> None:
    connection.execute(insert(acknowledgements).values(acknowledgement_id=_next_entry_id(connection), **columns))


def insert_decision(connection: Connection, **columns: Any) -> None:
    connection.execute(insert(decisions).values(decision_id=_next_entry_id(connection), **columns))


def insert_mute(connection: Connection, **columns: Any) -> None:
    connection.execute(insert(mutes).values(columns))


def logs_of(connection: Connection, event_ids: Collection[int]) -> dict[int, list[LogEntry]]:
    """Give each event's log in the order it was written, with the entries of the events merged into it."""
    survivor_of = {event_id: event_id for event_id in event_ids}
    found = list(event_ids)
    while found:
        query = select(events.c.event_id, events.c.merged_into).where(among(connection, events.c.merged_into, found))
        merged = connection.execute(query.where(events.c.merged_into.is_not(None))).all()
        survivor_of |= {event_id: survivor_of[into] for event_id, into in merged}
        found = [event_id for event_id, _ in merged]
    entries = select(event_log).where(among(connection, event_log.c.event_id, survivor_of))
    logs: dict[int, list[LogEntry]] = {event_id: [] for event_id in event_ids}
    for entry in read_rows(connection, entries.order_by(event_log.c.entry_id), LogEntry):
        logs[survivor_of[entry.event_id]].append(entry)
    return logs


def mutes_in_force(connection: Connection, now: datetime) -> dict[frozenset[str | None], MuteRow]:
    """Give each muted pair's mute, keyed by its two objects."""
    newest = select(func.max(mutes.c.mute_id)).group_by(mutes.c.first_id, mutes.c.second_id)
    query = select(mute_history).where(mute_history.c.mute_id.in_(newest), mute_history.c.ends_at > now)
    return {frozenset((mute.first_id, mute.second_id)): mute for mute in read_rows(connection, query, MuteRow)}


def _next_entry_id(connection: Connection) -> int:
    """Acknowledgements and decisions share one run of numbers, so the log's order doesn't depend on any clock.

    The caller holds `LOG_LOCK`.
    """
    keys = acknowledgements.c.acknowledgement_id, decisions.c.decision_id
    return 1 + max(connection.scalar(select(func.max(key))) or 0 for key in keys)

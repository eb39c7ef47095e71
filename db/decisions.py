"""What people did: acknowledgements, decisions, notes and mutes. All are only ever added to."""

from collections.abc import Collection
from datetime import datetime
from itertools import starmap
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select

from db.dialect import rows_among
from db.tables.assessment import acknowledgements, decisions, events, mutes
from db.views import LogEntry, MuteRow, event_log, mute_history

LOG_LOCK = "log"

_MERGED = select(events.c.event_id, events.c.merged_into).where(events.c.merged_into.is_not(None))
_ENTRIES = select(event_log).order_by(event_log.c.entry_id)
_MUTES_IN_FORCE = select(mute_history).where(
    mute_history.c.mute_id.in_(select(func.max(mutes.c.mute_id)).group_by(mutes.c.first_id, mutes.c.second_id)),
    mute_history.c.ends_at > bindparam("now"),
)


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
        merged = rows_among(connection, _MERGED, events.c.merged_into, found)
        survivor_of |= {event_id: survivor_of[into] for event_id, into in merged}
        found = [event_id for event_id, _ in merged]
    logs: dict[int, list[LogEntry]] = {event_id: [] for event_id in event_ids}
    for entry in starmap(LogEntry, rows_among(connection, _ENTRIES, event_log.c.event_id, survivor_of)):
        logs[survivor_of[entry.event_id]].append(entry)
    return logs


def mutes_in_force(connection: Connection, now: datetime) -> dict[frozenset[str | None], MuteRow]:
    """Give each muted pair's mute, keyed by its two objects."""
    in_force = starmap(MuteRow, connection.execute(_MUTES_IN_FORCE, {"now": now}))
    return {frozenset((mute.first_id, mute.second_id)): mute for mute in in_force}


def _next_entry_id(connection: Connection) -> int:
    """Acknowledgements and decisions share one run of numbers, so the log's order doesn't depend on any clock.

    The caller holds `LOG_LOCK`.
    """
    keys = acknowledgements.c.acknowledgement_id, decisions.c.decision_id
    return 1 + max(connection.scalar(select(func.max(key))) or 0 for key in keys)

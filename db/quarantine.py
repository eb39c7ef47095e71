"""Refused files, messages and rows, kept until they are retried or dismissed."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, select, update

from db.dialect import among, upsert
from db.tables.health import told_refusals
from db.tables.intake import quarantine

IS_OPEN = quarantine.c.resolved_at.is_(None)


def hold(connection: Connection, entries: Sequence[dict[str, Any]], now: datetime) -> None:
    """Keep entries of `source`, `line`, `cause`, `text` and `path`; one that is refused again is not doubled."""
    rows = {_fingerprint(entry): entry for entry in entries}
    if rows:
        # One that was closed before now, and not just to be read again, is news once more.
        came_back = among(connection, quarantine.c.fingerprint, rows) & (quarantine.c.resolved_at != now)
        ids = select(quarantine.c.quarantine_id).where(came_back)
        connection.execute(delete(told_refusals).where(told_refusals.c.quarantine_id.in_(ids)))
        statement = upsert(connection, quarantine)
        connection.execute(
            statement.on_conflict_do_update(index_elements=["fingerprint"], set_={"resolved_at": None}),
            [entry | {"fingerprint": fingerprint, "refused_at": now} for fingerprint, entry in rows.items()],
        )


def open_entries(connection: Connection) -> Sequence[Row[Any]]:
    return connection.execute(select(quarantine).where(IS_OPEN).order_by(quarantine.c.quarantine_id)).all()


def count_open(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(IS_OPEN)).scalar_one()


def untold_entries(connection: Connection) -> Sequence[Row[Any]]:
    """Give the open entries that no alarm has named, without their texts."""
    columns = quarantine.c["quarantine_id", "source", "line", "cause", "path", "refused_at"]
    query = select(*columns).outerjoin(told_refusals).where(IS_OPEN, told_refusals.c.quarantine_id.is_(None))
    return connection.execute(query.order_by(quarantine.c.quarantine_id)).all()


def text_of(connection: Connection, entry_id: int) -> str | None:
    return connection.scalar(select(quarantine.c.text).where(quarantine.c.quarantine_id == entry_id))


def mark_told(connection: Connection, entry_ids: Sequence[int]) -> None:
    if entry_ids:
        rows = [{"quarantine_id": entry_id} for entry_id in entry_ids]
        connection.execute(upsert(connection, told_refusals).on_conflict_do_nothing(), rows)


def resolve_entries(connection: Connection, entry_ids: Iterable[int], now: datetime) -> int:
    return _resolve(connection, among(connection, quarantine.c.quarantine_id, entry_ids), now)


def resolve_paths(connection: Connection, paths: Iterable[str], now: datetime) -> int:
    return _resolve(connection, among(connection, quarantine.c.path, paths), now)


def follow_move(connection: Connection, old_path: str, new_path: str) -> None:
    connection.execute(update(quarantine).where(IS_OPEN, quarantine.c.path == old_path).values(path=new_path))


def _resolve(connection: Connection, which: ColumnElement[bool], now: datetime) -> int:
    """Close open entries, and count them. Their rows stay."""
    return connection.execute(update(quarantine).where(IS_OPEN, which).values(resolved_at=now)).rowcount


def _fingerprint(entry: dict[str, Any]) -> str:
    return hashlib.sha256(repr(sorted(entry.items())).encode()).hexdigest()

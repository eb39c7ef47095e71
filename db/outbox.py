"""The messages that wait to be sent, and the record of those that were."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select, update

from db.dialect import among, upsert
from db.tables.alerting import deliveries, outbox

IS_WAITING = outbox.c.done_at.is_(None)


class Message(NamedTuple):
    message_id: str
    kind: str  # alert, reminder, alarm or recovery
    alert_id: int | None = None
    text: str | None = None  # of an alarm or a recovery


def queue(connection: Connection, messages: Sequence[Message], now: datetime) -> int:
    """Queue the messages whose ids are new, and count them."""
    if not messages:
        return 0
    statement = upsert(connection, outbox).on_conflict_do_nothing().returning(outbox.c.message_id)
    return len(connection.execute(statement, [message._asdict() | {"queued_at": now} for message in messages]).all())


def waiting_messages(connection: Connection) -> list[Message]:
    """Give the waiting messages, oldest first."""
    query = select(*outbox.c[Message._fields]).where(IS_WAITING).order_by(outbox.c.queued_at, outbox.c.alert_id)
    return [Message(*row) for row in connection.execute(query)]


def backlog(connection: Connection) -> tuple[int, datetime]:
    """Count the waiting messages, and give when the oldest of them was queued."""
    count, oldest = connection.execute(select(func.count(), func.min(outbox.c.queued_at)).where(IS_WAITING)).one()
    return count, oldest


def sent_by_route(connection: Connection, route: str) -> set[str]:
    """List the waiting messages that this route already has."""
    query = select(deliveries.c.message_id).join(outbox).where(IS_WAITING, deliveries.c.route == route)
    return set(connection.scalars(query))


def mark_sent(connection: Connection, message_ids: Iterable[str], route: str, now: datetime) -> None:
    rows = [{"message_id": message_id, "route": route, "sent_at": now} for message_id in message_ids]
    connection.execute(upsert(connection, deliveries).on_conflict_do_nothing(), rows)


def mark_done(connection: Connection, message_ids: Iterable[str], now: datetime) -> None:
    connection.execute(update(outbox).where(among(connection, outbox.c.message_id, message_ids)).values(done_at=now))

"""The messages that wait to be sent, and the record of those that were."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, select, update

from db.dialect import among, upsert
from db.routes import Address
from db.tables.alerting import deliveries, outbox, unsent_parts
from db.tables.assessment import alerts, events

IS_WAITING = outbox.c.done_at.is_(None)


class Message(NamedTuple):
    message_id: str
    kind: str  # alert, reminder, alarm or recovery
    alert_id: int | None = None
    text: str | None = None  # of an alarm or a recovery

    @property
    def alarm_name(self) -> str:
        """The id of an alarm or a recovery is its kind, the alarm's name and a time."""
        return self.message_id.partition("-")[2].rpartition("-")[0]


class Unfinished(NamedTuple):
    """A notification of which some has arrived. The rest is kept as it was worded, so that the parts fit."""

    message_ids: list[str]
    parts: list[Any]


class EventPart(NamedTuple):
    event_id: int
    event_key: str
    survivor_id: int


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


def queued_times(connection: Connection) -> dict[str, datetime]:
    """Give when each waiting message was queued."""
    return dict(connection.execute(select(outbox.c.message_id, outbox.c.queued_at).where(IS_WAITING)).all())


def sent_by_address(connection: Connection, message_ids: Iterable[str]) -> defaultdict[Address, set[str]]:
    """List which of these messages each destination already has."""
    query = select(*deliveries.c["route", "destination", "message_id"])
    sent = defaultdict(set)
    for route, key, message_id in connection.execute(
        query.where(among(connection, deliveries.c.message_id, message_ids))
    ):
        sent[Address(route, key)].add(message_id)
    return sent


def unfinished_notifications(connection: Connection) -> defaultdict[Address, list[Unfinished]]:
    """Give each destination's, oldest first."""
    found = defaultdict(list)
    for row in connection.execute(select(unsent_parts).order_by(unsent_parts.c.begun_at)):
        found[Address(row.route, row.destination)].append(Unfinished(row.message_ids, row.parts))
    return found


def keep_unfinished(connection: Connection, address: Address, left: Unfinished, now: datetime) -> None:
    row = address._asdict() | left._asdict() | {"message_id": left.message_ids[0], "begun_at": now}
    statement = upsert(connection, unsent_parts).values(row)
    connection.execute(
        statement.on_conflict_do_update(index_elements=list(unsent_parts.primary_key), set_={"parts": left.parts})
    )


def mark_sent(connection: Connection, address: Address, latencies_s: dict[str, float | None], now: datetime) -> None:
    """Record that a destination has the whole of a notification, given each of its messages' latency."""
    rows = [
        address._asdict() | {"message_id": message_id, "sent_at": now, "latency_s": latency_s}
        for message_id, latency_s in latencies_s.items()
    ]
    connection.execute(upsert(connection, deliveries).on_conflict_do_nothing(), rows)
    is_of_these = among(connection, unsent_parts.c.message_id, latencies_s)
    connection.execute(delete(unsent_parts).where(address.rows_in(unsent_parts), is_of_these))


def mark_done(connection: Connection, message_ids: Iterable[str], now: datetime) -> None:
    if not (message_ids := list(message_ids)):
        return
    connection.execute(update(outbox).where(among(connection, outbox.c.message_id, message_ids)).values(done_at=now))
    # Parts can be left for a URL that has since been removed.
    waiting_ids = set(queued_times(connection))
    for address, notifications in unfinished_notifications(connection).items():
        needless = [item.message_ids[0] for item in notifications if waiting_ids.isdisjoint(item.message_ids)]
        is_needless = among(connection, unsent_parts.c.message_id, needless)
        connection.execute(delete(unsent_parts).where(address.rows_in(unsent_parts), is_needless))


def event_parts(connection: Connection, event_ids: Iterable[int]) -> list[EventPart]:
    """Give these events, and after them every event that was merged into one of them."""
    query = select(events.c.event_id, events.c.event_key, events.c.merged_into)
    found = connection.execute(query.where(among(connection, events.c.event_id, event_ids))).all()
    parts = {row.event_id: EventPart(row.event_id, row.event_key, row.event_id) for row in found}
    while found:
        is_merged = among(connection, events.c.merged_into, [row.event_id for row in found])
        found = connection.execute(query.where(is_merged, events.c.merged_into.is_not(None))).all()
        parts |= {row[0]: EventPart(row[0], row[1], parts[row.merged_into].survivor_id) for row in found}
    return list(parts.values())


def told_of_events(connection: Connection, event_ids: Iterable[int]) -> Sequence[Row[*tuple[Any, ...]]]:
    """Give what each destination has been sent about these events, in the order of their alerts."""
    query = select(*deliveries.c["route", "destination"], outbox.c.kind, *alerts.c["event_id", "level", "reason"])
    query = query.select_from(alerts).join(outbox).join(deliveries)
    of_events = query.where(among(connection, alerts.c.event_id, event_ids))
    return connection.execute(of_events.order_by(alerts.c.alert_id, outbox.c.kind)).all()


def delivery_latencies(connection: Connection, since: datetime) -> list[tuple[str, float]]:
    """Give the route, and the seconds from the CDM's receipt, of each alert that was delivered since then."""
    query = select(deliveries.c.route, deliveries.c.latency_s).where(deliveries.c.latency_s.is_not(None))
    return [(route, latency_s) for route, latency_s in connection.execute(query.where(deliveries.c.sent_at >= since))]

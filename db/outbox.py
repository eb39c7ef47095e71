"""The notifications that wait to be sent, and the record of those that were."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, RowMapping, Text, cast, insert, literal, select, update

from cdmcore.triage.levels import Level
from db.dialect import among, upsert
from db.tables import UtcTime, alerts, deliveries, events, outbox
from db.views import alert_history

IS_WAITING = outbox.c.done_at.is_(None)
IS_STANDING_ALERT = (alerts.c.event_id == events.c.event_id) & (alerts.c.sequence == events.c.alert_count)
NEEDS_REMINDER = (
    events.c.closed_at.is_(None)
    & (events.c.level == str(Level.CRITICAL))
    & ~events.c.archived
    & events.c.acknowledged_risk.is_(None)
)


def queue_new_alerts(connection: Connection, event_ids: Iterable[int], now: datetime) -> int:
    """Queue these live events' newest alerts. It runs before their `alert_count` is raised to include them."""
    new_alerts = (
        select("alert-" + cast(alerts.c.alert_id, Text), literal("alert"), alerts.c.alert_id, literal(now, UtcTime))
        .join(events, alerts.c.event_id == events.c.event_id)
        .where(
            among(connection, alerts.c.event_id, event_ids),
            alerts.c.sequence > events.c.alert_count,
            ~events.c.archived,
        )
    )
    statement = insert(outbox).from_select(["message_id", "kind", "alert_id", "queued_at"], new_alerts)
    return connection.execute(statement.execution_options(preserve_rowcount=True)).rowcount


def queue_reminders(connection: Connection, every: timedelta, now: datetime) -> int:
    """Queue one reminder for each period that an unacknowledged `critical` is into; periods missed are not made up."""
    standing = select(alerts.c.alert_id, alerts.c.raised_at).join(events, IS_STANDING_ALERT)
    overdue = connection.execute(standing.where(NEEDS_REMINDER, events.c.tca > now, alerts.c.raised_at <= now - every))
    reminders = [
        {"message_id": f"reminder-{alert_id}-{(now - raised_at) // every}", "kind": "reminder", "alert_id": alert_id}
        for alert_id, raised_at in sorted(overdue)
    ]
    return queue(connection, reminders, now)


def queue(connection: Connection, messages: list[dict[str, Any]], now: datetime) -> int:
    """Queue the messages whose ids are new, and count them."""
    if not messages:
        return 0
    statement = upsert(connection, outbox).on_conflict_do_nothing().returning(outbox.c.message_id)
    return len(connection.execute(statement, [message | {"queued_at": now} for message in messages]).all())


def drop_needless_reminders(connection: Connection, now: datetime) -> None:
    still_needed = select(alerts.c.alert_id).join(events, IS_STANDING_ALERT).where(NEEDS_REMINDER)
    needless = IS_WAITING & (outbox.c.kind == "reminder") & outbox.c.alert_id.not_in(still_needed)
    connection.execute(update(outbox).where(needless).values(done_at=now))


def waiting_messages(connection: Connection) -> Sequence[RowMapping]:
    """Give each waiting message, oldest first, with its alert's facts if it has one."""
    query = (
        select(*outbox.c["message_id", "kind", "text", "queued_at"], alert_history)
        .outerjoin(alert_history, alert_history.c.alert_id == outbox.c.alert_id)
        .where(IS_WAITING)
        .order_by(outbox.c.queued_at, outbox.c.alert_id)
    )
    return connection.execute(query).mappings().all()


def sent_by_route(connection: Connection, route: str) -> set[str]:
    """List the waiting messages that this route already has."""
    query = select(deliveries.c.message_id).join(outbox).where(IS_WAITING, deliveries.c.route == route)
    return set(connection.scalars(query))


def mark_sent(connection: Connection, message_ids: Iterable[str], route: str, now: datetime) -> None:
    rows = [{"message_id": message_id, "route": route, "sent_at": now} for message_id in message_ids]
    connection.execute(upsert(connection, deliveries).on_conflict_do_nothing(), rows)


def mark_done(connection: Connection, message_ids: Iterable[str], now: datetime) -> None:
    connection.execute(update(outbox).where(among(connection, outbox.c.message_id, message_ids)).values(done_at=now))

"""Repeats a critical alert until it is acknowledged."""

from datetime import datetime, timedelta

from sqlalchemy import Connection

from db import outbox
from db.alerts import standing_alerts


def queue_reminders(connection: Connection, every: timedelta, now: datetime) -> int:
    """Queue one reminder for the period that each alert is in. Periods that were missed are not made up."""
    reminders = [
        outbox.Message(f"reminder-{alert_id}-{(now - raised_at) // every}", "reminder", alert_id)
        for alert_id, raised_at in _unacknowledged(connection, now).items()
        if now - raised_at >= every
    ]
    return outbox.queue(connection, reminders, now)


def drop_needless_reminders(connection: Connection, now: datetime) -> None:
    waiting = [message for message in outbox.waiting_messages(connection) if message.kind == "reminder"]
    needed = _unacknowledged(connection, now)
    outbox.mark_done(connection, [message.message_id for message in waiting if message.alert_id not in needed], now)


def _unacknowledged(connection: Connection, now: datetime) -> dict[int, datetime]:
    alerts = standing_alerts(connection, "critical", now)
    return {alert.alert_id: alert.raised_at for alert in alerts if alert.acknowledged_risk is None}

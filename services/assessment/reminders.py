"""Keeps reminders that no longer apply from being sent."""

from datetime import datetime

from sqlalchemy import Connection

from db import outbox
from db.alerts import applying_reminder_ids


def drop_needless_reminders(connection: Connection, now: datetime) -> None:
    if waiting := {message.message_id for message in outbox.waiting_messages(connection) if message.kind == "reminder"}:
        outbox.mark_done(connection, waiting - applying_reminder_ids(connection, now), now)

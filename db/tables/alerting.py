"""Messages, and the routes that took them."""

from sqlalchemy import (
    Boolean,
    Column,
    ForeignKey,
    Integer,
    Table,
    Text,
    text,
)

from db.tables.base import Id, UtcTime, metadata, partial_index

outbox = Table(
    "outbox",
    metadata,
    Column("message_id", Text, primary_key=True),  # stable, and quoted in the notification
    Column("kind", Text, nullable=False),  # alert, reminder, alarm or recovery
    Column("alert_id", Id, ForeignKey("alerts.alert_id")),
    Column("text", Text),  # of an alarm; an alert is worded when it is sent, so its time left is true
    Column("queued_at", UtcTime, nullable=False),
    Column("done_at", UtcTime),
    partial_index("outbox_waiting", "queued_at", where="done_at IS NULL"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("message_id", Text, ForeignKey("outbox.message_id"), primary_key=True),
    Column("route", Text, primary_key=True),
    Column("sent_at", UtcTime, nullable=False),
)

routes = Table(
    "routes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("served", Boolean, nullable=False, server_default=text("false")),  # the running service has this route
    Column("failed_attempts", Integer, nullable=False, server_default="0"),
    Column("retry_at", UtcTime),
    Column("failure", Text),
)

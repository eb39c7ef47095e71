"""Messages, and the routes that took them."""

from sqlalchemy import JSON, Column, Double, ForeignKey, Index, Integer, Table, Text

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
    Index("outbox_by_alert", "alert_id"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("message_id", Text, ForeignKey("outbox.message_id"), primary_key=True),
    Column("route", Text, primary_key=True),
    Column("destination", Text, primary_key=True),  # the key of one of the route's URLs
    Column("sent_at", UtcTime, nullable=False),  # when the round that sent it began
    Column("latency_s", Double),  # from the receipt of the CDM that raised the alert, to the service's answer
    partial_index("deliveries_timed", "sent_at", where="latency_s IS NOT NULL"),
)

unsent_parts = Table(
    "unsent_parts",
    metadata,
    Column("message_id", Text, ForeignKey("outbox.message_id"), primary_key=True),  # the first of `message_ids`
    Column("route", Text, primary_key=True),
    Column("destination", Text, primary_key=True),
    Column("begun_at", UtcTime, nullable=False),
    Column("message_ids", JSON, nullable=False),
    Column("parts", JSON, nullable=False),
)

routes = Table("routes", metadata, Column("name", Text, primary_key=True))  # those of the running service

route_failures = Table(
    "route_failures",
    metadata,
    Column("route", Text, primary_key=True),
    Column("destination", Text, primary_key=True),
    Column("attempts", Integer, nullable=False),
    Column("failed_at", UtcTime, nullable=False),
    Column("cause", Text, nullable=False),
    Column("message_ids", JSON, nullable=False),
)

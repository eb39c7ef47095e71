"""What the service remembers of itself."""

from sqlalchemy import (
    JSON,
    Column,
    ForeignKey,
    Integer,
    Table,
    Text,
)

from db.tables.base import Id, UtcTime, metadata

service_state = Table(
    "service_state",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

feeds = Table(
    "feeds",
    metadata,
    Column("originator", Text, primary_key=True),
    Column("heard_at", UtcTime, nullable=False),  # when its newest CDM of a coming event was created
)

jobs = Table(
    "jobs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("ended_at", UtcTime, nullable=False),
    Column("failure", Text),
)

alarms = Table(
    "alarms",
    metadata,
    Column("name", Text, primary_key=True),
    Column("tell_at", UtcTime, nullable=False),
    Column("told_at", UtcTime),
    Column("detail", Text),  # as it was last told
    Column("repeats", Integer, nullable=False, server_default="0"),  # how often it has lately been told again
)

published_alerts = Table(
    "published_alerts",  # those that Prefect has been given as events
    metadata,
    Column("alert_id", Id, ForeignKey("alerts.alert_id"), primary_key=True, autoincrement=False),
)

told_refusals = Table(
    "told_refusals",  # the open quarantine entries that an alarm has named
    metadata,
    Column("quarantine_id", Id, ForeignKey("quarantine.quarantine_id"), primary_key=True, autoincrement=False),
)

"""What the service remembers of itself."""

from sqlalchemy import (
    JSON,
    Column,
    Table,
    Text,
)

from db.tables.base import UtcTime, metadata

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
)

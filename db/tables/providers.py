"""How far the polling of each provider has come. Every worker must know, to keep to the providers' limits."""

from sqlalchemy import BigInteger, Column, Integer, Table, Text

from db.tables.base import Id, UtcTime, metadata

providers = Table(
    "providers",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("polled_at", UtcTime),
    Column("paused_until", UtcTime),
    Column("problem", Text),
)

provider_cursors = Table(
    "provider_cursors",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("query", Text, primary_key=True),  # the account and what is asked, as each sees other CDMs
    Column("began_at", UtcTime),
    Column("tca_after", UtcTime),
    Column("after_id", BigInteger),
    Column("page", Integer, nullable=False),
    Column("highest_id", BigInteger, nullable=False),
    Column("overlap_from_id", BigInteger, nullable=False),
)

provider_requests = Table(
    "provider_requests",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("number", Integer, primary_key=True),  # several can be made in one instant
    Column("made_at", UtcTime, nullable=False),
)

polled_events = Table(
    "polled_events",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("event_id", Id, primary_key=True),
    Column("polled_at", UtcTime, nullable=False),
)

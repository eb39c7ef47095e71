"""The tables. A change here needs a migration, and a test holds the two equal."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)

from cdmcore.columns import CDM_COLUMNS
from cdmcore.reading.kelvins_columns import EXTRA_COLUMNS


class UtcTime(TypeDecorator[datetime]):
    """A zone-aware time, which SQLite stores as plain UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


Id = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers rows only through INTEGER
SQL_TYPES: dict[type, Any] = {int: BigInteger, float: Double, str: Text, bool: Boolean, datetime: UtcTime}

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
    }
)


def _partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, postgresql_where=text(where), sqlite_where=text(where))


events = Table(
    "events",
    metadata,
    # Written by ingest.
    Column("event_id", Id, primary_key=True, autoincrement=False),
    Column("event_key", Text, nullable=False, unique=True),
    Column("pair", Text),
    Column("source", Text),  # the Kelvins file
    Column("source_event_id", Text),  # and the event's id in it
    Column("satellite_id", Text),
    Column("satellite_name", Text),
    Column("other_id", Text),
    Column("other_name", Text),
    Column("simulated", Boolean, nullable=False),
    Column("tca", UtcTime),  # of the newest CDM; Kelvins events have none
    Column("tca_earliest", UtcTime),
    Column("tca_latest", UtcTime),
    Column("cdm_count", Integer, nullable=False),
    Column("newest_cdm_at", UtcTime),
    Column("updated_at", UtcTime, nullable=False),
    Column("archived", Boolean, nullable=False),  # already past when loaded, so it notifies nobody
    Column("merged_into", Id, ForeignKey("events.event_id")),
    Column("due_at", UtcTime),
    # Written by assess.
    Column("level", Text),
    Column("announced_level", Text, nullable=False, server_default="low"),
    Column("last_cdm_id", Id),
    Column("lead_cdm_id", Id),
    Column("previous_risk", Double),
    Column("watching", Boolean, nullable=False, server_default=text("false")),
    Column("acknowledged_risk", Double),
    Column("alert_count", Integer, nullable=False, server_default="0"),
    Column("closed_at", UtcTime),
    _partial_index("events_by_pair", "pair", "tca_latest", where="pair IS NOT NULL"),
    _partial_index("events_by_source_id", "source_event_id", where="source_event_id IS NOT NULL"),
    _partial_index("events_due", "due_at", where="due_at IS NOT NULL"),
    _partial_index("events_open", "level", where="closed_at IS NULL"),
)

cdms = Table(
    "cdms",
    metadata,
    Column("cdm_id", Id, primary_key=True, autoincrement=False),
    Column("event_id", Id, ForeignKey("events.event_id"), nullable=False),
    Column("received_at", UtcTime, nullable=False),
    *(
        Column(name, SQL_TYPES[kind], nullable=name not in {"digest", "time_to_tca_days", "series", "needs_review"})
        for name, kind in CDM_COLUMNS.items()
    ),
    UniqueConstraint("event_id", "digest"),
)

cdm_texts = Table(
    "cdm_texts",
    metadata,
    Column("cdm_id", Id, ForeignKey("cdms.cdm_id"), primary_key=True, autoincrement=False),
    Column("source", Text, nullable=False),
    Column("line", Integer),
    Column("text", Text, nullable=False),
)

kelvins_columns = Table(
    "kelvins_columns",
    metadata,
    # No foreign key: rows are only ever written with their CDMs, and checking would take a tenth of a load.
    Column("cdm_id", Id, primary_key=True, autoincrement=False),
    *(Column(name, Double) for name in EXTRA_COLUMNS),
)

quarantine = Table(
    "quarantine",
    metadata,
    Column("quarantine_id", Id, primary_key=True),
    Column("fingerprint", Text, nullable=False, unique=True),
    Column("source", Text, nullable=False),
    Column("line", Integer),
    Column("cause", Text, nullable=False),
    Column("text", Text),
    Column("path", Text),  # the file to read again on a retry, as a URI
    Column("refused_at", UtcTime, nullable=False),
    Column("resolved_at", UtcTime),
    _partial_index("quarantine_open", "path", where="resolved_at IS NULL"),
)

assessments = Table(
    "assessments",
    metadata,
    Column("event_id", Id, ForeignKey("events.event_id"), primary_key=True, autoincrement=False),
    Column("made_at", UtcTime, nullable=False),
    Column("level", Text, nullable=False),
    Column("stage_one_level", Text, nullable=False),
    Column("risk", Double),
    Column("probability", Double),
    Column("predicted_risk", Double),
    Column("critical_pc", Double, nullable=False),
    Column("high_pc", Double, nullable=False),
    Column("cutoff_days", Double, nullable=False),
    Column("model_version", Text),
    Column("note", Text),
    Column("features", JSON, nullable=False),
    Column("similar_events", JSON),
)

votes = Table(
    "votes",
    metadata,
    Column("event_id", Id, ForeignKey("assessments.event_id"), primary_key=True),
    Column("member", Integer, primary_key=True),
    Column("score", Double, nullable=False),
    Column("threshold", Double, nullable=False),
    Column("vote", Boolean, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("alert_id", Id, primary_key=True),
    Column("event_id", Id, ForeignKey("events.event_id"), nullable=False),
    Column("sequence", Integer, nullable=False),  # counts from 1 within the event
    Column("raised_at", UtcTime, nullable=False),
    Column("level", Text, nullable=False),
    Column("previous_level", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("cdm_id", Id, ForeignKey("cdms.cdm_id"), nullable=False),
    Column("risk", Double),
    Column("previous_risk", Double),
    UniqueConstraint("event_id", "sequence"),
)

acknowledgements = Table(
    "acknowledgements",
    metadata,
    Column("acknowledgement_id", Id, primary_key=True),
    Column("alert_id", Id, ForeignKey("alerts.alert_id"), nullable=False),
    Column("acknowledged_by", Text, nullable=False),
    Column("acknowledged_at", UtcTime, nullable=False),
    Column("note", Text),
    Column("manoeuvred", Boolean, nullable=False),
    Index("acknowledgements_by_alert", "alert_id"),
)

outbox = Table(
    "outbox",
    metadata,
    Column("message_id", Text, primary_key=True),  # stable, and quoted in the notification
    Column("kind", Text, nullable=False),  # alert, reminder, alarm or recovery
    Column("alert_id", Id, ForeignKey("alerts.alert_id")),
    Column("text", Text),  # of an alarm; an alert is worded when it is sent, so its time left is true
    Column("queued_at", UtcTime, nullable=False),
    Column("done_at", UtcTime),
    _partial_index("outbox_waiting", "queued_at", where="done_at IS NULL"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("message_id", Text, ForeignKey("outbox.message_id"), primary_key=True),
    Column("route", Text, primary_key=True),
    Column("sent_at", UtcTime, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("version", Text, primary_key=True),
    Column("trained_at", UtcTime, nullable=False),
    Column("data_fingerprint", Text, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("scores", JSON, nullable=False),
    Column("note", Text),
    Column("content", LargeBinary, nullable=False),
)

promotions = Table(
    "promotions",
    metadata,
    Column("promotion_id", Id, primary_key=True),  # the highest names the live model
    Column("version", Text, ForeignKey("models.version")),  # null for the shipped model
    Column("promoted_at", UtcTime, nullable=False),
    Column("reason", Text, nullable=False),
)

service_state = Table(
    "service_state",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

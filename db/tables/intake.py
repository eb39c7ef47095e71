"""CDMs as they were loaded, and what was refused."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from cdmcore.cdm.columns import CDM_COLUMNS
from cdmcore.cdm.kelvins_columns import EXTRA_COLUMNS
from db.tables.base import SQL_TYPES, Id, UtcTime, metadata, partial_index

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

last_ids = Table(
    "last_ids",
    metadata,
    Column("name", Text, primary_key=True),  # event_id or cdm_id
    Column("last_id", BigInteger, nullable=False),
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
    partial_index("quarantine_open", "path", where="resolved_at IS NULL"),
)

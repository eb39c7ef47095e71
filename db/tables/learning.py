"""Trained models, and which one is live."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ForeignKey,
    LargeBinary,
    Table,
    Text,
)

from db.tables.base import Id, UtcTime, metadata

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

"""Who may use the console and the API. No secret is stored, only its hash."""

from sqlalchemy import Column, Table, Text

from db.tables.base import UtcTime, metadata

users = Table(
    "users",
    metadata,
    Column("login", Text, primary_key=True),  # the name, in the form in which names are compared
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("password_hash", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
)

credentials = Table(
    "credentials",
    metadata,
    Column("secret_hash", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("login", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("expires_at", UtcTime),
)

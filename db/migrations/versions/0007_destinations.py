"""Delivery is tracked for each URL of a route, and for each part of a notification."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

Time = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_index("outbox_by_alert", "outbox", ["alert_id"])

    # SQLite can't change a primary key, nor rename a table while a view names one that is missing.
    if op.get_bind().dialect.name == "sqlite":
        op.execute("CREATE TABLE old_deliveries AS SELECT * FROM deliveries")
        op.drop_table("deliveries")
        _create_for_message("deliveries", sa.Column("sent_at", Time, nullable=False))
        op.execute("INSERT INTO deliveries SELECT message_id, route, '', sent_at FROM old_deliveries")
        op.drop_table("old_deliveries")
    else:
        op.add_column("deliveries", sa.Column("destination", sa.Text, nullable=False, server_default=""))
        op.alter_column("deliveries", "destination", server_default=None)
        op.drop_constraint("deliveries_pkey", "deliveries")
        op.create_primary_key("deliveries_pkey", "deliveries", ["message_id", "route", "destination"])
    op.add_column("deliveries", sa.Column("latency_s", sa.Double))
    is_timed = sa.text("latency_s IS NOT NULL")
    op.create_index("deliveries_timed", "deliveries", ["sent_at"], postgresql_where=is_timed, sqlite_where=is_timed)

    _create_for_message(
        "unsent_parts",
        sa.Column("begun_at", Time, nullable=False),
        sa.Column("message_ids", sa.JSON, nullable=False),
        sa.Column("parts", sa.JSON, nullable=False),
    )
    op.create_table(
        "route_failures",
        sa.Column("route", sa.Text, nullable=False),
        sa.Column("destination", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("failed_at", Time, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("message_ids", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("route", "destination", name="route_failures_pkey"),
    )
    op.execute(
        "INSERT INTO route_failures"
        " SELECT name, '', failed_attempts, retry_at, failure, '[]' FROM routes WHERE failed_attempts > 0"
    )
    op.execute("DELETE FROM routes WHERE NOT served")
    for name in ("served", "failed_attempts", "retry_at", "failure"):
        op.drop_column("routes", name)


def _create_for_message(name: str, *columns: sa.Column[Any]) -> None:
    key = ("message_id", "route", "destination")
    op.create_table(
        name,
        *(sa.Column(column, sa.Text, nullable=False) for column in key),
        *columns,
        sa.PrimaryKeyConstraint(*key, name=f"{name}_pkey"),
        sa.ForeignKeyConstraint(["message_id"], ["outbox.message_id"], name=f"{name}_message_id_fkey"),
    )

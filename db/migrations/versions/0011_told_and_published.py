"""What each alarm last said, the refusals that were told, and the alerts that Prefect was given."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("alarms", sa.Column("detail", sa.Text))
    op.add_column("alarms", sa.Column("repeats", sa.Integer, nullable=False, server_default="0"))
    for name, table, key in (
        ("published_alerts", "alerts", "alert_id"),
        ("told_refusals", "quarantine", "quarantine_id"),
    ):
        op.create_table(
            name,
            sa.Column(key, Id, nullable=False, autoincrement=False),
            sa.PrimaryKeyConstraint(key, name=f"{name}_pkey"),
            sa.ForeignKeyConstraint([key], [f"{table}.{key}"], name=f"{name}_{key}_fkey"),
        )
        op.execute(f"INSERT INTO {name} SELECT {key} FROM {table}")  # an upgrade tells nothing again

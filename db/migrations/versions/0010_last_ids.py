"""The highest id that each table has had, so that none is given twice."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "last_ids",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("last_id", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("name", name="last_ids_pkey"),
    )
    for table, key in (("events", "event_id"), ("cdms", "cdm_id")):
        op.execute(f"INSERT INTO last_ids SELECT '{key}', {key} FROM {table} ORDER BY {key} DESC LIMIT 1")

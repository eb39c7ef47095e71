"""The name of each object's ephemeris."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("satellite_ephemeris", "other_ephemeris"):
        op.add_column("cdms", sa.Column(name, sa.Text))

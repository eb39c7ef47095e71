"""Users, and the hashes of their sessions and tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

Time = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "users",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("login", "name", "role", "password_hash")),
        sa.Column("created_at", Time, nullable=False),
        sa.PrimaryKeyConstraint("login", name="users_pkey"),
    )
    op.create_table(
        "credentials",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("secret_hash", "kind", "login", "name", "role")),
        sa.Column("created_at", Time, nullable=False),
        sa.Column("expires_at", Time),
        sa.PrimaryKeyConstraint("secret_hash", name="credentials_pkey"),
    )

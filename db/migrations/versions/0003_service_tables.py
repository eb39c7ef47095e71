"""Tables for the feeds, jobs, alarms and routes that were JSON in `service_state`."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Time = sa.DateTime(timezone=True)


def upgrade() -> None:
    stored = sa.table("service_state", sa.column("name"), sa.column("value", sa.JSON))
    state: dict[str, Any] = dict(op.get_bind().execute(sa.select(stored)).all())
    before = set(state)

    def take(prefix: str) -> dict[str, Any]:
        return {name.removeprefix(prefix): state.pop(name) for name in list(state) if name.startswith(prefix)}

    def time(text: str | None) -> datetime | None:
        return datetime.fromisoformat(text) if text else None

    def create(name: str, key: str, columns: list[sa.Column[Any]], rows: list[tuple[Any, ...]]) -> None:
        primary_key = sa.PrimaryKeyConstraint(key, name=f"{name}_pkey")
        table = op.create_table(name, sa.Column(key, sa.Text, nullable=False), *columns, primary_key)
        op.bulk_insert(table, [dict(zip(table.c.keys(), row, strict=True)) for row in rows])

    create(
        "feeds",
        "originator",
        [sa.Column("heard_at", Time, nullable=False)],
        [(name, time(heard_at)) for name, heard_at in state.pop("feeds", {}).items()],
    )
    create(
        "jobs",
        "name",
        [sa.Column("ended_at", Time, nullable=False), sa.Column("failure", sa.Text)],
        [(name, time(run["ended_at"]), run["failure"]) for name, run in take("job ").items()],
    )
    create(
        "alarms",
        "name",
        [sa.Column("tell_at", Time, nullable=False), sa.Column("told_at", Time)],
        [(name, time(alarm["tell_at"]), time(alarm.get("told_at"))) for name, alarm in state.pop("alarms", {}).items()],
    )
    served, failing = state.pop("routes", []), take("failing route ")
    failures: dict[str, dict[str, Any]] = {name: {} for name in served} | failing
    create(
        "routes",
        "name",
        [
            sa.Column("served", sa.Boolean, nullable=False, server_default=sa.text("false")),
            sa.Column("failed_attempts", sa.Integer, nullable=False, server_default="0"),
            sa.Column("retry_at", Time),
            sa.Column("failure", sa.Text),
        ],
        [
            (name, name in served, failure.get("attempts", 0), time(failure.get("retry_at")), failure.get("cause"))
            for name, failure in failures.items()
        ],
    )
    op.execute(stored.delete().where(stored.c.name.in_(before - set(state))))

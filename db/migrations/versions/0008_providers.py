"""Tables for the pollers' progress, which was JSON in `service_state`."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
Time = sa.DateTime(timezone=True)


def upgrade() -> None:
    stored = sa.table("service_state", sa.column("name"), sa.column("value", sa.JSON))
    is_spacetrack = stored.c.name == "spacetrack"
    state: dict[str, Any] = op.get_bind().scalar(sa.select(stored.c.value).where(is_spacetrack)) or {}

    _create(
        "providers",
        [],
        [sa.Column("polled_at", Time), sa.Column("paused_until", Time), sa.Column("problem", sa.Text)],
        [(None, _time(state["paused_until"]), state["problem"])] if state else [],
    )
    _create(
        "provider_cursors",
        [sa.Column("query", sa.Text, nullable=False)],
        [
            sa.Column("began_at", Time),
            sa.Column("tca_after", Time),
            sa.Column("after_id", sa.BigInteger),
            sa.Column("page", sa.Integer, nullable=False),
            sa.Column("highest_id", sa.BigInteger, nullable=False),
            sa.Column("overlap_from_id", sa.BigInteger, nullable=False),
        ],
        [
            (
                *(query, _time(place["began_at"]), _time(place["tca_after"])),
                *(place["next_page_after"], 0, place["highest_id"], place["overlap_from_id"]),
            )
            for query, place in state.get("places", {}).items()
        ],
    )
    _create(
        "provider_requests",
        [sa.Column("number", sa.Integer, nullable=False)],
        [sa.Column("made_at", Time, nullable=False)],
        list(enumerate(map(_time, state.get("requests_at", [])))),
    )
    _create(
        "polled_events",
        [sa.Column("event_id", Id, nullable=False)],
        [sa.Column("polled_at", Time, nullable=False)],
        [(int(event_id), _time(at)) for event_id, at in state.get("events_polled_at", {}).items()],
    )
    op.execute(stored.delete().where(is_spacetrack))


def _create(name: str, keys: list[sa.Column[Any]], columns: list[sa.Column[Any]], rows: list[tuple[Any, ...]]) -> None:
    primary_key = sa.PrimaryKeyConstraint("provider", *(key.name for key in keys), name=f"{name}_pkey")
    table = op.create_table(name, sa.Column("provider", sa.Text, nullable=False), *keys, *columns, primary_key)
    op.bulk_insert(table, [dict(zip(table.c.keys(), ("spacetrack", *row), strict=True)) for row in rows])


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None

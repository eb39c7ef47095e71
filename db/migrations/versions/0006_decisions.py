"""Series, decisions, mutes and the fleet's history. Open events are computed again at their next assessment."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
Time = sa.DateTime(timezone=True)

EVENT_INDEXES = {
    "events_open_by_pair": ("pair", "closed_at IS NULL"),
    "events_by_tca": ("tca", "tca IS NOT NULL"),
    "events_merged": ("merged_into", "merged_into IS NOT NULL"),
    "events_awaiting_forecast": ("event_id", "awaits_forecast"),
    "events_set_aside": ("event_id", "fault IS NOT NULL"),
}
CARRY_OVER = (
    """UPDATE events SET
        final_cdm_id = lead_cdm_id,
        seen_cdm_id = CASE WHEN due_at <= updated_at THEN last_cdm_id
            ELSE (SELECT MAX(c.cdm_id) FROM cdms c WHERE c.event_id = events.event_id) END,
        inside_cutoff = closed_at IS NOT NULL OR event_id IN (SELECT event_id FROM assessments),
        status = CASE WHEN acknowledged_risk IS NULL THEN 'open' ELSE 'acknowledged' END
    WHERE level IS NOT NULL""",
    """UPDATE events SET manoeuvred = true, status = 'flown' WHERE event_id IN (
        SELECT a.event_id FROM alerts a JOIN acknowledgements k ON k.alert_id = a.alert_id WHERE k.manoeuvred
    )""",
    "UPDATE events SET inherited_watch = true WHERE event_id IN (SELECT merged_into FROM events WHERE watching)",
    """UPDATE events SET reminder_id = (
        SELECT MAX(o.message_id) FROM outbox o JOIN alerts a ON a.alert_id = o.alert_id
        WHERE o.done_at IS NULL AND o.kind = 'reminder' AND a.event_id = events.event_id
    ) WHERE closed_at IS NULL""",
    # One simulated CDM used to mark a real event as simulated.
    """UPDATE events SET simulated = false
    WHERE simulated AND EXISTS (SELECT 1 FROM cdms c WHERE c.event_id = events.event_id AND NOT c.simulated)""",
    "UPDATE events SET pair = pair || '|simulated' WHERE simulated",
)


def upgrade() -> None:
    _add_columns()
    _create_tables()
    for statement in CARRY_OVER:
        op.execute(statement)
    _carry_over_fleet()
    if op.get_bind().dialect.name == "postgresql":
        action = "EXECUTE FUNCTION refuse_change()"
    else:
        action = "BEGIN SELECT RAISE(ABORT, 'history is only ever added to'); END"
    for table in ("decisions", "mutes", "fleet_revisions"):
        for change in ("update", "delete"):
            op.execute(f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} FOR EACH ROW {action}")


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.text("false"))


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _add_columns() -> None:
    columns: list[sa.Column[Any]] = [
        sa.Column("final_cdm_id", Id),
        sa.Column("seen_cdm_id", Id),
        sa.Column("status", sa.Text, nullable=False, server_default="open"),
        sa.Column("decide_by", Time),
        *map(_flag, ("manoeuvred", "inside_cutoff", "awaits_forecast", "inherited_watch")),
        sa.Column("assessed_at", Time),
        _flag("as_of"),
        sa.Column("reminder_id", sa.Text),
        sa.Column("reminded_risk", sa.Double),
        sa.Column("fleet_revision", sa.Integer),
        sa.Column("fault", sa.Text),
    ]
    for column in columns:
        op.add_column("events", column)
    for name, (key, where) in EVENT_INDEXES.items():
        op.create_index(name, "events", [key], postgresql_where=sa.text(where), sqlite_where=sa.text(where))
    op.add_column("alerts", sa.Column("previous_cdm_id", Id))
    op.add_column("alerts", _flag("muted"))


def _create_tables() -> None:
    op.create_table(
        "series",
        _required("event_id", Id),
        _required("series", sa.Text),
        _required("level", sa.Text),
        _required("lead_cdm_id", Id),
        sa.Column("previous_cdm_id", Id),
        _required("latest_cdm_id", Id),
        sa.Column("heard_at", Time),
        *(_required(name, sa.Boolean) for name in ("candidate", "counts", "awaits_second_update")),
        sa.PrimaryKeyConstraint("event_id", "series", name="series_pkey"),
        sa.ForeignKeyConstraint(["event_id"], ["events.event_id"], name="series_event_id_fkey"),
    )
    op.create_table(
        "decisions",
        sa.Column("decision_id", Id, nullable=False, autoincrement=False),
        _required("event_id", Id),
        sa.Column("alert_id", Id),
        _required("action", sa.Text),
        _required("made_by", sa.Text),
        _required("made_at", Time),
        sa.Column("note", sa.Text),
        sa.Column("burn_at", Time),
        sa.Column("dv_mm_s", sa.Double),
        sa.Column("ephemeris", sa.Text),
        sa.PrimaryKeyConstraint("decision_id", name="decisions_pkey"),
        sa.ForeignKeyConstraint(["event_id"], ["events.event_id"], name="decisions_event_id_fkey"),
        sa.ForeignKeyConstraint(["alert_id"], ["alerts.alert_id"], name="decisions_alert_id_fkey"),
    )
    op.create_index("decisions_by_event", "decisions", ["event_id"])
    op.create_table(
        "mutes",
        _required("mute_id", Id),
        *(_required(name, sa.Text) for name in ("first_id", "second_id", "made_by")),
        _required("made_at", Time),
        sa.Column("reason", sa.Text),
        sa.Column("ends_at", Time),
        _required("includes_critical", sa.Boolean),
        sa.PrimaryKeyConstraint("mute_id", name="mutes_pkey"),
    )


def _carry_over_fleet() -> None:
    revisions = op.create_table(
        "fleet_revisions",
        sa.Column("revision", sa.Integer, nullable=False, autoincrement=False),
        _required("adopted_at", Time),
        _required("edited_at", Time),
        _required("source", sa.Text),
        _required("fleet", sa.JSON),
        sa.PrimaryKeyConstraint("revision", name="fleet_revisions_pkey"),
    )
    state = sa.table("service_state", sa.column("name"), sa.column("value", sa.JSON))
    if fleet := op.get_bind().scalar(sa.select(state.c.value).where(state.c.name == "fleet")):
        times = {"adopted_at": datetime.now(UTC), "edited_at": datetime(1970, 1, 1, tzinfo=UTC)}
        op.bulk_insert(revisions, [{"revision": 1, "source": "the upgrade from 0.1.0", "fleet": fleet, **times}])
    op.execute(state.delete().where(state.c.name == "fleet"))

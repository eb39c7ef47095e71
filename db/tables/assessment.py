"""Events, their forecasts and their alerts."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from db.tables.base import Id, UtcTime, metadata, partial_index

events = Table(
    "events",
    metadata,
    # Written by ingest.
    Column("event_id", Id, primary_key=True, autoincrement=False),
    Column("event_key", Text, nullable=False, unique=True),
    Column("pair", Text),
    Column("source", Text),  # the Kelvins file
    Column("source_event_id", Text),  # and the event's id in it
    Column("satellite_id", Text),
    Column("satellite_name", Text),
    Column("other_id", Text),
    Column("other_name", Text),
    Column("simulated", Boolean, nullable=False),
    Column("tca", UtcTime),  # of the newest CDM; Kelvins events have none
    Column("tca_earliest", UtcTime),
    Column("tca_latest", UtcTime),
    Column("cdm_count", Integer, nullable=False),
    Column("newest_cdm_at", UtcTime),
    Column("updated_at", UtcTime, nullable=False),
    Column("archived", Boolean, nullable=False),  # already past when loaded, so it notifies nobody
    Column("merged_into", Id, ForeignKey("events.event_id")),
    Column("due_at", UtcTime),
    # Written by assess.
    Column("level", Text),
    Column("announced_level", Text, nullable=False, server_default="low"),
    Column("last_cdm_id", Id),
    Column("lead_cdm_id", Id),
    Column("previous_risk", Double),
    Column("watching", Boolean, nullable=False, server_default=text("false")),
    Column("acknowledged_risk", Double),
    Column("alert_count", Integer, nullable=False, server_default="0"),
    Column("closed_at", UtcTime),
    partial_index("events_by_pair", "pair", "tca_latest", where="pair IS NOT NULL"),
    partial_index("events_by_source_id", "source_event_id", where="source_event_id IS NOT NULL"),
    partial_index("events_due", "due_at", where="due_at IS NOT NULL"),
    partial_index("events_open", "level", where="closed_at IS NULL"),
)

forecasts = Table(
    "assessments",  # the name that it was released under
    metadata,
    Column("event_id", Id, ForeignKey("events.event_id"), primary_key=True, autoincrement=False),
    Column("made_at", UtcTime, nullable=False),
    Column("level", Text, nullable=False),
    Column("stage_one_level", Text, nullable=False),
    Column("risk", Double),
    Column("probability", Double),
    Column("predicted_risk", Double),
    Column("critical_pc", Double, nullable=False),
    Column("high_pc", Double, nullable=False),
    Column("cutoff_days", Double, nullable=False),
    Column("model_version", Text),
    Column("note", Text),
    Column("features", JSON, nullable=False),
    Column("similar_events", JSON),
)

votes = Table(
    "votes",
    metadata,
    Column("event_id", Id, ForeignKey("assessments.event_id"), primary_key=True),
    Column("member", Integer, primary_key=True),
    Column("score", Double, nullable=False),
    Column("threshold", Double, nullable=False),
    Column("vote", Boolean, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("alert_id", Id, primary_key=True),
    Column("event_id", Id, ForeignKey("events.event_id"), nullable=False),
    Column("sequence", Integer, nullable=False),  # counts from 1 within the event
    Column("raised_at", UtcTime, nullable=False),
    Column("level", Text, nullable=False),
    Column("previous_level", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("cdm_id", Id, ForeignKey("cdms.cdm_id"), nullable=False),
    Column("risk", Double),
    Column("previous_risk", Double),
    UniqueConstraint("event_id", "sequence"),
)

acknowledgements = Table(
    "acknowledgements",
    metadata,
    Column("acknowledgement_id", Id, primary_key=True),
    Column("alert_id", Id, ForeignKey("alerts.alert_id"), nullable=False),
    Column("acknowledged_by", Text, nullable=False),
    Column("acknowledged_at", UtcTime, nullable=False),
    Column("note", Text),
    Column("manoeuvred", Boolean, nullable=False),
    Index("acknowledgements_by_alert", "alert_id"),
)

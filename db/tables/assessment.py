"""Events, their forecasts and alerts, what people decided, and the fleet that it was all judged by."""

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
    Column("last_cdm_id", Id),  # the newest by creation
    Column("lead_cdm_id", Id),  # sets the level
    Column("previous_risk", Double),
    Column("watching", Boolean, nullable=False, server_default=text("false")),
    Column("acknowledged_risk", Double),  # written only by 0.1.0
    Column("alert_count", Integer, nullable=False, server_default="0"),
    Column("closed_at", UtcTime),
    Column("final_cdm_id", Id),  # describes the event after its last update, whatever level is still held
    Column("seen_cdm_id", Id),  # the last loaded of those that were assessed
    Column("status", Text, nullable=False, server_default="open"),
    Column("decide_by", UtcTime),
    Column("manoeuvred", Boolean, nullable=False, server_default=text("false")),  # a burn is planned or flown
    Column("inside_cutoff", Boolean, nullable=False, server_default=text("false")),
    Column("awaits_forecast", Boolean, nullable=False, server_default=text("false")),
    Column("inherited_watch", Boolean, nullable=False, server_default=text("false")),
    Column("assessed_at", UtcTime),
    Column("as_of", Boolean, nullable=False, server_default=text("false")),  # that time was given, not the clock's
    Column("reminder_id", Text),  # the message id of the reminder that applies now
    Column("reminded_risk", Double),
    Column("fleet_revision", Integer),  # that its CDMs were computed under; null for an older release's
    Column("fault", Text),  # why its last assessment failed
    partial_index("events_by_pair", "pair", "tca_latest", where="pair IS NOT NULL"),
    partial_index("events_by_source_id", "source_event_id", where="source_event_id IS NOT NULL"),
    partial_index("events_due", "due_at", where="due_at IS NOT NULL"),
    partial_index("events_open", "level", where="closed_at IS NULL"),
    partial_index("events_open_by_pair", "pair", where="closed_at IS NULL"),
    partial_index("events_by_tca", "tca", where="tca IS NOT NULL"),
    partial_index("events_merged", "merged_into", where="merged_into IS NOT NULL"),
    partial_index("events_awaiting_forecast", "event_id", where="awaits_forecast"),
    partial_index("events_set_aside", "event_id", where="fault IS NOT NULL"),
)

series = Table(
    "series",
    metadata,
    Column("event_id", Id, ForeignKey("events.event_id"), primary_key=True),
    Column("series", Text, primary_key=True),
    Column("level", Text, nullable=False),
    Column("lead_cdm_id", Id, nullable=False),
    Column("previous_cdm_id", Id),  # of the update before the lead's
    Column("latest_cdm_id", Id, nullable=False),
    Column("heard_at", UtcTime),
    Column("candidate", Boolean, nullable=False),
    Column("counts", Boolean, nullable=False),
    Column("awaits_second_update", Boolean, nullable=False),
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
    Column("previous_cdm_id", Id),
    Column("muted", Boolean, nullable=False, server_default=text("false")),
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

decisions = Table(
    "decisions",
    metadata,
    Column("decision_id", Id, primary_key=True, autoincrement=False),
    Column("event_id", Id, ForeignKey("events.event_id"), nullable=False),
    Column("alert_id", Id, ForeignKey("alerts.alert_id")),  # the event's newest at the time
    Column("action", Text, nullable=False),  # planned, flown, cancelled, accepted or note
    Column("made_by", Text, nullable=False),
    Column("made_at", UtcTime, nullable=False),
    Column("note", Text),
    Column("burn_at", UtcTime),
    Column("dv_mm_s", Double),
    Column("ephemeris", Text),
    Index("decisions_by_event", "event_id"),
)

mutes = Table(
    "mutes",
    metadata,
    Column("mute_id", Id, primary_key=True),  # the highest of a pair is the one in force
    Column("first_id", Text, nullable=False),  # the two objects, in sorted order
    Column("second_id", Text, nullable=False),
    Column("made_by", Text, nullable=False),
    Column("made_at", UtcTime, nullable=False),
    Column("reason", Text),
    Column("ends_at", UtcTime),  # null for an unmute
    Column("includes_critical", Boolean, nullable=False),
)

fleet_revisions = Table(
    "fleet_revisions",
    metadata,
    Column("revision", Integer, primary_key=True, autoincrement=False),  # the highest is in force
    Column("adopted_at", UtcTime, nullable=False),
    Column("edited_at", UtcTime, nullable=False),
    Column("source", Text, nullable=False),
    Column("fleet", JSON, nullable=False),
)

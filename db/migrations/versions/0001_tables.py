"""The tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)
KELVINS_COLUMNS = """
    mission_id relative_velocity_r relative_velocity_t relative_velocity_n geocentric_latitude azimuth elevation f10
    f3m ssn ap t_time_lastob_start t_time_lastob_end t_recommended_od_span t_actual_od_span t_obs_available
    t_obs_used t_residuals_accepted t_weighted_rms t_rcs_estimate t_cd_area_over_mass t_cr_area_over_mass t_sedr
    t_j2k_sma t_j2k_ecc t_j2k_inc t_span t_h_apo t_h_per t_position_covariance_det t_sigma_r t_sigma_t t_sigma_n
    t_sigma_rdot t_sigma_tdot t_sigma_ndot t_ct_r t_cn_r t_cn_t t_crdot_r t_crdot_t t_crdot_n t_ctdot_r t_ctdot_t
    t_ctdot_n t_ctdot_rdot t_cndot_r t_cndot_t t_cndot_n t_cndot_rdot t_cndot_tdot c_time_lastob_start
    c_time_lastob_end c_recommended_od_span c_actual_od_span c_obs_available c_residuals_accepted c_weighted_rms
    c_rcs_estimate c_cd_area_over_mass c_cr_area_over_mass c_sedr c_j2k_sma c_j2k_ecc c_j2k_inc c_span c_h_apo
    c_h_per c_sigma_rdot c_sigma_tdot c_sigma_ndot c_ct_r c_cn_r c_cn_t c_crdot_r c_crdot_t c_crdot_n c_ctdot_r
    c_ctdot_t c_ctdot_n c_ctdot_rdot c_cndot_r c_cndot_t c_cndot_n c_cndot_rdot c_cndot_tdot
"""


def upgrade() -> None:
    op.create_table(
        "events",
        sa.Column("event_id", ID, autoincrement=False, nullable=False),
        sa.Column("event_key", sa.Text(), nullable=False),
        sa.Column("pair", sa.Text()),
        sa.Column("source", sa.Text()),
        sa.Column("source_event_id", sa.Text()),
        sa.Column("satellite_id", sa.Text()),
        sa.Column("satellite_name", sa.Text()),
        sa.Column("other_id", sa.Text()),
        sa.Column("other_name", sa.Text()),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("tca", TIME),
        sa.Column("tca_earliest", TIME),
        sa.Column("tca_latest", TIME),
        sa.Column("cdm_count", sa.Integer(), nullable=False),
        sa.Column("newest_cdm_at", TIME),
        sa.Column("updated_at", TIME, nullable=False),
        sa.Column("archived", sa.Boolean(), nullable=False),
        sa.Column("merged_into", ID),
        sa.Column("due_at", TIME),
        sa.Column("level", sa.Text()),
        sa.Column("announced_level", sa.Text(), server_default="low", nullable=False),
        sa.Column("last_cdm_id", ID),
        sa.Column("lead_cdm_id", ID),
        sa.Column("previous_risk", sa.Double()),
        sa.Column("watching", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("acknowledged_risk", sa.Double()),
        sa.Column("alert_count", sa.Integer(), server_default="0", nullable=False),
        sa.Column("closed_at", TIME),
        sa.ForeignKeyConstraint(["merged_into"], ["events.event_id"], name=op.f("events_merged_into_fkey")),
        sa.PrimaryKeyConstraint("event_id", name=op.f("events_pkey")),
        sa.UniqueConstraint("event_key", name=op.f("events_event_key_key")),
    )
    op.create_index(
        "events_by_pair",
        "events",
        ["pair", "tca_latest"],
        unique=False,
        postgresql_where=sa.text("pair IS NOT NULL"),
        sqlite_where=sa.text("pair IS NOT NULL"),
    )
    op.create_index(
        "events_by_source_id",
        "events",
        ["source_event_id"],
        unique=False,
        postgresql_where=sa.text("source_event_id IS NOT NULL"),
        sqlite_where=sa.text("source_event_id IS NOT NULL"),
    )
    op.create_index(
        "events_due",
        "events",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
        sqlite_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        "events_open",
        "events",
        ["level"],
        unique=False,
        postgresql_where=sa.text("closed_at IS NULL"),
        sqlite_where=sa.text("closed_at IS NULL"),
    )
    op.create_table(
        "kelvins_columns",
        sa.Column("cdm_id", ID, autoincrement=False, nullable=False),
        *(sa.Column(name, sa.Double()) for name in KELVINS_COLUMNS.split()),
        sa.PrimaryKeyConstraint("cdm_id", name=op.f("kelvins_columns_pkey")),
    )
    op.create_table(
        "models",
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("trained_at", TIME, nullable=False),
        sa.Column("data_fingerprint", sa.Text(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("scores", sa.JSON(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("version", name=op.f("models_pkey")),
    )
    op.create_table(
        "quarantine",
        sa.Column("quarantine_id", ID, nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("line", sa.Integer()),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("text", sa.Text()),
        sa.Column("path", sa.Text()),
        sa.Column("refused_at", TIME, nullable=False),
        sa.Column("resolved_at", TIME),
        sa.PrimaryKeyConstraint("quarantine_id", name=op.f("quarantine_pkey")),
        sa.UniqueConstraint("fingerprint", name=op.f("quarantine_fingerprint_key")),
    )
    op.create_index(
        "quarantine_open",
        "quarantine",
        ["path"],
        unique=False,
        postgresql_where=sa.text("resolved_at IS NULL"),
        sqlite_where=sa.text("resolved_at IS NULL"),
    )
    op.create_table(
        "service_state",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("service_state_pkey")),
    )
    op.create_table(
        "assessments",
        sa.Column("event_id", ID, autoincrement=False, nullable=False),
        sa.Column("made_at", TIME, nullable=False),
        sa.Column("level", sa.Text(), nullable=False),
        sa.Column("stage_one_level", sa.Text(), nullable=False),
        sa.Column("risk", sa.Double()),
        sa.Column("probability", sa.Double()),
        sa.Column("predicted_risk", sa.Double()),
        sa.Column("critical_pc", sa.Double(), nullable=False),
        sa.Column("high_pc", sa.Double(), nullable=False),
        sa.Column("cutoff_days", sa.Double(), nullable=False),
        sa.Column("model_version", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("features", sa.JSON(), nullable=False),
        sa.Column("similar_events", sa.JSON()),
        sa.ForeignKeyConstraint(["event_id"], ["events.event_id"], name=op.f("assessments_event_id_fkey")),
        sa.PrimaryKeyConstraint("event_id", name=op.f("assessments_pkey")),
    )
    op.create_table(
        "cdms",
        sa.Column("cdm_id", ID, autoincrement=False, nullable=False),
        sa.Column("event_id", ID, nullable=False),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("message_id", sa.Text()),
        sa.Column("originator", sa.Text()),
        sa.Column("series", sa.Text(), nullable=False),
        sa.Column("created_at", TIME),
        sa.Column("tca", TIME),
        sa.Column("time_to_tca_days", sa.Double(), nullable=False),
        sa.Column("satellite_id", sa.Text()),
        sa.Column("satellite_name", sa.Text()),
        sa.Column("other_id", sa.Text()),
        sa.Column("other_name", sa.Text()),
        sa.Column("other_type", sa.Text()),
        sa.Column("listed_second", sa.Boolean()),
        sa.Column("simulated", sa.Boolean()),
        sa.Column("pc_reported", sa.Double()),
        sa.Column("pc_computed", sa.Double()),
        sa.Column("risk", sa.Double()),
        sa.Column("max_risk_estimate", sa.Double()),
        sa.Column("max_risk_scaling", sa.Double()),
        sa.Column("hbr_m", sa.Double()),
        sa.Column("hbr_source", sa.Text()),
        sa.Column("miss_distance_m", sa.Double()),
        sa.Column("miss_r_m", sa.Double()),
        sa.Column("miss_t_m", sa.Double()),
        sa.Column("miss_n_m", sa.Double()),
        sa.Column("miss_sigma_r_m", sa.Double()),
        sa.Column("miss_sigma_t_m", sa.Double()),
        sa.Column("miss_sigma_n_m", sa.Double()),
        sa.Column("plane_miss_major_m", sa.Double()),
        sa.Column("plane_miss_minor_m", sa.Double()),
        sa.Column("plane_sigma_major_m", sa.Double()),
        sa.Column("plane_sigma_minor_m", sa.Double()),
        sa.Column("relative_speed_m_s", sa.Double()),
        sa.Column("mahalanobis_distance", sa.Double()),
        sa.Column("other_sigma_r_m", sa.Double()),
        sa.Column("other_sigma_t_m", sa.Double()),
        sa.Column("other_sigma_n_m", sa.Double()),
        sa.Column("other_covariance_det_m6", sa.Double()),
        sa.Column("other_obs_used", sa.Double()),
        sa.Column("flags", sa.Text()),
        sa.Column("needs_review", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["event_id"], ["events.event_id"], name=op.f("cdms_event_id_fkey")),
        sa.PrimaryKeyConstraint("cdm_id", name=op.f("cdms_pkey")),
        sa.UniqueConstraint("event_id", "digest", name=op.f("cdms_event_id_digest_key")),
    )
    op.create_table(
        "promotions",
        sa.Column("promotion_id", ID, nullable=False),
        sa.Column("version", sa.Text()),
        sa.Column("promoted_at", TIME, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["version"], ["models.version"], name=op.f("promotions_version_fkey")),
        sa.PrimaryKeyConstraint("promotion_id", name=op.f("promotions_pkey")),
    )
    op.create_table(
        "alerts",
        sa.Column("alert_id", ID, nullable=False),
        sa.Column("event_id", ID, nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("raised_at", TIME, nullable=False),
        sa.Column("level", sa.Text(), nullable=False),
        sa.Column("previous_level", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("cdm_id", ID, nullable=False),
        sa.Column("risk", sa.Double()),
        sa.Column("previous_risk", sa.Double()),
        sa.ForeignKeyConstraint(["cdm_id"], ["cdms.cdm_id"], name=op.f("alerts_cdm_id_fkey")),
        sa.ForeignKeyConstraint(["event_id"], ["events.event_id"], name=op.f("alerts_event_id_fkey")),
        sa.PrimaryKeyConstraint("alert_id", name=op.f("alerts_pkey")),
        sa.UniqueConstraint("event_id", "sequence", name=op.f("alerts_event_id_sequence_key")),
    )
    op.create_table(
        "cdm_texts",
        sa.Column("cdm_id", ID, autoincrement=False, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("line", sa.Integer()),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["cdm_id"], ["cdms.cdm_id"], name=op.f("cdm_texts_cdm_id_fkey")),
        sa.PrimaryKeyConstraint("cdm_id", name=op.f("cdm_texts_pkey")),
    )
    op.create_table(
        "votes",
        sa.Column("event_id", ID, nullable=False),
        sa.Column("member", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("threshold", sa.Double(), nullable=False),
        sa.Column("vote", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["event_id"], ["assessments.event_id"], name=op.f("votes_event_id_fkey")),
        sa.PrimaryKeyConstraint("event_id", "member", name=op.f("votes_pkey")),
    )
    op.create_table(
        "acknowledgements",
        sa.Column("acknowledgement_id", ID, nullable=False),
        sa.Column("alert_id", ID, nullable=False),
        sa.Column("acknowledged_by", sa.Text(), nullable=False),
        sa.Column("acknowledged_at", TIME, nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("manoeuvred", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["alert_id"], ["alerts.alert_id"], name=op.f("acknowledgements_alert_id_fkey")),
        sa.PrimaryKeyConstraint("acknowledgement_id", name=op.f("acknowledgements_pkey")),
    )
    op.create_index("acknowledgements_by_alert", "acknowledgements", ["alert_id"], unique=False)
    op.create_table(
        "outbox",
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("alert_id", ID),
        sa.Column("text", sa.Text()),
        sa.Column("queued_at", TIME, nullable=False),
        sa.Column("done_at", TIME),
        sa.ForeignKeyConstraint(["alert_id"], ["alerts.alert_id"], name=op.f("outbox_alert_id_fkey")),
        sa.PrimaryKeyConstraint("message_id", name=op.f("outbox_pkey")),
    )
    op.create_index(
        "outbox_waiting",
        "outbox",
        ["queued_at"],
        unique=False,
        postgresql_where=sa.text("done_at IS NULL"),
        sqlite_where=sa.text("done_at IS NULL"),
    )
    op.create_table(
        "deliveries",
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("route", sa.Text(), nullable=False),
        sa.Column("sent_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["message_id"], ["outbox.message_id"], name=op.f("deliveries_message_id_fkey")),
        sa.PrimaryKeyConstraint("message_id", "route", name=op.f("deliveries_pkey")),
    )
    if op.get_bind().dialect.name == "postgresql":
        _compress_texts_quickly()


def _compress_texts_quickly() -> None:
    has_lz4 = "SELECT 1 FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
    if op.get_bind().scalar(sa.text(has_lz4)):
        op.execute("ALTER TABLE cdm_texts ALTER COLUMN text SET COMPRESSION lz4")

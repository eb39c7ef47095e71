"""The queries behind the documented views. They are put in place after every migration.

Users' dashboards depend on the views, so a column is only ever added, and only at the end.
"""

from sqlalchemy import Connection

from cdmcore.cdm.columns import OBJECT_DETAILS, ROLES
from db.dialect import is_postgresql

EVENT = "e.event_id, e.source_event_id, e.satellite_id, e.satellite_name, e.other_id, e.other_name, e.tca, e.simulated"
# The highest of the three that is known. The two databases have no function for that in common.
PC = """CASE WHEN c.pc_3d >= COALESCE(c.pc_computed, 0) AND c.pc_3d >= COALESCE(c.pc_reported, 0) THEN c.pc_3d
    WHEN c.pc_computed > c.pc_reported THEN c.pc_computed ELSE COALESCE(c.pc_reported, c.pc_computed) END"""

OPEN_PASSES = "events p LEFT JOIN cdms c ON c.cdm_id = p.lead_cdm_id WHERE p.pair = e.pair AND p.closed_at IS NULL"

# Lookups are subqueries or joins on a key, so that each view costs what its rows cost, whatever the history's size.
QUERIES = {
    "event_summary": f"""
        SELECT {EVENT}, e.level,
            CASE e.level WHEN 'critical' THEN 4 WHEN 'high' THEN 3 WHEN 'watch' THEN 2 WHEN 'low' THEN 0 ELSE 1 END
                AS urgency,
            (SELECT f.level FROM assessments f WHERE f.event_id = e.event_id) AS cutoff_level,
            (SELECT f.probability FROM assessments f WHERE f.event_id = e.event_id) AS probability,
            e.cdm_count, {PC} AS pc, c.risk, e.previous_risk, c.miss_distance_m, c.flags, e.newest_cdm_at,
            (SELECT a.alert_id FROM alerts a WHERE a.event_id = e.event_id AND a.sequence = e.alert_count) AS alert_id,
            e.status <> 'open' AS acknowledged, e.source, e.archived, e.closed_at, e.lead_cdm_id,
            c.series AS lead_series, s.heard_at AS lead_series_heard_at,
            COALESCE(s.awaits_second_update, false) AS awaits_second_update, e.status, e.decide_by,
            CASE WHEN e.closed_at IS NULL THEN (SELECT COUNT(*) FROM {OPEN_PASSES}) END AS passes,
            CASE WHEN e.closed_at IS NULL THEN (
                SELECT CASE WHEN SUM({PC}) > 1 THEN 1 ELSE SUM({PC}) END FROM {OPEN_PASSES}
            ) END AS summed_pc
        FROM events e
        LEFT JOIN cdms c ON c.cdm_id = e.lead_cdm_id
        LEFT JOIN series s ON s.event_id = e.event_id AND s.series = c.series
        WHERE e.merged_into IS NULL""",
    "worklist": """
        SELECT * FROM event_summary
        WHERE closed_at IS NULL
            AND (level IN ('critical', 'high', 'watch', 'review') OR level IS NULL AND NOT archived)""",
    "alert_history": f"""
        SELECT a.alert_id, {EVENT}, a.raised_at, a.level, a.previous_level, a.reason, a.risk, a.previous_risk,
            c.miss_distance_m, c.flags,
            (SELECT f.probability FROM assessments f WHERE f.event_id = a.event_id) AS probability,
            k.acknowledged_by, k.acknowledged_at, k.note,
            EXISTS (SELECT 1 FROM acknowledgements m WHERE m.alert_id = a.alert_id AND m.manoeuvred) AS manoeuvred,
            (SELECT MIN(d.sent_at) FROM deliveries d WHERE d.message_id = 'alert-' || a.alert_id) AS sent_at,
            a.cdm_id, a.previous_cdm_id, a.muted
        FROM alerts a
        JOIN events e ON e.event_id = a.event_id
        JOIN cdms c ON c.cdm_id = a.cdm_id
        LEFT JOIN acknowledgements k ON k.acknowledgement_id = (
            SELECT MAX(n.acknowledgement_id) FROM acknowledgements n WHERE n.alert_id = a.alert_id
        )""",
    "event_timeline": f"""
        SELECT c.event_id, c.cdm_id, c.message_id, c.originator, c.series, c.created_at, c.received_at, c.tca,
            c.time_to_tca_days, {PC} AS pc, c.pc_reported, c.pc_computed, c.risk, c.max_risk_estimate, c.hbr_m,
            c.hbr_source, c.miss_distance_m, c.miss_r_m, c.miss_t_m, c.miss_n_m, c.miss_sigma_r_m, c.miss_sigma_t_m,
            c.miss_sigma_n_m, c.plane_miss_major_m, c.plane_miss_minor_m, c.plane_sigma_major_m, c.plane_sigma_minor_m,
            c.relative_speed_m_s, c.mahalanobis_distance, c.flags, c.satellite_ephemeris, c.other_ephemeris,
            c.pc_3d
        FROM cdms c""",
    "cdm_objects": " UNION ALL ".join(
        f"""
        SELECT event_id, cdm_id, '{role}' AS role, {role}_id AS object_id, {role}_name AS name,
            {", ".join(f"{role}_{name} AS {name}" for name in OBJECT_DETAILS)}
        FROM cdms"""
        for role in ROLES
    ),
    "forecast_outcome": f"""
        SELECT {EVENT}, f.made_at, f.level AS cutoff_level, f.stage_one_level, f.risk AS cutoff_risk, f.probability,
            f.predicted_risk, f.model_version,
            CASE WHEN newest.time_to_tca_days < f.cutoff_days THEN c.risk END AS final_risk,
            CASE WHEN newest.time_to_tca_days < f.cutoff_days THEN {PC} >= f.high_pc END AS ended_high,
            e.manoeuvred
        FROM assessments f
        JOIN events e ON e.event_id = f.event_id
        JOIN cdms c ON c.cdm_id = e.final_cdm_id
        JOIN cdms newest ON newest.cdm_id = e.last_cdm_id
        WHERE e.closed_at IS NOT NULL AND e.merged_into IS NULL""",
    "event_series": """
        SELECT s.event_id, s.series, c.originator, s.level, c.risk, earlier.risk AS previous_risk,
            latest.risk AS latest_risk, s.lead_cdm_id, s.previous_cdm_id, s.latest_cdm_id, s.heard_at, s.candidate,
            s.counts, s.awaits_second_update
        FROM series s
        JOIN cdms c ON c.cdm_id = s.lead_cdm_id
        JOIN cdms latest ON latest.cdm_id = s.latest_cdm_id
        LEFT JOIN cdms earlier ON earlier.cdm_id = s.previous_cdm_id""",
    "event_log": """
        SELECT decision_id AS entry_id, event_id, alert_id, action, made_by, made_at, note, burn_at, dv_mm_s, ephemeris
        FROM decisions
        UNION ALL
        SELECT k.acknowledgement_id, a.event_id, k.alert_id,
            CASE WHEN k.manoeuvred THEN 'flown' ELSE 'acknowledged' END,
            k.acknowledged_by, k.acknowledged_at, k.note, NULL, NULL, NULL
        FROM acknowledgements k JOIN alerts a ON a.alert_id = k.alert_id""",
    "mute_history": """
        SELECT mute_id, first_id, second_id, made_by, made_at, reason, ends_at, includes_critical FROM mutes""",
}


def put_views(connection: Connection) -> None:
    """On PostgreSQL a view is replaced in place, which keeps its grants and users' own views on top of it."""
    for name, query in QUERIES.items():
        if is_postgresql(connection):
            connection.exec_driver_sql(f"CREATE OR REPLACE VIEW {name} AS {query}")
        else:
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
            connection.exec_driver_sql(f"CREATE VIEW {name} AS {query}")

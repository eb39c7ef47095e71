"""The documented SQL views, which migrations create and the commands read."""

from sqlalchemy import BigInteger, Boolean, Double, Integer, TableClause, Text, column, table

from db.tables import UtcTime, cdms

_TYPES = {
    **{stored.name: stored.type for stored in cdms.c},
    **dict.fromkeys(("alert_id", "urgency"), BigInteger()),
    "cdm_count": Integer(),
    **dict.fromkeys(("pc", "previous_risk", "probability", "predicted_risk", "cutoff_risk", "final_risk"), Double()),
    **dict.fromkeys(("acknowledged", "archived", "manoeuvred", "ended_high"), Boolean()),
    **dict.fromkeys(("newest_cdm_at", "closed_at", "raised_at", "acknowledged_at", "sent_at", "made_at"), UtcTime()),
}
_EVENT = "event_id source_event_id satellite_id satellite_name other_id other_name tca simulated"
_SUMMARY = (
    f"{_EVENT} level urgency cutoff_level probability cdm_count pc risk previous_risk miss_distance_m flags"
    " newest_cdm_at alert_id acknowledged source archived closed_at"
)


def _view(name: str, column_names: str) -> TableClause:
    return table(name, *(column(field, _TYPES.get(field, Text())) for field in column_names.split()))


event_summary = _view("event_summary", _SUMMARY)
worklist = _view("worklist", _SUMMARY)
alert_history = _view(
    "alert_history",
    f"alert_id {_EVENT} raised_at level previous_level reason risk previous_risk miss_distance_m flags probability"
    " acknowledged_by acknowledged_at note manoeuvred sent_at",
)
event_timeline = _view(
    "event_timeline",
    "event_id cdm_id message_id originator series created_at received_at tca time_to_tca_days pc pc_reported"
    " pc_computed risk max_risk_estimate hbr_m hbr_source miss_distance_m miss_r_m miss_t_m miss_n_m miss_sigma_r_m"
    " miss_sigma_t_m miss_sigma_n_m plane_miss_major_m plane_miss_minor_m plane_sigma_major_m plane_sigma_minor_m"
    " relative_speed_m_s mahalanobis_distance flags",
)
forecast_outcome = _view(
    "forecast_outcome",
    f"{_EVENT} made_at cutoff_level stage_one_level cutoff_risk probability predicted_risk model_version final_risk"
    " ended_high manoeuvred",
)

VIEWS = (event_summary, worklist, alert_history, event_timeline, forecast_outcome)

"""The documented SQL views, each as the dataclass of its rows. docs/sql.md says what the columns mean."""

from dataclasses import dataclass
from datetime import datetime

from db.rows import view_of


@dataclass
class Conjunction:
    """Which event a row is about."""

    event_id: int
    source_event_id: str | None
    satellite_id: str | None
    satellite_name: str | None
    other_id: str | None
    other_name: str | None
    tca: datetime | None
    simulated: bool


@dataclass
class EventSummary(Conjunction):
    level: str | None
    urgency: int
    cutoff_level: str | None
    probability: float | None
    cdm_count: int
    pc: float | None
    risk: float | None
    previous_risk: float | None
    miss_distance_m: float | None
    flags: str | None
    newest_cdm_at: datetime | None
    alert_id: int | None
    acknowledged: bool
    source: str | None
    archived: bool
    closed_at: datetime | None
    lead_cdm_id: int | None
    lead_series: str | None
    lead_series_heard_at: datetime | None
    awaits_second_update: bool
    status: str
    decide_by: datetime | None
    passes: int | None
    summed_pc: float | None


@dataclass
class _Numbered:
    alert_id: int


@dataclass
class AlertRow(Conjunction, _Numbered):
    raised_at: datetime
    level: str
    previous_level: str
    reason: str
    risk: float | None
    previous_risk: float | None
    miss_distance_m: float | None
    flags: str | None
    probability: float | None
    acknowledged_by: str | None
    acknowledged_at: datetime | None
    note: str | None
    manoeuvred: bool
    sent_at: datetime | None
    cdm_id: int
    previous_cdm_id: int | None
    muted: bool


@dataclass
class CdmRow:
    event_id: int
    cdm_id: int
    message_id: str | None
    originator: str | None
    series: str
    created_at: datetime | None
    received_at: datetime
    tca: datetime | None
    time_to_tca_days: float
    pc: float | None
    pc_reported: float | None
    pc_computed: float | None
    risk: float | None
    max_risk_estimate: float | None
    hbr_m: float | None
    hbr_source: str | None
    miss_distance_m: float | None
    miss_r_m: float | None
    miss_t_m: float | None
    miss_n_m: float | None
    miss_sigma_r_m: float | None
    miss_sigma_t_m: float | None
    miss_sigma_n_m: float | None
    plane_miss_major_m: float | None
    plane_miss_minor_m: float | None
    plane_sigma_major_m: float | None
    plane_sigma_minor_m: float | None
    relative_speed_m_s: float | None
    mahalanobis_distance: float | None
    flags: str | None
    satellite_ephemeris: str | None
    other_ephemeris: str | None
    pc_3d: float | None

    @property
    def pcs(self) -> dict[str, float]:
        """Those that are known, by their source."""
        given = {"reported": self.pc_reported, "2d": self.pc_computed, "3d": self.pc_3d}
        return {source: pc for source, pc in given.items() if pc is not None}

    @property
    def pc_source(self) -> str | None:
        return max(self.pcs, key=self.pcs.__getitem__, default=None)

    @property
    def has_sound_states(self) -> bool:
        return "states_disagree" not in (self.flags or "")


@dataclass
class ObjectRow:
    event_id: int
    cdm_id: int
    role: str
    object_id: str | None
    name: str | None
    type: str | None
    manoeuvrable: bool | None
    operator: str | None
    contact_position: str | None
    phone: str | None
    email: str | None
    ephemeris: str | None
    last_observed_at: datetime | None
    obs_used: float | None
    residuals_accepted_percent: float | None
    weighted_rms: float | None
    sigma_r_m: float | None
    sigma_t_m: float | None
    sigma_n_m: float | None


@dataclass
class ForecastOutcome(Conjunction):
    made_at: datetime
    cutoff_level: str
    stage_one_level: str
    cutoff_risk: float | None
    probability: float | None
    predicted_risk: float | None
    model_version: str | None
    final_risk: float | None
    ended_high: bool | None
    manoeuvred: bool


@dataclass
class SeriesRow:
    event_id: int
    series: str
    originator: str | None
    level: str
    risk: float | None
    previous_risk: float | None
    latest_risk: float | None
    lead_cdm_id: int
    previous_cdm_id: int | None
    latest_cdm_id: int
    heard_at: datetime | None
    candidate: bool
    counts: bool
    awaits_second_update: bool


@dataclass
class LogEntry:
    entry_id: int
    event_id: int
    alert_id: int | None
    action: str
    made_by: str
    made_at: datetime
    note: str | None
    burn_at: datetime | None
    dv_mm_s: float | None
    ephemeris: str | None


@dataclass
class MuteRow:
    mute_id: int
    first_id: str
    second_id: str
    made_by: str
    made_at: datetime
    reason: str | None
    ends_at: datetime | None
    includes_critical: bool


event_summary = view_of("event_summary", EventSummary)
worklist = view_of("worklist", EventSummary)
alert_history = view_of("alert_history", AlertRow)
event_timeline = view_of("event_timeline", CdmRow)
cdm_objects = view_of("cdm_objects", ObjectRow)
forecast_outcome = view_of("forecast_outcome", ForecastOutcome)
event_series = view_of("event_series", SeriesRow)
event_log = view_of("event_log", LogEntry)
mute_history = view_of("mute_history", MuteRow)

VIEWS = (
    event_summary,
    worklist,
    alert_history,
    event_timeline,
    cdm_objects,
    forecast_outcome,
    event_series,
    event_log,
    mute_history,
)
